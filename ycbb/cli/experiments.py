"""`ycbb reproduce` and `ycbb curve`."""

from pathlib import Path
from typing import Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish

Out = Annotated[
    Path, opt.out_option("The folder for runs and results. Finished runs in it are reused.")
]
Seeds = Annotated[int, typer.Option(min=1, help="Train this many times, with seeds from 0.")]


def reproduce(
    store: opt.Store,
    out: Out = Path("reproduce"),
    seeds: Seeds = 3,
    recipe: opt.Recipe = "fast",
    epochs: opt.Epochs = None,
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Train and score every row of the paper's Table 1 on the validation split.

    Example: ycbb reproduce store --seeds 3 --table latex
    """
    from ycbb.baselines.experiments import Experiment
    from ycbb.baselines.features.store import Store
    from ycbb.report.training_figures import results_table

    options = {"recipe": recipe, "epochs": epochs}
    features = Store(store)
    result = Experiment(
        features, out, features.vocabulary(vocabulary), seeds, device, options
    ).results_table()
    lines = [f"Mean and standard deviation over {seeds} seeds."] if seeds > 1 else []
    if not result["is_official_data"]:
        lines.append(
            "This store holds generated or other data, not YC2-BB's released features, so the "
            "published figures are left out."
        )
    finish(result, json, [results_table(result), *lines], table)


def curve(
    store: opt.Store,
    out: Out = Path("curve"),
    fraction: Annotated[
        list[float] | None,
        typer.Option(help="A share of the boxes to try. Repeatable. Default: the paper's seven."),
    ] = None,
    seeds: Seeds = 1,
    recipe: opt.Recipe = "fast",
    epochs: opt.Epochs = None,
    spatial: opt.Spatial = None,
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Train GroundeR on growing shares of the boxes, semi-supervised and supervised only.

    Example: ycbb curve store --spatial --seeds 3 -o curve
    """
    from ycbb.baselines.experiments import FRACTIONS, Experiment
    from ycbb.baselines.features.store import Store
    from ycbb.core.files import write_folder
    from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
    from ycbb.report.training_figures import curve_figure, curve_table

    options = {"recipe": recipe, "epochs": epochs, "spatial": spatial}
    features = Store(store)
    result = Experiment(
        features, out, features.vocabulary(vocabulary), seeds, device, options
    ).supervision_curve(fraction or FRACTIONS)
    numbers = rows_to_csv(result["rows"], ("fraction", "boxes", "supervision", "mean", "std"))
    write_folder(
        out,
        {
            "curve.csv": numbers,
            **{f"curve.{kind}": curve_figure(result, kind) for kind in ("png", "pdf")},
        },
    )
    lines = [
        f"Random: {result['random']:.2%}. Upper bound: {result['oracle']:.2%}.",
        f"Wrote curve.png, curve.pdf and curve.csv to {out}.",
    ]
    finish(result, json, [curve_table(result), *lines], table)
