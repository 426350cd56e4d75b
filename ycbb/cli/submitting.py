"""`ycbb queries` and `ycbb submit`."""

from pathlib import Path
from typing import Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish
from ycbb.core.errors import InputError, counted

_MOST_GAPS_SHOWN = 200


def queries(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[REFERENCE]",
            help="The validation or public test file. Default: as for `ycbb score`, or with "
            "--split testing the public test file.",
        ),
    ] = None,
    reference: Annotated[Path | None, typer.Option(help="The same as the argument.")] = None,
    out: Annotated[Path, opt.out_option("The table to write, as .csv or .jsonl.")] = Path(
        "queries.csv"
    ),
    captions: opt.Captions = None,
    split: opt.Split = None,
    json: opt.Json = False,
) -> None:
    """Write a row for each box to predict. With its coordinates filled in, it is a prediction file.

    Example: ycbb queries yc2_bb_public_test_annotations.json -o queries.csv
    """
    from ycbb.formats.saving import write_table
    from ycbb.formats.table.writer import query_columns
    from ycbb.official import finding as official

    dataset = official.reference(file or reference, split, captions, captioned=True)
    dataset.require_one_answer("a reference")
    if not (rows := int(dataset.track_length.sum())):
        raise InputError(
            "there are no objects to predict",
            file=dataset.origin.file,
            remedy="Give the validation or public test file.",
        )
    write_table(out, query_columns(dataset))
    line = f"Wrote {counted(rows, 'row')} to {out}. Fill in xtl, ytl, xbr and ybr."
    finish({"rows": rows, "warnings": dataset.origin.warnings}, json, [line])


def submit(
    predictions: opt.Predictions,
    out: Annotated[Path, opt.out_option("The zip to write.")],
    reference: Annotated[
        Path | None,
        typer.Option(
            help="The file that lists what to predict. Default: $YCBB_REFERENCE, else the public "
            "test file from `ycbb download`."
        ),
    ] = None,
    coordinates: opt.Coordinates = None,
    frame_offset: opt.FrameOffset = 0,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Fill what is missing with misses.")
    ] = False,
    name: opt.Name = None,
    authors: opt.Authors = None,
    link: opt.Link = None,
    supervision: opt.MethodSupervision = None,
    proposals: opt.MethodProposals = None,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Check predictions against the public test file, and pack them. Exits 1 if any are missing.

    Example: ycbb submit test.csv --reference public_test.json --name Ours -o ours.zip
    """
    from ycbb.core.files import write_file
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.loading import load
    from ycbb.formats.parsing.source import Hints
    from ycbb.formats.yc2bb import submission_zip
    from ycbb.formats.yc2bb import writer as yc2bb_writer
    from ycbb.leaderboard.method import describe
    from ycbb.official import finding as official
    from ycbb.scoring.coordinates import Coordinates
    from ycbb.scoring.submission import prepare

    method = describe(
        None,
        out.stem,
        name=name,
        authors=authors,
        link=link,
        supervision=supervision,
        proposals=proposals,
    )
    convention = Coordinates.parse(coordinates, frame_offset)
    classes = load_vocabulary(vocabulary)
    wanted = load(reference or official.find_reference(official.PUBLIC_TEST))
    result = prepare(
        wanted, convention.convert(load(predictions, Hints(wanted, classes)), wanted), classes
    )
    lines = result.missing[:_MOST_GAPS_SHOWN]
    if len(lines) < len(result.missing):
        lines.append(f"and {len(result.missing) - len(lines):,} more, which --json lists")
    gaps = f"{result.missing_slots:,} of {counted(result.slots, 'slot')} are missing"
    if written := allow_missing or not result.missing:
        content = yc2bb_writer.encode(result.dataset, versioned=False)
        files = {submission_zip.SUBMISSION: content, submission_zip.DESCRIPTION: method.encode()}
        write_file(out, submission_zip.encode_zip(files))
        lines.append(
            f"Wrote {out}: "
            + (
                f"{gaps}, and count as misses."
                if result.missing
                else f"all {counted(result.slots, 'slot')}."
            )
        )
    else:
        lines.append(
            f"Nothing was written: {gaps}. Add them, or fill them with misses using "
            "--allow-missing."
        )
    facts = {key: getattr(result, key) for key in ("slots", "missing_slots", "missing", "warnings")}
    finish({"written": written, **facts}, json, lines)
    raise typer.Exit(0 if written else 1)
