"""A file whose content is not understood is never an empty dataset."""

import pytest

import ycbb
from tests.builders import ELSEWHERE, HERE, layout, read, rows_of

TRACKS = [{"label": "pan", "boxes": [HERE]}]


def test_the_2018_layout_orders_objects_and_frames_by_their_numbers():
    objects = {
        "10": {"label": "egg", "boxes": {"1": HERE, "0": ELSEWHERE}},
        "2": {"label": "pan", "boxes": {"0": HERE, "1": ELSEWHERE}},
    }
    old = {"database": {"a": {"rwidth": 720, "rheight": 405, "segments": {"3": objects, "4": {}}}}}
    new = layout({"a": {3: [("pan", [HERE, ELSEWHERE]), ("egg", [ELSEWHERE, HERE])]}})
    assert rows_of(read(old)) == rows_of(read(new))
    assert read(old).origin.warnings == ()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ({"database": {"a": {"segments": {"0": {"tracks": TRACKS}}}}}, "'tracks'"),
        ({"database": {"a": {"segments": {"0": {"pan": {"0": HERE}}}}}}, "'pan'"),
        ({"database": {"a": {"segments": {}, "objects": TRACKS}}}, "'objects'"),
        ({"database": {}, "videos": {"a": TRACKS}}, "'videos'"),
        ({"images": [{"id": 1}], "labels": [{"bbox": [1, 2, 3, 4]}]}, "'labels'"),
        ({"images": [{"id": 1, "boxes": [[1, 2, 3, 4]]}]}, "'boxes'"),
        ('<annotations><meta /><track><mask frame="0"/></track></annotations>', "1 mask"),
        ("<annotations><meta /><shapes><box/></shapes></annotations>", "<shapes>"),
    ],
)
def test_it_is_refused_by_name(content, named):
    with pytest.raises(ycbb.InputError, match=f"does not understand.*{named}"):
        read(content)


def test_what_is_unread_beside_what_is_read_is_named():
    content = layout({"a": {0: [("pan", [HERE])]}})
    content["database"]["a"]["segments"]["1"] = {"tracks": TRACKS}
    assert read(content).warnings == ("clip.txt: no objects were read from the key 'tracks'.",)


def test_a_file_of_only_sizes_says_so():
    sizes = {"database": {"a": {"rwidth": 720, "rheight": 405, "segments": {}}}}
    assert read(sizes).warnings == ("clip.txt: it holds no objects, sentences or times.",)
