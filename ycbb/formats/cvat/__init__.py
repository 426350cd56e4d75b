"""CVAT's XML 1.1."""

import re

from ycbb.formats.building.keyframes import filled, noting_gaps
from ycbb.formats.format import Format, Writer, deferred
from ycbb.formats.parsing.source import Source


def _is_cvat(source: Source) -> bool:
    marks = rb"<annotations[\s>/]", rb"<(version|meta|image)[\s>]|keyframe="
    return all(re.search(mark, source.head) for mark in marks)


_HOLDS = "labels fractions outside generated attributes shown size empty"
FORMATS = (
    Format(
        "cvat",
        "xml",
        deferred(__name__, "reader.read"),
        _is_cvat,
        writer=Writer("CVAT", deferred(__name__, "writer.encode"), _HOLDS, (".xml",), ".xml"),
        after_reading=lambda dataset, how: (
            filled(dataset, whole_pixels=False) if how.fill else noting_gaps(dataset)
        ),
    ),
)
