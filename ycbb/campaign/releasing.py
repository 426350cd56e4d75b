"""What `release` takes from a campaign's folder."""

from pathlib import Path

from ycbb.campaign.folder import CORRECTIONS, DATASET, Folder
from ycbb.campaign.loading import CampaignInputs, Given
from ycbb.campaign.merging import Merge
from ycbb.campaign.status import checksum
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.guard import Authorship, editable_file, guard_of
from ycbb.core.messages import Message
from ycbb.formats.inputs import Data
from ycbb.formats.yc2bb.writer import encode
from ycbb.publishing.history import History
from ycbb.publishing.splits import Splits
from ycbb.quality.evidence import Bar
from ycbb.quality.track_comparison import Rule


def _given(data: Data) -> Given:
    return Given(data, None, None, None, Rule(), Bar())


def campaign_in(data: Data) -> Path | None:
    """The campaign's folder, if that is what `data` names."""
    return _given(data).folder


def merged_for_release(folder: Folder) -> tuple[Dataset, list[Message]]:
    """Merged afresh, so that no answer or correction that came since the last merge is missed."""
    saved = folder.path / DATASET
    if saved.is_file() and guard_of(saved).authorship(DATASET) is Authorship.EDITED:
        raise InputError(
            "this file has been edited, and a release of the campaign would not have your edits",
            file=saved,
            remedy=f"Put corrections in {folder.path / CORRECTIONS} and delete this file, or "
            "release this file by its name.",
        )
    campaign = CampaignInputs(_given(folder.path))
    campaign.require_answers()
    merge = Merge(campaign)
    # The release counts the doubtful segments itself.
    notes = [each for each in (*merge.warnings, *merge.unfinished()) if each.kind != "doubtful"]
    if short := merge.consensus.short:
        notes.append(
            Message(
                "too few answers",
                f"Fewer than {merge.copies} sound answers have come for "
                f"{counted(len(short), 'segment')}. `{folder.command('status')}` lists them.",
            )
        )
    return merge.dataset, notes


def campaign_files(
    folder: Folder, merged: Dataset, splits: Splits, history: History
) -> list[tuple[Path, bytes]]:
    """What a campaign keeps of its release: the splits, and a dataset that is just as new."""
    record = folder.updated_record(
        splits=history.without(splits.by_video) | splits.by_video,
        split_method=splits.method,
        released=checksum(merged),
    )
    return [record, *editable_file(folder.path / DATASET, encode(merged), noun="dataset")]
