"""Warnings of one kind are one line, and those that change the number come first."""

import pickle

import pytest

import ycbb
from tests.builders import HERE, box, layout, table, write
from tests.running import DATA, as_json, refusal, run
from ycbb.core.messages import Message, as_flags, join_words, option
from ycbb.core.warnings import joined, on_file, on_result

VOC = (
    "<annotation><filename>img{k}.jpg</filename><object><name>pan</name><difficult>1</difficult>"
    "<bndbox><xmin>{x}</xmin><ymin>50</ymin><xmax>{right}</xmax><ymax>150</ymax></bndbox>"
    "</object></annotation>"
)


@pytest.fixture
def voc():
    for k in range(100):
        write(f"voc/{k}.xml", VOC.format(k=k, x=100 + k, right=200 + k))
    return "voc"


def test_a_folder_gives_one_line_for_each_kind(voc):
    warnings = ycbb.load(voc).warnings
    assert len(warnings) == 2 and all("for 100 files" in text for text in warnings)
    assert warnings[0].startswith("voc/0.xml: it is for the image 'img0.jpg'")
    assert run("check", voc).err.count("\n") == 2


def test_what_changes_the_number_comes_first(voc):
    rows = [(f"img{k}", "pan", 100 + k, 50, 200 + k, 150) for k in range(90)]
    write("ours.csv", table(rows, "video,label,xtl,ytl,xbr,ybr"))
    warnings = as_json("score", "ours.csv", "--reference", voc)["warnings"]
    assert len(warnings) > 1 and "No prediction for 10" in warnings[0]


def test_the_runs_of_a_method_share_one_warning():
    write("truth.json", layout({"a": {0: [("pan", [HERE] * 9)]}}))
    for k in range(1, 4):
        write(f"run{k}.json", layout({"a": {0: [("pan", [HERE] * k)]}}))
    warnings = ycbb.Scorer("truth.json").table({"ours": "run*.json"}).warnings
    (missing,) = (text for text in warnings if "No prediction" in text)
    assert missing.startswith("ours (run1.json): ") and "for 3 runs" in missing


def test_joining_twice_changes_nothing():
    singly = [on_file(f"{k}.txt", "title", "it has a title.") for k in range(9)]
    plain, grave = Message("plain", "Plain."), on_result("late", "Grave.")
    once = joined([plain, *singly[:5], grave, plain])
    assert once[:2] == [grave, plain] and joined(once) == once
    assert joined([*once, *singly[3:]])[2] == joined(singly)[0]
    assert joined(pickle.loads(pickle.dumps(singly))) == joined(singly)


def test_an_option_is_worded_for_its_reader_and_a_users_text_never_is():
    named = [option("a_b", True), option("c", False), option("d", "x y"), option("e", -1)]
    words = "`fill=True` " + join_words(" ", [*named, option("sources")])
    assert str(words) == '`fill=True` `a_b=True` `c=False` `d="x y"` `e=-1` `sources=`'
    assert as_flags(words) == "`fill=True` --a-b --no-c --d 'x y' --e -1 --from"


def test_a_stop_and_a_warning_are_records(voc):
    with pytest.raises(ycbb.InputError) as stop:
        ycbb.Scorer()
    message = pickle.loads(pickle.dumps(stop.value)).message
    assert (message.kind, message.level) == ("no reference", "stop")
    assert [each.name for each in message.options] == ["reference"]
    first = ycbb.load(voc).messages[0]
    assert (first.kind, first.level, len(first.examples)) == ("other image", "warning", 100)


@pytest.mark.parametrize("command", ["predict --model centre -o p.json", "stats"])
def test_a_command_names_its_own_way_to_give_a_file(command):
    assert "Or give an annotation file as the argument." in refusal(*command.split())


def test_python_shows_what_bears_on_the_number_at_the_users_line_and_logs_notes(caplog):
    write("yc2_bb_val_annotations.json", layout({"a": {0: [("pan", [HERE] * 9)]}}))
    write("ours.json", layout({"a": {0: [("pan", [HERE])]}}))
    with caplog.at_level("INFO", "ycbb"), pytest.warns(ycbb.ResultWarning) as caught:
        ycbb.score(None, "ours.json")
        ycbb.diff("ours.json", "yc2_bb_val_annotations.json", predictions="ours.json")
    assert any("No prediction for 8 of 9" in str(each.message) for each in caught)
    assert {each.filename for each in caught} == {__file__}
    assert "using yc2_bb_val_annotations.json" in caplog.text


def test_submit_sums_up_what_is_missing():
    write("public.json", layout({f"v{k}": {0: [("pan", [{}] * 3)]} for k in range(300)}))
    write("ours.json", layout({"v0": {0: [("pan", [HERE])]}}))
    command = "submit", "ours.json", "--reference", "public.json", "-o", "a.zip"
    lines = run(*command).out.splitlines()
    assert (
        lines[0] == "video v1: missing (3 object frames), and 298 other whole videos"
        and len(lines) == 4
    )
    assert len(as_json(*command, code=1)["missing"]) == 300


def test_a_workers_misses_are_runs_of_frames():
    far = box(400, 200, 500, 300)
    write("gold.json", layout({"a": {0: [("pan", [HERE] * 900)]}}))
    write("work.json", layout({"a": {0: [("pan", [far] * 800 + [HERE] * 98 + [far] * 2)]}}))
    shown = run("validate-worker", "work.json", "--gold", "gold.json").out
    assert "0-799, 898-899" in shown and shown.count("\n") < 12


@pytest.mark.parametrize("options", [(), ("--top", 2)])
def test_tasks_shows_what_the_reader_of_its_captions_says(options):
    rows = [("a", 0, 2, "heat the pan"), ("a", 2, 4, "oil the pan")]
    write("captions.csv", table(rows, "video,start,end,sentence"))
    assert "no segment column" in as_json("tasks", "captions.csv", *options)["warnings"][0]


@pytest.mark.slow
def test_callers_get_plain_strings(voc):
    write("ours.csv", table([("img0", "pan", 100, 50, 100, 100)], "video,label,xtl,ytl,xbr,ybr"))
    results = [
        ycbb.load(voc),
        ycbb.score(voc, "ours.csv", coordinates="xywh"),
        ycbb.check(voc),
        ycbb.Metric(voc).compute(),
    ]
    for result in results:
        assert {type(text) for text in result.warnings} == {str}


def test_the_worst_file_is_the_example_and_the_cases_are_added_up():
    mild, bad = (on_file(f"{n}.jsonl", "no box", f"{n} replies.", count=n) for n in (1, 95))
    assert list(map(str, joined([mild, bad]))) == [
        "95.jsonl: 95 replies. This warning is for 2 files, with 96 in all: also 1.jsonl."
    ]


def test_methods_share_a_warning():
    cases = DATA / "cases/predictions"
    methods = dict.fromkeys("abc", cases / "keyframes.csv")
    [warning] = [w for w in ycbb.Scorer(cases / "ref.json").table(methods).warnings if "fill" in w]
    assert '`fill={"a": True}`' in warning and "for 3 runs: also b (" in warning
