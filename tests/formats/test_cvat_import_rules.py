"""What CVAT would show of a file that ycbb wrote.

Its importer keeps only keyframes, fails on a track with none, and takes only the task's frames.
Its player moves a box evenly from one keyframe to the next, and carries the flags forward.
"""

from pathlib import Path
from xml.etree.ElementTree import parse

import numpy as np
import pytest
from hypothesis import given, strategies as st

import ycbb
from tests.builders import rows_of, table, write
from tests.running import DATA, succeeds

CASES = DATA / "cases/reading/cvat-keyframes"


def shown_by_cvat(path):
    root, shown = parse(path).getroot(), []
    last = int(root.findtext("meta/task/stop_frame"))
    for track in root.iter("track"):
        keys = [box for box in track if box.get("keyframe") == "1"]
        frames = [int(box.get("frame")) for box in keys]
        assert frames == sorted(set(frames))
        assert frames[-1] <= last
        for frame in range(frames[0], last + 1):
            state = keys[np.searchsorted(frames, frame, "right") - 1]
            if state.get("outside") == "0":
                sides = [[float(box.get(side)) for box in keys] for side in ("xtl", "xbr")]
                drawn = (round(np.interp(frame, frames, side), 5) for side in sides)
                shown.append((frame, *drawn, state.get("occluded") == "1"))
    return shown


def meant(dataset):
    rows = rows_of(dataset, "frame xtl xbr occluded outside")
    return [row[:-1] for row in rows if not row[-1]]


def test_a_box_that_interpolation_would_move_is_a_keyframe():
    options = "--fps", 30, "--size", "720x405", "--to", "cvat"
    succeeds("convert", CASES / "pan_30fps.txt", *options, "-o", "out.xml")
    assert shown_by_cvat("out.xml") == [
        (0, 160, 220, False),
        (1, 235, 295, True),
        (2, 85, 145, False),
    ]


def test_an_object_with_no_box_has_no_track():
    succeeds("convert", CASES / "no_box.json", "--to", "cvat", "-o", "out.xml")
    assert shown_by_cvat("out.xml") == []
    assert "<name>pot</name>" in Path("out.xml").read_text()


FLAG = st.integers(0, 1)


@pytest.mark.slow
@given(
    st.dictionaries(st.integers(0, 9), st.tuples(st.integers(0, 3), FLAG, FLAG, FLAG), min_size=1)
)
def test_cvat_shows_the_same_boxes(boxes):
    rows = [("v", "pan", k, x, 0, x + 9, 9, *flags) for k, (x, *flags) in sorted(boxes.items())]
    write("in.csv", table(rows, "video,label,frame,xtl,ytl,xbr,ybr,outside,occluded,generated"))
    succeeds("convert", "in.csv", "--to", "cvat", "-o", "out.xml")
    assert shown_by_cvat("out.xml") == meant(ycbb.load("in.csv"))
