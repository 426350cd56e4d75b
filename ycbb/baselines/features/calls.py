"""From videos to frames, and from frames to a feature store."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ycbb.baselines.features.store import Store
from ycbb.core.dataset import Dataset
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.options import Help, Section, output
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath, captioned
from ycbb.formats.official.references import reference_and_split
from ycbb.report.results import WithPath, data_frame, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.video import sampling
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import Coverage, FrameSource

if TYPE_CHECKING:
    import pandas as pd

    from ycbb.baselines.features.proposers import OwnDetector

Annotations = Annotated[Data, Help("The annotation file, which says what frames are wanted.")]
StoreFolder = Annotated[StrPath, output("The store to make or go on with.")]
DETECTOR_HELP = Help(
    "An OWL-ViT or OWLv2 model on the hub or in a folder. Default: google/owlvit-base-patch32.",
    Section.MACHINE,
    typed_as=str,
)
Precision = Annotated[
    str, Help("auto, float32, bfloat16, or int8, the quickest on a CPU.", Section.MACHINE)
]
Resolution = Annotated[
    int | None,
    Help(
        "Keep each frame's shape, with this many pixels on its longer side. 768 is quicker than "
        "the default, a square.",
        Section.MACHINE,
    ),
]


@result
class Frames(WithPath):
    """Which of the annotated frames were found."""

    frames: int
    frames_wanted: int
    coverage: float
    missing: list[str]
    short: list[str]
    broken: list[str]
    """These three name the videos that gave too few frames."""
    lines: list[str] = not_in_json()

    @classmethod
    def of(cls, coverage: Coverage, dataset: Dataset, folder: StrPath) -> "Frames":
        return cls(
            frames=coverage.frames,
            frames_wanted=coverage.frames_wanted,
            coverage=coverage.share,
            missing=coverage.missing,
            short=coverage.short,
            broken=coverage.broken,
            lines=coverage.lines(),
            folder=Path(folder),
            messages=[*coverage.warnings, *dataset.messages],
        )

    @property
    def ok(self) -> bool:
        return self.frames > 0

    def _blocks(self) -> Sequence[Block]:
        return self.lines

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame([self.to_dict()])


@result
class ImportedFeatures(WithPath):
    splits: dict[str, dict[str, int]]
    """The `segments` and `frames` of each."""
    proposals: int

    def _blocks(self) -> Iterator[Block]:
        for name, size in self.splits.items():
            yield f"{name}: {size['segments']:,} segments, {size['frames']:,} frames"
        yield f"Wrote {self.folder}."

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame({"split": name, **size} for name, size in self.splits.items())


@public_call
def write_frames(
    videos: StrPath,
    annotations: Annotations,
    out: Annotated[StrPath, output("The folder for the frames.")],
    *,
    captions: opt.Captions = None,
    split: opt.Split = None,
) -> Frames:
    """Write each annotated frame as VIDEO_SS_FFFF.jpg, at the size that its boxes refer to."""
    _, dataset = reference_and_split(annotations, split, captions, captioned_if_official=True)
    coverage = sampling.write_frames(FrameSource(dataset, MediaFolder(Path(videos))), Path(out))
    return Frames.of(coverage, dataset, out)


@public_call
def extract(
    videos: StrPath,
    annotations: Annotations,
    out: StoreFolder,
    *,
    captions: opt.Captions = None,
    split: Annotated[
        str | None,
        Help("Use only this subset. Videos of no subset go to this split, or else to validation."),
    ] = None,
    proposals: Annotated[
        int | None, Help("How many proposals to keep in each frame. Default: 20.")
    ] = None,
    vocabulary: opt.Vocabulary = None,
    detector: Annotated["str | OwnDetector | None", DETECTOR_HELP] = None,
    precision: Precision = "auto",
    resolution: Resolution = None,
    device: opt.Device = "auto",
    batch_size: Annotated[
        int | None, Help("Frames at a time. Default: up to 4, or 32 on a GPU.", Section.MACHINE)
    ] = None,
    workers: Annotated[
        int | None,
        Help("Videos to decode at a time. Default: 1, or with a GPU up to 16.", Section.MACHINE),
    ] = None,
) -> Frames:
    """Run a detector over the annotated frames, into the store `out`. A killed run resumes.

    `detector` may also be a function, as in docs/own-models.md.
    """
    from ycbb.baselines.features import extraction
    from ycbb.baselines.features.proposers import Choice
    from ycbb.baselines.hardware import shared_hardware

    check_range(1, proposals=proposals, batch_size=batch_size)
    check_range(1, 256, workers=workers)
    dataset = captioned(annotations, captions)
    store = Store(Path(out))
    choice = Choice(detector, proposals, precision, resolution)
    options = extraction.Options(choice, batch_size, split, workers)
    media = MediaFolder(Path(videos))
    classes = store.vocabulary(vocabulary, dataset)
    less_memory = "Run it again with a lower " + option("batch_size") + "; it resumes."
    with shared_hardware(device, less_memory) as machine:
        coverage = extraction.extract(dataset, media, store, classes, machine, options)
    return Frames.of(coverage, dataset, store.folder)


@public_call
def import_features(
    pack: StrPath,
    out: StoreFolder,
    *,
    proposals: Annotated[int, Help("How many proposals to keep in each frame.")] = 20,
) -> ImportedFeatures:
    """Turn the official download into the store `out`. A killed run resumes."""
    from ycbb.baselines.features import released

    check_range(1, proposals=proposals)
    splits, warnings = released.import_features(Path(pack), Store(Path(out)), proposals)
    return ImportedFeatures(splits=splits, proposals=proposals, folder=Path(out), messages=warnings)
