"""`ycbb score`, `compare`, `table`, `queries` and `submit`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish, name_written
from ycbb.cli.scoring_options import (
    ProtocolOption,
    Reading,
    Readings,
    ReferenceOptions,
    RuleOptions,
    Videos,
)
from ycbb.scoring.scorer import OWN_IOU

Metric = Annotated[
    str | None,
    about("The figure to compare by, such as micro_box_accuracy. Default: the benchmark's own."),
]


def score(
    predictions: opt.Predictions,
    reference: ReferenceOptions,
    rules: RuleOptions,
    reading: Reading,
    videos: Videos = None,
    skip_missing_videos: Annotated[
        bool,
        about(
            "Score only the videos that have predictions. The signature says so, and the figure "
            "cannot be compared with one for the whole split.",
            "--skip-missing-videos",
        ),
    ] = False,
    ci: Annotated[
        bool, about("Add a 95% confidence interval, from resampling the videos.", "--ci")
    ] = False,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    per_class: Annotated[bool, about("The same as --by class.", "--per-class")] = False,
    by: opt.By = None,
    misses: Annotated[
        bool, about("Add the kinds of miss, and accuracy against IoU.", "--misses")
    ] = False,
    ap: Annotated[
        bool, about("Add COCO's average precision. Each box needs a score.", "--ap")
    ] = False,
    tubes: Annotated[
        bool,
        about("Add tube IoU, which also counts boxes on objects that are out of view.", "--tubes"),
    ] = False,
    boxes: Annotated[
        Path | None, about("Write a row for each counted box, with its verdict (.csv, .jsonl).")
    ] = None,
    out: Annotated[
        Path | None,
        out_option("Write a full report (.html), or the score (.json, .txt, .md, .tex, .csv)."),
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Score predicted boxes against the true ones, which are called the reference.

    Example: ycbb score predictions.json --reference yc2_bb_val_annotations.json --ci
    """
    by = [*(by or ()), *["class"] * per_class]
    result = ycbb.Scorer(**reference, **rules).score(
        predictions,
        videos=videos,
        skip_missing_videos=skip_missing_videos,
        ci=ci,
        resamples=resamples,
        seed=seed,
        by=by,
        misses=misses,
        ap=ap,
        tubes=tubes,
        boxes=boxes,
        out=out,
        **reading,
    )
    name_written(out, boxes)
    finish(result, json, table)


def compare(
    a: Annotated[
        str, typer.Argument(help="The predictions to compare against: FILE or NAME=FILE.")
    ],
    b: Annotated[str, typer.Argument(help="The other predictions. The difference is B minus A.")],
    reference: ReferenceOptions,
    rules: RuleOptions,
    readings: Readings,
    videos: Videos = None,
    metric: Metric = None,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    out: Annotated[
        Path | None,
        out_option("Write a page (.html), the figure (.pdf, .png, .svg) or the result (.json)."),
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Give the paired difference between two sets of predictions, with its interval and p-value.

    In NAME=VALUE, a method goes by A or B, by its file's name, or by the name that you gave it.

    Example: ycbb compare baseline.json ours.json --reference val.json -o gains.pdf
    """
    scorer = ycbb.Scorer(**reference, **rules)
    result = scorer.compare(
        a, b, videos=videos, metric=metric, resamples=resamples, seed=seed, out=out, **readings
    )
    name_written(out)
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
    reference: ReferenceOptions,
    protocol: ProtocolOption,
    readings: Readings,
    videos: Videos = None,
    iou: Annotated[
        list[str] | None,
        about(
            "IoU thresholds, as 0.5,0.3,0.7. The first ranks the methods, and is by default "
            "the reference's own, or 0.5."
        ),
    ] = None,
    metric: Metric = None,
    by: opt.By = None,
    published: Annotated[bool, about("Add the published results.", "--published")] = False,
    floor: Annotated[
        bool, about("Add the blind baseline: one fixed box in every frame.", "--floor")
    ] = False,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    out: Annotated[Path | None, out_option("Write it as .txt, .md, .tex, .csv or .json.")] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Score several methods, each over its runs, into one table.

    Example: ycbb table 'ours=runs/seed*.json' chat=replies.jsonl --coordinates chat=0-1000 -o t.tex
    """
    try:
        ious = [float(each) for text in iou or () for each in text.split(",")]
    except ValueError:
        raise typer.BadParameter("write numbers, as 0.5,0.3", param_hint="--iou") from None
    result = ycbb.Scorer(**reference, **protocol, iou=ious[0] if ious else OWN_IOU).table(
        methods,
        videos=videos,
        metric=metric,
        ious=ious[1:],
        by=by or (),
        published=published,
        floor=floor,
        resamples=resamples,
        seed=seed,
        out=out,
        **readings,
    )
    name_written(out)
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
    reference: Annotated[Path | None, about("The same as the argument.")] = None,
    out: Annotated[Path, out_option("The table to write, as .csv, .jsonl or .json.")] = Path(
        "queries.csv"
    ),
    captions: opt.Captions = None,
    split: opt.Split = None,
    sample: opt.Sample = None,
    seed: opt.Seed = 0,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Write a row for each box to predict. With its coordinates filled in, it is a prediction file.

    Example: ycbb queries yc2_bb_public_test_annotations.json -o queries.csv
    """
    if file and reference:
        raise typer.BadParameter("give the file once", param_hint="--reference")
    finish(
        ycbb.queries(
            file or reference,
            out=out,
            captions=captions,
            split=split,
            sample=sample,
            seed=seed,
            vocabulary=vocabulary,
        ),
        json,
    )


def submit(
    predictions: opt.Predictions,
    out: Annotated[Path, out_option("The zip to write.")],
    reading: Reading,
    method: opt.MethodOptions,
    protocol: ProtocolOption,
    reference: Annotated[
        Path | None,
        about(
            "The file that lists what to predict. Default: $YCBB_REFERENCE, else the public "
            "test file from `ycbb download`."
        ),
    ] = None,
    captions: opt.Captions = None,
    videos: Videos = None,
    allow_missing: Annotated[
        bool,
        about(
            "Pack the predictions even if some are missing. Those count as misses.",
            "--allow-missing",
        ),
    ] = False,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Check predictions against the public test file, and pack them. Exits 1 if any are missing.

    Example: ycbb submit test.csv --reference public_test.json --name Ours -o ours.zip
    """
    result = ycbb.submit(
        predictions,
        out,
        reference=reference,
        captions=captions,
        videos=videos,
        allow_missing=allow_missing,
        vocabulary=vocabulary,
        **protocol,
        **method,
        **reading,
    )
    finish(result, json)
