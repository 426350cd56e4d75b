"""`ycbb track`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import ycbb
from ycbb.campaign.folder import is_campaign
from ycbb.cli import options as opt
from ycbb.cli.groups import Group
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish_on_one_rank
from ycbb.cli.scoring_options import for_one_method
from ycbb.core.errors import InputError
from ycbb.core.messages import option

Fps = Annotated[float | None, about("The rate at which the boxes count frames. All are filled.")]
Reading = Annotated[dict[str, Any], Group(for_one_method() | {"fps": Fps})]


def track(
    boxes: Annotated[
        list[Path],
        typer.Argument(help="Boxes in any format, or a campaign that asked for one box each."),
    ],
    videos: Annotated[Path | None, about("The folder of videos or frames.")] = None,
    out: Annotated[Path | None, out_option("The boxes to write, as .json or .csv.")] = None,
    captions: opt.Captions = None,
    from_best: Annotated[
        bool, about("Start from each shot's best-scored box, and replace the rest.", "--from-best")
    ] = False,
    from_keyframes: Annotated[
        bool, about("Replace the boxes that a tool interpolated.", "--from-keyframes")
    ] = False,
    tracker: opt.Tracker = None,
    resolution: Annotated[
        int | None, about("The side of the tracker's square input, up to 1024. Default: 384.")
    ] = None,
    precision: Annotated[str, about("auto (the default), float32 or bfloat16.")] = "auto",
    device: opt.Device = "auto",
    *,
    reading: Reading,
    json: opt.Json = False,
) -> None:
    """Follow each given box through its clip, forwards and backwards. A killed run resumes.

    Under torchrun, the videos are shared among the processes.

    Example: ycbb track first-boxes.csv --videos videos --captions captions.json -o tracked.json
    """
    if out is None and not any(map(is_campaign, boxes)):
        raise InputError(
            "the tracked boxes need a name", remedy="Give it with " + option("out") + "."
        )
    result = ycbb.track(
        boxes,
        videos,
        out,
        captions=captions,
        from_best=from_best,
        from_keyframes=from_keyframes,
        tracker=tracker,
        resolution=resolution,
        precision=precision,
        device=device,
        **reading,
    )
    finish_on_one_rank(result, json)
