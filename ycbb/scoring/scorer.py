"""Score predictions against a reference, and compare them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ycbb.core.arrays import as_array
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.options import Help, Section, output
from ycbb.core.progress import announce
from ycbb.core.splits import training_phrases
from ycbb.core.storage.files import note_input, protecting_inputs, write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.warnings import without_effect
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath, name_of, paths_in
from ycbb.formats.official.locations import recipe_names
from ycbb.formats.official.references import reference_and_split
from ycbb.report.results import SUFFIXES, public_call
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
    ReadingsOptions,
    advice_for,
    readings_of,
    refuse_shared_runs,
    runs_of,
    with_videos,
)
from ycbb.scoring.protocols import ProtocolName, Threshold, protocol_for
from ycbb.scoring.protocols.pointing import peaks
from ycbb.scoring.reading.options import NativeVideos, Reading, ReadingOptions
from ycbb.scoring.score import Score
from ycbb.scoring.targets import Targets

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from ycbb.scoring.reports.comparison import Comparison
    from ycbb.scoring.reports.table import MethodTable

_FIGURES = (".pdf", ".png", ".svg")
Resamples = Annotated[
    int,
    Help(
        "How many random draws of the videos an interval or p-value rests on.", Section.UNCERTAINTY
    ),
]
Seed = Annotated[int, Help("The seed of those draws.", Section.UNCERTAINTY)]
By = Annotated[
    str | Sequence[str],
    Help(
        "Break the score down by class, recipe, size, length, place, word, phrase-type or novelty.",
        Section.FIGURES,
    ),
]
MetricName = Annotated[
    str | None,
    Help("The figure to compare by, such as micro_box_accuracy. Default: the benchmark's own."),
]


class Scorer:
    """A reference, loaded once, that scores any number of predictions.

    With no reference it takes the benchmark's own, from `ycbb.download`. The protocol, its
    threshold and the vocabulary are by default those that the reference states.
    """

    def __init__(
        self,
        reference: opt.Reference = None,
        *,
        protocol: ProtocolName = None,
        iou: Threshold = None,
        vocabulary: opt.Vocabulary = None,
        split: opt.Split = None,
        captions: opt.Captions = None,
    ) -> None:
        self._inputs: set[Path] = set()
        protocol_for(None, protocol, iou)  # A wrong name is refused before a long read.
        with protecting_inputs(self._inputs):
            whole, part = reference_and_split(reference, split, captions)
            classes = vocabulary_of(whole, vocabulary)
        self._targets = Targets.of(part, protocol_for(whole, protocol, iou), classes)
        self._training_phrases = training_phrases(whole) if split else set()

    def _loaded(self, predictions: Data, reading: Reading) -> Dataset:
        targets = self._targets
        with protecting_inputs(self._inputs):
            loaded = predictions_to_judge(
                targets.reference, predictions, targets.vocabulary, reading, targets.protocol
            )
        for path in list(self._inputs):  # No call replaces what an earlier one of this has read.
            note_input(path)
        return loaded

    def _evaluate(
        self, predictions: Data, reading: Reading, skip_missing_videos: bool = False
    ) -> Evaluation:
        targets = self._targets
        loaded = self._loaded(predictions, reading)
        refuse_boxless(loaded)
        refuse(swapped(targets.reference, loaded), loaded.origin.file, reading)
        evaluation = evaluate(targets, loaded, reading, skip_missing_videos=skip_missing_videos)
        return diagnosed(evaluation)

    def _runs(
        self, methods: Mapping[str, Data], readings: Mapping[str, Reading]
    ) -> dict[str, list[Any]]:
        """List each method's runs. Files that answer different segments are parts of one run."""
        runs = runs_of(methods)
        for name, own in runs.items():
            if len(own) > 1:
                with advice_for(name):
                    first, second = (self._loaded(each, readings[name]) for each in own[:2])
                if (first.segments_in(second) < 0).all():
                    announce(f"{name}: its files have different segments, so they are one run")
                    runs[name] = [own]
        return runs

    @public_call
    def score(
        self,
        predictions: Data,
        *,
        out: Annotated[
            StrPath | None,
            output("Write a full report (.html), or the score (.json, .txt, .md, .tex, .csv)."),
        ] = None,
        ci: Annotated[
            bool, Help("Add a 95% confidence interval, from resampling the videos.")
        ] = False,
        by: By = (),
        misses: Annotated[
            bool, Help("Add the kinds of miss, and accuracy against IoU.", Section.FIGURES)
        ] = False,
        ap: Annotated[
            bool, Help("Add COCO's average precision. Each box needs a score.", Section.FIGURES)
        ] = False,
        tubes: Annotated[
            bool,
            Help(
                "Add tube and temporal IoU, which count boxes on absent objects.", Section.FIGURES
            ),
        ] = False,
        boxes: Annotated[
            StrPath | bool | None,
            Help(
                "Write a row for each counted box, with its verdict (.csv, .jsonl, .parquet).",
                Section.FIGURES,
            ),
        ] = None,
        skip_missing_videos: Annotated[
            bool,
            Help(
                "Score only the videos that have predictions. The signature says so, and the "
                "figure cannot be compared with one for the whole split.",
                Section.REFERENCE,
            ),
        ] = False,
        resamples: Resamples = RESAMPLES,
        seed: Seed = 0,
        videos: NativeVideos = None,
        **reading: Unpack[ReadingOptions],
    ) -> Score:
        """Score these predictions. With `boxes=True`, the score keeps a row for each box."""
        _check_draws(resamples, seed)
        rows_file = Path(boxes) if boxes and boxes is not True else None
        _check_rows_file(rows_file, out)
        is_page = bool(out and suffix_of(out, (".html", *SUFFIXES), "a score") == ".html")
        how = Reading.parse(**reading, videos=videos)
        evaluation = self._evaluate(predictions, how, skip_missing_videos)
        request = Request(
            interval=ci or bool(evaluation.score.sample),
            resamples=resamples,
            seed=seed,
            by=_words(by),
            misses=misses,
            ap=ap,
            tubes=tubes,
            training_phrases=self._training_phrases,
            recipe_names=recipe_names(self._targets.reference) if is_page or by else {},
        )
        score = analyse(evaluation, request.for_report(evaluation) if is_page else request)
        if not score.interval:
            changed = {"resamples": resamples != RESAMPLES, "seed": seed}
            score = score.with_warnings(without_effect("without " + option("ci", True), **changed))
        if boxes:
            score = _with_boxes(score, evaluation, rows_file)
        if out and is_page:
            score = replace(score, printed=request.details)
            return _with_page(score, name_of(predictions, "the predictions"), Path(out))
        if out:
            score.write(out)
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
        return score_slots(self._targets, values, reading)

    @public_call
    def compare(
        self,
        a: Data,
        b: Data,
        *,
        names: tuple[str | None, str | None] = (None, None),
        out: Annotated[
            StrPath | None,
            output("Write a page (.html), the figure (.pdf, .png, .svg) or the result (.json)."),
        ] = None,
        metric: MetricName = None,
        resamples: Resamples = RESAMPLES,
        seed: Seed = 0,
        videos: NativeVideos = None,
        **reading: Unpack[ReadingsOptions],
    ) -> "Comparison":
        """B minus A, with its interval and p-value.

        Each may be several runs, as a list or a pattern. `names` are shown in place of their
        files' names. A setting for reading can be given to one of them, as in `fps={"B": 30}`.
        """
        from ycbb.scoring.reports.comparison import compare

        _check_draws(resamples, seed)
        suffix = out and suffix_of(out, (".html", *_FIGURES, *SUFFIXES), "a comparison")
        chosen = Metric.of(self._targets, metric)
        readings = with_videos(readings_of(("A", "B"), reading), videos)
        both = runs_of({"A": a, "B": b})
        refuse_shared_runs(*both.values())
        sides = []
        for side, runs in self._runs(both, readings).items():
            with advice_for(side):
                sides.append([self._evaluate(run, readings[side]) for run in runs])
        first, second = sides
        comparison = compare(first, second, _titles(a, b, names), chosen, resamples, seed)
        if out and suffix in (".html", *_FIGURES):
            return _with_drawing(comparison, Path(out), str(suffix))
        if out:
            comparison.write(out)
        return comparison

    @public_call
    def table(
        self,
        methods: Mapping[str, Data] | Sequence[StrPath],
        *,
        out: Annotated[
            StrPath | None, output("Write it as .txt, .md, .tex, .csv or .json.")
        ] = None,
        metric: Annotated[
            str | Sequence[str] | None,
            Help(
                "The figures to show, as box_accuracy,micro_box_accuracy. The first ranks the "
                "methods, and several make a narrow table. Default: the benchmark's own."
            ),
        ] = None,
        ious: Sequence[float] = (),
        by: By = (),
        published: Annotated[bool, Help("Add the published results.", Section.FIGURES)] = False,
        floor: Annotated[
            bool, Help("Add the blind baseline: one fixed box in every frame.", Section.FIGURES)
        ] = False,
        resamples: Resamples = RESAMPLES,
        seed: Seed = 0,
        videos: NativeVideos = None,
        **reading: Unpack[ReadingsOptions],
    ) -> "MethodTable":
        """Score several methods, each of which is a list of runs or a pattern that matches them.

        `ious` are further thresholds. A setting for reading is one value for all methods, or a
        mapping by name.
        """
        from ycbb.scoring.analysis.ranking import Ranking
        from ycbb.scoring.reports.table import tabulated

        _check_draws(resamples, seed)
        if out:
            suffix_of(out, SUFFIXES, "a table", has_default=False)
        hit = self._targets.protocol.hit
        runs = runs_of(methods)
        readings = with_videos(readings_of(runs, reading), videos)
        metrics = [Metric.of(self._targets, name) for name in _words(metric or ())]
        metrics = metrics or [Metric.of(self._targets)]
        ranking = Ranking(
            targets=self._targets,
            thresholds=list(dict.fromkeys(hit.at(at).threshold for at in (hit.threshold, *ious))),
            by=_words(by),
            training_phrases=self._training_phrases,
            resamples=resamples,
            seed=seed,
            metric=metrics[0],
        )
        table = tabulated(
            ranking,
            self._runs(runs, readings),
            lambda name, run: self._evaluate(run, readings[name]),
            metrics,
            with_published=published,
            with_floor=floor,
        )
        if out:
            table.write(out)
        return table


