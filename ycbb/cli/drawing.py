"""`ycbb render` and `ground`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.features import DetectorOptions
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish
from ycbb.cli.scoring_options import (
    Readings,
    ReferenceOptions,
    RuleOptions,
)
from ycbb.scoring.methods import named_files


def render(
    predictions: Annotated[
        list[str],
        typer.Argument(
            help="Predicted boxes, in any format. Several, as NAME=FILE, get a row each."
        ),
    ],
    videos: Annotated[
        Path, about("A folder of videos, frames or still images.", "--videos", "--frames")
    ],
    out: Annotated[
        Path,
        out_option(
            "A gallery (.html), a contact sheet (.png, .jpg), a figure (.pdf) or a film (.mp4)."
        ),
    ],
    reference: ReferenceOptions,
    rules: RuleOptions,
    readings: Readings,
    no_reference: Annotated[bool, about("Draw the predictions alone.", "--no-reference")] = False,
    worst: Annotated[int, about("How many segments to draw, worst first.")] = 12,
    video: Annotated[
        list[str] | None, about("Draw only this video, or this segment as VIDEO_SS. Repeatable.")
    ] = None,
    boxes: Annotated[
        Path | None,
        about("Draw only these boxes: some of the rows that `ycbb score --boxes` wrote."),
    ] = None,
    json: opt.Json = False,
) -> None:
    """Draw predictions on the real frames, and against a reference each one's IoU and verdict.

    Example: ycbb render Ours=a.json DVSA=b.json --captions captions.json --videos videos -o f.pdf
    """
    result = ycbb.render(
        named_files(predictions),
        videos,
        out,
        worst=worst,
        video=video or (),
        boxes=boxes,
        no_reference=no_reference,
        **reference,
        **rules,
        **readings,
    )
    finish(result, json)


def ground(
    video: Annotated[Path, typer.Argument(help="A video, or a still image.")],
    sentence: Annotated[str, typer.Argument(help="Its vocabulary words are boxed.")] = "",
    out: Annotated[
        list[Path] | None,
        about(
            "A film (.mp4), a contact sheet (.png, .jpg, .pdf, .html) or boxes (.csv, .json). "
            "Repeat it to write several.",
            "--out",
            "-o",
        ),
    ] = None,
    objects: Annotated[
        list[str] | None, about("Box these instead: any words, with commas between. Repeatable.")
    ] = None,
    start: Annotated[float, about("Begin this many seconds into the video.")] = 0,
    end: Annotated[float | None, about("Stop this many seconds into the video.")] = None,
    fps: Annotated[float, about("Look at this many frames a second.")] = 1,
    threshold: Annotated[
        float | None,
        about("Under this score an object is probably not in view. 0 keeps every box."),
    ] = None,
    track: Annotated[bool, about("Follow each object's best box with a tracker.")] = True,
    tracker: opt.Tracker = None,
    *,
    detector: DetectorOptions,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Box the objects of a sentence in a video, with no annotation file and no training.

    Example: ycbb ground clip.mp4 "pour the oil into the pan" -o boxed.mp4
    """
    result = ycbb.ground(
        video,
        sentence,
        out,
        objects=objects or (),
        start=start,
        end=end,
        fps=fps,
        threshold=threshold,
        track=track,
        tracker=tracker,
        vocabulary=vocabulary,
        **detector,
    )
    finish(result, json)
