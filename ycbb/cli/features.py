"""`ycbb frames`, `extract` and `import-features`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish, finish_on_one_rank

Out = Annotated[Path, out_option("The store to make or go on with.")]
Videos = Annotated[
    Path, typer.Argument(help="A folder of videos, flat or in YouCook2's layout, or of images.")
]
Annotations = Annotated[Path, about("The annotation file, which says what frames are wanted.")]
Detector = Annotated[
    str | None,
    about(
        "An OWL-ViT or OWLv2 model on the hub or in a folder. Default: google/owlvit-base-patch32."
    ),
]
Precision = Annotated[str, about("auto, float32, bfloat16, or int8, the quickest on a CPU.")]
Resolution = Annotated[
    int | None,
    about(
        "Keep each frame's shape, with this many pixels on its longer side. 768 is quicker than "
        "the default, a square."
    ),
]


def frames(
    videos: Videos,
    annotations: Annotations,
    out: Annotated[Path, out_option("The folder for the frames.")],
    captions: opt.Captions = None,
    split: opt.Split = None,
    json: opt.Json = False,
) -> None:
    """Write each annotated frame as VIDEO_SS_FFFF.jpg, at the size that its boxes refer to.

    Missing, short and broken videos are listed and passed over. Exits 1 if no frame was found.

    Example: ycbb frames raw_videos --annotations val.json --captions captions.json -o frames
    """
    finish(ycbb.write_frames(**keywords(locals())), json)


def extract(
    videos: Videos,
    annotations: Annotations,
    out: Out,
    captions: opt.Captions = None,
    detector: Detector = None,
    proposals: Annotated[
        int | None, about("How many proposals to keep in each frame. Default: 20.")
    ] = None,
    split: Annotated[
        str | None,
        about("Use only this subset. Videos of no subset go to this split, or else to validation."),
    ] = None,
    batch_size: Annotated[
        int | None, about("Frames at a time. Default: 4, or 32 on a GPU.")
    ] = None,
    precision: Precision = "auto",
    resolution: Resolution = None,
    workers: Annotated[
        int | None, about("Videos to decode at a time. Default: 1, or with a GPU up to 16.")
    ] = None,
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Run a detector over the annotated frames, into a store. A killed run resumes.

    Under torchrun, the videos are shared among the processes. Exits 1 if no frame was found.

    Example: ycbb extract raw_videos --annotations val.json --captions captions.json -o store
    """
    finish_on_one_rank(ycbb.extract(**keywords(locals())), json)


def import_features(
    pack: Annotated[
        Path, typer.Argument(help="The folder that holds annotations, roi_box and roi_pooled_feat.")
    ],
    out: Out,
    proposals: Annotated[int, about("How many proposals to keep in each frame.")] = 20,
    json: opt.Json = False,
) -> None:
    """Turn the official download into a memory-mapped store. A killed run resumes.

    Example: ycbb import-features data/yc2 -o store
    """
    finish(ycbb.import_features(**keywords(locals())), json)
