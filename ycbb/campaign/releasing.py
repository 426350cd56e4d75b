"""What `release` takes from a campaign's folder."""

from pathlib import Path

from ycbb.campaign.folder import CORRECTIONS, DATASET, Folder
from ycbb.campaign.loading import Sources, open_state
from ycbb.campaign.merging import merged_dataset, unfinished
from ycbb.campaign.status import checksum
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message
from ycbb.core.storage.guard import Authorship, editable_file, guard_of
from ycbb.formats.inputs import Data
from ycbb.formats.yc2bb.writer import encode
from ycbb.publishing.history import History
from ycbb.publishing.splits import Splits


def campaign_in(data: Data) -> Path | None:
    """The campaign's folder, if that is what `data` names."""
    return Sources(data).folder


def merged_for_release(folder: Folder) -> tuple[Dataset, list[Message], str]:
    """Merged afresh, so that no answer or correction that came since the last merge is missed.

    Also returns the warnings, and the step by which a person can vouch for the doubtful work.
    """
    saved = folder.path / DATASET
    if saved.is_file() and guard_of(saved).authorship(DATASET) is Authorship.EDITED:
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
    return merged_dataset(state, merged), notes, state.way_to_accept(merged.doubtful)


def campaign_files(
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
