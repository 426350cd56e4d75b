"""Saying what changed between two versions of a benchmark."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, option
from ycbb.core.storage.files import protecting_inputs, write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import without_effect
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.publishing import flat_tables
from ycbb.publishing.change_lines import caveats, change_blocks
from ycbb.publishing.changes import TOLERANCE_PX, Changes
from ycbb.publishing.opening import with_releases_opened
from ycbb.report.results import Result
from ycbb.scoring.methods import takes_reading
from ycbb.scoring.protocols import OWN_IOU, OWN_PROTOCOL, protocol_for, stated
from ycbb.scoring.reading.options import Reading, ReadingOptions
from ycbb.scoring.reports.score_tables import score_movement
from ycbb.scoring.scorer import Score, score


@takes_reading()
@protecting_inputs()
def diff(
    old: Data,
    new: Data,
    *,
    predictions: Data | None = None,
    videos: StrPath | None = None,
    protocol: str = OWN_PROTOCOL,
    iou: float = OWN_IOU,
    vocabulary: StrPath | None = None,
    captions: Data | None = None,
    tolerance: float = TOLERANCE_PX,
    limit: int = 20,
    out: StrPath | None = None,
    **reading: Unpack[ReadingOptions],
) -> Result:
    """What was added, removed and changed, and how the score of `predictions` moves.

    A corner may move by `tolerance` pixels. `out` is a CSV of the boxes that differ.
    """
    check_range(0, limit=limit)
    if not tolerance >= 0:
        raise InputError(option("tolerance") + f" must be 0 or more, not {tolerance:g}")
    if out:
        suffix_of(out, [".csv"], "the table of changed boxes")
    protocol_for(None, protocol, iou)
    settings = Reading.parse(**reading, videos=videos).settings
    before, after = _version(old), _version(new)
    for side in (before, after):
        side.require_one_answer("a version to compare")
    after = as_same_clip(after, before)
    changes = Changes(before, after, vocabulary_of(after, vocabulary), tolerance)
    blocks, counts = change_blocks(changes, limit), changes.counts
    warnings = [*before.messages, *after.messages, *caveats(changes)]
    facts: dict[str, Any] = {
        "differ": bool(changes.listed),
        **counts.pop("boxes"),
        **counts,
        "reordered_segments": len(changes.reordered_segments),
        "changes": changes.listed,
    }
    moves = None
    if predictions is None:
        rules, threshold = stated(protocol, iou)
        given = {"protocol": rules, "iou": threshold is not None, "captions": captions is not None}
        warnings += without_effect("without " + option("predictions"), **given, **settings)
    else:
        was, now = (
            score(
                side,
                predictions,
                protocol=protocol,
                iou=iou,
                vocabulary=vocabulary,
                captions=captions,
                videos=videos,
                **reading,
            )
            for side in (before, after)
        )
        facts["score"], moves, shown = score_movement(was, now)
        blocks.append(shown)
        warnings += [*_of_version("old", was, now), *_of_version("new", now, was)]
    if out:
        write_file(Path(out), flat_tables.as_csv(flat_tables.changed_boxes(changes)))
        blocks.append(f"Wrote {counted(sum(changes.box_counts.values()), 'box')} to {out}.")

    table = partial(flat_tables.changed_frame, changes)
    facts["warnings"] = warnings
    return Result(facts, blocks, not changes.listed, table=table, csv=moves)


def _version(data: Data) -> Dataset:
    """A release's folder stands for its public annotations."""
    return opened(with_releases_opened(data, with_test_boxes=False))


def _of_version(name: str, own: Score, other: Score) -> Iterator[Message]:
    for message in own.messages:
        if str(message) in other.warnings:
            yield message
        else:
            yield Message(
                message.kind,
                f"On the {name} version: " + message.words,
                bears_on_result=message.bears_on_result,
            )
