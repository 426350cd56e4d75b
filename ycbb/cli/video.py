"""`ycbb frames` and `ycbb render`."""

from pathlib import Path
from typing import Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish
from ycbb.core.errors import counted, listed


def frames(
    videos: opt.Videos,
    annotations: opt.Annotations,
    out: Annotated[Path, opt.out_option("The folder for the frames.")],
    captions: opt.Captions = None,
    split: opt.Split = None,
    json: opt.Json = False,
) -> None:
    """Write each annotated frame as VIDEO_SS_FFFF.jpg, at the size that its boxes refer to.

    Missing, short and broken videos are listed and passed over. Exits 1 if no frame was found.

    Example: ycbb frames raw_videos --annotations val.json --captions captions.json -o frames
    """
    from ycbb.core.splits import only_split
    from ycbb.formats.loading import load_with_captions
    from ycbb.video.finding import MediaFolder
    from ycbb.video.frame_files import write_frames
    from ycbb.video.sampling import FrameSource

    dataset = only_split(load_with_captions(annotations, captions), split)
    coverage = write_frames(FrameSource(dataset, MediaFolder(videos)), out)
    coverage.warnings += dataset.origin.warnings
    finish(coverage.summary(), json, coverage.lines())
    raise typer.Exit(0 if coverage.frames else 1)


def render(
    predictions: opt.Predictions,
    videos: Annotated[
        Path,
        typer.Option("--videos", "--frames", help="A folder of videos, frames or still images."),
    ],
    out: Annotated[
        Path, opt.out_option("A gallery (.html), a contact sheet (.png, .jpg) or a film (.mp4).")
    ],
    reference: opt.Reference = None,
    captions: opt.Captions = None,
    worst: Annotated[
        int, typer.Option(min=1, max=100, help="How many segments to draw, worst first.")
    ] = 12,
    video: Annotated[
        list[str] | None, typer.Option(help="Draw only this video. Repeatable.")
    ] = None,
    coordinates: opt.Coordinates = None,
    frame_offset: opt.FrameOffset = 0,
    iou: opt.Iou = 0.5,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Draw the reference and predictions on the real frames, with label, IoU and hit or miss.

    Example: ycbb render predictions.json --captions captions.json --videos videos -o worst.html
    """
    from ycbb.cli.scoring import evaluate_files
    from ycbb.core.combine import with_captions
    from ycbb.formats.loading import load
    from ycbb.report import overlays
    from ycbb.video.finding import MediaFolder
    from ycbb.video.sampling import FrameSource

    (evaluation,), _ = evaluate_files(
        [(predictions, coordinates, frame_offset)], reference, "standard", iou, vocabulary, split
    )
    dataset = evaluation.outcomes.targets.reference
    source = FrameSource(
        with_captions(dataset, load(captions)) if captions else dataset, MediaFolder(videos)
    )
    count = overlays.render(evaluation.outcomes, source, out, worst, video or ())
    coverage, warnings = source.coverage, list(evaluation.score.warnings)
    if absent := sorted({*coverage.missing, *coverage.short, *coverage.broken}):
        warnings.append(
            f"Passed over segments of videos that are missing, short or broken: {listed(absent)}."
        )
    finish(
        {"segments": count, "warnings": [*warnings, *dict.fromkeys(coverage.warnings)]},
        json,
        [f"Drew {counted(count, 'segment')} in {out}."],
    )
