"""Training the baselines and predicting with them. Only a call that needs torch imports it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath
from ycbb.api.results import DatasetResult, FolderResult, TableResult
from ycbb.baselines.features.store import Store
from ycbb.baselines.predicting import prediction
from ycbb.core.errors import counted
from ycbb.core.files import protecting_inputs, write_file, write_folder
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
from ycbb.formats.yc2bb.writer import encode

if TYPE_CHECKING:
    from ycbb.baselines.experiments import Experiment


@protecting_inputs()
def train(
    store: StrPath,
    *,
    model: str,
    out: StrPath,
    recipe: str = "fast",
    device: str = "auto",
    compiled: bool = False,
    vocabulary: StrPath | None = None,
    **settings: Any,
) -> FolderResult:
    """Train a baseline into the run folder `out`, or go on with the run that is there.

    `settings` are those of docs/baselines.md, such as `epochs`. The recipe sets the rest.
    """
    from ycbb.baselines.hardware import hardware
    from ycbb.baselines.models.settings import settings_for
    from ycbb.baselines.training.trainer import Trainer, describe_epoch

    chosen, features = settings_for(model, recipe, **settings), Store(Path(store))
    classes = features.vocabulary(vocabulary)
    with hardware(device) as machine:
        # A trainer kept in a variable would keep the process group alive past this block.
        result = Trainer(features, chosen, classes, machine, compiled=compiled).run(Path(out))
    kept = result.metrics[result.kept_epoch - 1]
    lines = [f"Resumed after epoch {result.resumed_after}."] if result.resumed_after else []
    lines += [
        f"Trained on {counted(result.segments, 'segment')} ({result.device}).",
        f"Kept epoch {result.kept_epoch} in {out}: {describe_epoch(kept)}.",
    ]
    facts = {"box_accuracy": kept["box_accuracy"], **vars(result)}
    return FolderResult(facts, lines, table=result.metrics, folder=Path(out))


@protecting_inputs()
def predict(
    store: Data | None = None,
    *,
    model: StrPath,
    out: StrPath | None = None,
    split: str | None = None,
    smooth: bool = False,
    sentence_constraint: bool = False,
    seed: int = 0,
    device: str = "auto",
    vocabulary: StrPath | None = None,
) -> DatasetResult:
    """A complete submission from a run, the released checkpoint or a named baseline.

    A blind baseline also takes annotations in place of a store, by default the benchmark's own.
    """
    out, model = inputs.json_path(out) if out else None, os.fspath(model)
    options = prediction.Options(split, seed, smooth, sentence_constraint, device)
    options.check(model)
    features = next(map(Store, inputs.paths_in(store)), None)
    if features and (features.exists or model not in prediction.BLIND):
        classes = features.vocabulary(vocabulary)
        dataset, warnings = prediction.predict(features, model, classes, options)
    else:
        _, asked = inputs.reference_and_split(store, split)
        dataset = prediction.blind(asked, model, load_vocabulary(vocabulary))
        warnings = list(asked.warnings)
    counts = dataset.counts()
    line = f"{counted(counts['boxes'], 'box')} for {counted(counts['tracks'], 'object')}"
    if out:
        write_file(out, encode(dataset, versioned=False))
        line = f"Wrote {line} to {out}"
    return DatasetResult(counts | {"warnings": warnings}, [f"{line}."], dataset=dataset)


def _experiment(
    store: StrPath,
    out: StrPath,
    seeds: int,
    device: str = "auto",
    vocabulary: StrPath | None = None,
    **settings: Any,
) -> "Experiment":
    from ycbb.baselines.experiments import Experiment

    inputs.check_range(1, seeds=seeds)
    features = Store(Path(store))
    return Experiment(features, Path(out), features.vocabulary(vocabulary), seeds, device, settings)


@protecting_inputs()
def reproduce(store: StrPath, out: StrPath, *, seeds: int = 3, **options: Any) -> TableResult:
    """Train and score every row of the paper's Table 1. The options are those of `train`."""
    from ycbb.report.training_figures import results_table

    result = _experiment(store, out, seeds, **options).results_table()
    lines = [f"Mean and standard deviation over {seeds} seeds."] if seeds > 1 else []
    if not result["is_official_data"]:
        lines.append(
            "This store holds generated or other data, not YC2-BB's released features, so the "
            "published figures are left out."
        )
    return TableResult(result, [results_table(result), *lines], table=result["rows"])


@protecting_inputs()
def curve(
    store: StrPath, out: StrPath, *, fraction: Sequence[float] = (), seeds: int = 1, **options: Any
) -> TableResult:
    """Train GroundeR on each `fraction` of the boxes. The options are those of `train`."""
    from ycbb.report.training_figures import curve_figure, curve_table

    result = _experiment(store, out, seeds, **options).supervision_curve(fraction)
    numbers = rows_to_csv(result["rows"], ("fraction", "boxes", "supervision", "mean", "std"))
    figures = {f"curve.{kind}": curve_figure(result, kind) for kind in ("png", "pdf")}
    write_folder(Path(out), {"curve.csv": numbers, **figures})
    lines = [
        f"Random: {result['random']:.2%}. Upper bound: {result['oracle']:.2%}.",
        f"Wrote curve.png, curve.pdf and curve.csv to {out}.",
    ]
    return TableResult(result, [curve_table(result), *lines], table=result["rows"])
