"""`ycbb render`."""

from pathlib import Path
from typing import Annotated

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish


def render(
    predictions: opt.Predictions,
    videos: Annotated[
        Path, about("A folder of videos, frames or still images.", "--videos", "--frames")
    ],
    out: Annotated[
        Path, out_option("A gallery (.html), a contact sheet (.png, .jpg) or a film (.mp4).")
    ],
    reference: opt.Reference = None,
    captions: opt.Captions = None,
    worst: Annotated[int, about("How many segments to draw, worst first.")] = 12,
    video: Annotated[list[str] | None, about("Draw only this video. Repeatable.")] = None,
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
    finish(ycbb.render(**keywords(locals())), json)
