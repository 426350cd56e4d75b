"""Small files that a careless reader gets wrong without a word."""

import shutil

import pytest

import ycbb
from tests.builders import read_csv, rows_of
from tests.running import DATA, as_json, refusal

CASES = DATA / "cases" / "reading"


def said(dataset):
    return "\n".join(dataset.warnings)


@pytest.mark.parametrize("folder", ["jobs", "dumps"])
def test_equal_file_names_are_told_apart_by_their_folders(folder):
    dataset = ycbb.load(CASES / "same-name" / folder)
    assert rows_of(dataset, "video xtl") == [("soup", 10), ("soup", 12), ("stew", 16), ("stew", 18)]
    assert "named after its folder, 'soup'" in said(dataset)


@pytest.mark.parametrize(("pair", "accuracy"), [("", 1), ("0", 0.5), ("1", 0.5)])
def test_names_pair_objects(pair, accuracy):
    ours, theirs = (CASES / f"object-ids/{side}{pair}.csv" for side in ("pred", "ref"))
    assert as_json("score", ours, "--reference", theirs)["box_accuracy"] == accuracy


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sentences", "line 3: sentence is 'a cat asleep' here and 'the brown dog' on line 2"),
        ("subsets", "line 3: subset is 'testing' here and 'training' on line 2"),
    ],
)
def test_rows_that_disagree_are_refused_with_both_lines(name, message):
    assert message in refusal("convert", CASES / f"tables/{name}.csv", "-o", "out.json")


def test_an_annotator_is_a_worker():
    dataset = ycbb.load(CASES / "tables/annotator.csv")
    assert rows_of(dataset, "worker xtl") == [("a", 1), ("b", 2), ("c", 3)]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["coco", "yc2bb", "table", "cvat", "mot", "vatic"])
def test_output_stays_in_proportion(target, tmp_path):
    command = "convert", CASES / "tables/sparse.csv", "--to", target, "-o", "out"
    if target in ("coco", "vatic"):
        assert "000,000 entries, nearly all empty" in refusal(*command)
    else:
        as_json(*command)
        assert 0 < sum(p.stat().st_size for p in tmp_path.rglob("*") if p.is_file()) < 100_000
        assert 999_999 in ycbb.load("out").boxes.frame


def test_a_cvat_zip_is_read_alone_or_in_a_folder(tmp_path):
    shutil.copy(CASES / "cvat-zip/task_soup.zip", tmp_path)
    for path in ("task_soup.zip", "."):
        assert rows_of(ycbb.load(path), "video frame xtl") == [("soup", 0, 10), ("soup", 1, 12)]


def test_a_task_cut_from_a_whole_video_counts_from_its_segment():
    folder = CASES / "cvat-range"
    as_json(
        "convert", folder / "vidA_01.xml", "--captions", folder / "captions.json", "-o", "o.csv"
    )
    assert rows_of(ycbb.load("o.csv"), "video segment frame") == [("vidA", 1, k) for k in range(4)]


def test_shape_mode_passes_a_gold_test():
    folder = CASES / "cvat-shapes"
    result = as_json("validate-worker", folder / "vidA_00.xml", "--gold", folder / "gold.csv")
    assert [(each["gold_boxes"], each["misses"]) for each in result["attempts"]] == [(6, 0)]


def test_a_mot_export_has_its_labels():
    assert rows_of(ycbb.load(CASES / "mot/soup_01"), "video segment label frame xbr occluded") == [
        ("soup", 1, "pan", 0, 70, False),
        ("soup", 1, "pan", 1, 72, True),
        ("soup", 1, "onion", 0, 260, False),
    ]


def test_detections_are_not_tracks():
    dataset = ycbb.load(CASES / "mot/det.txt")
    assert len(dataset.tracks) == len(dataset.boxes) == 4
    assert "are detections" in said(dataset)


def test_an_unusual_label_key_is_read_and_named():
    dataset = ycbb.load(CASES / "mturk/label_key.csv")
    assert list(dataset.tracks.label) == ["pan", "onion"]
    assert "labels are read from object_label" in said(dataset)


def test_hits_that_stand_for_videos_are_named_with_the_remedy():
    warnings = as_json("convert", CASES / "mturk/no_input.csv", "-o", "o.json")["warnings"]
    assert "Input.image_url" in warnings[0]
    assert "--input-column" in warnings[0]


def test_appended_replies_are_all_read():
    assert list(ycbb.load(CASES / "mturk/cli_appended.json").answers.assignment) == ["AS1", "AS2"]


@pytest.mark.parametrize("name", ["captions.json", "captions.csv"])
def test_the_common_caption_layouts(name, tmp_path):
    (tmp_path / "b.csv").write_text("video,segment,label,x1,y1,x2,y2\nsoup,1,onion,1,2,3,4\n")
    path = CASES / "captions" / name
    assert list(ycbb.load(path).segments.sentence) == ["warm the pan", "tip in the onion"]
    as_json("convert", "b.csv", "--captions", path, "-o", "o.csv")
    found = [(row["sentence"], row["start_s"], row["end_s"]) for row in read_csv("o.csv")]
    assert found == [("tip in the onion", "20", "40")]


@pytest.mark.parametrize(
    ("name", "videos"), [("Annotations", ["soup"]), ("output.manifest", ["soup", "stew"])]
)
def test_stills(name, videos):
    dataset = ycbb.load(CASES / "unread" / name)
    assert rows_of(dataset) == [("pan", 0, 10, 10, 50, 60)] * len(videos)
    assert (list(dataset.videos.id), set(dataset.videos.width)) == (videos, {640})
