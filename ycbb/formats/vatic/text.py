"""VATIC's text dump: `id xtl ytl xbr ybr frame lost occluded generated "label" "attribute"...`"""

import io
import re

import numpy as np

from ycbb.core.arrays import Floats, Ints, Objects, objects, present, take_or
from ycbb.core.dataset import Dataset, frame_keys
from ycbb.core.errors import ContentError, quoted
from ycbb.core.grouping import expand, factorize, find, group_rows
from ycbb.core.limits import check_proportion
from ycbb.core.progress import steps
from ycbb.core.storage.files import decode
from ycbb.core.tables import Boxes, Tracks
from ycbb.core.warnings import on_file
from ycbb.formats.building.track_xml import attribute_names
from ycbb.formats.parsing.source import Place, Source

_FIELDS = ("id", "xtl", "ytl", "xbr", "ybr", "frame", "lost", "occluded", "generated")
_LAYOUT = 'Each row is: id xtl ytl xbr ybr frame lost occluded generated "label".'
_ROW = "%d " * 9 + "%s\n"
_JOINT = "\x1f"
_GAP = re.compile(r"[ \t]*[,;][ \t]*|[ \t]+")
# pandas takes longer to import than a small dump takes to read line by line.
_LARGE_BYTES = 2_000_000
_ROWS_AT_ONCE = 65_536
_WHOLE = (0, 5, 6, 7, 8)
"""The fields that are not coordinates."""


def read(source: Source) -> Dataset:
    is_large = len(source.data) > _LARGE_BYTES
    if is_large and (columns := _parse_in_bulk(source, " ") or _parse_in_bulk(source, r"\s+")):
        try:
            return _dataset(source, *columns, lambda row: f"row {row + 1}")
        except ContentError:
            pass  # Reading line by line finds the same fault, and knows its line.
    numbers, tail, tails, lines, titles = _parse_by_line(source)
    whole = [numbers[k] for k in _WHOLE]
    xyxy = np.stack(numbers[1:5], axis=1)
    dataset = _dataset(source, whole, xyxy, tail, tails, lambda row: f"line {lines[row]}")
    return dataset.with_warnings(
        *(on_file(source.file, "title", f"line {n} is taken for a title.") for n in titles)
    )


def _parse_in_bulk(source: Source, gap: str) -> tuple[list[Ints], Floats, Ints, list[str]] | None:
    """Parse in chunks, which spares two copies. Return None unless every row is regular."""
    import pandas as pd

    data = source.data.replace(b'" "', _JOINT.encode())
    count, odd = divmod(int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord('"'))), 2)
    if odd or b"\0" in data:
        return None
    numbers = [np.empty(count, kind) for kind in (np.int64, np.int64, np.int8, np.int8, np.int8)]
    xyxy = np.empty((count, 4))
    tail = np.empty(count, np.int32)
    tails: dict[str, int] = {}
    done = 0
    # As a category the label parses faster, but pandas then turns "007" into 7.
    options = {"sep": gap, "header": None, "dtype": {9: object}, "na_filter": False}
    try:
        for chunk in pd.read_csv(
            io.BytesIO(data), chunksize=_ROWS_AT_ONCE, low_memory=False, **options
        ):
            rows = slice(done, done + len(chunk))
            done = done + len(chunk)
            columns = [chunk[k].to_numpy() for k in range(9)]
            if chunk.shape[1] != 10 or done > count or any(c.dtype.kind != "i" for c in columns):
                return None
            for k in range(4):
                xyxy[rows, k] = columns[1 + k]
            for target, k in zip(numbers, _WHOLE, strict=True):
                target[rows] = columns[k].clip(-1, 2) if k > 5 else columns[k]
            codes, texts = pd.factorize(chunk[9])
            tail[rows] = np.array([tails.setdefault(text, len(tails)) for text in texts])[codes]
    except (ValueError, KeyError, IndexError, OverflowError):
        return None
    return (numbers, xyxy, tail, list(tails)) if done == count else None


