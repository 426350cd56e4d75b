"""An option means the same in every command, and an output is what its name says."""

import ast
import re
import shutil
from pathlib import Path

import pytest

import ycbb
from tests.builders import HERE, captions, layout, read_csv, read_json, rows_of, table, write
from tests.cli.test_contract import options
from tests.running import DATA, ROOT, as_json, refusal, run, succeeds
from tests.video.clocks import write_clock
from ycbb.core.messages import Option
from ycbb.scoring.reading.options import ReadingOptions

TRUTH = "--reference", "ref.json"
NEEDED = {
    "thousandths.csv": ("--coordinates", "0-1000"),
    "fps30.csv": ("--fps", 30),
    "keyframes.csv": ("--fill",),
    "scored.csv": ("--top-score",),
    "from_one.csv": ("--frame-offset", -1),
    "native_size.csv": (),
    "phrase.csv": (),
}
WRONG = "thousandths.csv", "fps30.csv", "keyframes.csv", "from_one.csv"


@pytest.fixture(autouse=True)
def cases():
    shutil.copytree(DATA / "cases/predictions", ".", dirs_exist_ok=True)
    rows = [("v1", "pan", frame, 100, 100, 300, 300) for frame in (1, 2, 3)]
    write("from_one.csv", table(rows, "video,label,frame,xtl,ytl,xbr,ybr"))
    rows = [("v1", "pan", frame, 139, 247, 417, 741) for frame in range(3)]
    write("thousandths.csv", table(rows, "video,label,frame,xtl,ytl,xbr,ybr"))


@pytest.fixture
def videos():
    write_clock("videos/v1.mp4", range(0, 3000, 500))
    return "--videos", "videos"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["score", "compare", "table", "submit", "diff", "render", "convert", "tasks"]
)
def test_every_command_that_takes_predictions_has_every_option_for_reading_them(name):
    flags = {f"--{key.replace('_', '-')}" for key in ReadingOptions.__annotations__}
    assert flags <= set(options()[name].split())


@pytest.mark.slow
@pytest.mark.parametrize("file", NEEDED)
def test_an_option_mends_the_predictions_in_every_command(file, videos):
    needed = NEEDED[file]
    assert (as_json("score", file, *TRUTH, "--as-given")["box_accuracy"] < 1) == (file in WRONG)
    assert as_json("score", file, *TRUTH, *needed)["box_accuracy"] == 1
    moved = as_json("diff", "ref.json", "ref.json", "--predictions", file, *needed)["score"]
    assert moved["box_accuracy"]["new"] == 1
    succeeds("render", file, *TRUTH, *needed, *videos, "-o", "page.html")
    assert "3 of 3 boxes hit" in Path("page.html").read_text("utf-8")
    succeeds("submit", file, *TRUTH, *needed, "-o", "plain.zip")
    for plain in ("plain.csv", "plain.json"):
        succeeds("convert", file, *TRUTH, *needed, "-o", plain)
    for plain in ("plain.csv", "plain.json", "plain.zip"):
        score = ycbb.score("ref.json", plain, protocol="official")
        assert (score.box_accuracy, score.warnings) == (1, ())


@pytest.mark.slow
@pytest.mark.parametrize("file", [file for file, needed in NEEDED.items() if needed])
def test_an_option_by_name_applies_to_that_method_alone(file, videos):
    flag, *value = NEEDED[file]
    by_name = (flag, f"ours={value[0]}") if value else (f"{flag}-for", "ours")
    methods = f"ours={file}", "truth=ref.json"
    rows = as_json("table", *methods, *TRUTH, *by_name)["methods"]
    assert [row["box_accuracy"]["mean"] for row in rows] == [1, 1]
    assert rows[1]["signature"] == ycbb.score("ref.json", "ref.json").signature
    succeeds("render", *methods, *TRUTH, *by_name, *videos, "-o", "page.html")
    assert "ours 3 of 3, truth 3 of 3" in Path("page.html").read_text("utf-8")
    for name, first in (("ours", methods[0]), ("A", file), (Path(file).stem, file)):
        named = [word.replace("ours", name) for word in by_name]
        compared = as_json("compare", first, "ref.json", *TRUTH, *named)
        assert (compared["box_accuracy_a"], compared["box_accuracy_b"]) == (1, 1)


def test_advice_for_one_of_several_methods_can_be_followed_as_it_stands(videos):
    for command in (("compare",), ("table",), ("render", *videos, "-o", "a.png")):
        command = *command, "fps30.csv", "ref.json", *TRUTH
        advice = re.search(r"Give (--fps .*?)\. ", refusal(*command))[1].split()
        succeeds(*command, *advice)
    assert "is no method" in refusal("compare", "fps30.csv", "ref.json", *TRUTH, "--fps", "c=30")


