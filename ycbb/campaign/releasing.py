"""Release or track what a user names, which may be a campaign's folder or else plain boxes."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

from ycbb.campaign.folder import CORRECTIONS, DATASET, RELEASE, TRACKED_BOXES, Folder
from ycbb.campaign.loading import Sources, gold_shown_near, open_state
from ycbb.campaign.merging import merged_dataset, unfinished
from ycbb.campaign.rounds import first_boxes_of
from ycbb.campaign.state import with_shown_gold
from ycbb.campaign.status import Status, checksum
from ycbb.core.arrays import present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message, option
from ycbb.core.options import Help, output
from ycbb.core.storage.guard import (
    Guard,
    editable_file,
)
from ycbb.core.storage.locks import one_writer
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.formats.yc2bb.writer import encode
from ycbb.publishing.history import History
from ycbb.publishing.private_paths import with_releases_opened
from ycbb.publishing.releasing import Released, ReleaseKeeper, ReleaseOptions, release_dataset
from ycbb.publishing.splits import Splits
from ycbb.report.results import public_call
from ycbb.tracking.tracking import Tracked, TrackOptions, track_boxes


@public_call
def release(
    data: Data,
    out: Annotated[
        StrPath | None, output("The folder to upload. Default for a campaign: its folder release.")
    ] = None,
    **options: Unpack[ReleaseOptions],
) -> Released:
    """Check a dataset, and write it as a folder to upload. Test boxes go to another, beside it.

    The files state the benchmark's name, vocabulary and protocol, so that users need not. A
    campaign's folder is merged afresh, and remembers each video's split.
    """
    if home := Sources(data).folder:
        with one_writer(home):
            return _release_campaign(Folder(home), Path(out or home / RELEASE), options)
    if not out:
        raise InputError("the release needs a folder", remedy="Name it with " + option("out") + ".")
    return release_dataset(_loose_boxes(data), Path(out), options, ReleaseKeeper())


@public_call
def track(
    boxes: Data,
    videos: Annotated[StrPath | None, Help("The folder of videos or frames.")] = None,
    out: Annotated[StrPath | None, output("The boxes to write, as .json or .csv.")] = None,
    **options: Unpack[TrackOptions],
) -> Tracked:
    """Fill each object's other frames from its given boxes. With `out`, a killed run resumes.

    For a campaign that asked for one box each, it needs only the folder.
    """
    if not (home := Sources(boxes).folder):
        return track_boxes(boxes, videos, out, options)
    folder = Folder(home)
    first_boxes = first_boxes_of(open_state(Sources(home)), folder)
    options["from_keyframes"] = True
    return track_boxes(first_boxes, videos or folder.videos, out or home / TRACKED_BOXES, options)


def _loose_boxes(data: Data) -> Dataset:
    """Open boxes that are to be released as they are. Stop if they would go around the gold."""
    dataset = opened(with_releases_opened(data))
    if present(dataset.answers.worker).any() and not dataset.is_campaign:
        state = open_state(Sources(data))
        unchecked = int((state.work.answers.is_work & ~state.gate.is_trusted).sum())
        if unchecked and (state.gate.has_gold or state.decided.by_person):
            raise InputError(
                f"these are workers' answers, and `ycbb workers` did not accept {unchecked:,} of "
                "them",
                file=dataset.origin.file,
                remedy="Run `ycbb merge` on them, and release the result.",
            )
    return with_shown_gold(dataset, gold_shown_near(Sources(data)))


def _release_campaign(folder: Folder, out: Path, options: ReleaseOptions) -> Released:
    merged, warnings, keeper = _merged_for_release(folder)
    keeper = replace(keeper, files_for=partial(_campaign_files, folder, merged))
    return release_dataset(merged, out, options, keeper).with_warnings(warnings)


def _merged_for_release(folder: Folder) -> tuple[Dataset, list[Message], ReleaseKeeper]:
    """Merge afresh, so that no answer or correction that came since the last merge is missed."""
    saved = folder.path / DATASET
    if saved.is_file() and Guard.of_file(saved).is_edited(DATASET):
        raise InputError(
            "this file has been edited, and a release of the campaign would not have your edits",
            file=saved,
            remedy=f"Put corrections in {folder.path / CORRECTIONS} and delete this file, or "
            "release this file by its name.",
        )
    state = open_state(Sources(folder.path))
    state.require_answers()
    merged = state.merged()
    # The release names the doubtful segments itself.
    notes = [*merged.warnings, *unfinished(state, merged)]
    notes = [each for each in notes if each.kind not in ("doubtful", "frames not covered")]
    if merged.short:
        text = (
            f"{counted(len(merged.short), 'segment')} have fewer than {folder.record.copies} "
            f"answers that count. `{folder.command('status')}` lists them."
        )
        notes.append(Message("too few answers", text))
    in_use = Status(state, folder, merged).gold_in_use
    keeper = ReleaseKeeper(
        home=folder.path,
        published=folder.published,
        splits=folder.record.splits,
        split_method=folder.record.split_method,
        way_to_accept=state.way_to_accept(merged.doubtful),
        gold_in_use=in_use - folder.published,
    )
    return merged_dataset(state, merged), notes, keeper


def _campaign_files(
    folder: Folder, merged: Dataset, released: Dataset, splits: Splits, history: History
) -> list[tuple[Path, bytes]]:
    """What a campaign keeps of its release: the splits, and a dataset that is just as new."""
    folder.adopt(
        splits=history.without(splits.by_video) | splits.by_video,
        split_method=splits.method,
        released=checksum(merged),
        published=sorted(released.segment_keys),
    )
    dataset = editable_file(folder.path / DATASET, encode(merged), noun="dataset")
    return [*folder.unsaved_files(), *dataset]