def _parse_by_line(source: Source) -> tuple[list[Floats], Ints, list[str], list[int], list[int]]:
    rows: list[list[str]] = []
    lines = []
    titles = []
    text = io.StringIO(decode(source.data, source.file), newline=None)
    for number, line in enumerate(steps(text, "Reading rows", source.data.count(b"\n")), start=1):
        if not (line := line.strip(" \t\n,;\x1a")):
            continue
        cells = line.split(None, 9)
        if "," in cells[0] or ";" in cells[0]:
            cells = _GAP.split(line, 9)
        if not rows and sum(cell.lstrip("-").isdigit() for cell in cells) < 4:
            titles.append(number)
            continue
        tail = cells[-1]
        if len(cells) < 10 or tail.startswith('"') != tail.endswith('"') or tail == '"':
            cause = f"the row is incomplete or has too many values: {quoted(line)}"
            raise source.error(cause, f"line {number}", _LAYOUT)
        rows.append(cells)
        lines.append(number)
    if not rows:
        raise source.error("the dump has no rows", remedy=_LAYOUT)
    *columns, raw_tails = zip(*rows, strict=True)
    numbers = [
        source.numbers(column, name, lambda row: f"line {lines[row]}")
        for name, column in zip(_FIELDS, columns, strict=True)
    ]
    codes, distinct = factorize(raw_tails)
    tails = [re.sub(r'"[ \t,;]+"', _JOINT, t[1:-1]) if t[0] == '"' else t for t in distinct]
    return numbers, codes, tails, lines, titles


def _dataset(
    source: Source, numbers: list[Floats], xyxy: Floats, tail: Ints, tails: list[str], place: Place
) -> Dataset:
    identity = source.whole(numbers[0], "id", place, high=2**40)
    frame = source.whole(numbers[1], "frame", place)
    lost, occluded, generated = (
        source.whole(numbers[k], _FIELDS[_WHOLE[k]], place, high=1) == 1 for k in (2, 3, 4)
    )
    words = [text.split(_JOINT) for text in tails]
    label, labels = factorize(parts[0] for parts in words)
    track, first = group_rows(identity)
    label = label.astype(np.int32)[tail]
    names = objects(labels)
    if len(labels) > 1 and (changed := label != label[first][track]).any():
        source.refuse(changed, names[label], "a track must keep its first label", place)
    source.refuse_repeats(track, frame, place, "Remove the row, or give it an id of its own.")
    extra: dict[str, Objects] = {}
    if any(len(parts) > 1 for parts in words):
        extra["attributes"] = objects(parts[1:] or None for parts in words)[tail]
    tracks = Tracks.of(
        answer=np.zeros(len(first)), label=names[label[first]], id=identity[first].tolist()
    )
    boxes = Boxes.of(
        extra,
        track=track,
        frame=frame,
        xyxy=xyxy,
        outside=lost,
        occluded=occluded,
        generated=generated,
    )
    return source.clip(tracks, boxes)


def encode(clip: Dataset, _: object = None) -> bytes:
    """VATIC leaves no gap in a track, so a frame with no box becomes a lost row of -1."""
    boxes = clip.boxes
    bounds = clip.track_boxes
    empty = np.diff(bounds) == 0
    first, last = (
        take_or(boxes.frame, np.where(empty, -1, rows), 0) for rows in (bounds[:-1], bounds[1:] - 1)
    )
    check_proportion(
        int((last - first + 1).sum()), clip.given_slots, clip.origin.file, "VATIC text"
    )
    track, offset = expand(last - first + 1)
    frame = first[track] + offset
    row = find(clip.box_keys, frame_keys(track, frame))
    values = np.column_stack([np.rint(boxes.xyxy), boxes.outside, boxes.occluded, boxes.generated])
    no_box = (-1, -1, -1, -1, 1, 1, 0)
    values[~(np.abs(values) < 2**53).all(axis=1)] = no_box
    values = take_or(values, row, no_box).astype(np.int64)
    ids = clip.track_numbers[track]
    table = np.column_stack([ids, values[:, :4], frame, values[:, 4:]]).tolist()
    words = objects(_quoted(label or "object") for label in clip.tracks.label)[track]
    attributes = take_or(boxes.cells("attributes"), row, None)
    for k in np.flatnonzero(present(attributes)):
        words[k] = " ".join([words[k], *map(_quoted, attribute_names(attributes[k]))])
    return "".join(_ROW % (*row, own) for row, own in zip(table, words, strict=True)).encode()


def _quoted(word: str) -> str:
    return '"' + re.sub(r"[\r\n\x1f]", " ", word).replace('"', "'") + '"'
