import re
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

import ycbb
from tests.builders import HERE, box, layout, read_csv, read_json, table, write
from tests.publishing.secrets import corners_in, names_in, with_telltale_boxes
from tests.running import DATA, as_json, process, refusal, run, snapshot, succeeds
from ycbb.publishing import card
from ycbb.publishing.public_copy import in_order_of_id
from ycbb.sample.scenes import generated_reference

PRIVATE = "out-private/testing_reference.json"


@pytest.fixture(autouse=True)
def few_figures(request, monkeypatch):
    """Drawing is most of a small release's time."""
    if "figures" not in request.node.name:
        monkeypatch.setattr(card, "TOPICS", ())


@pytest.fixture
def data():
    videos = {f"v{k:02d}": {0: [("pan" if k % 2 else "oil", [HERE] * 2)]} for k in range(20)}
    return write("data.json", layout(videos))


def splits_of(folder):
    return {row["video"]: row["split"] for row in read_csv(f"{folder}/tables/videos.csv")}


def sums_hold(folder):
    if not shutil.which("sha256sum"):
        pytest.skip("no sha256sum on PATH")
    done = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=folder, capture_output=True)
    return done.returncode == 0 and done.stdout.count(b": OK") == len(snapshot(folder)) - 1


@pytest.mark.slow
def test_no_worker_and_no_test_box_is_in_the_release_or_on_the_site(sample):
    campaign = ycbb.Campaign(sample / "campaign/dumps", gold=sample / "campaign/gold.json")
    merged = with_telltale_boxes(campaign.merge(worker_ids=True).dataset)
    workers = set(ycbb.load(sample / "campaign/dumps").answers.worker)
    name = min(workers)
    merged = merged.replace(
        videos=merged.videos.replace({"checked_by": [name] * len(merged.videos)}),
        segments=merged.segments.replace({"note": [name] * len(merged.segments)}),
        answers=merged.answers.replace(worker=name, source=f"{name}/a.txt"),
        tracks=merged.tracks.replace(id=name),
        boxes=merged.boxes.replace({"editor": [name] * len(merged.boxes)}),
        extra={"team": sorted(workers)},
    )
    ycbb.save(merged, f"source/{name}.json")
    ycbb.release(f"source/{name}.json", "out", splits="1,1,1", seed=2)
    secret = ycbb.load(PRIVATE)
    for board, reference in (("board", PRIVATE), ("direct", f"source/{name}.json")):
        ycbb.Leaderboard(board).init(reference)
        ycbb.submit(reference, "perfect.zip", reference=f"{board}/public.json")
        ycbb.Leaderboard(board).add("perfect.zip")
        ycbb.Leaderboard(board).rescore(secret.select(tracks=np.arange(len(secret.tracks)) > 0))
        ycbb.Leaderboard(board).build()
        shutil.rmtree(f"{board}/private")
    for folder in ("out", "board", "direct"):
        assert (names_in(folder, workers), corners_in(folder, secret)) == (set(), set())
    # The search does find them where they are.
    assert len(names_in("source", workers)) == 8
    assert len(corners_in("out-private", secret)) == 4 * len(secret.boxes) > 100
    assert len(corners_in("out", merged)) == 4 * (len(merged.boxes) - len(secret.boxes))


@pytest.mark.slow
def test_no_public_byte_of_the_figures_or_files_depends_on_a_test_box_or_the_process():
    whole = generated_reference(videos=3, seed=0, steps=1)
    ycbb.save(whole, "data.json")
    is_test = (whole.videos.subset == "testing")[whole.segments.video][whole.box_segment]
    xyxy = np.where(is_test[:, None], [1, 2, 30, 40], whole.boxes.xyxy)
    other = whole.boxes.replace(xyxy=xyxy, outside=whole.boxes.outside ^ is_test)
    ycbb.release(whole.replace(boxes=other), "other")
    done = process("release", "data.json", "-o", "out", env={"PYTHONHASHSEED": "7"})
    assert done.returncode == 0, done.stderr
    assert snapshot("out") == snapshot("other")
    assert snapshot("out-private") != snapshot("other-private")
    shown = re.findall(r"!\[.*\]\((.*)\)", Path("out/README.md").read_text())
    assert [Path("out", name).read_bytes()[:4] for name in shown] == [b"\x89PNG"] * 8
    assert sums_hold("out")


