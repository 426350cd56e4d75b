import tempfile
from pathlib import Path

import motmetrics
import numpy as np
import pytest
from hypothesis import given, strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import ycbb
from tests.builders import HERE, HIDDEN, box, layout, read, read_csv, rows_of, table, write
from tests.formats.examples import CVAT, EXAMPLES, VATIC
from tests.running import as_json, refusal, succeeds
from ycbb.formats.yc2bb.writer import encode

AWKWARD = ["pan", "=1+1", "'=x", "-", "crème", "a, b;c", "<b>&", "007", "NA", "../up", "@a b"]


def datasets(number, text=AWKWARD):
    flag, word = st.integers(0, 1), st.sampled_from(text)
    drawn = st.builds(lambda x, y, w, h, *f: box(x, y, x + w, y + h, *f), *[number] * 4, flag, flag)
    boxes = st.lists(drawn | st.just(box(-1, -1, -1, -1, 1, 1)), max_size=3)
    track = st.tuples(word, boxes.map(lambda own: [*own, HERE]))
    segments = st.dictionaries(
        st.integers(0, 120), st.lists(track, min_size=1, max_size=3), min_size=1, max_size=2
    )
    return st.dictionaries(word, segments, min_size=1, max_size=2).map(layout).map(read)


def through(dataset, name, to):
    with tempfile.TemporaryDirectory() as folder:
        ycbb.save(dataset, Path(folder, name), to=to)
        return ycbb.load(Path(folder, name))


def kept(dataset, columns, where="frame >= 0"):
    frame = dataset.to_pandas().query(where)
    names = f"video segment frame xtl ytl xbr ybr {columns}".split()
    return sorted(frame[names].itertuples(index=False, name=None))


QUARTERS = st.integers(0, 2000).map(lambda n: n / 4)


# Older versions of pandas may read the last of a float's 53 bits wrongly from a CSV file.
@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["a.json", pytest.param("a.csv", marks=pytest.mark.newest), "a.jsonl"]
)
@given(datasets(st.floats(0, 1000), [*AWKWARD, ' "x"\n y ']))
def test_our_own_formats_keep_everything(name, dataset):
    columns, back = "object label outside occluded", through(dataset, name, None)
    if name == "a.jsonl":  # Spaces around a name are no part of it.
        workers = [each and each.strip() for each in dataset.answers.worker]
        ids = [each.strip() for each in dataset.videos.id]
        dataset = dataset.replace(
            videos=dataset.videos.replace(id=ids), answers=dataset.answers.replace(worker=workers)
        )
        dataset = dataset.replace(
            tracks=dataset.tracks.replace(label=[t.strip() for t in dataset.tracks.label])
        )
    assert kept(back, columns) == kept(dataset, columns)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("to", "name", "columns"),
    [
        ("coco", "a.json", "label occluded"),
        ("cvat", "folder", "object label occluded"),
        ("mot", "folder", "object occluded"),
    ],
)
@given(datasets(QUARTERS))
def test_other_formats_keep_the_boxes_in_view(to, name, columns, dataset):
    back = through(dataset, name, to)
    assert kept(back, columns, "~outside") == kept(dataset, columns, "~outside")
    assert set(back.videos.width) == {720}


@pytest.mark.slow
@given(datasets(st.integers(0, 500)))
def test_vatic_text_keeps_whole_pixels(dataset):
    columns = "object label outside occluded"
    assert kept(through(dataset, "folder", "vatic"), columns) == kept(dataset, columns)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_dataset_file_loses_nothing_of_any_format(name):
    dataset = read(EXAMPLES[name])
    back = read(encode(dataset))
    assert encode(back) == encode(dataset)
    assert back.to_pandas().equals(dataset.to_pandas())


@pytest.mark.slow
@pytest.mark.parametrize(("name", "to"), [("a.csv", None), ("folder", "vatic"), ("folder", "cvat")])
def test_a_campaign_keeps_its_workers(sample, name, to):
    work = ycbb.load(sample / "campaign/dumps")
    assert kept(through(work, name, to), "worker batch") == kept(work, "worker batch")


