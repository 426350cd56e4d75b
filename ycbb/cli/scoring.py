"""`ycbb score`, `compare`, `queries` and `submit`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish

_SCORER = "reference", "protocol", "iou", "vocabulary", "split"


def score(
    predictions: opt.Predictions,
    reference: opt.Reference = None,
    protocol: opt.Protocol = "standard",
    iou: opt.Iou = 0.5,
    coordinates: opt.Coordinates = None,
    frame_offset: opt.FrameOffset = 0,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    ci: Annotated[bool, about("Add a 95% bootstrap interval over videos.", "--ci")] = False,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    per_class: Annotated[bool, about("The same as --by class.", "--per-class")] = False,
    by: Annotated[
        list[str] | None,
        about("Slice by class, recipe, size, length, word, phrase-type or novelty. Repeatable."),
    ] = None,
    misses: Annotated[
        bool, about("Add the kinds of miss, and accuracy against IoU.", "--misses")
    ] = False,
    ap: Annotated[bool, about("Add COCO AP; the predictions need scores.", "--ap")] = False,
    out: Annotated[
        Path | None, out_option("Write an HTML report with all of the analysis.")
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Score predictions against a reference.

    Example: ycbb score predictions.json --reference yc2_bb_val_annotations.json --ci
    """
    by = [*(by or ()), *["class"] * per_class]
    result = ycbb.score(reference, **keywords(locals(), "reference", "per_class"))
    finish(result.as_result(), json, table)


def compare(
    a: Annotated[Path, typer.Argument(help="The predictions to compare against.")],
    b: Annotated[Path, typer.Argument(help="The other predictions. The difference is B less A.")],
    reference: opt.Reference = None,
    protocol: opt.Protocol = "standard",
    iou: opt.Iou = 0.5,
    coordinates: opt.Coordinates = None,
    coordinates_b: Annotated[
        str | None, about("B's coordinates, where they differ from A's.")
    ] = None,
    frame_offset: opt.FrameOffset = 0,
    frame_offset_b: Annotated[
        int | None, about("B's frame offset, where it differs from A's.")
    ] = None,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    out: Annotated[
        Path | None, out_option("Write an HTML page, or the figure as .pdf or .png.")
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Give the paired difference between two sets of predictions, with its interval and p-value.

    Example: ycbb compare baseline.json ours.json --reference val.json -o gains.pdf
    """
    options = keywords(locals(), *_SCORER)
    scorer = ycbb.Scorer(reference, protocol=protocol, iou=iou, vocabulary=vocabulary, split=split)
    finish(scorer.compare(**options), json, table)


def queries(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[REFERENCE]",
            help="The validation or public test file. Default: as for `ycbb score`, or with "
            "--split testing the public test file.",
        ),
    ] = None,
    reference: Annotated[Path | None, about("The same as the argument.")] = None,
    out: Annotated[Path, out_option("The table to write, as .csv or .jsonl.")] = Path(
        "queries.csv"
    ),
    captions: opt.Captions = None,
    split: opt.Split = None,
    json: opt.Json = False,
) -> None:
    """Write a row for each box to predict. With its coordinates filled in, it is a prediction file.

    Example: ycbb queries yc2_bb_public_test_annotations.json -o queries.csv
    """
    finish(ycbb.queries(file or reference, out=out, captions=captions, split=split), json)


def submit(
    predictions: opt.Predictions,
    out: Annotated[Path, out_option("The zip to write.")],
    reference: Annotated[
        Path | None,
        about(
            "The file that lists what to predict. Default: $YCBB_REFERENCE, else the public "
            "test file from `ycbb download`."
        ),
    ] = None,
    coordinates: opt.Coordinates = None,
    frame_offset: opt.FrameOffset = 0,
    allow_missing: Annotated[
        bool, about("Fill what is missing with misses.", "--allow-missing")
    ] = False,
    name: opt.Name = None,
    authors: opt.Authors = None,
    link: opt.Link = None,
    supervision: opt.Supervision = None,
    proposals: opt.Proposals = None,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Check predictions against the public test file, and pack them. Exits 1 if any are missing.

    Example: ycbb submit test.csv --reference public_test.json --name Ours -o ours.zip
    """
    finish(ycbb.submit(**keywords(locals())), json)
