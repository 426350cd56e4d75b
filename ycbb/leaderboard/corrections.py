"""Move a board to a corrected reference: every entry is scored again, or none is."""

from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import take_or
from ycbb.core.benchmark import Benchmark
from ycbb.core.combine import with_captions
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import InputError, counted
from ycbb.core.grouping import group_max, group_rows
from ycbb.core.messages import Message, option
from ycbb.core.names import as_text
from ycbb.core.progress import steps
from ycbb.core.scaling import resized_like
from ycbb.core.splits import video_splits
from ycbb.core.storage.files import read_bytes
from ycbb.core.tables import Tracks
from ycbb.core.warnings import on_result
from ycbb.leaderboard.board import REFERENCE, SETTINGS, Board, entry_files, reference_files
from ycbb.leaderboard.entries import now, scored_again
from ycbb.leaderboard.records import Entry, Settings, Version
from ycbb.leaderboard.transaction import PRIVATE, commit
from ycbb.publishing.changes import Changes
from ycbb.publishing.public_copy import has_captions
from ycbb.scoring.protocols import protocol_for
from ycbb.scoring.targets import Targets, same_settings

_MOST_DROPPED = 0.75
"""A file that lacks more of the segments holds only the corrections, or is of another split."""


@dataclass(frozen=True)
class Correction:
    version: Version
    is_new: bool
    """False where no box or object changed, so that the figures and the version stand."""
    before: list[Entry]
    after: list[Entry]
    changes: Changes | None
    """None where the old reference is lost."""
    figure: str
    """What the board's own figure is called."""
    notes: list[Message]

    @property
    def warnings(self) -> list[Message]:
        if self.changes is None:
            return [
                Message(
                    "earlier reference lost",
                    "The earlier reference is missing or was edited, so it could not be kept.",
                )
            ]
        found = [*self.notes, *self.changes.new.messages]
        if lost := int((self.changes.old.segments_in(self.changes.new) < 0).sum()):
            found.append(
                on_result(
                    "segments dropped",
                    f"This reference lacks {counted(lost, 'segment')} of the last, so no score "
                    "counts them now.",
                )
            )
        if not self.after:
            return found
        if objects := int((self.changes.old_of < 0).sum() + self.changes.reclassed.sum()):
            found.append(
                on_result(
                    "objects added",
                    f"The entries were made without {counted(objects, 'object')} that this "
                    "reference adds or renames, so they are likely to miss those.",
                )
            )
        return found


def rescore(board: Board, reference: Dataset, split: str | None, note: str) -> Correction:
    settings = board.settings
    records = board.records()
    board.require_private_folder()
    try:
        old = board.targets.reference
    except InputError:
        old = None  # The host may have corrected it in place.
    notes: list[Message] = []
    if old is not None:
        reference, notes = _videos_of_board(reference, old)
        reference = _completed(reference, old)
        if records:  # Their boxes are in the pixels that the board had.
            reference = resized_like(reference, old)
    rules = protocol_for(None, settings.protocol, settings.iou)
    if old is not None and records:
        changes_made = Changes(old, reference, settings.vocabulary)
        reference = _in_order_of_entries(changes_made, by_position=rules.pairing.is_literal)
    targets = Targets.of(reference, rules, settings.vocabulary)
    files = reference_files(reference, settings)
    before = list(records.values())
    changes = None if old is None else Changes(old, reference, settings.vocabulary)
    if changes is not None:
        if same_settings(targets.signature(), settings.signature) and _asks_the_same(changes):
            commit(board.folder, files)
            return Correction(
                settings.history[-1], False, before, before, changes, targets.figure_name, notes
            )
        replaced = read_bytes(board.folder / REFERENCE)
        files[f"{PRIVATE}/earlier/reference-{board.version}.json"] = replaced

    version = Version(
        number=board.version + 1,
        signature=targets.signature(),
        date=now(),
        note=as_text(note)[:500],
    )
    after = []
    for path, entry in steps(records.items(), "Scoring entries"):
        try:
            after.append(scored_again(entry, board.kept_zip(entry), targets, version.number))
        except InputError as error:
            raise InputError(
                f"{entry.method.name!r} cannot be scored again: {error.cause}",
                file=path,
                place=error.place,
                remedy="Nothing was changed. Put that right, or use `ycbb leaderboard withdraw`.",
            ) from None
        files |= entry_files(path, after[-1])
    update = {
        "format_version": Settings.VERSION,
        "split": split,
        "signature": targets.signature(),
        "versions": [*settings.history, version],
    }
    commit(board.folder, files | {SETTINGS: settings.model_copy(update=update).encode()})
    return Correction(version, True, before, after, changes, targets.figure_name, notes)


