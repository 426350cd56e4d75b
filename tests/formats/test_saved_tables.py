"""Tables as researchers and builders save them, and the advice that goes with a refusal."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ycbb
from tests.builders import read_json, rows_of, write
from tests.running import DATA, as_json, process, refusal, succeeds
from ycbb.core.geometry import CORNERS

FIELDS = DATA / "cases/fields"
COLUMNS = "video segment label frame xtl ytl xbr ybr score"
ROWS = pd.DataFrame(
    [
        ("007", 1, "pan", 0, 10.5, 20, 50, 60, 0.9),
        ("007", 1, "pan", 1, 11, 20, 51, 60, 0.8),
        ("-a_b", 0, "=egg", 0, 1, 2, 30, 40, 0.5),
    ],
    columns=COLUMNS.split(),
)
EXPECTED = list(ROWS.itertuples(index=False, name=None))


def with_title_and_notes(rows, name):
    with pd.ExcelWriter(name) as book:
        pd.DataFrame({"Notes": ["Checked on Monday"]}).to_excel(book, sheet_name="About")
        rows.to_excel(book, sheet_name="Boxes", startrow=2, index=False)
        book.sheets["Boxes"]["A1"] = "Boxes of round 2"
        book.sheets["Boxes"]["C6"].data_type = "s"


SAVERS = {
    "t.parquet": lambda rows, name: rows.to_parquet(name),
    "indexed.parquet": lambda rows, name: rows.set_index(["video", "frame"]).to_parquet(name),
    "t.csv.gz": lambda rows, name: rows.to_csv(name, index=False),
    "t.csv.bz2": lambda rows, name: rows.to_csv(name, index=False, sep=";"),
    "t.csv.zip": lambda rows, name: rows.to_csv(name, index=False),
    "t.jsonl.xz": lambda rows, name: rows.to_json(name, orient="records", lines=True),
    "t.xlsx": with_title_and_notes,
    "lists.json": lambda rows, name: write(name, rows.to_dict("list")),
    **{
        f"{way}.json": lambda rows, name, way=way: rows.to_json(name, orient=way, indent=1)
        for way in ("columns", "index", "split", "table", "records")
    },
}


@pytest.mark.parametrize("name", SAVERS)
def test_each_way_of_saving_gives_the_same_rows(name):
    Path("folder").mkdir()
    SAVERS[name](ROWS, f"folder/{name}")
    for given in (f"folder/{name}", "folder"):
        assert rows_of(ycbb.load(given), COLUMNS) == EXPECTED


@pytest.mark.parametrize("name", ["t.parquet", "t.csv.gz", "t.csv.bz2", "t.xlsx"])
def test_a_file_that_is_cut_short_is_refused(name):
    SAVERS[name](ROWS, name)
    write(name, Path(name).read_bytes()[:-30])
    assert refusal("convert", name, "-o", "out.csv").startswith(f"error: {name}: ")


def test_a_workbook_names_its_row_and_is_never_guessed_at():
    with_title_and_notes(ROWS.assign(xtl=[1, "x", 3]), "t.xlsx")
    assert "line 5: xtl must be a number" in refusal("convert", "t.xlsx", "-o", "out.csv")
    with pd.ExcelWriter("two.xlsx") as book:
        for sheet in "AB":
            ROWS.to_excel(book, sheet_name=sheet)
    assert "several sheets" in refusal("convert", "two.xlsx", "-o", "out.csv")


def test_parquet_is_written_and_holds_what_csv_holds(sample):
    for name in ("a.parquet", "a.csv"):
        succeeds("convert", sample / "reference.json", "-o", name)
    succeeds("convert", "a.parquet", "-o", "b.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert pd.read_parquet("a.parquet").frame.dtype == np.int64


def test_a_missing_extra_is_named():
    ROWS.to_parquet("t.parquet")
    prelude = "import sys; sys.modules['pyarrow'] = None"
    assert "`tables` extra" in process("check", "t.parquet", prelude=prelude).stderr


def test_rows_from_python():
    for given in (ROWS.to_dict("records"), ROWS.to_dict("list")):
        assert rows_of(ycbb.load(given), COLUMNS) == EXPECTED
    reference = ROWS.drop(columns="score")
    assert ycbb.Scorer(reference).compare(ROWS.to_dict("records"), ROWS).difference == 0


@pytest.mark.slow
def test_a_hugging_face_dataset_gives_its_classes_names():
    datasets = pytest.importorskip("datasets")
    given = datasets.Dataset.from_pandas(ROWS).class_encode_column("label")
    assert rows_of(ycbb.load(given), COLUMNS) == EXPECTED
    assert len(ycbb.load(given.select([2])).boxes) == 1


def true_boxes(scorer, reference):
    keys = ["video", "segment", "object", "frame"]
    asked = scorer.queries()[[*keys, "width", "height"]]
    return asked.merge(ycbb.load(reference).to_pandas(), "left", keys)


def test_an_array_in_the_order_of_queries(sample):
    reference = sample / "reference.json"
    scorer = ycbb.Scorer(reference)
    boxes = true_boxes(scorer, reference)[list(CORNERS)].to_numpy(float)
    known = scorer.score_boxes(boxes).box_accuracy
    assert known > 0
    for given in (boxes, boxes.tolist(), np.column_stack([boxes, np.ones(len(boxes))])):
        assert scorer.score(given).box_accuracy == known
    ycbb.submit(boxes, "s.zip", reference=reference)
    assert scorer.score("s.zip").box_accuracy == known
    with pytest.raises(ycbb.InputError, match="each row of queries"):
        scorer.score(boxes[1:])


def test_a_metric_gives_back_its_boxes_in_pixels(sample):
    metric = ycbb.Metric(sample / "reference.json", coordinates="normalised")
    rows = np.arange(len(metric.scorer.queries()))
    true = true_boxes(metric.scorer, sample / "reference.json")
    sizes = np.tile(true[["width", "height"]].to_numpy(float), 2)
    metric.update(rows, true[list(CORNERS)].to_numpy(float) / sizes)
    ycbb.save(metric.dataset, "epoch.csv")
    assert metric.scorer.score("epoch.csv").box_accuracy == metric.compute().box_accuracy > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pt", "old.pt"])
def test_arrays_in_files_are_told_what_to_do(name):
    import torch

    if name.endswith(".pt"):
        torch.save(torch.zeros(3, 4), name, _use_new_zipfile_serialization=name == "a.pt")
    else:
        (np.save if name.endswith("y") else np.savez)(name, np.zeros((3, 4)))
    error = refusal("convert", name, "-o", "out.csv")
    assert ("torch.load" if name.endswith(".pt") else "numpy.load") in error


def test_a_zipped_yolo_folder():
    folder = FIELDS / "ultralytics-val-json/data"
    shutil.make_archive("data", "zip", folder.parent, "data")
    assert rows_of(ycbb.load("data.zip"), COLUMNS[:-6]) == rows_of(ycbb.load(folder), COLUMNS[:-6])
    shutil.copytree(folder, "bad")
    write("bad/labels/val/kitchen_c.txt", "7 0.5 0.5 0.2 0.4\n")
    shutil.make_archive("bad", "zip", "bad")
    assert "bad.zip/labels/val/kitchen_c.txt: line 1" in refusal("check", "bad.zip")


@pytest.mark.parametrize(("first", "kept"), [(0, 2), (1, 2), (0, 1), (1, 1)])
def test_ultralytics_results_count_classes_from_either_number(first, kept):
    case = FIELDS / "ultralytics-val-json"
    results = read_json(case / "predictions.json")[-kept:]
    write("p.json", [each | {"category_id": each["category_id"] + first} for each in results])
    assert as_json("score", "p.json", "--reference", case / "data")["box_accuracy"] == kept / 2


@pytest.mark.parametrize(
    ("file", "tracks", "boxes"),
    [
        ("mot-trailing-separator/soup.txt", 1, 3),
        ("table-with-mturk-ids/checked.csv", 2, 2),
        ("nested-json-false-hint/soup.json", 1, 3),
    ],
)
def test_the_cases_that_are_read(file, tracks, boxes):
    dataset = ycbb.load(FIELDS / file)
    assert (len(dataset.tracks), len(dataset.boxes)) == (tracks, boxes)


def test_frames_in_one_yolo_file_are_refused_and_both_remedies_help():
    shutil.copytree(FIELDS / "yolo-track-one-file/track", "track")
    assert "comes twice" in refusal("convert", "track", "--size", "1000x1000", "-o", "out.csv")
    lines = Path("track/labels/image0.txt").read_text().splitlines()
    write("track/labels/image0.txt", "".join(f"{line}.0\n" for line in lines))
    assert len(ycbb.load("track", size="1000x1000").tracks) == 4
    Path("track/labels/image0.txt").unlink()
    for frame, line in enumerate(lines, start=1):
        write(f"track/labels/soup_{frame}.txt", line)
    write("track/soup.mp4", b"")
    assert len(ycbb.load("track", size="1000x1000").tracks) == 1


def test_renaming_is_advised_only_where_it_would_help():
    nested = {"video": "v", "label": "pan", "id": 1, "shape": {"left": 1, "size": [2, 3]}}
    assert "renamed" not in refusal("check", write("a.jsonl", json.dumps(nested | {"xtl": 1})))
    flat = ROWS.rename(columns={"label": "kind"})
    flat.to_csv("b.csv", index=False)
    assert "renamed: kind?" in refusal("convert", "b.csv", "-o", "out.csv")


def test_numbers_under_other_headings_are_not_taken_for_mot():
    rows = "1,7,50,40,20,10,0.9\n2,7,52,40,20,10,0.9\n"
    assert "'u'" in refusal("check", write("a.csv", "frame,id,u,v,w,h,conf\n" + rows))
    centres = ycbb.load(write("a.csv", "frame,track_id,cx,cy,w,h,conf\n" + rows))
    assert rows_of(centres, "xtl xbr") == [(40, 60), (42, 62)]
    for headings in ("left,top,width,height", "bbox_x,bbox_y,bbox_w,bbox_h"):
        dataset = ycbb.load(write("a.csv", f"frame,track_id,{headings},conf\n{rows}"))
        assert rows_of(dataset, "xtl xbr") == [(50, 70), (52, 72)]


def test_corners_in_mots_columns_are_refused_and_the_advice_helps():
    rows = "".join(f"{k // 3 + 1},{k % 3},{20 * k},10,{20 * k + 50},90\n" for k in range(30))
    assert "frame, id, x1, y1, x2, y2" in refusal("check", write("a.txt", rows))
    for sides, right in (("x1, y1, x2, y2", 110), ("left, top, width, height", 170)):
        dataset = ycbb.load(write("a.txt", f"frame, id, {sides}\n{rows}"))
        assert rows_of(dataset, "xbr")[1] == (right,)


@pytest.mark.parametrize("name", ["partitioned", "merged.xlsx"])
def test_columns_that_are_not_in_every_row(name):
    rows = ROWS.assign(video=["a", "a", "b c"], label=["pan", "pan", "egg"])
    if name == "partitioned":
        rows.to_parquet(name, partition_cols=["video", "segment"])
    else:
        rows.set_index(["video", "segment"]).to_excel(name)
    assert rows_of(ycbb.load(name), COLUMNS) == rows_of(ycbb.load(rows), COLUMNS)


def test_a_box_as_a_dict_of_corners():
    row = {"video": "v", "label": "pan", "bbox": {"x1": 1, "y1": 2, "x2": 3, "y2": 4}}
    assert rows_of(ycbb.load([row]), "xtl ybr") == [(1, 4)]


def test_other_ways_of_saving_are_told_what_to_do():
    ROWS.to_feather("t.feather")
    ROWS.to_json("t.json", orient="values")
    assert "Parquet" in refusal("check", "t.feather")
    assert "records" in refusal("check", "t.json")


def test_a_damaged_first_row_of_mot_is_not_taken_for_headings():
    rows = "n/a,1,5,5,20,20,1,-1,-1,-1\n2,1,5,5,20,20,1,-1,-1,-1\n"
    assert "needs a frame" in refusal("check", write("a.txt", rows))