def test_convert_needs_no_reference_where_the_file_or_an_option_gives_the_size():
    assert "--reference" in refusal(
        "convert", "thousandths.csv", "--coordinates", "0-1000", "-o", "a.csv"
    )
    for file, more in (
        ("thousandths.csv", ("--size", "720x405")),
        *((f, ()) for f in list(NEEDED)[1:5]),
    ):
        succeeds("convert", file, *NEEDED[file], *more, "-o", "plain.csv")
        assert ycbb.score("ref.json", "plain.csv").box_accuracy == 1, file


def test_render_applies_the_options_without_a_reference(videos):
    pages = []
    for file in ("fps30.csv", "from_one.csv"):
        succeeds("render", file, *NEEDED[file], "--no-reference", *videos, "-o", "page.png")
        pages.append(Path("page.png").read_bytes())
    assert pages[0] == pages[1]


def test_an_output_is_what_its_suffix_says_or_is_refused():
    score, compare = (
        ("score", "ref.json", *TRUTH),
        ("compare", "ref.json", "keyframes.csv", *TRUTH),
    )
    assert "cannot be written as .pdf" in refusal(*score, "-o", "r.pdf")
    succeeds(*score, "-o", "r.json")
    assert read_json("r.json") == as_json(*score)
    succeeds(*compare, "-o", "g.svg")
    assert "<svg" in Path("g.svg").read_text("utf-8")
    succeeds("queries", "ref.json", "-o", "q.json")
    rows = [row | {"xtl": 100, "ytl": 100, "xbr": 300, "ybr": 300} for row in read_json("q.json")]
    assert ycbb.score("ref.json", write("q.json", rows)).box_accuracy == 1
    succeeds(*score, "-o", "report")
    assert "<html" in Path("report").read_text("utf-8")


@pytest.mark.parametrize(
    "command",
    [
        "compare ref.json ref.json --reference ref.json -o a.docx",
        "queries ref.json -o a.xlsx",
        "submit ref.json --reference ref.json -o a.json",
        "convert ref.json --to coco -o a.csv",
        "convert ref.json --to vatic -o a.json",
        "diff ref.json ref.json -o a.html",
        "validate-worker ref.json --gold ref.json -o a.pdf",
        "merge ref.json -o a.json --public b.csv",
        "merge ref.json -o a.json --queue b.json",
        "tasks c.json -o a.json",
        "tasks c.json --top 3 -o a.json",
        "predict ref.json --model centre -o a.pdf",
    ],
)
def test_no_command_writes_one_format_under_the_suffix_of_another(command):
    write("c.json", captions({"a": [(0, 2, "heat the pan"), (2, 4, "oil the pan")]}))
    assert "cannot be written as" in refusal(*command.split())


def test_a_score_as_csv_has_what_was_asked_for():
    score = "score", "keyframes.csv", *TRUTH, "--table", "csv"
    assert list(read_csv(write("a.csv", succeeds(*score)))[0]) == ["class", "boxes", "box_accuracy"]
    overall, size = read_csv(write("a.csv", succeeds(*score, "--by", "size", "--ci")))
    assert float(overall["interval_low"]) == pytest.approx(2 / 3)
    assert (size["by"], size["name"], size["boxes"]) == ("size", "5% to 20%", "3")
    moved = succeeds("diff", "ref.json", "ref.json", "--predictions", "ref.json", "--table", "csv")
    assert moved.splitlines()[:2] == ["figure,old,new,difference", "box_accuracy,1.0,1.0,0.0"]


def test_a_wrong_value_is_refused_even_where_it_would_have_no_effect():
    write("c.json", captions({"a": [(0, 2, "heat the pan")]}))
    assert "no protocol 'bogus'" in refusal("diff", "ref.json", "ref.json", "--protocol", "bogus")
    assert "cannot read" in refusal("diff", "ref.json", "ref.json", "--coordinates", "bogus")
    assert "--gold has no effect" in refusal("tasks", "c.json", "--top", 5, "--gold", "nope")


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("diff ref.json ref.json --protocol nafae --fps 5", "--protocol and --fps have"),
        ("tasks c.json --top 5 --gold ref.json", "--gold has"),
        ("score ref.json --reference ref.json --seed 3", "--seed has"),
        ("score ref.json --reference ref.json --json --table csv", "--table has"),
        ("merge ref.json -o a.json --bar 0.7", "--bar has"),
        ("validate-worker ref.json --gold ref.json --frames .", "--frames has"),
    ],
)
def test_an_option_that_has_no_effect_is_named(command, named):
    write("c.json", captions({"a": [(0, 2, "heat the pan")]}))
    assert f"{named} no effect" in run(*command.split()).err


def test_save_does_not_replace_its_input():
    with pytest.raises(ycbb.InputError, match="would replace an input"):
        ycbb.save("ref.json", "ref.json", to="coco")
    assert "database" in read_json("ref.json")


def test_advice_names_only_options_that_the_command_has(videos):
    """`run` checks that in every test. These commands reach advice that is not their own."""
    drawn = run("render", "fps30.csv", *TRUTH, *videos, "-o", "a.png")
    assert "--fps 30" in drawn.err
    assert "--fps 30" in run("diff", "ref.json", "ref.json", "--predictions", "fps30.csv").err
    write("gaps.txt", "".join(f'0 1 1 9 9 {frame} 0 0 0 "pan"\n' for frame in (0, 5)))
    assert "`ycbb convert --fill`" in run("check", "gaps.txt").err
    assert "with --fill" in run("convert", "gaps.txt", "--no-fill", "-o", "a.json").err


