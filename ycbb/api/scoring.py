"""The public functions. docs/python.md shows them in use."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ycbb.core.arrays import Ints
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import InputError
from ycbb.core.grouping import join
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats import loading
from ycbb.formats.parsing.source import Hints
from ycbb.scoring.accuracy import Score, summarise
from ycbb.scoring.coordinates import Coordinates
from ycbb.scoring.evaluation import evaluate
from ycbb.scoring.outcomes import judge, judge_any
from ycbb.scoring.protocols import protocol_named
from ycbb.scoring.targets import Targets

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Dataset", "InputError", "Score", "Scorer", "load", "save", "score"]
StrPath: TypeAlias = str | PathLike[str]


def load(path: StrPath) -> Dataset:
    """Read a file or folder in any format that ycbb knows."""
    return loading.load(Path(path))


def save(dataset: Dataset, path: StrPath, *, to: str | None = None) -> list[str]:
    """Write in the format `to`, or the one that the suffix implies. Returns what it cannot hold."""
    from ycbb.formats import saving

    return saving.save(dataset, Path(path), to)


class Scorer:
    """A reference, loaded once, that scores any number of predictions."""

    def __init__(
        self,
        reference: Dataset | StrPath,
        *,
        protocol: str = "standard",
        iou: float = 0.5,
        vocabulary: StrPath | None = None,
    ) -> None:
        classes = load_vocabulary(None if vocabulary is None else Path(vocabulary))
        loaded = reference if isinstance(reference, Dataset) else load(reference)
        self._targets = Targets.of(loaded, protocol_named(protocol, iou), classes)

    def score(self, predictions: Dataset | StrPath, *, coordinates: str | None = None) -> Score:
        """`coordinates` takes the words of `--coordinates`, such as "normalised,xywh"."""
        if not isinstance(predictions, Dataset):
            hints = Hints(self._targets.reference, self._targets.vocabulary)
            predictions = loading.load(Path(predictions), hints)
        return evaluate(self._targets, predictions, Coordinates.parse(coordinates)).score

    def queries(self) -> "pd.DataFrame":
        """A row for each box to predict, visible or not, in the order that `score_boxes` takes."""
        import pandas as pd

        from ycbb.formats.table.writer import query_columns

        columns = query_columns(self._targets.reference).items()
        cells = {name: values[rows] for name, (values, rows) in columns if len(values)}
        return pd.DataFrame(cells).infer_objects()

    def score_boxes(self, boxes: ArrayLike) -> Score:
        """Score one `xyxy` box in pixels for each row of `queries()`. NaN is no box."""
        targets, xyxy = self._targets, np.asarray(boxes)
        target, slot, slots = self._candidates
        if xyxy.shape != (slots, 4) or xyxy.dtype.kind not in "fiu":
            raise InputError(
                f"expected numbers of shape ({slots}, 4), but got {xyxy.dtype} of shape "
                f"{xyxy.shape}",
                remedy="Give one box for each row of queries().",
            )
        if targets.protocol.pairing == "any":
            return summarise(judge_any(targets, target, xyxy.take(slot, axis=0), slot))
        return summarise(judge(targets, xyxy.take(slot, axis=0)))

    @cached_property
    def _candidates(self) -> tuple[Ints, Ints, int]:
        """Each (target, slot) whose box may hit it, and the number of slots."""
        targets = self._targets
        track, frame = targets.reference.slots()
        if targets.protocol.pairing == "any":
            wanted = targets.query_keys(targets.segment, targets.class_, targets.frame)
            offered = targets.query_keys(
                targets.reference.track_segment[track], targets.track_class[track], frame
            )
        else:
            wanted, offered = frame_keys(targets.track, targets.frame), frame_keys(track, frame)
        return *join(wanted, offered), len(track)


def score(
    reference: Dataset | StrPath,
    predictions: Dataset | StrPath,
    *,
    protocol: str = "standard",
    iou: float = 0.5,
    vocabulary: StrPath | None = None,
    coordinates: str | None = None,
) -> Score:
    """Score predictions against a reference; each is a path or a Dataset."""
    scorer = Scorer(reference, protocol=protocol, iou=iou, vocabulary=vocabulary)
    return scorer.score(predictions, coordinates=coordinates)
