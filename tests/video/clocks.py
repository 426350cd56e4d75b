"""Generated videos whose frames show their own time."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

_BITS = 16


def write_clock(
    path, times_ms, start_ms=0, rotation=0, codec="libx264", pixel_shape=1, mirrored=False
):
    """Upright, each frame has its time in binary, as 16 stripes from left to right."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", format=None if Path(path).suffix else "mp4") as container:
        stream = container.add_stream(codec, options={"g": "10"})
        stream.width, stream.height = (72, 128) if rotation % 180 else (128, 72)
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        if rotation or mirrored:
            if not hasattr(stream, "set_display_rotation"):
                pytest.skip("This version of PyAV cannot write a turned video.")
            stream.set_display_rotation(rotation, hflip=mirrored)
        for time in times_ms:
            stripes = (time >> np.arange(_BITS) & 1).astype(np.uint8).repeat(8) * 255
            stripes = stripes[::-1] if mirrored else stripes
            picture = Image.fromarray(np.tile(stripes, (72, 1))).rotate(-rotation, expand=True)
            frame = av.VideoFrame.from_image(picture.convert("RGB"))
            frame.pts, frame.time_base = time + start_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def time_shown_ms(path):
    stripes = np.array(Image.open(path).convert("L").resize((_BITS, 1), Image.Resampling.BOX))[0]
    return int((stripes > 127) @ (1 << np.arange(_BITS)))
