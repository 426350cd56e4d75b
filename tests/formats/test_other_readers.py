import gzip
import re

import pytest

import ycbb
from tests.builders import captions, read, rows_of, table, write
from tests.formats.examples import COCO, COCO_RESULTS, CVAT, EXAMPLES, MOT, TABLE
from tests.running import as_json, refusal
from ycbb.formats.format import formats

EVERYTHING = "video segment label frame xtl ytl xbr ybr occluded"


def test_every_format_is_told_by_content():
    found = {
        name: read(content, "misleading.csv").origin.format for name, content in EXAMPLES.items()
    }
    assert found == {name: name.split()[0] for name in EXAMPLES} | {"submission-zip": "yc2bb"}
    of_several_files = {"flickr30k", "youcook2-interactions", "refer", "refer-folder"}
    of_several_files |= {"yolo", "yolo-settings", "yolo-zip"}
    assert {each.name for each in formats()} - of_several_files - {"vatic-pickle"} <= set(EXAMPLES)


def test_cvat_with_a_frame_step_rotation_and_polygons():
    dataset = read(CVAT)
    assert rows_of(dataset, "label frame xtl ytl xbr ybr outside occluded generated") == [
        ("pan", 0, 10.5, 20, 50, 40, False, True, False),
        ("pan", 5, 20, 10, 40, 50, False, False, True),
        ("pan", 10, 10, 20, 50, 40, True, False, False),
        ("egg", 15, 80, 10, 100, 30, False, False, False),
    ]
    answers = dataset.answers
    assert (answers.worker[0], answers.stop_frame[0], answers.frame_step[0]) == ("w1", 16, 5)
    assert dataset.boxes.extra["attributes"][0] == {"state": "hot"}
    assert dataset.origin.set_aside == {"points_shapes": 1}


def test_a_cvat_project_counts_frames_on_from_task_to_task():
    tasks = "".join(f"<task><id>{k}</id><name>t{k}</name><size>10</size></task>" for k in (1, 2))
    tracks = "".join(
        f'<track task_id="{k}" label="pan">'
        f'<box frame="{f}" xtl="1" ytl="1" xbr="5" ybr="5"/></track>'
        for k, f in ((1, 3), (2, 14))
    )
    meta = f"<meta><project><tasks>{tasks}</tasks></project></meta>"
    dataset = read(f"<annotations>{meta}{tracks}</annotations>")
    assert rows_of(dataset, "video frame") == [("t1", 3), ("t2", 4)]


@pytest.mark.parametrize("entity", ['"lol"', 'SYSTEM "secret.txt"'])
def test_xml_entities_are_never_expanded(entity):
    write("secret.txt", "hidden")
    text = CVAT.replace("<annotations>", f"<!DOCTYPE a [<!ENTITY e {entity}>]><annotations>")
    path = write("a.xml", text.replace("hot", "&e;"))
    assert "entities are not allowed" in refusal("convert", path, "-o", "out.json")


def test_mot_counts_frames_from_one():
    assert rows_of(read(MOT), "object frame xtl ytl xbr ybr occluded") == [
        (0, 0, 10, 20, 40, 60, False),
        (0, 1, 11.5, 20, 41.5, 60, True),
        (1, 1, 1, 2, 4, 6, False),
    ]


@pytest.mark.parametrize(
    "text",
    [
        MOT.replace(",", ";").replace(".", ","),
        MOT.replace(",", "  "),
        "Run 2\r\n" + MOT.replace(",", ", "),
        re.sub("[^,\n]+", r'"\g<0>"', MOT),
    ],
)
def test_mot_as_people_save_it(text):
    assert read(text).to_pandas().equals(read(MOT).to_pandas())


def test_a_damaged_first_row_is_no_title():
    with pytest.raises(ycbb.InputError, match="line 1: left must be a number"):
        read(MOT.replace("10", "ten"))


def test_coco_results_take_their_names_from_the_reference():
    assert rows_of(read(COCO), EVERYTHING) == [("soup", 2, "pan", 2, 10, 20, 40, 60, False)]
    score = as_json("score", write("r.json", COCO_RESULTS), "--reference", write("c.json", COCO))
    assert score["per_class"] == {"pan": 1}


def test_without_objects_the_kth_box_of_a_label_makes_the_kth_track():
    rows = [("a", "", "egg", frame, x, 0, 99, 9) for frame, x in ((0, 1), (0, 2), (1, 3), (1, 4))]
    assert rows_of(read(table(rows)), "object xtl") == [(0, 1), (0, 3), (1, 2), (1, 4)]


def test_ids_that_look_like_numbers_or_blanks_stay_text():
    dataset = read(table([("007", "NA", "None", 0, 1, 2, 3, 4)]))
    assert rows_of(dataset, "video worker label") == [("007", "NA", "None")]


