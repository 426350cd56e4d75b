"""`ycbb score`, `compare`, `table`, `queries` and `submit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish

_SCORER = "reference", "protocol", "iou", "vocabulary", "split", "captions"


def score(
    predictions: opt.Predictions,
    reference: opt.Reference = None,
    protocol: opt.Protocol = "standard",
    iou: opt.Iou = 0.5,
    coordinates: opt.Coordinates = None,
    frame_offset: opt.FrameOffset = 0,
    fps: opt.Fps = None,
    fill: opt.Fill = False,
    top_score: opt.TopScore = False,
    captions: opt.Captions = None,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    ci: Annotated[bool, about("Add a 95% bootstrap interval over videos.", "--ci")] = False,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    per_class: Annotated[bool, about("The same as --by class.", "--per-class")] = False,
    by: opt.By = None,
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
    fps: opt.Fps = None,
    fps_b: Annotated[float | None, about("B's frame rate, where it differs from A's.")] = None,
    fill: opt.Fill = False,
    fill_b: Annotated[bool | None, about("Whether to fill B, where it differs from A.")] = None,
    top_score: opt.TopScore = False,
    top_score_b: Annotated[
        bool | None, about("Whether to keep B's best-scored boxes, where it differs from A.")
    ] = None,
    captions: opt.Captions = None,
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
    options = keywords(locals())
    scorer = ycbb.Scorer(**{key: options.pop(key) for key in _SCORER if key in options})
    finish(scorer.compare(**options), json, table)


def _each(meaning: str) -> Any:
    return about(f"{meaning} Repeatable: VALUE is for all methods, and NAME=VALUE for one.")


def table(
    methods: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=PATTERN...",
            help="Each file or folder of shards that a pattern matches is one run. Quote it.",
        ),
    ],
    reference: opt.Reference = None,
    protocol: opt.Protocol = "standard",
    iou: Annotated[
        list[str] | None,
        about("IoU thresholds, as 0.5,0.3,0.7. The first ranks the methods. Default: 0.5."),
    ] = None,
    by: opt.By = None,
    published: Annotated[bool, about("Add the published results.", "--published")] = False,
    floor: Annotated[bool, about("Add a blind fixed box.", "--floor")] = False,
    coordinates: Annotated[list[str] | None, _each("As for `ycbb score`.")] = None,
    frame_offset: Annotated[list[str] | None, _each("As for `ycbb score`.")] = None,
    fps: Annotated[list[str] | None, _each("As for `ycbb score`.")] = None,
    fill: opt.Fill = False,
    fill_for: Annotated[list[str] | None, about("--fill for the method of this name.")] = None,
    top_score: opt.TopScore = False,
    top_score_for: Annotated[
        list[str] | None, about("--top-score for the method of this name.")
    ] = None,
    captions: opt.Captions = None,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    out: Annotated[Path | None, out_option("Also write it, as .txt, .md, .tex or .csv.")] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Score several methods, each over its runs, into one table.

    Example: ycbb table 'ours=runs/seed*.json' chat=replies.jsonl --coordinates chat=0-1000 -o t.tex
    """
    options = keywords(locals())
    try:
        options["iou"], *options["ious"] = map(float, ",".join(iou or ["0.5"]).split(","))
    except ValueError:
        raise typer.BadParameter("write numbers, as 0.5,0.3", param_hint="--iou") from None
    scorer = ycbb.Scorer(**{key: options.pop(key) for key in _SCORER if key in options})
    finish(scorer.table(**options), json, table)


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
    fps: opt.Fps = None,
    fill: opt.Fill = False,
    top_score: opt.TopScore = False,
    captions: opt.Captions = None,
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
