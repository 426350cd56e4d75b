"""Each real export against a count made without ycbb."""

import json
from collections import Counter
from xml.etree import ElementTree

import pytest

import ycbb
from tests.builders import read_csv, read_json
from tests.running import as_json, refusal


def counts(command, path, *keys):
    result = as_json(command, path, "-o", "out.json")
    return tuple(result[key] for key in keys or ("tracks", "boxes", "visible_boxes"))


def tally(rows):
    """From (track, outside, occluded)."""
    return len({r[0] for r in rows}), len(rows), sum(not int(r[1]) and not int(r[2]) for r in rows)


def test_vatic_text(shared):
    found = {}
    for path in (shared / "real/vatic").glob("*.txt"):
        cells = [line.split() for line in path.read_text().splitlines() if line.strip()]
        found[path.stem] = counts("import-vatic", path)
        assert found[path.stem] == tally([(row[0], row[6], row[7]) for row in cells]), path
    assert found["cadp_1407"] == (21, 4641, 3149)
    assert found["sdd_hyang_video9"] == (11, 5978, 1338)


def test_vatic_json_labelme_and_pascal(shared):
    folder = shared / "real/vatic"
    tracks = read_json(folder / "gbjim_docker_output.json").items()
    rows = [(key, b["outside"], b["occluded"]) for key, t in tracks for b in t["boxes"].values()]
    assert counts("import-vatic", folder / "gbjim_docker_output.json") == tally(rows)
    text = (folder / "thias15_test_video.xml").read_text()
    expected = text.count("<object>"), text.count("<polygon>")
    assert counts("import-vatic", folder / "thias15_test_video.xml", "tracks", "boxes") == expected
    assert "PASCAL" in refusal("import-vatic", folder / "pascal_000304.xml", "-o", "p.json")


def test_vatic_database(shared):
    path = shared / "real/vatic/vatic_mysqldump.sql"
    assert counts("import-vatic", path, "jobs", "tracks", "keyframes") == (138, 17, 122)
    assert set(ycbb.load("out.json").answers.worker) == {None}


def test_mturk_batches(shared):
    folder = shared / "real/mturk"
    for path in set(folder.iterdir()) - set(folder.glob("cars_gold*")):
        rows = read_csv(path)
        cells = [cell for row in rows for key, cell in row.items() if key.startswith("Answer.")]
        shapes = sum(len(json.loads(cell)) for cell in cells if cell.startswith("["))
        assert counts("import-mturk", path, "answers", "boxes") == (len(rows), shapes), path
    keys = "answers", "boxes", "workers", "videos"
    assert counts("import-mturk", folder / "cars_batch_results.csv", *keys) == (400, 403, 71, 20)


def test_cvat(shared):
    for path in (shared / "real/cvat").iterdir():
        tracks = enumerate(ElementTree.parse(path).findall("track"))
        rows = [(k, s.get("outside"), s.get("occluded")) for k, track in tracks for s in track]
        assert counts("convert", path) == tally(rows), path


def test_mot_and_tables(shared):
    path = shared / "real/mot/TUD-Campus_gt.txt"
    rows = [(line.split(",")[1], 0, 0) for line in path.read_text().split()]
    assert counts("convert", path) == tally(rows)
    for path in (*(shared / "real/crowd").iterdir(), *(shared / "real/mturk").glob("cars_gold*")):
        rows = read_csv(path)
        answers = {(row["video"], row.get("worker")) for row in rows}
        expected = len(answers), sum(bool(row["xtl"]) for row in rows)
        assert counts("convert", path, "answers", "boxes") == expected, path


@pytest.mark.parametrize("name", ["yc2_bb_public_test_annotations", "yc2_training_vid"])
def test_the_official_files_have_no_errors(shared, name):
    assert as_json("check", shared / f"youcook2/{name}.json")["errors"] == 0


def test_the_public_test_file(shared):
    dataset = ycbb.load(shared / "youcook2/yc2_bb_public_test_annotations.json")
    assert (len(dataset.videos), len(dataset.segments), len(dataset.tracks)) == (210, 1423, 3049)
    assert Counter(dataset.tracks.label).most_common(2) == [("pan", 231), ("oil", 151)]
