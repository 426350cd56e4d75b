"""`ycbb import-vatic`, `import-mturk` and `convert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish

if TYPE_CHECKING:
    from ycbb.formats.loading import Import

Files = Annotated[
    list[Path], typer.Argument(help="Files or folders; the format is told by content.")
]
Out = Annotated[Path, opt.json_out_option("The dataset")]
Manifest = Annotated[
    Path | None,
    typer.Option(help="A CSV of file, video, segment, worker, batch, width and height."),
]
Size = Annotated[
    str | None, typer.Option(metavar="WxH", help="The frame size, where a file does not state it.")
]
Fps = Annotated[
    float | None, typer.Option(help="The frames' rate: keep each second's middle frame.")
]
Rescale = Annotated[bool, typer.Option("--rescale", help="Map to YC2-BB's 720-wide frame.")]
Merge = Annotated[
    bool, typer.Option("--merge", help="Join tracks across VATIC's overlapping jobs.")
]
WorkerFolders = Annotated[
    bool, typer.Option("--worker-folders", help="Each subfolder is named after its worker.")
]
Fill = Annotated[
    bool | None,
    typer.Option(
        help="Interpolate gaps in VATIC and CVAT tracks. Default: only in a text dump of nothing "
        "but keyframes."
    ),
]


def _run(files: list[Path], how: "Import", out: Path, to: str | None, as_json: bool) -> None:
    from ycbb.core.errors import counted
    from ycbb.formats.loading import load_all
    from ycbb.formats.saving import save

    dataset, read = load_all(files, how)
    lost = save(dataset, out, to, how.hints)
    origin, kept = dataset.origin, dataset.counts()
    set_aside = {name: count for name, count in origin.set_aside.items() if count}

    def described(counts: dict[str, int]) -> str:
        nouns = {
            "videos": "video",
            "segments": "segment",
            "answers": "answer",
            "tracks": "track",
            "boxes": "box",
        }
        return (
            ", ".join(counted(counts[key], noun) for key, noun in nouns.items())
            + f" ({counts['visible_boxes']:,} visible)"
        )

    read |= {"videos": kept["videos"], "segments": kept["segments"]}
    lines = [f"Read {counted(read['files'], 'file')} ({origin.format}): {described(read)}."]
    for title, counts in (("Counted", dict(origin.counts)), ("Set aside", set_aside)):
        if counts:
            lines.append(
                f"{title}: {', '.join(f'{k}: {n:,}' for k, n in counts.items())}.".replace("_", " ")
            )
    lines.append(
        f"Wrote {out}" + ("." if kept.items() <= read.items() else f": {described(kept)}.")
    )
    result = {
        "format": origin.format,
        **origin.counts,
        **read,
        "kept": kept,
        "set_aside": set_aside,
    }
    finish(result | {"lost": lost, "warnings": [*origin.warnings, *lost]}, as_json, lines)


def import_vatic(
    files: Files,
    out: Out,
    manifest: Manifest = None,
    worker_folders: WorkerFolders = False,
    captions: opt.Captions = None,
    size: Size = None,
    fps: Fps = None,
    rescale: Rescale = False,
    merge: Merge = False,
    fill: Fill = None,
    json: opt.Json = False,
) -> None:
    """Import VATIC's text, XML, JSON, MATLAB or LabelMe dumps, or a mysqldump of its database.

    A file named VIDEO_SS.txt is segment SS of that video; any other name is the video's.

    Example: ycbb import-vatic dumps/ --size 640x360 --fps 30 --rescale -o dataset.json
    """
    from ycbb.formats.loading import Import

    how = Import(
        manifest,
        captions,
        opt.parse_size(size),
        fps,
        rescale,
        fill,
        merge,
        worker_folders,
        leave_out=out,
    )
    _run(files, how, out, "yc2bb", json)


def import_mturk(
    files: Files,
    out: Out,
    answer_column: Annotated[
        str | None, typer.Option(help="The column with the boxes, if it is not found.")
    ] = None,
    input_column: Annotated[
        str | None, typer.Option(help="The column that names the image, if it is not found.")
    ] = None,
    manifest: Manifest = None,
    captions: opt.Captions = None,
    size: Size = None,
    rescale: Rescale = False,
    json: opt.Json = False,
) -> None:
    """Import Mechanical Turk batch CSVs or saved API responses.

    An input's file stem is its video, except that VIDEO_SS_FFFF.jpg names a frame.

    Example: ycbb import-mturk Batch_123_batch_results.csv -o answers.json
    """
    from ycbb.formats.loading import Import
    from ycbb.formats.parsing.source import Hints

    hints = Hints(answer_column=answer_column, input_column=input_column)
    how = Import(
        manifest, captions, opt.parse_size(size), rescale=rescale, hints=hints, leave_out=out
    )
    _run(files, how, out, "yc2bb", json)


def convert(
    files: Files,
    out: Annotated[
        Path, opt.out_option("The file to write, or a folder for several CVAT, MOT or VATIC files.")
    ],
    to: Annotated[
        str | None,
        typer.Option(
            help="yc2bb, table, coco, coco-results, cvat, mot or vatic. Default: by suffix (.json, "
            ".csv, .jsonl, .xml)."
        ),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(help="The annotations whose ids COCO results refer to.")
    ] = None,
    manifest: Manifest = None,
    worker_folders: WorkerFolders = False,
    captions: opt.Captions = None,
    size: Size = None,
    fps: Fps = None,
    rescale: Rescale = False,
    merge: Merge = False,
    fill: Fill = None,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Convert any format that ycbb reads to another, and say what that cannot hold.

    Example: ycbb convert annotations.xml --to coco -o coco.json
    """
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.loading import Import, load
    from ycbb.formats.parsing.source import Hints

    hints = Hints(load(reference) if reference else None, load_vocabulary(vocabulary))
    how = Import(
        manifest,
        captions,
        opt.parse_size(size),
        fps,
        rescale,
        fill,
        merge,
        worker_folders,
        hints,
        out,
    )
    _run(files, how, out, to and to.lower(), json)
