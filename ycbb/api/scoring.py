"""Scoring predictions against a reference, comparing them and drawing them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath
from ycbb.api.results import TableResult
from ycbb.core.arrays import as_array
from ycbb.core.errors import InputError
from ycbb.core.files import protecting_inputs, write_file
from ycbb.core.splits import training_phrases
from ycbb.core.vocabulary import load_vocabulary
from ycbb.report import score_tables
from ycbb.scoring.accuracy import Accuracy, summarise
from ycbb.scoring.adapting.convention import Convention
from ycbb.scoring.analysis.parts import Request, analyse
from ycbb.scoring.evaluation import Evaluation, evaluate
from ycbb.scoring.outcomes import judge_candidates, without_blanks
from ycbb.scoring.protocols import protocol_named
from ycbb.scoring.rules.pairings import Candidates
from ycbb.scoring.targets import Targets

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

_STYLES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}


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
        captions: Data | None = None,
    ) -> None:
        self._inputs: set[Path] = set()
        with protecting_inputs(self._inputs):
            rules, classes = protocol_named(protocol, iou), load_vocabulary(vocabulary)
            whole, part = inputs.reference_and_split(reference, split, captions)
        self._targets = Targets.of(part, rules, classes)
        self._seen = training_phrases(whole) if split else set()

    def _evaluate(self, predictions: Data, *settings: Any, **named: Any) -> Evaluation:
        """The settings are those of `Convention.parse`."""
        targets, given = self._targets, Convention.parse(*settings, **named)
        with protecting_inputs(self._inputs):
            reference, vocabulary = targets.reference, targets.vocabulary
            loaded = inputs.predictions_for(reference, predictions, vocabulary, given.top_score)
        return evaluate(targets, loaded, given)

    def _write(self, out: StrPath, content: bytes | str) -> None:
        with protecting_inputs(self._inputs):
            write_file(Path(out), content)

    def score(
        self,
        predictions: Data,
        *,
        coordinates: str | None = None,
        frame_offset: int = 0,
        fps: float | None = None,
        fill: bool = False,
        top_score: bool = False,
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
        evaluation = self._evaluate(predictions, coordinates, frame_offset, fps, fill, top_score)
        request = Request(resamples * ci, seed, _words(by), misses, ap, self._seen)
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
        """Score one `xyxy` box in pixels for each row of `queries()`. NaN or -1 is no box."""
        targets, xyxy, found = self._targets, as_array(boxes), self._candidates
        slots = int(targets.reference.track_length.sum())
        if xyxy.shape != (slots, 4) or xyxy.dtype.kind not in "fiu":
            raise InputError(
                f"expected numbers of shape ({slots}, 4), but got {xyxy.dtype} of shape "
                f"{xyxy.shape}",
                remedy="Give one box for each row of queries().",
            )
        outcomes = judge_candidates(targets, found, without_blanks(xyxy.take(found.box, axis=0)))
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
        fps: float | None = None,
        fps_b: float | None = None,
        fill: bool = False,
        fill_b: bool | None = None,
        top_score: bool = False,
        top_score_b: bool | None = None,
        resamples: int = 10_000,
        seed: int = 0,
        out: StrPath | None = None,
    ) -> TableResult:
        """B less A, with its interval and p-value. `out` is a page, or a .pdf or .png figure."""
        from ycbb.scoring.analysis.comparison import compare

        inputs.check_range(100, 1_000_000, resamples=resamples)
        inputs.check_range(0, seed=seed)
        of_a = coordinates, frame_offset, fps, fill, top_score
        of_b = coordinates_b, frame_offset_b, fps_b, fill_b, top_score_b
        first = self._evaluate(a, *of_a)
        second = self._evaluate(
            b, *(x if y is None else y for x, y in zip(of_a, of_b, strict=True))
        )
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

    def table(
        self,
        methods: Mapping[str, Data] | Sequence[str],
        *,
        ious: Sequence[float] = (),
        by: str | Sequence[str] = (),
        published: bool = False,
        floor: bool = False,
        resamples: int = 10_000,
        seed: int = 0,
        out: StrPath | None = None,
        coordinates: str | Mapping[str, str] | Sequence[str] | None = None,
        frame_offset: int | Mapping[str, int] | Sequence[str] = 0,
        fps: float | Mapping[str, float] | Sequence[str] | None = None,
        fill: bool | Mapping[str, bool] = False,
        fill_for: str | Sequence[str] = (),
        top_score: bool | Mapping[str, bool] = False,
        top_score_for: str | Sequence[str] = (),
    ) -> TableResult:
        """Each method is a list of runs, or a pattern that matches them.

        `ious` are further thresholds. `out` is a .txt, .md, .tex or .csv file. Each later setting
        is for all methods, or a mapping by name.
        """
        from ycbb.api import tabulating
        from ycbb.scoring.analysis.ranking import Ranking

        inputs.check_range(100, 1_000_000, resamples=resamples)
        inputs.check_range(0, seed=seed)
        style = _STYLES.get(Path(out).suffix.lower()) if out else "text"
        if style is None:
            raise InputError(f"a table is written as {', '.join(_STYLES)}", file=out)
        protocol, runs = self._targets.protocol, tabulating.runs_of(methods)
        others = (protocol_named(protocol.name, each).hit.threshold for each in ious)
        thresholds = list(dict.fromkeys((protocol.hit.threshold, *others)))
        given = {"coordinates": coordinates, "frame_offset": frame_offset, "fps": fps}
        given |= {"fill": fill, "fill_for": fill_for}
        given |= {"top_score": top_score, "top_score_for": top_score_for}
        settings = tabulating.settings_of(list(runs), given)
        result = tabulating.tabulated(
            Ranking(self._targets, thresholds, _words(by), self._seen, resamples, seed),
            runs,
            lambda name, run: self._evaluate(run, **settings[name]),
            published,
            floor,
        )
        if out:
            self._write(out, result.to_text(style))
        return result


def _words(given: str | Sequence[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    return [word.strip().lower() for text in texts for word in text.split(",")]


def score(
    reference: Data | None,
    predictions: Data,
    *,
    protocol: str = "standard",
    iou: float = 0.5,
    vocabulary: StrPath | None = None,
    coordinates: str | None = None,
    split: str | None = None,
    captions: Data | None = None,
    **options: Any,
) -> Score:
    """Score predictions against a reference. The other options are those of `Scorer.score`."""
    scorer = Scorer(
        reference, protocol=protocol, iou=iou, vocabulary=vocabulary, split=split, captions=captions
    )
    return scorer.score(predictions, coordinates=coordinates, **options)
