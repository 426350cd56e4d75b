"""`ycbb import-vatic`, `import-mturk` and `convert`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli.keywords import Keywords, Of
from ycbb.cli.output import Json, finish
from ycbb.converting.imports import LoadOptions
from ycbb.core.options import Help, Section, output
from ycbb.formats.inputs import StrPath, json_path

Files = Annotated[
    list[Path],
    typer.Argument(help="Files, folders or zips. ycbb recognises each format by its content."),
]
Out = Annotated[StrPath, output("The dataset to write, as JSON.")]
Fill = Annotated[
    bool | None,
    Help(
        "Interpolate the gaps in tracks. Default: only in a VATIC text dump of keyframes.",
        Section.EXPORTS,
    ),
]
_FOR_ALL = "captions", "size", "manifest", "rescale"


def import_vatic(
    files: Files,
    out: Out,
    options: Annotated[Keywords, Of(LoadOptions, (*_FOR_ALL, "worker_folders", "merge", "fps"))],
    fill: Fill = None,
    json: Json = False,
) -> None:
    """Import VATIC's text, XML, JSON, MATLAB or LabelMe dumps, or a mysqldump of its database.

    A file named VIDEO_SS.txt is segment SS of that video; any other name is the video's.

    Example: ycbb import-vatic dumps/ --size 640x360 --fps 30 --rescale -o dataset.json
    """
    convert(files, {"out": json_path(out), "to": "yc2bb", **options}, fill, json)


def import_mturk(
    files: Files,
    out: Out,
    options: Annotated[Keywords, Of(LoadOptions, (*_FOR_ALL, "answer_column", "input_column"))],
    json: Json = False,
) -> None:
    """Import Mechanical Turk batch CSVs or saved API responses.

    An input's file stem is its video, except that VIDEO_SS_FFFF.jpg names a frame.

    Example: ycbb import-mturk Batch_123_batch_results.csv -o answers.json
    """
    finish(ycbb.convert(files, json_path(out), to="yc2bb", **options), json)


def convert(
    files: Files,
    options: Annotated[Keywords, Of(ycbb.convert)],
    fill: Fill = None,
    json: Json = False,
) -> None:
    """Convert any format that ycbb reads to another, and say what that cannot hold.

    It also turns a model's output into plain pixels, with the options that `ycbb score` has.

    Example: ycbb convert annotations.xml --to coco -o coco.json
    """
    if fill is not None:
        options["fill"] = fill
    finish(ycbb.convert(files, **options), json)
