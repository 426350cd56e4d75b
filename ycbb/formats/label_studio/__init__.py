"""Label Studio's tasks, as JSON and JSON_MIN."""

import re

from ycbb.formats.format import Format, Writer, deferred
from ycbb.formats.parsing.source import Source

# Any one group of keys tells it, since a long first task may fill all the head.
_MARKS = (
    (rb'"from_name"\s*:', rb'"value"\s*:\s*\{'),
    (rb'"sequence"\s*:\s*\[\s*\{', rb'"enabled"\s*:'),
    (rb'"annotation_id"\s*:', rb'"annotator"\s*:', rb'"lead_time"\s*:'),
    (rb'"data"\s*:\s*\{', rb'"(completed_by|was_cancelled|total_annotations)"\s*:'),
    (rb'"ycbb"\s*:\s*\{', rb'"words"\s*:\s*\['),
)


def _has_marks(data: bytes) -> bool:
    return any(all(re.search(mark, data) for mark in marks) for marks in _MARKS)


def _is_export(source: Source) -> bool:
    return _has_marks(source.head)


_HOLDS = "labels fractions scores occluded size captions unanswered"
FORMATS = (
    Format(
        "label-studio",
        "json",
        deferred(__name__, "reader.read"),
        _is_export,
        resembles=lambda source: _has_marks(source.data),
        writer=Writer("Label Studio", deferred(__name__, "writer.encode"), _HOLDS),
        after_reading=deferred(__name__, "pixels.with_given_sizes"),
        after_joining=deferred(__name__, "reader.without_repeats"),
    ),
)