@pytest.mark.slow
def test_pycocotools_evaluates_what_is_written(sample):
    reference = sample / "reference.json"
    succeeds("convert", reference, "--to", "coco", "-o", "truth.json")
    truth = COCO("truth.json")

    def ap(path):
        succeeds("convert", path, "--to", "coco-results", "--reference", reference, "-o", "r.json")
        evaluation = COCOeval(truth, truth.loadRes("r.json"), "bbox")
        evaluation.params.areaRng, evaluation.params.imgIds = [[0, 1e10]], list(range(1, 200))
        evaluation.evaluate()
        evaluation.accumulate()
        precision = evaluation.eval["precision"]
        return precision[precision >= 0].mean()

    assert ap(reference) == pytest.approx(1)
    assert 0 < ap(sample / "predictions.json") < 0.5
    scores = [
        as_json("score", each, "--reference", reference)["box_accuracy"]
        for each in ("r.json", sample / "predictions.json")
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_motmetrics_reads_what_is_written():
    succeeds("convert", write("a.txt", VATIC), "--to", "mot", "-o", "gt.txt")
    rows = motmetrics.io.loadtxt("gt.txt", min_confidence=1)
    assert rows.index.tolist() == [(1, 1), (2, 2)]
    assert rows[["Width", "Height"]].to_numpy().tolist() == [[40, 40], [29, 38]]


def test_cvat_output_closes_a_track_that_ends_early():
    ycbb.save(read(layout({"a": {0: [("pan", [HERE]), ("egg", [HERE] * 3)]}})), "a.xml")
    assert rows_of(ycbb.load("a.xml"), "label frame outside")[:2] == [
        ("pan", 0, False),
        ("pan", 1, True),
    ]


def test_convert_says_what_the_target_cannot_hold():
    lost = as_json("convert", write("a.xml", CVAT), "--to", "vatic", "-o", "a.txt")["lost"]
    assert "VATIC text cannot hold fractions of a pixel, so coordinates are rounded." in lost
    assert "VATIC text cannot hold the polygons behind boxes." in lost
    hidden = write("h.json", layout({"a": {0: [("pan", [HERE, HIDDEN])]}}))
    lost = as_json("convert", hidden, "--to", "coco", "-o", "c.json")["lost"]
    assert "COCO cannot hold 1 box marked outside." in lost


def test_a_formula_stays_text_in_csv():
    succeeds(
        "convert", write("a.csv", table([("+v", "@w", "=1+1", 0, -1, 2, 3, 4)])), "-o", "b.csv"
    )
    row = read_csv("b.csv")[0]
    assert [row[key] for key in ("video", "worker", "label", "xtl")] == [
        "'+v",
        "'@w",
        "'=1+1",
        "-1",
    ]
    assert rows_of(ycbb.load("b.csv"), "video worker label") == [("+v", "@w", "=1+1")]


def test_an_output_never_replaces_an_input():
    Path("link.csv").symlink_to(write("a.csv", EXAMPLES["table"]))
    assert "would replace an input" in refusal("convert", "a.csv", "-o", "link.csv")


@pytest.mark.slow
def test_average_precision_is_that_of_pycocotools_even_with_tied_scores(sample):
    reference = sample / "reference.json"
    predictions = ycbb.load(sample / "predictions.json")
    scores = np.random.default_rng(0).integers(1, 5, len(predictions.boxes)) / 5
    ycbb.save(predictions.replace(boxes=predictions.boxes.replace(score=scores)), "p.json")
    succeeds("convert", reference, "--to", "coco", "-o", "truth.json")
    succeeds("convert", "p.json", "--to", "coco-results", "--reference", reference, "-o", "r.json")
    truth = COCO("truth.json")
    evaluation = COCOeval(truth, truth.loadRes("r.json"), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    ours = ycbb.score(reference, "r.json", ap=True).average_precision
    assert list(ours.values()) == pytest.approx(evaluation.stats[:3], abs=1e-9)
