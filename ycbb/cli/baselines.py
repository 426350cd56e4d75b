"""The commands from frames to features, to a trained baseline and its predictions."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli.keywords import Keywords, Of
from ycbb.cli.output import Json, Style, TableStyle, finish
from ycbb.core.options import output
from ycbb.formats.inputs import StrPath

Videos = Annotated[
    Path, typer.Argument(help="A folder of videos, flat or in YouCook2's layout, or of images.")
]
Store = Annotated[
    Path,
    typer.Argument(
        help="A feature store: the folder that `ycbb extract` or `ycbb import-features` wrote."
    ),
]
Runs = Annotated[
    StrPath, output("The folder for runs and results. Finished runs in it are reused.")
]
_FOR_EXPERIMENTS = "seeds", "recipe", "init", "epochs", "device", "vocabulary"


def frames(
    videos: Videos, options: Annotated[Keywords, Of(ycbb.write_frames)], json: Json = False
) -> None:
    """Write each annotated frame as VIDEO_SS_FFFF.jpg, at the size that its boxes refer to.

    Missing, short and broken videos are listed and passed over. Exits 1 if no frame was found.

    Example: ycbb frames raw_videos --annotations val.json --captions captions.json -o frames
    """
    finish(ycbb.write_frames(videos, **options), json)


def extract(
    videos: Videos, options: Annotated[Keywords, Of(ycbb.extract)], json: Json = False
) -> None:
    """Run a detector over the annotated frames, into a store. A killed run resumes.

    Under torchrun, the videos are shared among the processes. Exits 1 if no frame was found.

    Example: ycbb extract raw_videos --annotations val.json --captions captions.json -o store
    """
    finish(ycbb.extract(videos, **options), json)


def import_features(
    pack: Annotated[
        Path, typer.Argument(help="The folder that holds annotations, roi_box and roi_pooled_feat.")
    ],
    options: Annotated[Keywords, Of(ycbb.import_features)],
    json: Json = False,
) -> None:
    """Turn the official download into a memory-mapped store. A killed run resumes.

    Example: ycbb import-features data/yc2 -o store
    """
    finish(ycbb.import_features(pack, **options), json)


def train(store: Store, options: Annotated[Keywords, Of(ycbb.train)], json: Json = False) -> None:
    """Train a baseline, on CUDA where there is one. The recipe sets every option that is not given.

    Under torchrun it uses DistributedDataParallel: torchrun --nproc-per-node 2 -m ycbb train ...

    Example: ycbb train store --model full -o runs/full
    """
    finish(ycbb.train(store, **options), json)


def predict(
    store: Annotated[
        Path | None,
        typer.Argument(
            help="A feature store. For fixed-box, centre and whole-frame an annotation file will "
            "do, and the default is the reference that `ycbb score` would use."
        ),
    ] = None,
    *,
    out: Annotated[StrPath, output("The predictions to write, as JSON.")],
    options: Annotated[Keywords, Of(ycbb.predict)],
    json: Json = False,
) -> None:
    """Write a complete submission, in the reference's coordinates.

    Example: ycbb predict store --model runs/full --split validation -o predictions.json
    """
    finish(ycbb.predict(store, out=out, **options), json)


def reproduce(
    store: Store,
    options: Annotated[Keywords, Of(ycbb.reproduce, _FOR_EXPERIMENTS)],
    out: Runs = "reproduce",
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Train and score every row of the paper's Table 1 on the validation split.

    Example: ycbb reproduce store --seeds 3 --table latex
    """
    finish(ycbb.reproduce(store, out, **options), json, table)


def curve(
    store: Store,
    options: Annotated[Keywords, Of(ycbb.curve, (*_FOR_EXPERIMENTS, "fraction", "spatial"))],
    out: Runs = "curve",
    table: Style = TableStyle.TEXT,
    json: Json = False,
) -> None:
    """Train GroundeR on growing shares of the boxes, semi-supervised and supervised only.

    Example: ycbb curve store --spatial --seeds 3 -o curve
    """
    finish(ycbb.curve(store, out, **options), json, table)
