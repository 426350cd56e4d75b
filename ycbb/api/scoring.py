"""Scoring predictions against a reference, comparing them and drawing them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath, opened
from ycbb.api.results import TableResult
from ycbb.core.errors import InputError
from ycbb.core.files import protecting_inputs, write_file
from ycbb.core.splits import training_phrases
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.format import Import
from ycbb.formats.parsing.source import Hints
from ycbb.report import score_tables
from ycbb.scoring.accuracy import Accuracy, summarise
from ycbb.scoring.analysis.parts import Request, analyse
from ycbb.scoring.coordinates import Coordinates
from ycbb.scoring.evaluation import Evaluation, evaluate
from ycbb.scoring.outcomes import judge_candidates
from ycbb.scoring.protocols import protocol_named
from ycbb.scoring.rules.pairings import Candidates
from ycbb.scoring.targets import Targets

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Score(Accuracy):
    """Accuracies and coverage are fractions from 0 to 1."""

    def as_result(self) -> TableResult:
        facts = asdict(self)
        rows = [
            {"class": name, "boxes": self.boxes_per_class[name], "box_accuracy": accuracy}
            for name, accuracy in self.per_class.items()
        ]
        analysis = facts.pop("analysis")
        return TableResult(facts | analysis, score_tables.score_blocks(self), table=rows)

    def to_dict(self) -> dict[str, Any]:
        """What `ycbb score --json` prints."""
        return self.as_result().to_dict()

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each class."""
        return self.as_result().to_pandas()

    def _repr_html_(self) -> str:
        return self.as_result()._repr_html_()


class Scorer:
    """A reference, loaded once, that scores any number of predictions.

    With no reference it takes the benchmark's own, from `ycbb.download`.
    """

    def __init__(
        self,
        reference: Data | None = None,
        *,
        protocol: str = "standard",
        iou: float = 0.5,
        vocabulary: StrPath | None = None,
        split: str | None = None,
    ) -> None:
        self._inputs: set[Path] = set()
        with protecting_inputs(self._inputs):
            rules, classes = protocol_named(protocol, iou), load_vocabulary(vocabulary)
            whole, part = inputs.reference_and_split(reference, split)
        self._targets = Targets.of(part, rules, classes)
        self._seen = training_phrases(whole) if split else set()

    def _evaluate(self, predictions: Data, coordinates: str | None, offset: int) -> Evaluation:
        targets, convention = self._targets, Coordinates.parse(coordinates, offset)
        with protecting_inputs(self._inputs):
            loaded = opened(predictions, Import(hints=Hints(targets.reference, targets.vocabulary)))
        return evaluate(targets, loaded, convention)

    def _write(self, out: StrPath, content: bytes | str) -> None:
        with protecting_inputs(self._inputs):
            write_file(Path(out), content)

    def score(
        self,
        predictions: Data,
        *,
        coordinates: str | None = None,
        frame_offset: int = 0,
        ci: bool = False,
        resamples: int = 10_000,
        seed: int = 0,
        by: str | Sequence[str] = (),
        misses: bool = False,
        ap: bool = False,
        out: StrPath | None = None,
    ) -> Score:
        """What `ci`, `by`, `misses` and `ap` add is in `analysis`. `out` is an HTML report."""
        inputs.check_range(100, 1_000_000, resamples=resamples)
        inputs.check_range(0, seed=seed)
        evaluation = self._evaluate(predictions, coordinates, frame_offset)
        texts = [by] if isinstance(by, str) else by
        slices = [name.strip().lower() for text in texts for name in text.split(",")]
        request = Request(resamples * ci, seed, slices, misses, ap, self._seen)
        result = analyse(evaluation, request)
        if out:
            from ycbb.report.fonts import font_warnings
            from ycbb.report.score_pages import score_page

            full = analyse(evaluation, request.in_full(evaluation, resamples), result.analysis)
            self._write(out, score_page(full, inputs.name_of(predictions, "the predictions")))
            result = replace(result, warnings=(*result.warnings, *font_warnings(result.per_class)))
        return Score(**vars(result))

    def queries(self) -> "pd.DataFrame":
        """A row for each box to predict, visible or not, in the order that `score_boxes` takes."""
        from ycbb.formats.table import writer

        return writer.to_pandas(writer.query_columns(self._targets.reference))

    def score_boxes(self, boxes: "ArrayLike") -> Score:
        """Score one `xyxy` box in pixels for each row of `queries()`. NaN is no box."""
        targets, xyxy, found = self._targets, np.asarray(boxes), self._candidates
        slots = int(targets.reference.track_length.sum())
        if xyxy.shape != (slots, 4) or xyxy.dtype.kind not in "fiu":
            raise InputError(
                f"expected numbers of shape ({slots}, 4), but got {xyxy.dtype} of shape "
                f"{xyxy.shape}",
                remedy="Give one box for each row of queries().",
            )
        outcomes = judge_candidates(targets, found, xyxy.take(found.box, axis=0))
        return Score(**vars(summarise(outcomes)))

    @cached_property
    def _candidates(self) -> Candidates:
        return self._targets.protocol.pairing.among_slots(self._targets)

    def compare(
        self,
        a: Data,
        b: Data,
        *,
        coordinates: str | None = None,
        coordinates_b: str | None = None,
        frame_offset: int = 0,
        frame_offset_b: int | None = None,
        resamples: int = 10_000,
        seed: int = 0,
        out: StrPath | None = None,
    ) -> TableResult:
        """B less A, with its interval and p-value. `out` is a page, or a .pdf or .png figure."""
        from ycbb.scoring.analysis.comparison import compare

        inputs.check_range(100, 1_000_000, resamples=resamples)
        inputs.check_range(0, seed=seed)
        offset_b = frame_offset if frame_offset_b is None else frame_offset_b
        first = self._evaluate(a, coordinates, frame_offset)
        second = self._evaluate(b, coordinates_b or coordinates, offset_b)
        result = compare(first, second, resamples, seed)
        names = inputs.name_of(a, "first"), inputs.name_of(b, "second")
        names = names if names[0] != names[1] else (str(a), str(b))
        if out:
            from ycbb.report.fonts import font_warnings
            from ycbb.report.score_pages import comparison_file

            result.warnings.extend(font_warnings(result.per_class))
            self._write(out, comparison_file(result, names, Path(out).suffix.lower()[1:]))
        return TableResult(
            vars(result),
            [*score_tables.comparison_tables(result, names), f"Signature: {result.signature}"],
            table=[{"class": name, "difference": each} for name, each in result.per_class.items()],
        )


def score(
    reference: Data | None,
    predictions: Data,
    *,
    protocol: str = "standard",
    iou: float = 0.5,
    vocabulary: StrPath | None = None,
    coordinates: str | None = None,
    split: str | None = None,
    **options: Any,
) -> Score:
    """Score predictions against a reference. The other options are those of `Scorer.score`."""
    scorer = Scorer(reference, protocol=protocol, iou=iou, vocabulary=vocabulary, split=split)
    return scorer.score(predictions, coordinates=coordinates, **options)
