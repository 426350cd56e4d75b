"""Flatten JSON records, as models write them, into the rows of a table."""

from collections.abc import Iterator
from typing import Any

_NESTS = ("annotations", "detections", "predictions", "objects", "results", "frames")
PLURALS = {"boxes": "box", "bboxes": "bbox", "labels": "label", "scores": "score"}
_NOT_KEPT = ("segmentation", "mask", "masks")
NESTING_KEYS = frozenset((*_NESTS, *PLURALS))


def flattened(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each box, with the keys of all that encloses it. No box at all gives one row."""
    for key, value in record.items():
        nested = [value] if key.startswith("<") else value if key in _NESTS else None
        if isinstance(nested, list) and all(isinstance(each, dict) for each in nested):
            outer = {k: v for k, v in record.items() if k != key}
            for inner in nested or [{}]:
                yield from flattened(outer | inner)
            return
    lists = {PLURALS[k]: v for k, v in record.items() if k in PLURALS and isinstance(v, list)}
    if "text_labels" in record and "label" in lists:  # transformers numbers its labels.
        lists["label"] = record["text_labels"]
    if not {"box", "bbox"} & set(lists):
        yield {k: _unwrapped(k, v) for k, v in record.items() if k not in _NOT_KEPT}
        return
    outer = {k: v for k, v in record.items() if k not in (*PLURALS, *_NOT_KEPT, "text_labels")}
    rows = list(zip(*lists.values(), strict=True))
    yield from ([outer | dict(zip(lists, row, strict=True)) for row in rows] or [outer])


def _unwrapped(key: str, value: Any) -> Any:
    return value[0] if key == "score" and isinstance(value, list) and len(value) == 1 else value
