"""Mechanical Turk's batch CSVs and saved API responses."""

from ycbb.formats.format import Format, deferred
from ycbb.formats.parsing.headers import find_header
from ycbb.formats.parsing.source import Source


def is_header(keys: set[str]) -> bool:
    return "hitid" in keys or _has_answers(keys)


def _has_answers(keys: set[str]) -> bool:
    """A box table may carry MTurk's ids too, but it has no Answer column."""
    has_answer = any(key.startswith("answer") and key != "answer" for key in keys)
    return has_answer and ("hitid" in keys or "workerid" in keys)


def _is_response(source: Source) -> bool:
    head = source.head
    return b'"AssignmentId"' in head and (b'"Answer"' in head or b'"Assignments"' in head)


_without_repeats = deferred(__name__, "reader.without_repeats")
FORMATS = (
    Format(
        "mturk",
        "text",
        deferred(__name__, "reader.read_csv"),
        recognises=lambda source: find_header(source, _has_answers),
        resembles=lambda source: find_header(source, is_header),
        after_joining=_without_repeats,
    ),
    Format(
        "mturk-api",
        "json",
        deferred(__name__, "reader.read_api"),
        recognises=_is_response,
        resembles=lambda source: b'"Assignments"' in source.data,
        after_joining=_without_repeats,
    ),
)