@pytest.mark.slow
def test_every_setting_that_any_message_names_is_an_option_of_some_command():
    flags = {flag for own in options().values() for flag in own.split()}
    of_python_only = {"--loss", "--weights"}
    for path in (ROOT / "ycbb").rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            if ast.unparse(call.func) == "option" and isinstance(call.args[0], ast.Constant):
                assert Option(call.args[0].value).flag in flags | of_python_only, path


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
def test_a_verifiers_correction_means_the_same_in_any_format(suffix):
    folder = DATA / "cases/verdicts/verified-box"
    succeeds("convert", folder / "fix.csv", "-o", f"fix.{suffix}")
    merged = as_json("merge", folder / "a.csv", "--verified", f"fix.{suffix}", "-o", "out.json")
    assert (merged["boxes"], merged["warnings"]) == (6, [])
    assert ("chain", 1, 15) in rows_of(ycbb.load("out.json"), "label frame xtl")


@pytest.mark.parametrize("spelt", ["valid", "Dev", " val"])
def test_a_subset_is_read_alike_by_every_command(spelt, monkeypatch):
    monkeypatch.setattr("ycbb.publishing.card.TOPICS", ())
    content = layout({"a": {0: [("pan", [HERE])]}, "b": {0: [("egg", [HERE])]}})
    content["database"]["a"]["subset"], content["database"]["b"]["subset"] = spelt, "train"
    write("a.json", content)
    assert as_json("release", "a.json", "-o", "out")["splits"]["validation"]["videos"] == 1
    for split in ("validation", spelt):
        score = as_json("score", "a.json", "--reference", "a.json", "--split", split)
        assert list(score["per_class"]) == ["pan"]


def test_converted_points_still_answer_every_object_of_their_frame():
    truth = "--reference", DATA / "cases/seams/reordered/r1.csv"
    succeeds("convert", write("a.csv", "video,time_s,x,y\nv,0,250,250\n"), *truth, "-o", "b.csv")
    for file in ("a.csv", "b.csv"):
        assert as_json("score", file, *truth, "--protocol", "pointing")["box_accuracy"] == 0.5


def test_reading_phrases_or_scores_keeps_the_references_order():
    boxes = [("pan", 0), ("oil", 200), ("pan", 400)]
    columns = "video,label,xtl,ytl,xbr,ybr,score"
    write("truth.csv", table([("v", name, x, 0, x + 99, 99, "") for name, x in boxes], columns))
    rows = [("v", f"the {name}", x, 0, x + 99, 99, 1) for name, x in boxes]
    succeeds(
        "convert", write("a.csv", table(rows, columns)), "--reference", "truth.csv", "-o", "b.csv"
    )
    assert ycbb.score("truth.csv", "b.csv", protocol="official").box_accuracy == 1
    rows = [("v", name, x, y, x + 99, y + 99, -y) for name, x in boxes for y in (0, 300)]
    write("a.csv", table(rows, columns))
    assert ycbb.score("truth.csv", "a.csv", protocol="official", top_score=True).box_accuracy == 1


def test_filling_annotations_changes_nothing_else(monkeypatch):
    monkeypatch.setenv("YCBB_REFERENCE", "ref.json")
    rows = [
        ("v1", "frying pan", frame, x, 0, x + 90, 90, 1440, 810) for frame, x in ((1, 0), (3, 20))
    ]
    write("a.csv", table(rows, "video,label,frame,xtl,ytl,xbr,ybr,width,height"))
    succeeds("convert", "a.csv", "--fill", "-o", "b.csv")
    filled = ycbb.load("b.csv")
    assert rows_of(filled, "label frame xtl") == [("frying pan", k + 1, 10 * k) for k in range(3)]
    assert filled.videos.size.tolist() == [[1440, 810]]


def test_submit_says_where_the_official_protocol_would_read_the_file_otherwise():
    pack = *TRUTH, "--protocol", "official", "-o", "a.zip"
    assert "can score differently" in as_json("submit", "native_size.csv", *pack)["warnings"][0]
    assert as_json("submit", "ref.json", *pack)["warnings"] == []


@pytest.mark.parametrize(
    ("command", "option"),
    [
        (("convert", "-o", "out.json"), ("--answer-column", "boxes")),
        (("merge", "-o", "out.json"), ("--no-skip-contested",)),
        (("workers",), ("--captions", "nowhere.json")),
    ],
)
def test_an_option_that_does_nothing_here_is_named(command, option):
    write(
        "ann.csv", table([("a", "ann", "pan", 1, 1, 50, 50)], "video,worker,label,xtl,ytl,xbr,ybr")
    )
    result = run(*command, "ann.csv", *option)
    assert re.search(f"{option[0].removeprefix('--no')}.* has no effect", result.err)
