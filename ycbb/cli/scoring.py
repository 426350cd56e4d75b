"""`ycbb score`, `compare`, `table` and `queries`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli.keywords import Keywords, Of
from ycbb.cli.methods import Readings, aliases_of_pair, by_method, named_patterns, split_name
from ycbb.cli.output import Json, Style, TableStyle, finish, name_written
from ycbb.core.options import Help, Section, output
from ycbb.formats.inputs import StrPath

Predictions = Annotated[
    list[Path],
    typer.Argument(
        help="Predicted boxes in any format: one file, or the files or folder of one run."
    ),
]
ScorerOptions = Annotated[Keywords, Of(ycbb.Scorer)]


def score(
    predictions: Predictions,
    scorer: ScorerOptions,
    options: Annotated[Keywords, Of(ycbb.Scorer.score)],
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Score predicted boxes against the true ones, which are called the reference.

    Example: ycbb score predictions.json --reference yc2_bb_val_annotations.json --ci
    """
    result = ycbb.Scorer(**scorer).score(predictions, **options)
    name_written(options.get("out"), options.get("boxes"))
    finish(result, json, table)


def compare(
    a: Annotated[
        str,
        typer.Argument(
            help="The predictions to compare against: FILE, NAME=FILE, or a quoted pattern of runs."
        ),
    ],
    b: Annotated[str, typer.Argument(help="The other predictions. The difference is B minus A.")],
    scorer: ScorerOptions,
    options: Annotated[Keywords, Of(ycbb.Scorer.compare)],
    readings: Readings,
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Give the paired difference between two sets of predictions, with its interval and p-value.

    In NAME=VALUE, a method goes by A or B, by its file's name, or by the name that you gave it.

    Example: ycbb compare baseline.json ours.json --reference val.json -o gains.pdf
    """
    first = split_name(a)
    second = split_name(b)
    options |= by_method(readings, ("A", "B"), aliases_of_pair(first, second))
    names = first[0], second[0]
    result = ycbb.Scorer(**scorer).compare(first[1], second[1], names=names, **options)
    name_written(options.get("out"))
    finish(result, json, table)


def table(
    methods: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=PATTERN...",
            help="A method's name and its predictions. A quoted pattern such as 'runs/*.json' "
            "gives one run for each file or folder that it matches.",
        ),
    ],
    scorer: ScorerOptions,
    options: Annotated[Keywords, Of(ycbb.Scorer.table)],
    readings: Readings,
    iou: Annotated[
        Sequence[str],
        Help(
            "IoU thresholds, as 0.5,0.3,0.7. The first ranks the methods, and is by default the "
            "reference's own, or 0.5.",
            Section.FIGURES,
        ),
    ] = (),
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Score several methods, each over its runs, into one table.

    Example: ycbb table 'ours=runs/seed*.json' chat=replies.jsonl --coordinates chat=0-1000 -o t.tex
    """
    try:
        ious = [float(each) for text in iou for each in text.split(",")]
    except ValueError:
        raise typer.BadParameter("write numbers, as 0.5,0.3", param_hint="--iou") from None
    runs = named_patterns(methods)
    options |= by_method(readings, runs)
    first = ious[0] if ious else None
    result = ycbb.Scorer(**scorer, iou=first).table(runs, ious=ious[1:], **options)
    name_written(options.get("out"))
    finish(result, json, table)


def queries(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[REFERENCE]",
            help="The validation or public test file. Default: as for `ycbb score`, or with "
            "--split testing the public test file.",
        ),
    ] = None,
    *,
    reference: Annotated[StrPath | None, Help("The same as the argument.")] = None,
    out: Annotated[
        StrPath, output("The table to write, as .csv, .jsonl or .json.")
    ] = "queries.csv",
    options: Annotated[Keywords, Of(ycbb.queries)],
    json: Json = False,
) -> None:
    """Write a row for each box to predict. With its coordinates filled in, it is a prediction file.

    Example: ycbb queries yc2_bb_public_test_annotations.json -o queries.csv
    """
    if file and reference:
        raise typer.BadParameter("give the file once", param_hint="--reference")
    finish(ycbb.queries(file or reference, out=out, **options), json)
