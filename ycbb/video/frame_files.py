"""Write a dataset's annotated frames under their official names."""

from pathlib import Path

from ycbb.core.files import write_file
from ycbb.core.names import frame_name
from ycbb.core.progress import steps
from ycbb.video.images import as_jpeg
from ycbb.video.sampling import Coverage, FrameSource

_QUALITY = 95


def write_frames(source: FrameSource, folder: Path) -> Coverage:
    """Each frame appears whole, so a killed run is completed by running it again."""
    source.check_times()
    dataset, coverage = source.dataset, source.coverage
    for video in steps(range(len(dataset.videos)), "Writing frames"):
        wanted = source.wanted(video)
        coverage.frames_wanted += len(wanted)
        for segment, frame, picture in source.pictures(video, wanted):
            name = frame_name(*dataset.segment_keys[segment], frame)
            write_file(folder / name, as_jpeg(source.resized(video, picture), _QUALITY))
            coverage.frames += 1
    return coverage
