"""Write pictures as an MP4 that browsers and slide programs play."""

from collections.abc import Iterable
from pathlib import Path

import av
from PIL import Image, ImageOps


def write_mp4(path: Path, pictures: Iterable[Image.Image], size: tuple[int, int], fps: int) -> None:
    """Pictures of another shape are letterboxed to `size`, whose sides must be even."""
    with av.open(str(path), "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=fps, options={"crf": "20"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
        for picture in pictures:
            frame = av.VideoFrame.from_image(ImageOps.pad(picture, size))  # type: ignore[no-untyped-call]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
