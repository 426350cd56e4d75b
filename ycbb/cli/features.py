"""`ycbb import-features` and `ycbb extract`."""

from pathlib import Path
from typing import Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish

Out = Annotated[Path, opt.out_option("The store to make or go on with.")]


def import_features(
    pack: Annotated[
        Path, typer.Argument(help="The folder that holds annotations, roi_box and roi_pooled_feat.")
    ],
    out: Out,
    proposals: Annotated[
        int, typer.Option(min=1, help="How many proposals to keep in each frame.")
    ] = 20,
    json: opt.Json = False,
) -> None:
    """Turn the official download into a memory-mapped store. A killed run resumes.

    Example: ycbb import-features data/yc2 -o store
    """
    from ycbb.baselines.features import released
    from ycbb.baselines.features.store import Store

    result = released.import_features(pack, Store(out), proposals)
    lines = [
        f"{name}: {own['segments']:,} segments, {own['frames']:,} frames"
        for name, own in result["splits"].items()
    ]
    finish(result, json, [*lines, f"Wrote {out}."])


def extract(
    videos: opt.Videos,
    annotations: opt.Annotations,
    out: Out,
    captions: opt.Captions = None,
    detector: Annotated[
        str | None,
        typer.Option(
            help="An OWL-ViT or OWLv2 model on the hub or in a folder. Default: "
            "google/owlvit-base-patch32."
        ),
    ] = None,
    proposals: Annotated[
        int | None,
        typer.Option(min=1, help="How many proposals to keep in each frame. Default: 20."),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            help="Use only this subset. Videos of no subset go to this split, or else to "
            "validation."
        ),
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=1, help="Frames at a time. Default: 4, or 32 on a GPU.")
    ] = None,
    precision: Annotated[str, typer.Option(help="auto, float32 or bfloat16.")] = "auto",
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Run a detector over the annotated frames, into a store. A killed run resumes.

    Under torchrun, the videos are shared among the processes. Exits 1 if no frame was found.

    Example: ycbb extract raw_videos --annotations val.json --captions captions.json -o store
    """
    from ycbb.baselines.features import extraction
    from ycbb.baselines.features.store import Store
    from ycbb.baselines.hardware import hardware
    from ycbb.formats.loading import load_with_captions
    from ycbb.video.finding import MediaFolder

    dataset = load_with_captions(annotations, captions)
    options = extraction.Options(detector, proposals, precision, batch_size, split)
    store = Store(out)
    with hardware(device) as machine:
        coverage = extraction.extract(
            dataset, MediaFolder(videos), store, store.vocabulary(vocabulary), machine, options
        )
    coverage.warnings += dataset.origin.warnings
    if machine.rank == 0:
        finish(coverage.summary(), json, coverage.lines())
    raise typer.Exit(0 if coverage.frames else 1)