def test_the_files_hold_the_whole_dataset_and_work_as_they_are(sample):
    found = as_json("release", sample / "reference.json", "-o", "out")
    assert {name: own["videos"] for name, own in found["splits"].items()} == {
        "validation": 24,
        "testing": 12,
    }
    both = ["out/annotations/validation.json", PRIVATE]
    assert ycbb.diff(sample / "reference.json", both).ok
    assert ycbb.diff("out/annotations/validation.json", "out/tables/boxes.csv").ok
    assert ycbb.diff("out", "out").ok
    predictions, classes = sample / "predictions.json", ("--vocabulary", "out/class_file.csv")
    for split, file in zip(("validation", "testing"), both, strict=True):
        expected = ycbb.score(sample / "reference.json", predictions, split=split)
        score = as_json("score", predictions, "--reference", file, *classes)
        assert (score["box_accuracy"], score["signature"]) == (
            expected.box_accuracy,
            expected.signature,
        )
    (warning,) = as_json("leaderboard", "init", "b", "--reference", PRIVATE, *classes)["warnings"]
    assert "rests on only 12 videos" in warning
    assert read_json("b/public.json") == read_json("out/annotations/testing.json")
    succeeds("submit", predictions, "--reference", "out/annotations/testing.json", "-o", "a.zip")
    assert as_json("leaderboard", "add", "b", "a.zip")["box_accuracy"] == expected.box_accuracy


def test_errors_stop_it():
    write("bad.json", layout({"a": {0: [("pan", [box(50, 50, 10, 10)])]}}))
    result = run("release", "bad.json", "-o", "out")
    assert (result.code, list(snapshot("."))) == (1, ["bad.json"])
    assert "inverted box" in result.out


def test_a_second_run_leaves_no_stale_file_and_spares_what_a_person_wrote(data):
    succeeds("release", data, "-o", "out")
    write("out/.git/HEAD", "kept")
    content = read_json(data)
    kept = [video for video, split in splits_of("out").items() if split != "validation"]
    write(data, {"database": {video: content["database"][video] for video in kept}})
    succeeds("release", data, "--previous", "out", "-o", "out")
    assert not Path("out/annotations/validation.json").exists()
    assert Path("out/.git/HEAD").exists()
    for name in ("out/README.md", "out/notes.txt", PRIVATE):
        path, before = Path(name), Path(name).exists() and Path(name).read_bytes()
        path.write_text("by a person")
        assert path.name in refusal("release", data, "--previous", "out", "-o", "out")
        path.write_bytes(before) if before else path.unlink()
    sums, card_sum = Path("out/SHA256SUMS"), sha256(Path("out/README.md").read_bytes()).hexdigest()
    write("out/README.md", b"mine")
    sums.write_text(sums.read_text().replace(card_sum, sha256(b"mine").hexdigest()))
    assert "README.md" in refusal("release", data, "--previous", "out", "-o", "out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--private out/secret", "outside each other"),
        ("--private .", "outside each other"),
        ("--splits 80,20", "cannot read the splits"),
        ("--splits 1,nan,1", "cannot read the splits"),
        ("--previous nowhere", "videos.csv"),
        ("--details absent.yaml", "absent.yaml"),
    ],
)
def test_refusals(data, options, message):
    assert message in refusal("release", data, "-o", "out", *options.split())


@pytest.mark.slow
def test_unmerged_answers_and_boxless_files_are_refused(sample):
    assert "ycbb merge" in refusal("release", sample / "campaign/dumps", "-o", "out")
    assert "no boxes" in refusal("release", sample / "public.json", "-o", "out")


