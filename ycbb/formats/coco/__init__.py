"""COCO annotations and results. Each frame is an image, and an occluded box is a crowd region."""

from ycbb.formats.coco.reader import read, read_results
from ycbb.formats.coco.writer import encode, encode_results
from ycbb.formats.format import Format, Writer

FORMATS = (
    Format(
        "coco",
        "json",
        read,
        resembles=lambda source: source.head.startswith(b"{") and b'"images"' in source.data,
        writer=Writer("COCO", encode, "labels fractions occluded scores attributes size"),
    ),
    Format(
        "coco-results",
        "json",
        read_results,
        recognises=lambda source: source.head.startswith(b"[") and b'"image_id"' in source.head,
        writer=Writer("COCO results", encode_results, "labels fractions occluded scores"),
    ),
)