def score(
    reference: Data | None,
    predictions: Data,
    *,
    protocol: ProtocolName = None,
    iou: Threshold = None,
    vocabulary: opt.Vocabulary = None,
    split: opt.Split = None,
    captions: opt.Captions = None,
    **options: Any,
) -> Score:
    """Score predictions against a reference. The other options are those of `Scorer.score`."""
    scorer = Scorer(
        reference, protocol=protocol, iou=iou, vocabulary=vocabulary, split=split, captions=captions
    )
    return scorer.score(predictions, **options)


def _check_draws(resamples: int, seed: int) -> None:
    check_range(100, 1_000_000, resamples=resamples)
    check_range(0, seed=seed)


def _check_rows_file(rows_file: Path | None, out: StrPath | None) -> None:
    if rows_file is None:
        return
    suffix_of(rows_file, (".csv", ".jsonl", ".json", ".parquet"), "a table of boxes")
    if out and Path(out).resolve() == rows_file.resolve():
        cause = option("boxes") + " and " + option("out") + " name the same file"
        raise InputError(cause, remedy="Give each its own.")


def _words(given: str | Sequence[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    return [word.strip().lower() for text in texts for word in text.split(",")]


def _titles(a: Data, b: Data, names: tuple[str | None, str | None]) -> tuple[str, str]:
    """The given names, or else the files' names, or their whole paths where those are alike."""
    first = names[0] or name_of(a, "first")
    second = names[1] or name_of(b, "second")
    if first != second:
        return first, second
    paths_a, paths_b = (", ".join(map(str, paths_in(each))) for each in (a, b))
    return paths_a or first, paths_b or second


def _with_boxes(score: Score, evaluation: Evaluation, file: Path | None) -> Score:
    from ycbb.formats.table.writer import encode
    from ycbb.scoring.analysis.box_rows import box_rows

    columns = box_rows(evaluation.outcomes)
    if file:
        write_file(file, encode(columns, file))
    return replace(score, box_columns=columns)


def _with_page(score: Score, name: str, out: Path) -> Score:
    from ycbb.report.fonts import font_warnings
    from ycbb.scoring.reports.score_pages import score_page

    write_file(out, score_page(score, name))
    return score.with_warnings(font_warnings(score.per_class))


def _with_drawing(comparison: "Comparison", out: Path, suffix: str) -> "Comparison":
    from ycbb.report.fonts import font_warnings
    from ycbb.scoring.reports.score_pages import changes_figure, comparison_page

    comparison = comparison.with_warnings(font_warnings(comparison.per_class))
    if suffix == ".html":
        write_file(out, comparison_page(comparison))
    else:
        write_file(out, changes_figure(comparison, suffix.removeprefix(".")))
    return comparison
