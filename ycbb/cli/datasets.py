"""`ycbb download`, `sample`, `import-vatic`, `import-mturk`, `convert`, `check` and `stats`."""

from pathlib import Path
from typing import Annotated, Any, TypedDict

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.groups import ADDS_UP, Group
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish
from ycbb.cli.scoring_options import Videos, for_one_method
from ycbb.formats.inputs import json_path

Files = Annotated[
    list[Path],
    typer.Argument(help="Files, folders or zips. ycbb recognises each format by its content."),
]
Out = Annotated[Path, out_option("The dataset to write, as JSON.")]
Fps = Annotated[
    float | None, about("The rate at which the file counts frames. One frame a second is kept.")
]
Fill = Annotated[
    bool | None,
    about(
        "Interpolate the gaps in tracks. Default: only in a VATIC text dump of nothing but "
        "keyframes."
    ),
]
Reading = Annotated[dict[str, Any], Group(for_one_method() | {"fps": Fps, "fill": Fill})]


class ImportOptions(TypedDict, total=False):
    manifest: Annotated[
        Path, about("A CSV of file, video, segment, worker, batch, width and height."), ADDS_UP
    ]
    captions: opt.Captions
    size: Annotated[str, about("The frame size, where a file does not state it.", metavar="WxH")]
    rescale: Annotated[
        bool, about("Scale the boxes to a frame 720 pixels wide, as YC2-BB's are.", "--rescale")
    ]


class ColumnOptions(TypedDict, total=False):
    answer_column: Annotated[str, about("MTurk's column with the boxes, if it is not found.")]
    input_column: Annotated[str, about("MTurk's column that names the image, if it is not found.")]


class DumpOptions(ImportOptions, total=False):
    worker_folders: Annotated[
        bool, about("Each subfolder is named after its worker.", "--worker-folders")
    ]
    merge: Annotated[
        bool, about("Join a track to the one that it overlaps and continues.", "--merge")
    ]


def download(
    sources: Annotated[
        list[str] | None,
        about(
            "Take this archive or JSON file, and fetch nothing else. Repeatable.",
            "--from",
            metavar="FILE_OR_URL",
        ),
    ] = None,
    json: opt.Json = False,
) -> None:
    """Fetch YC2-BB's annotations and captions into $YCBB_HOME, or else your cache folder.

    Example: ycbb download --from yc2_bb.tar.gz
    """
    finish(ycbb.download(sources or ()), json)


def sample(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")],
    json: opt.Json = False,
) -> None:
    """Write a small generated dataset, with predictions, workers' answers and drawn clips.

    Example: ycbb sample demo
    """
    finish(ycbb.write_sample(folder), json)


def import_vatic(
    files: Files,
    out: Out,
    options: DumpOptions,
    fps: Fps = None,
    fill: Fill = None,
    json: opt.Json = False,
) -> None:
    """Import VATIC's text, XML, JSON, MATLAB or LabelMe dumps, or a mysqldump of its database.

    A file named VIDEO_SS.txt is segment SS of that video; any other name is the video's.

    Example: ycbb import-vatic dumps/ --size 640x360 --fps 30 --rescale -o dataset.json
    """
    finish(ycbb.convert(files, json_path(out), to="yc2bb", fps=fps, fill=fill, **options), json)


def import_mturk(
    files: Files,
    out: Out,
    options: ImportOptions,
    columns: ColumnOptions,
    json: opt.Json = False,
) -> None:
    """Import Mechanical Turk batch CSVs or saved API responses.

    An input's file stem is its video, except that VIDEO_SS_FFFF.jpg names a frame.

    Example: ycbb import-mturk Batch_123_batch_results.csv -o answers.json
    """
    finish(ycbb.convert(files, json_path(out), to="yc2bb", **options, **columns), json)


def convert(
    files: Files,
    out: Annotated[
        Path, out_option("The file to write, or a folder for several CVAT, MOT or VATIC files.")
    ],
    options: DumpOptions,
    reading: Reading,
    columns: ColumnOptions,
    to: Annotated[
        str | None,
        about(
            "The format to write: yc2bb, table, coco, coco-results, cvat, label-studio, mot or "
            "vatic. By default the suffix decides (.json, .csv, .jsonl, .xml)."
        ),
    ] = None,
    reference: Annotated[
        Path | None,
        about("Read the files as predictions for this reference, as `ycbb score` does."),
    ] = None,
    videos: Videos = None,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Convert any format that ycbb reads to another, and say what that cannot hold.

    It also turns a model's output into plain pixels, with the options that `ycbb score` has.

    Example: ycbb convert annotations.xml --to coco -o coco.json
    """
    result = ycbb.convert(
        files,
        out,
        to=to,
        reference=reference,
        videos=videos,
        vocabulary=vocabulary,
        **options,
        **reading,
        **columns,
    )
    finish(result, json)


def check(
    file: Annotated[Path, typer.Argument(help="Annotations or predictions, in any format.")],
    captions: opt.Captions = None,
    vocabulary: opt.Vocabulary = None,
    limit: Annotated[int, about("How many places to list for each kind of fault.")] = 10,
    json: opt.Json = False,
) -> None:
    """List every fault with its place. It exits with 1 if there is an error, but not for a warning.

    Example: ycbb check dataset.json --captions youcookii_annotations_trainval.json
    """
    finish(ycbb.check(file, captions=captions, vocabulary=vocabulary, limit=limit), json)


def stats(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Annotation and caption files, joined by video and segment. Default: "
            "$YCBB_REFERENCE, else all that `ycbb download` fetched."
        ),
    ] = None,
    out: Annotated[
        Path | None, out_option("A folder for the figures (PNG, PDF, CSV) and index.html.")
    ] = None,
    vocabulary: opt.Vocabulary = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Give a dataset's statistics for each split, and draw them as charts.

    Example: ycbb stats annotations.json captions.json --out figures
    """
    finish(ycbb.describe(files or None, out=out, vocabulary=vocabulary), json, table)
