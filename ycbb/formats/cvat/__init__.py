"""CVAT's XML 1.1."""

import re

from ycbb.core.dataset import Dataset
from ycbb.formats.building.keyframes import filled, with_gaps_noted
from ycbb.formats.format import Format, Import, Writer, deferred
from ycbb.formats.parsing.source import Source


def _is_cvat(source: Source) -> bool:
    marks = rb"<annotations[\s>/]", rb"<(version|meta|image)[\s>]|keyframe="
    return all(re.search(mark, source.head) for mark in marks)


def _adjusted(dataset: Dataset, how: Import) -> Dataset:
    if how.fill:
        return filled(dataset, whole_pixels=False)
    # An export of images lists every box, so a gap there is meant.
    return dataset if "images" in dataset.origin.counts else with_gaps_noted(dataset)


_HOLDS = "labels fractions outside occluded generated attributes shown size"
FORMATS = (
    Format(
        "cvat",
        "xml",
        deferred(__name__, "reader.read"),
        _is_cvat,
        writer=Writer("CVAT", deferred(__name__, "writer.encode"), _HOLDS, (".xml",), ".xml"),
        after_reading=_adjusted,
        after_joining=deferred(__name__, "stamping.noting_unassigned"),
    ),
)
