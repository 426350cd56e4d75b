"""How nested JSON records, and records that hold a whole tube, become the box table's rows."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from ycbb.formats.parsing.headers import column_key
from ycbb.formats.table.columns import BOX_KEYS, TUBE, aliases_for

_NESTS = ("annotations", "detections", "predictions", "objects", "results", "frames", "tubes")
_TUBES = {"tube": "box", "trajectory": "box"}
_SHAPES = {"boxes": "box", "bboxes": "bbox", "masks": "mask", "segmentations": "mask", **_TUBES}
PLURALS = _SHAPES | {"labels": "label", "scores": "score"}
NESTING_KEYS = frozenset((*_NESTS, *PLURALS))
_MOMENTS = dict.fromkeys(("frames", "frame", "frameids", "frameindices", "frameidxs"), "frame")
_MOMENTS |= dict.fromkeys(("times", "timess", "timestamps"), "time_s")
_STARTS = ("startframe", "firstframe", "beginframe")
_ENDS = ("endframe", "lastframe", "stopframe")


class UnevenError(ValueError):
    """The lists of a record do not fit each other."""


def flattened(record: dict[str, Any], numbers: "count[int]") -> Iterator[dict[str, Any]]:
    """Yield a row for each box, with the keys of all that encloses it. No box gives one row."""
    if (found := _nested_records(record)) is not None:
        key, nested = found
        outer = {name: value for name, value in record.items() if name != key}
        if key not in _NESTS and all(map(_has_moment, nested)):
            outer[TUBE] = next(numbers)
        for inner in nested or [{}]:
            yield from flattened(outer | inner, numbers)
        return
    record = _with_frames_listed(record)
    lists = _parallel_lists(record)
    if set(_SHAPES.values()).isdisjoint(lists):
        yield _one_shape({key: _unwrapped(key, value) for key, value in record.items()})
    else:
        yield from _rows_of_lists(record, _one_shape(lists), numbers)


def _nested_records(record: dict[str, Any]) -> tuple[str, list[dict[str, Any]]] | None:
    """Find the key that holds further records. Florence-2 puts one under its task's tag."""
    for key, value in record.items():
        if key.startswith("<"):
            value = [value]
        elif key not in _NESTS and not holds_boxes(value):
            continue
        if not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
            continue
        is_empty_tube = key == "frames" and not value and record.keys() & _SHAPES
        if not is_empty_tube:
            return key, value
    return None


def holds_boxes(value: Any) -> bool:
    """Whether a value is a list of records that have boxes, under whatever key it stands."""
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return False
    names = _names_in(value[0])
    has_box = not names.isdisjoint(BOX_KEYS) or {"xtl", "ytl"} <= names
    return has_box or any(map(holds_boxes, value[0].values()))


def _has_moment(record: dict[str, Any]) -> bool:
    return not _names_in(record).isdisjoint(("frame", "times", "timems", "time", "timestamp"))


def _names_in(record: dict[str, Any]) -> set[str]:
    keys = set(map(column_key, record))
    aliases = aliases_for(keys)
    return {aliases.get(key, key) for key in keys}


def _parallel_lists(record: dict[str, Any]) -> dict[str, list[Any]]:
    """Collect lists such as `boxes` and `scores`, under the names of their columns."""
    lists = {PLURALS[k]: v for k, v in record.items() if k in PLURALS and isinstance(v, list)}
    if "text_labels" in record and "label" in lists:  # transformers numbers its labels.
        lists["label"] = record["text_labels"]
    return lists


def _rows_of_lists(
    record: dict[str, Any], lists: dict[str, list[Any]], numbers: "count[int]"
) -> list[dict[str, Any]]:
    outer = {k: v for k, v in record.items() if k not in (*PLURALS, "text_labels")}
    outer = {k: v for k, v in outer.items() if k in _one_shape(outer | lists)}
    length = len(next(lists[name] for name in _SHAPES.values() if name in lists))
    if moments := _take_moments(outer, length, bool(record.keys() & _TUBES)):
        lists |= moments
        for flag in ("outside", "occluded"):
            if isinstance(outer.get(flag), list):
                lists[flag] = outer.pop(flag)
        if "label" not in lists:
            outer[TUBE] = next(numbers)
    if any(len(cells) != length for cells in lists.values()):
        found = ", ".join(f"{len(cells):,} for {name}" for name, cells in lists.items())
        raise UnevenError(f"its lists differ in length: {found}")
    rows = zip(*lists.values(), strict=True)
    return [outer | dict(zip(lists, row, strict=True)) for row in rows] or [outer]


def _with_frames_listed(record: dict[str, Any]) -> dict[str, Any]:
    """A tube may be a mapping from each frame's number to its box."""
    for key, value in record.items():
        if key in _SHAPES and isinstance(value, dict) and all(map(str.isdigit, map(str, value))):
            return record | {key: list(value.values()), "frame": list(map(int, value))}
    return record


def _take_moments(outer: dict[str, Any], length: int, is_tube: bool) -> dict[str, list[Any]]:
    """The frame or time of each box of a tube. The keys that tell them leave `outer`."""
    keys = {column_key(key): key for key in outer}
    listed = [k for k in _MOMENTS if k in keys and isinstance(outer[keys[k]], list)]
    aliases = aliases_for(keys)
    if not listed and {"frame", "times"} & {aliases.get(key, key) for key in keys}:
        return {}
    starts = [keys[k] for k in _STARTS if k in keys]
    if not (listed or starts or is_tube):
        return {}
    start = {name: outer.pop(name) for name in starts}
    ends = [outer.pop(keys[k]) for k in _ENDS if k in keys]
    if listed:
        return {_MOMENTS[k]: outer.pop(keys[k]) for k in listed}
    return {"frame": _frames_in_a_row(start, ends, length)}


def _frames_in_a_row(starts: dict[str, Any], ends: list[Any], length: int) -> list[int]:
    name, first = next(iter(starts.items()), ("", 0))
    if type(first) is not int:
        raise UnevenError(f"{name} must be a whole number")
    if any(end not in (first + length - 1, first + length) for end in ends):
        raise UnevenError(f"it has {length:,} boxes for the frames from {first:,} to {ends[0]}")
    return list(range(first, first + length))


def _one_shape(row: dict[str, Any]) -> dict[str, Any]:
    """Beside a box, a mask is not kept."""
    if not any(column_key(key) in BOX_KEYS for key in row):
        return row
    return {k: v for k, v in row.items() if k not in ("segmentation", "mask", "masks")}


def _unwrapped(key: str, value: Any) -> Any:
    return value[0] if key == "score" and isinstance(value, list) and len(value) == 1 else value