HEADER, BODY = TABLE.split("\n", 1)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\n\n,,,,,,,,\n"),
        HEADER.upper().replace(",", " , ") + "\n" + BODY,
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        TABLE.replace("\n", ",\n \t \n"),
        "Predictions, second run\n\n" + TABLE,
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in TABLE.splitlines()),
        TABLE.replace(",0\n", ",FALSE\n").replace(",1\n", ",true\n"),
        TABLE.replace("xtl,ytl,xbr,ybr", "x1,y1,x2,y2"),
    ],
)
def test_tables_as_people_save_them(text):
    assert rows_of(ycbb.load(write("t.csv", text)), EVERYTHING) == rows_of(read(TABLE), EVERYTHING)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("ybr", "bottom"), "no column ybr"),
        (TABLE.replace("label", "kind"), "renamed: kind?"),
        (TABLE.replace("label", "object"), "no column label"),
        (TABLE.replace("segment,label,frame", "object,label,k"), "There is no column frame."),
        (gzip.compress(TABLE.encode())[:-9], "cut short or damaged"),
        (TABLE.replace(",11,", ",,"), "line 3: xtl must be a number unless all four"),
        (TABLE.replace(",11,", ",eleven,"), "line 3: xtl must be a number, but found 'eleven'"),
        (TABLE.replace("10.5", "10,5"), "line 2: the row has more cells"),
        (TABLE.replace(",", ";").replace("10.5", "1.024"), "line 2: xtl is 1.024, which could be"),
        (TABLE.replace("b,0", "#NAME?,0"), "line 4: video must be an id"),
        (TABLE.replace("pan,0", "pan,-1"), "line 4: frame must be a whole number"),
        (TABLE.replace("pan", '"pan'), "line 4: a quote is never closed"),
    ],
)
def test_doubtful_tables_are_refused_with_the_cause(text, message):
    assert message in refusal("convert", write("t.csv", text), "-o", "out.json")


STILLS = "video,label,xtl,ytl,xbr,ybr\na,pan,1,2,30,40\n"


@pytest.mark.parametrize(
    "footer", ["Total,,1,2,30,40", "GRAND TOTAL:,1,,,,", "Sum\n\n,,,,,", "Exported on Monday,,,,,"]
)
@pytest.mark.parametrize("separator", ",;")
def test_a_closing_total_or_note_is_left_out(footer, separator):
    dataset = read((STILLS + footer).replace(",", separator))
    assert (dataset.counts(), dataset.warnings) == (read(STILLS).counts(), ())


def test_a_last_row_that_could_be_a_total_or_data_is_refused():
    path = write("t.csv", "video,xtl,ytl,xbr,ybr\na,1,2,30,40\nTotal,1,2,30,40\n")
    assert "line 3: the last row starts with 'Total'" in refusal("convert", path, "-o", "o.json")


@pytest.mark.parametrize("text", ["```csv\n{}```\n", "Here:\n```\n{}```\nThat is all, I hope.\n"])
def test_a_markdown_fence_is_no_data(text):
    assert read(text.format(STILLS)).counts() == read(STILLS).counts()


@pytest.mark.parametrize("row", ["total,pan,1,2,3,4", "empty,,,,,", "my clip,7,1,2,3,4"])
def test_a_last_row_of_data_is_no_footer(row):
    assert len(read(STILLS + row).videos) == 2


def test_filling_cvat_keeps_its_frame_step_and_fractions():
    boxes = "".join(
        f'<box frame="{f}" xtl="{x}" ytl="0" xbr="9" ybr="9"/>' for f, x in ((0, 0), (10, 1))
    )
    meta = CVAT[: CVAT.index("<track")]
    path = write("a.xml", f'{meta}<track label="pan">{boxes}</track></annotations>')
    as_json("convert", path, "--fill", "-o", "out.json")
    assert rows_of(ycbb.load("out.json"), "frame xtl") == [(0, 0), (5, 0.5), (10, 1)]


def test_a_dump_that_is_longer_than_its_caption_needs_its_rate():
    write("a_00.txt", "".join(f'0 1 2 30 40 {k} 0 0 0 "pan"\n' for k in range(60)))
    steps = write("c.json", captions({"a": [(10, 12, "heat the pan")]}))
    command = "import-vatic", "a_00.txt", "--captions", steps, "-o", "out.json"
    assert "60 frames, and its caption lasts 2 seconds" in refusal(*command)
    assert as_json(*command, "--fps", 30)["kept"]["boxes"] == 2
    write("c.json", captions({"a": [(10, 70, "heat the pan")]}))
    assert "Leave out --fps" in refusal(*command, "--fps", 30)


def test_captions_without_numbers_must_have_every_segment():
    write("a.csv", "video,segment,label,xtl,ytl,xbr,ybr\na,0,pan,1,2,3,4\na,2,oil,1,2,3,4\n")
    write("c.csv", "video,start,end,sentence\na,1,2,heat the pan\na,9,10,add oil\n")
    assert "no segment column" in refusal("convert", "a.csv", "--captions", "c.csv", "-o", "o.json")
