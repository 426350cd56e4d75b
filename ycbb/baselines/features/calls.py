"""From videos to frames, and from frames to a feature store."""

from pathlib import Path
from typing import TYPE_CHECKING

from ycbb.baselines.features.store import Store
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.storage.files import protecting_inputs
from ycbb.formats.inputs import Data, StrPath, captioned
from ycbb.formats.official.references import reference_and_split
from ycbb.report.results import FolderResult, Result
from ycbb.video import sampling
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource

if TYPE_CHECKING:
    from ycbb.baselines.features.proposers import OwnDetector


@protecting_inputs()
def write_frames(
    videos: StrPath,
    annotations: Data,
    out: StrPath,
    *,
    captions: Data | None = None,
    split: str | None = None,
) -> Result:
    """Write each annotated frame as VIDEO_SS_FFFF.jpg, at the size that its boxes refer to."""
    _, dataset = reference_and_split(annotations, split, captions, captioned_if_official=True)
    coverage = sampling.write_frames(FrameSource(dataset, MediaFolder(Path(videos))), Path(out))
    coverage.warnings += dataset.messages
    return Result(coverage.summary(), coverage.lines(), coverage.frames > 0)


@protecting_inputs()
def extract(
    videos: StrPath,
    annotations: Data,
    out: StrPath,
    *,
    captions: Data | None = None,
    detector: "str | OwnDetector | None" = None,
    proposals: int | None = None,
    split: str | None = None,
    batch_size: int | None = None,
    precision: str = "auto",
    device: str = "auto",
    vocabulary: StrPath | None = None,
    resolution: int | None = None,
    workers: int | None = None,
) -> FolderResult:
    """Run a detector over the annotated frames, into the store `out`. A killed run resumes.

    `detector` is a model's name or folder, or a function as in docs/own-models.md.
    """
    from ycbb.baselines.features import extraction
    from ycbb.baselines.features.proposers import Choice
    from ycbb.baselines.hardware import shared_hardware

    check_range(1, proposals=proposals, batch_size=batch_size)
    check_range(1, 256, workers=workers)
    dataset, store = captioned(annotations, captions), Store(Path(out))
    options = extraction.Options(
        Choice(detector, proposals, precision, resolution), batch_size, split, workers
    )
    media, classes = MediaFolder(Path(videos)), store.vocabulary(vocabulary, dataset)
    with shared_hardware(
        device, "Run it again with a lower " + option("batch_size") + "; it resumes."
    ) as machine:
        coverage = extraction.extract(dataset, media, store, classes, machine, options)
    coverage.warnings += dataset.messages
    facts, found = coverage.summary(), coverage.frames > 0
    return FolderResult(facts, coverage.lines(), found, table=[facts]).at(store.folder)


@protecting_inputs()
def import_features(pack: StrPath, out: StrPath, *, proposals: int = 20) -> FolderResult:
    """Turn the official download into the store `out`. A killed run resumes."""
    from ycbb.baselines.features import released

    check_range(1, proposals=proposals)
    facts = released.import_features(Path(pack), Store(Path(out)), proposals)
    rows = [{"split": name, **own} for name, own in facts["splits"].items()]
    lines = [f"{r['split']}: {r['segments']:,} segments, {r['frames']:,} frames" for r in rows]
    return FolderResult(facts, [*lines, f"Wrote {out}."], table=rows).at(Path(out))
