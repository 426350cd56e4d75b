import pytest

import ycbb
from tests.builders import rows_of, table, write
from tests.running import as_json, refusal

CAPTION = (
    "[/EN#1/people/other Two cooks] stir [/EN#2/other a red pot] in [/EN#3/scene a kitchen] "
    "for [/EN#0/notvisual fun] .\n"
)


def annotation(*chains):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{chain}</name><bndbox>{corners.format(*box)}</bndbox></object>\n"
        for chain, box in chains
    )
    scene = "<object><name>3</name><nobndbox>0</nobndbox><scene>1</scene></object>"
    size = "<size><width>500</width><height>375</height></size>"
    return f"<annotation>{size}\n{objects}{scene}</annotation>"


@pytest.fixture(autouse=True)
def folder():
    boxes = (1, (1, 11, 51, 101)), (1, (101, 1, 151, 91)), (2, (201, 201, 301, 301))
    write("f/Sentences/10.txt", "[/EN#2/other A red pot] .\n")
    write("f/Sentences/20.txt", CAPTION + "[/EN#2/other Soup] .\n")
    for image, split in ((10, "train"), (20, "test")):
        write(f"f/Annotations/{image}.xml", annotation(*boxes))
        write(f"f/{split}.txt", f"{image}\n")


def test_a_phrases_box_encloses_its_chain():
    dataset = ycbb.load("f")
    assert dataset.videos.subset.tolist() == ["training", "testing"]
    assert dataset.segments.sentence[1] == "Two cooks stir a red pot in a kitchen for fun ."
    assert dataset.tracks.label.tolist()[1:4] == ["Two cooks", "a red pot", "a kitchen"]
    assert rows_of(dataset)[1] == ("Two cooks", 0, 0, 0, 150, 100)
    assert (len(dataset.tracks), len(dataset.boxes)) == (5, 4)


def test_the_papers_metric_by_type_and_novelty():
    rows = [(20, 0, "two cooks", 0, 0, 150, 100), (20, 0, "a red pot", 0, 0, 9, 9)]
    path = write(
        "p.csv",
        table([*rows, (20, 1, "soup", 200, 200, 300, 300)], "video,segment,label,xtl,ytl,xbr,ybr"),
    )
    result = as_json(
        "score", path, "--reference", "f", "--split", "test", "--by", "phrase-type,novelty"
    )
    assert result["micro_box_accuracy"] == pytest.approx(2 / 3)
    found = {p["name"]: p["micro_box_accuracy"] for own in result["slices"].values() for p in own}
    assert found == pytest.approx({"people": 1, "other": 2 / 3, "seen in training": 0, "novel": 1})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Sentences/20.txt", CAPTION + "[/EN#2/other Soup .", "line 2: a phrase is malformed"),
        ("Annotations/20.xml", "<annotation>\n<size>\n</annotation>", "line 3: invalid XML"),
        ("Annotations/20.xml", annotation((1, (9, 9, "x", 20))), "line 2, object 0: each of xmin"),
        ("Annotations/20.xml", annotation((1, (9, 9, 5, 20))), "line 2, object 0: the box is inv"),
        ("test.txt", "20\n30\n", "line 2: image '30' has no file"),
    ],
)
def test_a_malformed_file_gets_its_line_and_cause(name, content, message):
    write(f"f/{name}", content)
    assert f"f/{name}: {message}" in refusal("stats", "f")