def test_gaps_are_marked_until_a_person_fills_them(data):
    first = ycbb.release(data, "out")
    assert {"licence", "pay", "consent"} <= set(first.gaps)
    assert Path("out/README.md").read_text().count("**TODO:**") == len(first.gaps)
    assert not {"license", "creator", "url", "version"} & set(read_json("out/croissant.json"))
    form = Path("out-private/details.yaml")
    text = form.read_text().replace("pay: |\n  ", "pay: |\n  <b>$15</b> an hour: all # told")
    form.write_text(text.replace("version: |\n", "version: 1.10\n") + "License: CC-BY-4.0\n")
    edited = form.read_bytes()
    assert set(first.gaps) - set(ycbb.release(data, "out").gaps) == {"pay", "version", "licence"}
    assert r"&lt;b&gt;\$15&lt;/b&gt; an hour: all # told" in Path("out/README.md").read_text()
    described = read_json("out/croissant.json")
    assert (described["license"], described["version"]) == ("CC-BY-4.0", "1.10")
    assert form.read_bytes() == edited
    assert sums_hold("out")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nlicense_url: b", "line 2: there is no key 'license_url'"),
        ("name: a\nname: b", "line 2: name is answered twice"),
        ("date: 01/02/2026", "YYYY-MM-DD"),
        ("url: javascript:alert(1)", "http or https"),
        ("name: a: b", "line 1: not valid YAML"),
        ("pay: {rate: 3}", "must be text"),
        ("just words", "key: answer"),
        ("format_version: 2", "format version 2"),
    ],
)
def test_a_faulty_form_is_refused_with_its_line(data, text, message):
    assert message in refusal("release", data, "-o", "out", "--details", write("d.yaml", text))


def test_labels_outside_the_vocabulary_get_a_class():
    labels = ["Car", "van", "salt, pepper", "=1+1"]
    write("data.json", layout({"a": {0: [(label, [HERE]) for label in labels]}}))
    warnings = ycbb.release("data.json", "out").warnings
    assert Path("out/class_file.csv").read_text() == "0,car,,\n1,van,,\n"
    assert any("cannot hold '=1+1', 'salt, pepper'" in text for text in warnings)
    assert read_csv("out/tables/objects.csv")[3]["label"] == "'=1+1"


def work(video, worker, status="approved"):
    rows = [(video, worker, status, "basil", 0, 10, 10, 90, 90)]
    return write("work.csv", table(rows, "video,worker,status,label,frame,xtl,ytl,xbr,ybr"))


def test_a_workers_name_in_a_video_id_stops_it_even_after_a_merge():
    assert "'clip_a1xyz'" in refusal("release", work("clip_a1xyz", "A1XYZ"), "-o", "out")
    succeeds("merge", "work.csv", "-o", "merged.json")
    assert "worker's name" in refusal("release", "merged.json", "-o", "out")
    content = read_json("merged.json")
    content["database"]["clip"] = content["database"].pop("clip_a1xyz")
    succeeds("release", write("merged.json", content), "-o", "out")
    assert not names_in("out", {"a1xyz"})


def test_a_name_that_is_a_label_too_does_not():
    warnings = ycbb.release(work("basil-pesto", "Basil"), "out").warnings
    assert any("worker's name: 'Basil'" in text for text in warnings)


def test_a_rejected_answer_stops_it():
    assert "1 rejected answer" in refusal("release", work("soup", "ada", "Rejected"), "-o", "out")


def test_fractions_stop_it():
    write("data.json", layout({"a": {0: [("pan", [box(0.1, 0.1, 0.5, 0.5)])]}}))
    assert "from 0 to 1" in refusal("release", "data.json", "-o", "out")


@pytest.mark.slow
def test_mlcroissant_accepts_the_release_and_loads_its_records(sample):
    mlcroissant = pytest.importorskip("mlcroissant")
    whole = ycbb.load(sample / "reference.json")
    source = in_order_of_id(whole.select(segments=whole.segments.video < 3))
    assert ycbb.release(source, "out", details=DATA / "released/2/details.yaml").gaps == []
    dataset = mlcroissant.Dataset("out/croissant.json")
    assert not dataset.metadata.issues.warnings
    for name, part in (("videos", "videos"), ("segments", "segments"), ("objects", "tracks")):
        assert len(list(dataset.records(name))) == source.counts()[part]
    public = source.select(segments=source.segments.video < 2).to_pandas()
    columns = ["segment", "object", "frame", "xtl", "ytl", "xbr", "ybr", "outside", "occluded"]
    loaded = [[record[f"boxes/{c}"] for c in columns] for record in dataset.records("boxes")]
    assert loaded == public[columns].to_numpy().tolist()
