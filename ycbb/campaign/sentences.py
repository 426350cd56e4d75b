"""Add captions to a campaign, and correct those that it has."""

import numpy as np

from ycbb.campaign.bundles.batches import key_of
from ycbb.campaign.bundles.tasks import require_sentences
from ycbb.campaign.folder import Folder
from ycbb.core.arrays import objects, present
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError


def with_new_captions(given: Dataset | None, folder: Folder) -> Dataset:
    """Add the given captions to the campaign's. They replace those for the same segments."""
    own = folder.captions
    if given is None:
        return own
    require_sentences(given)
    refuse_other_times(given, folder)
    bare = given.select(answers=np.zeros(len(given.answers), bool))
    joined = combine([own, bare.replace(origin=bare.origin.replace(warnings=()))])
    rows = given.segments_in(joined)
    columns = {}
    for name in ("sentence", "start_s", "end_s"):
        cells = np.array(joined.segments.columns[name])
        new = given.segments.columns[name]
        cells[rows[present(new)]] = new[present(new)]
        columns[name] = cells
    return joined.replace(segments=joined.segments.replace(**columns))


def with_earlier(captions: Dataset, folder: Folder | None) -> Dataset:
    """These captions, and the campaign's for any segment that has gone out and that they lack."""
    if folder is None or (folder.clips.segments_in(captions) >= 0).all():
        return captions
    own = folder.captions
    is_kept = (own.segments_in(captions) < 0) & (own.segments_in(folder.clips) >= 0)
    return combine([captions, own.select(segments=is_kept)])


def refuse_other_times(given: Dataset, folder: Folder) -> None:
    """Boxes belong to the clip that they were drawn on."""
    out = {key_of(row) for each in folder.rounds if not each.is_withdrawn for row in each.rows}
    own = folder.captions.segments
    twin = given.segments_in(folder.captions)
    rows = np.flatnonzero((twin >= 0) & np.array([key in out for key in given.segment_keys], bool))
    differs = np.abs(given.segments.start_s[rows] - own.start_s[twin[rows]]) > 1e-6
    differs |= np.abs(given.segments.end_s[rows] - own.end_s[twin[rows]]) > 1e-6
    for row in rows[differs][:1]:
        raise InputError(
            "this segment has gone out with other times, and its boxes belong to that clip",
            file=given.origin.file,
            place=given.segment_place(row),
            remedy="Give a new segment a number that its video has not used.",
        )


def replaced_sentences(old: Dataset, new: Dataset) -> list[tuple[str, int, str]]:
    """List each segment whose sentence differs in `new`, with the sentence that it had."""
    now = dict(zip(new.segment_keys, new.segments.sentence, strict=True))
    before = zip(old.segment_keys, old.segments.sentence, strict=True)
    return [(*key, text) for key, text in before if text and now.get(key, text) != text]


def with_corrections_kept(given: Dataset, folder: Folder) -> Dataset:
    """Replace each sentence that the campaign has since corrected."""
    outdated = set(folder.record.old_sentences)
    own = folder.captions
    sentences = objects(
        own.segments.sentence[own.segment_rows[key]]
        if (*key, text) in outdated and key in own.segment_rows
        else text
        for key, text in zip(given.segment_keys, given.segments.sentence, strict=True)
    )
    return given.replace(segments=given.segments.replace(sentence=sentences))
