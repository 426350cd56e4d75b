"""`ycbb frames`, `extract` and `import-features`."""

from pathlib import Path
from typing import Annotated, TypedDict

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.groups import ADDS_UP
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish, finish_on_one_rank

Out = Annotated[Path, out_option("The store to make or go on with.")]
Videos = Annotated[
    Path, typer.Argument(help="A folder of videos, flat or in YouCook2's layout, or of images.")
]
Annotations = Annotated[
    Path, about("The annotation file, which says what frames are wanted."), ADDS_UP
]


class DetectorOptions(TypedDict, total=False):
    detector: Annotated[
        str,
        about(
            "An OWL-ViT or OWLv2 model on the hub or in a folder. Default: "
            "google/owlvit-base-patch32."
        ),
    ]
    precision: Annotated[
        str, about("auto (the default), float32, bfloat16, or int8, the quickest on a CPU.")
    ]
    resolution: Annotated[
        int,
        about(
            "Keep each frame's shape, with this many pixels on its longer side. 768 is quicker "
            "than the default, a square."
        ),
    ]
    device: opt.Device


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
    finish(ycbb.write_frames(videos, annotations, out, captions=captions, split=split), json)


def extract(
    videos: Videos,
    annotations: Annotations,
    out: Out,
    detector: DetectorOptions,
    captions: opt.Captions = None,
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
    workers: Annotated[
        int | None, about("Videos to decode at a time. Default: 1, or with a GPU up to 16.")
    ] = None,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Run a detector over the annotated frames, into a store. A killed run resumes.

    Under torchrun, the videos are shared among the processes. Exits 1 if no frame was found.

    Example: ycbb extract raw_videos --annotations val.json --captions captions.json -o store
    """
    result = ycbb.extract(
        videos,
        annotations,
        out,
        captions=captions,
        proposals=proposals,
        split=split,
        batch_size=batch_size,
        workers=workers,
        vocabulary=vocabulary,
        **detector,
    )
    finish_on_one_rank(result, json)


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
    finish(ycbb.import_features(pack, out, proposals=proposals), json)