def _videos_of_board(reference: Dataset, old: Dataset) -> tuple[Dataset, list[Message]]:
    """A file of mostly other videos, with no subsets, is the whole dataset. Those are public."""
    is_known = np.isin(reference.videos.id, old.videos.id)
    if is_known.mean() >= 0.5 or not is_known.any() or all(video_splits(reference)):
        return reference, []
    text = (
        f"Left out {counted((~is_known).sum(), 'video')} that the board does not have. To add "
        "videos, give a file that states each one's subset."
    )
    part = reference.select(segments=is_known[reference.segments.video])
    return part, [Message("other videos", text)]


def _completed(reference: Dataset, old: Dataset) -> Dataset:
    """Add the sizes, sentences and times that it lacks, since submitters still need them."""
    if (is_lost := old.segments_in(reference) < 0).mean() > _MOST_DROPPED:
        raise InputError(
            f"this reference lacks {is_lost.sum():,} of the board's "
            f"{counted(len(is_lost), 'segment')}, and a correction must hold the whole split",
            file=reference.origin.file,
            remedy="Check the file and " + option("split") + ", or start a new leaderboard.",
        )
    videos = reference.videos
    row_of = {video: row for row, video in enumerate(old.videos.id)}
    known = take_or(old.videos.size, np.array([row_of.get(v, -1) for v in videos.id]), np.nan)
    width, height = np.where(np.isnan(videos.size), known, videos.size).T
    reference = reference.replace(videos=videos.replace(width=width, height=height))
    reference = Benchmark.of(old).stated_in(reference)
    return with_captions(reference, old) if has_captions(old) else reference


def _in_order_of_entries(changes: Changes, by_position: bool) -> Dataset:
    """The new reference, with each object in the place where the entries have it.

    New objects come last. One that was removed stays, without boxes, where others count on it.
    """
    old = changes.old
    new = changes.new
    class_, _ = changes.vocabulary.encode(old.tracks.label)
    series, first = group_rows(old.track_segment, np.zeros_like(class_) if by_position else class_)
    place = np.arange(len(old.tracks))
    last_kept = group_max(series, np.where(changes.new_of >= 0, place, -1), len(first), -1)
    gaps = np.flatnonzero((changes.new_of < 0) & (place < last_kept[series]))
    answer = new.tracks.answer[changes.new_of[last_kept[series[gaps]]]]
    tracks = Tracks.concat([new.tracks, old.tracks.take(gaps).replace(answer=answer)])
    turn = np.append(np.where(changes.old_of >= 0, changes.old_of, len(place)), gaps)
    order = np.lexsort((turn, tracks.answer))
    boxes = new.boxes.replace(track=np.argsort(order)[new.boxes.track])
    parts = new.videos, new.segments, new.answers, tracks.take(order), boxes
    return assemble(*parts, new.extra, new.origin)


def _asks_the_same(changes: Changes) -> bool:
    old = changes.old
    new = changes.new
    return (
        not any(changes.box_counts.values())
        and np.array_equal(changes.new_of, np.arange(len(new.tracks)))
        and np.array_equal(old.track_length, new.track_length)
    )
