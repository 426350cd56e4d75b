"""Training the baselines and predicting with them. Only a call that needs torch imports it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ycbb.baselines.features.store import Store
from ycbb.baselines.models.settings import settings_for
from ycbb.baselines.predicting import prediction
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.storage.files import protecting_inputs, write_file, write_folder
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.formats.inputs import Data, StrPath, json_path, paths_in
from ycbb.formats.official.references import reference_and_split
from ycbb.formats.yc2bb.writer import encode
from ycbb.report.results import FolderResult, Result

if TYPE_CHECKING:
    from ycbb.baselines.experiments import Experiment
    from ycbb.baselines.models.own import Network

_LESS_MEMORY = (
    "Use " + option("stream", True) + ", or a lower " + option("batch_size") + " in a new run."
)


@protecting_inputs()
def train(
    store: StrPath,
    *,
    model: "str | Network",
    out: StrPath,
    recipe: str = "fast",
    device: str = "auto",
    compiled: bool = False,
    vocabulary: StrPath | None = None,
    stream: bool = False,
    loss: str | None = None,
    **settings: Any,
) -> FolderResult:
    """Train a baseline into the run folder `out`, or go on with the run that is there.

    `settings` are those of docs/baselines.md, such as `epochs`. The recipe sets the rest.
    A module of your own is trained with the `loss` of a ranking model, and left with the kept
    weights.
    """
    from ycbb.baselines.hardware import shared_hardware
    from ycbb.baselines.models.own import own_settings
    from ycbb.baselines.training.trainer import Trainer, describe_epoch

    if not isinstance(model, str):
        network, chosen = model, own_settings(model, loss, recipe, settings)
    elif loss is None:
        network, chosen = None, settings_for(model, recipe, **settings)
    else:
        raise InputError(option("loss") + " is for a module of your own", remedy="Leave it out.")
    features = Store(Path(store))
    classes = features.vocabulary(vocabulary)
    with shared_hardware(device, _LESS_MEMORY) as machine:
        # A trainer kept in a variable would keep the process group alive past this block.
        result = Trainer(
            features, chosen, classes, machine, compiled=compiled, stream=stream, network=network
        ).run(Path(out))
    kept = result.metrics[result.kept_epoch - 1]
    lines = [f"Resumed after epoch {result.resumed_after}."] if result.resumed_after else []
    lines += [
        f"Trained on {counted(result.segments, 'segment')} ({result.device}).",
        f"Kept epoch {result.kept_epoch} in {out}: {describe_epoch(kept)}.",
    ]
    facts = {"box_accuracy": kept["box_accuracy"], **vars(result)}
    return FolderResult(facts, lines, table=result.metrics).at(Path(out))


@protecting_inputs()
def predict(
    store: Data | None = None,
    *,
    model: "StrPath | Network",
    out: StrPath | None = None,
    split: str | None = None,
    smooth: bool = False,
    sentence_constraint: bool = False,
    seed: int = 0,
    device: str = "auto",
    vocabulary: StrPath | None = None,
    weights: StrPath | None = None,
) -> Result:
    """A complete submission from a run, the released checkpoint or a named baseline.

    A blind baseline also takes annotations in place of a store, by default the benchmark's own.
    A module of your own is used as it is, or with the `weights` that its run kept.
    """
    out = json_path(out) if out else None
    chosen = os.fspath(model) if isinstance(model, str | os.PathLike) else model
    run = Path(weights) if weights else None
    options = prediction.Options(split, seed, smooth, sentence_constraint, device, run)
    options.check(chosen)
    features = next(map(Store, paths_in(store)), None)
    if features and (features.exists or chosen not in prediction.BLIND):
        classes = features.vocabulary(vocabulary)
        dataset, warnings = prediction.predict(features, chosen, classes, options)
    else:
        name = chosen if isinstance(chosen, str) else type(chosen).__name__
        _, asked = reference_and_split(store, split, is_argument=True)
        dataset = prediction.blind(asked, name, vocabulary_of(asked, vocabulary))
        warnings = list(asked.messages)
    counts = dataset.counts()
    line = f"{counted(counts['boxes'], 'box')} for {counted(counts['tracks'], 'object')}"
    if out:
        write_file(out, encode(dataset, versioned=False))
        line = f"Wrote {line} to {out}"
    return Result(counts | {"warnings": warnings}, [f"{line}."], dataset=dataset)


@contextmanager
def _experiment(
    store: StrPath,
    out: StrPath,
    seeds: int,
    device: str = "auto",
    vocabulary: StrPath | None = None,
    **settings: Any,
) -> Iterator["Experiment"]:
    from ycbb.baselines.experiments import Experiment
    from ycbb.baselines.hardware import shared_hardware

    check_range(1, seeds=seeds)
    features = Store(Path(store))
    classes = features.vocabulary(vocabulary)
    with shared_hardware(device) as machine:
        yield Experiment(features, Path(out), classes, seeds, device, machine, settings)


@protecting_inputs()
def reproduce(store: StrPath, out: StrPath, *, seeds: int = 3, **options: Any) -> Result:
    """Train and score every row of the paper's Table 1. The options are those of `train`."""
    from ycbb.baselines.training.figures import results_table

    with _experiment(store, out, seeds, **options) as experiment:
        result = experiment.results_table()
    lines = [f"Mean and standard deviation over {seeds} seeds."] if seeds > 1 else []
    if not result["is_official_data"]:
        lines.append(
            "This store holds generated or other data, not YC2-BB's released features, so the "
            "published figures are left out."
        )
    return Result(result, [results_table(result), *lines], table=result["rows"])


@protecting_inputs()
def curve(
    store: StrPath, out: StrPath, *, fraction: Sequence[float] = (), seeds: int = 1, **options: Any
) -> Result:
    """Train GroundeR on each `fraction` of the boxes. The options are those of `train`."""
    from ycbb.baselines.training.figures import curve_figure, curve_table

    with _experiment(store, out, seeds, **options) as experiment:
        result = experiment.supervision_curve(fraction)
    numbers = rows_to_csv(result["rows"], ("fraction", "boxes", "supervision", "mean", "std"))
    figures = {f"curve.{kind}": curve_figure(result, kind) for kind in ("png", "pdf")}
    if experiment.hardware.rank == 0:
        write_folder(Path(out), {"curve.csv": numbers, **figures})
    lines = [
        f"Random: {result['random']:.2%}. Upper bound: {result['oracle']:.2%}.",
        f"Wrote curve.png, curve.pdf and curve.csv to {out}.",
    ]
    return Result(result, [curve_table(result), *lines], table=result["rows"])
