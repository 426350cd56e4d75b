import numpy as np
import pytest
from hypothesis import given, strategies as st
from shapely import box as rectangle

import ycbb
from tests.builders import HERE, layout, read, write
from ycbb.core import grouping, names
from ycbb.core.geometry import centre_inside, iou
from ycbb.core.vocabulary import load_vocabulary

corner, side = st.integers(0, 50), st.integers(1, 50)
boxes = st.builds(lambda x, y, w, h: (x, y, x + w, y + h), corner, corner, side, side)
keys = st.lists(st.integers(-3, 3), max_size=20)


@given(boxes, boxes)
def test_iou_agrees_with_shapely(a, b):
    first, second = rectangle(*a), rectangle(*b)
    expected = first.intersection(second).area / first.union(second).area
    assert iou(np.array(a, float), np.array(b, float)) == pytest.approx(expected)


@pytest.mark.parametrize("odd", [(9, 9, 0, 0), (5, 5, 5, 5), (np.nan,) * 4, (0, 0, np.inf, 9)])
def test_a_box_with_no_proper_area_overlaps_nothing(odd):
    assert iou(np.array(odd, float), np.array([0.0, 0, 10, 10])) == 0


def test_a_centre_on_the_edge_is_inside():
    pointers = np.array([[5, 0, 15, 10], [-5, -5, 5, 5], [0, 5, 10, 15], [6, 0, 16, 10.0]])
    assert centre_inside(pointers, np.array([0, 0, 10, 10])).tolist() == [True, True, True, False]


@given(keys, keys)
def test_join_gives_every_pair_of_equal_keys(left, right):
    pairs = zip(*grouping.join(np.array(left, int), np.array(right, int)), strict=True)
    assert list(pairs) == [
        (i, j) for i, a in enumerate(left) for j, b in enumerate(right) if a == b
    ]


@given(st.lists(st.tuples(*[st.sampled_from([-(2**40), 0, 1, 2**40])] * 3), min_size=1))
def test_groups_follow_sorted_rows_however_large_the_values(rows):
    group, first = grouping.group_rows(*np.array(rows).T)
    distinct = sorted(set(rows))
    assert group.tolist() == [distinct.index(row) for row in rows]
    assert first.tolist() == [rows.index(row) for row in distinct]


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("-a_B-c_d123_07", ("-a_B-c_d123", 7)),
        ("crash_1407", ("crash_1407", 0)),
        ("kitchen", ("kitchen", 0)),
    ],
)
def test_clip_names(stem, expected):
    assert names.parse_clip_name(stem) == expected


def test_frame_names_count_from_one():
    assert names.frame_name("a_b", 3, 0) == "a_b_03_0001.jpg"
    assert names.parse_frame_name("a_b_03_0001") == ("a_b", 3, 0)


@given(st.text("./\\%2F: a\0é", min_size=1))
def test_any_id_makes_one_harmless_file_name(video):
    name = names.clip_name(video, 4)
    assert not set(name) & set("/\\:\0")
    assert not name.startswith(".")
    assert names.parse_clip_name(name) == (video, 4)


def test_the_vocabulary_folds_case_and_plurals():
    vocabulary = load_vocabulary()
    assert len(vocabulary.names) == 67
    assert vocabulary.name_of(" Tomatoes") == vocabulary.name_of("tomato")
    assert vocabulary.name_of("Ladles") == "ladles"
    mentions = vocabulary.mentions("Boil oil, then pan-fry it")
    assert [mention.name for mention in mentions] == ["oil", "pan", "it"]


def test_the_shipped_vocabulary_is_the_official_class_file(shared):
    official = load_vocabulary(shared / "youcook2/class_file.csv")
    assert [set(c) for c in official.classes] == [set(c) for c in load_vocabulary().classes]


def test_a_word_in_two_classes_is_refused():
    with pytest.raises(ycbb.InputError, match="line 3: 'pans' is already in the class on line 1"):
        load_vocabulary(write("classes.txt", "pan, pans\npot\nPans\n"))


def test_a_dataset_cannot_be_changed_in_place():
    dataset = read(layout({"a": {0: [("pan", [HERE])]}}))
    with pytest.raises(ValueError, match="read-only"):
        dataset.boxes.xyxy[0, 0] = 5
