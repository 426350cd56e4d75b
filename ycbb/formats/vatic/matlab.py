"""VATIC's MATLAB dump."""

import pickle
import subprocess
import sys
from typing import Any

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import group_rows
from ycbb.core.limits import MAX_FRAME
from ycbb.core.tables import Boxes, Tracks
from ycbb.formats.parsing.source import Source
from ycbb.formats.vatic import DUMP_AGAIN
from ycbb.formats.vatic.dumps import attribute_columns, dump_clip


def read(source: Source) -> Dataset:
    try:
        content = _variables(source.data)
    except Exception as error:  # scipy reports a damaged file through a dozen exception types.
        raise source.error(f"unreadable MATLAB file ({error})", remedy=DUMP_AGAIN) from None
    found = content.get("annotations", [])
    records = [found] if isinstance(found, dict) else list(np.ravel(found))
    if not all(isinstance(record, dict) for record in records):
        raise source.error("`annotations` is not a list of VATIC's records", remedy=DUMP_AGAIN)

    def place(row: int) -> str:
        return f"record {row + 1}"

    def column(name: str, default: Any = None) -> Any:
        return source.numbers([record.get(name, default) for record in records], name, place)

    identity = source.whole(column("id"), "id", place, high=2**40)
    track, first = group_rows(identity)
    flags = {
        ours: source.whole(column(theirs, 0), theirs, place, high=1)
        for ours, theirs in (("outside", "lost"), ("occluded",) * 2, ("generated",) * 2)
    }
    boxes = Boxes.of(
        attribute_columns([_names(record.get("attributes", [])) for record in records]),
        track=track,
        frame=source.whole(column("frame"), "frame", place),
        xyxy=np.stack([column(name) for name in CORNERS], axis=1),
        **flags,
    )
    labels = ["".join(_names(records[row].get("label", ""))) for row in first]
    tracks = Tracks.of(answer=np.zeros(len(first)), label=labels, id=identity[first].tolist())
    count = source.numbers([content.get("num_frames", 0)], "num_frames", lambda _: "the file")
    extra = {
        k: content[k]
        for k in ("slug", "skip", "scale")
        if type(content.get(k)) in (str, int, float)
    }
    return dump_clip(
        source,
        tracks,
        boxes,
        name=content["slug"] if isinstance(content.get("slug"), str) else None,
        frames=source.whole(count, "num_frames", lambda _: "the file", high=MAX_FRAME + 1)[0],
        video=source.size(content.get("width"), content.get("height"), "the file")
        | {"extra": extra},
    )


def _names(value: Any) -> list[str]:
    """Text, a padded character matrix, or VATIC's attribute objects saved as structs."""
    items = [value] if isinstance(value, str | dict) else np.ravel(value)
    return [str(item.get("text", "") if isinstance(item, dict) else item).strip() for item in items]


def _variables(data: bytes) -> Any:
    """Load the file in another process, since a damaged one can crash scipy outright.

    It is started afresh: a fork of a program that has threads can wait for ever.
    """
    command = [sys.executable, "-P", "-W", "ignore", "-c", _READER]
    child = subprocess.run(command, input=data, capture_output=True, check=False)
    if child.returncode:
        raise ValueError(child.stderr.decode(errors="replace").strip()[-200:] or "it is damaged")
    return pickle.loads(child.stdout)  # Written by the lines below, and not by the user.


_READER = """
import io, pickle, sys
from scipy.io import loadmat
try:
    variables = loadmat(io.BytesIO(sys.stdin.buffer.read()), simplify_cells=True)
except Exception as error:
    sys.exit(str(error))
pickle.dump(variables, sys.stdout.buffer)
"""
