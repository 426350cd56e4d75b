"""Scoring predictions against a reference, and comparing them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from ycbb.core.arrays import as_array
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import InputError
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.splits import training_phrases
from ycbb.core.storage.files import protecting_inputs, write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import joined, warn_in_python, without_effect
from ycbb.formats.inputs import Data, StrPath, name_of
from ycbb.formats.official.locations import recipe_names
from ycbb.formats.official.references import reference_and_split
from ycbb.report.results import SUFFIXES, Result, Rows
from ycbb.report.tables import Block
from ycbb.scoring.accuracy import Accuracy
from ycbb.scoring.analysis.intervals import RESAMPLES
from ycbb.scoring.analysis.metrics import Metric
from ycbb.scoring.analysis.request import Request, analyse
from ycbb.scoring.arrays import in_order_of_index, score_slots
from ycbb.scoring.diagnosis.mistakes import refuse
from ycbb.scoring.diagnosis.references import refuse_boxless, swapped
from ycbb.scoring.diagnosis.warnings import diagnosed
from ycbb.scoring.evaluation import Evaluation, evaluate
from ycbb.scoring.loading import predictions_to_judge
from ycbb.scoring.methods import (
    advice_for,
    of_method,
    pair_of,
    readings_of,
    runs_of,
    takes_reading,
    with_videos,
)
from ycbb.scoring.protocols import (
    OWN_IOU as OWN_IOU,
    OWN_PROTOCOL,
    PROTOCOLS as PROTOCOLS,
    protocol_for,
)
from ycbb.scoring.protocols.pointing import peaks
from ycbb.scoring.reading.options import Reading, ReadingOptions
from ycbb.scoring.reports import score_tables
from ycbb.scoring.targets import Targets

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

_FIGURES = (".pdf", ".png", ".svg")


@dataclass(frozen=True)
class Score(Accuracy, Result):
    """Accuracies and coverage are fractions from 0 to 1. Its table has a row for each class."""

    @cached_property
    def facts(self) -> Mapping[str, Any]:  # type: ignore[override]
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        del own["messages"], own["analysis"]
        return own | {"warnings": self.warnings, "trials": self.trials} | self.analysis

    @cached_property
    def blocks(self) -> Sequence[Block]:  # type: ignore[override]
        return score_tables.score_blocks(self)

    @cached_property
    def rows(self) -> "Rows | None":  # type: ignore[override]
        return score_tables.class_rows(self)

    @cached_property
    def csv_rows(self) -> "Rows | None":  # type: ignore[override]
        return score_tables.analysis_rows(self)

    @cached_property
    def boxes(self) -> "pd.DataFrame":
        """A row for each counted box, with its verdict."""
        from ycbb.formats.table.writer import to_pandas

        if "_box_rows" not in vars(self):
            raise InputError(
                "this score did not keep its boxes",
                remedy="Score with " + option("boxes", True) + ".",
            )
        return to_pandas(vars(self)["_box_rows"])


class Scorer:
    """A reference, loaded once, that scores any number of predictions.

    With no reference it takes the benchmark's own, from `ycbb.download`. The protocol, its
    threshold and the vocabulary are by default those that the reference states.
    """

    def __init__(
        self,
        reference: Data | None = None,
        *,
        protocol: str = OWN_PROTOCOL,
        iou: float = OWN_IOU,
        vocabulary: StrPath | None = None,
        split: str | None = None,
        captions: Data | None = None,
    ) -> None:
        self._inputs: set[Path] = set()
        protocol_for(None, protocol, iou)  # A wrong name is refused before a long read.
        with protecting_inputs(self._inputs):
            whole, part = reference_and_split(reference, split, captions)
            classes = vocabulary_of(whole, vocabulary)
        self._targets = Targets.of(part, protocol_for(whole, protocol, iou), classes)
        self._seen = training_phrases(whole) if split else set()

    def _evaluate(
        self, predictions: Data, reading: Reading, skip_missing_videos: bool = False
    ) -> Evaluation:
        targets = self._targets
        with protecting_inputs(self._inputs):
            loaded = predictions_to_judge(
                targets.reference, predictions, targets.vocabulary, reading, targets.protocol
            )
        refuse_boxless(loaded)
        refuse(swapped(targets.reference, loaded), loaded.origin.file, reading)
        return diagnosed(
            evaluate(targets, loaded, reading, skip_missing_videos=skip_missing_videos)
        )

    def _write(self, out: StrPath, content: Result | bytes | str) -> None:
        with protecting_inputs(self._inputs):
            if isinstance(content, Result):
                content.write(out)
            else:
                write_file(Path(out), content)

    @takes_reading()
    def score(
        self,
        predictions: Data,
        *,
        videos: StrPath | None = None,
        skip_missing_videos: bool = False,
        ci: bool = False,
        resamples: int = RESAMPLES,
        seed: int = 0,
        by: str | Sequence[str] = (),
        misses: bool = False,
        ap: bool = False,
        tubes: bool = False,
        boxes: StrPath | bool | None = None,
        out: StrPath | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Score:
        """What `ci`, `by`, `misses`, `ap` and `tubes` add is in `analysis`.

        With `boxes=True`, the score's `boxes` is a DataFrame with a row for each counted box. A
        .csv, .jsonl or .json name writes those rows too. `out` is a full report as .html, or the
        score as .json, .txt, .md, .tex or .csv. `videos` is the folder that native coordinates
        need. `skip_missing_videos` scores only the videos that have predictions.
        """
        _check_draws(resamples, seed)
        if rows_file := None if boxes is True else boxes:
            suffix_of(rows_file, (".csv", ".jsonl", ".json"), "a table of boxes")
            if out and Path(out).resolve() == Path(rows_file).resolve():
                raise InputError(
                    option("boxes") + " and " + option("out") + " name the same file",
                    remedy="Give each its own.",
                )
        is_page = bool(out and suffix_of(out, (".html", *SUFFIXES), "a score") == ".html")
        how = Reading.parse(**reading, videos=videos)
        evaluation = self._evaluate(predictions, how, skip_missing_videos)
        ci = ci or bool(evaluation.outcomes.targets.sample)
        recipes = recipe_names(self._targets.reference) if is_page or by else {}
        request = Request(resamples * ci, seed, _words(by), misses, ap, self._seen, tubes, recipes)
        result = analyse(evaluation, request)
        warnings = list(result.messages)
        if out and is_page:
            from ycbb.report.fonts import font_warnings
            from ycbb.scoring.reports.score_pages import score_page

            full = analyse(evaluation, request.in_full(evaluation, resamples), result.analysis)
            self._write(out, score_page(full, name_of(predictions, "the predictions")))
            warnings += font_warnings(result.per_class)
        elif not ci:
            changed = {"resamples": resamples != RESAMPLES, "seed": seed}
            warnings += without_effect("without " + option("ci", True), **changed)
        score = Score(**vars(replace(result, messages=tuple(joined(warnings)))))
        vars(score).update(made_from=frozenset(self._inputs))
        warn_in_python(score.messages)
        if boxes:
            from ycbb.formats.table.writer import encode
            from ycbb.scoring.analysis.box_rows import box_rows

            vars(score)["_box_rows"] = rows = box_rows(evaluation.outcomes)
            if rows_file:
                self._write(rows_file, encode(rows, Path(rows_file)))
        if out and not is_page:
            self._write(out, score)
        return score

    def queries(self) -> "pd.DataFrame":
        """A row for each box to predict, visible or not, in the order that `score_boxes` takes."""
        from ycbb.formats.table import writer

        targets = self._targets
        columns = writer.query_columns(targets.reference, targets.protocol.hit.columns)
        return writer.to_pandas(columns)

    def peaks(self, heat_maps: Iterable["ArrayLike"]) -> "pd.DataFrame":
        """`queries()` with the `x` and `y` of each row's (height, width) heat map, to be scored."""
        x, y = peaks(self._targets.reference, heat_maps).T
        return self.queries().assign(x=x, y=y)

    def score_boxes(
        self, boxes: "ArrayLike", *, coordinates: str | None = None, as_given: bool = False
    ) -> Score:
        """Score one `xyxy` box in pixels for each row of `queries()`. NaN or -1 is no box.

        A DataFrame's rows go by its index. Under `pointing`, each may also be a point or a heat
        map. `coordinates` and `as_given` are as for `score`.
        """
        if hasattr(boxes, "columns") and {"video", "frame"} <= set(boxes.columns):
            return self.score(boxes, coordinates=coordinates, as_given=as_given)
        reading = Reading.parse(coordinates=coordinates, as_given=as_given)
        values = in_order_of_index(boxes) if hasattr(boxes, "columns") else as_array(boxes)
        return Score(**vars(score_slots(self._targets, values, reading)))

    @takes_reading("_for")
    def compare(
        self,
        a: Data,
        b: Data,
        *,
        videos: StrPath | None = None,
        metric: str | None = None,
        resamples: int = RESAMPLES,
        seed: int = 0,
        out: StrPath | None = None,
        **reading: Any,
    ) -> Result:
        """B minus A, with its interval and p-value.

        Each may be given as "NAME=FILE". `metric` is as for `table`, and so are the settings for
        reading, in which the two are also called A and B. `out` is a page (.html), a figure (.pdf,
        .png or .svg) or the result itself.
        """
        from ycbb.scoring.analysis.comparison import compare

        _check_draws(resamples, seed)
        suffix = out and suffix_of(out, (".html", *_FIGURES, *SUFFIXES), "a comparison")
        chosen = Metric.of(self._targets, metric)
        (a, b), names, readings = pair_of(a, b, reading)
        readings = with_videos(readings, videos)
        with advice_for("A"):
            first = self._evaluate(a, readings["A"])
        with advice_for("B"):
            second = self._evaluate(b, readings["B"])
        found = compare(first, second, chosen, resamples, seed)
        found.warnings[:0] = [
            *(of_method(text, "A") for text in first.score.messages),
            *(of_method(text, "B") for text in second.score.messages),
        ]
        drawing: bytes | str | None = None
        if suffix and suffix not in SUFFIXES:
            from ycbb.report.fonts import font_warnings
            from ycbb.scoring.reports.score_pages import changes_figure, comparison_page

            found.warnings.extend(font_warnings(found.per_class))
            if suffix in _FIGURES:
                drawing = changes_figure(found, names, str(suffix)[1:])
            else:
                drawing = comparison_page(found, names)
        result = Result(
            vars(found),
            [*score_tables.comparison_tables(found, names), f"Signature: {found.signature}"],
            table=[
                {"class": name, "difference": each, **found.counts_per_class[name]}
                for name, each in found.per_class.items()
            ],
        )
        if out:
            self._write(out, drawing or result)
        result.made_from = frozenset(self._inputs)
        return result

    @takes_reading("_for")
    def table(
        self,
        methods: Mapping[str, Data] | Sequence[str],
        *,
        videos: StrPath | None = None,
        metric: str | None = None,
        ious: Sequence[float] = (),
        by: str | Sequence[str] = (),
        published: bool = False,
        floor: bool = False,
        resamples: int = RESAMPLES,
        seed: int = 0,
        out: StrPath | None = None,
        **reading: Any,
    ) -> Result:
        """Each method is a list of runs, or a pattern that matches them.

        `metric` is the field of a score that ranks them, by default the benchmark's own. `ious`
        are further thresholds. `out` is a .txt, .md, .tex, .csv or .json file. A setting for
        reading is one value for all methods, or a mapping by name.
        """
        from ycbb.scoring.analysis.ranking import Ranking
        from ycbb.scoring.reports.table import tabulated

        _check_draws(resamples, seed)
        if out:
            suffix_of(out, SUFFIXES, "a table", has_default=False)
        hit, runs = self._targets.protocol.hit, runs_of(methods)
        thresholds = list(dict.fromkeys(hit.at(each).threshold for each in (hit.threshold, *ious)))
        readings = with_videos(readings_of(runs, reading), videos)
        chosen = Metric.of(self._targets, metric)
        result = tabulated(
            Ranking(self._targets, thresholds, _words(by), self._seen, resamples, seed, chosen),
            runs,
            lambda name, run: self._evaluate(run, readings[name]),
            published,
            floor,
        )
        if out:
            self._write(out, result)
        result.made_from = frozenset(self._inputs)
        return result


def _check_draws(resamples: int, seed: int) -> None:
    check_range(100, 1_000_000, resamples=resamples)
    check_range(0, seed=seed)


def _words(given: str | Sequence[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    return [word.strip().lower() for text in texts for word in text.split(",")]


def score(
    reference: Data | None,
    predictions: Data,
    *,
    protocol: str = OWN_PROTOCOL,
    iou: float = OWN_IOU,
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
