import shutil
import subprocess
from pathlib import Path

import pytest

import ycbb
from tests.builders import HERE, layout, read_csv, table, write
from tests.running import as_json, refusal, succeeds
from ycbb.scoring.analysis.ranking import holm

VIDEOS = 40
METHODS = "ours=ours/*.csv", "near=near.csv", "far=far.csv", "chat=chat.csv"
COMMON = "--reference", "reference.json", "--resamples", 2000


def run_with(name, hits, scale=1):
    """A miss has an IoU of 0.4."""
    boxes = [(10, 20, 110, 120 if k < hits else 60) for k in range(VIDEOS)]
    rows = [(f"v{k}", "pan", *(scale * side for side in box)) for k, box in enumerate(boxes)]
    return write(name, table(rows, "video,label,xtl,ytl,xbr,ybr"))


@pytest.fixture(autouse=True)
def runs():
    write("reference.json", layout({f"v{k}": {0: [("pan", [HERE])]} for k in range(VIDEOS)}))
    for seed, hits in enumerate((28, 32, 36)):
        run_with(f"ours/{seed}.csv", hits)
    run_with("near.csv", 31), run_with("far.csv", 10), run_with("chat.csv", 20, scale=2)


def test_means_spreads_and_gaps():
    own = "--coordinates", "chat=1440x810", "--iou", "0.5,0.3"
    ours, near, far, chat = as_json("table", *METHODS, *COMMON, *own)["methods"]
    assert (ours["name"], ours["runs"], ours["is_best"]) == ("ours", 3, True)
    assert ours["box_accuracy"] == pytest.approx({"mean": 0.8, "std": 0.1})
    assert ours["interval"]["low"] < 0.8 < ours["interval"]["high"]
    assert chat["box_accuracy"] == {"mean": 0.5, "std": None}
    assert [each["is_significant"] for each in (near, far, chat)] == [False, True, True]
    assert far["by_iou"]["0.3"]["mean"] == 1
    assert ["coordinates" in each["signature"] for each in (far, chat)] == [False, True]


def test_one_run_has_the_interval_and_p_value_of_score_and_compare():
    scorer = ycbb.Scorer("reference.json")
    near, best = scorer.table({"near": "near.csv", "best": ["ours/2.csv"]}).methods
    interval = scorer.score("near.csv", ci=True).analysis["interval"]
    assert (near.interval.low, near.interval.high) == (interval["low"], interval["high"])
    assert near.p_value == scorer.compare("near.csv", "ours/2.csv").p_value
    assert best.p_value is None


def test_holms_correction():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_a_stop_spells_the_option_for_its_method():
    rows = [(f"v{k}", "pan", 10, 20, 100, 100) for k in range(VIDEOS)]
    write(
        "a.csv",
        table(
            [(*row[:2], 10 / 720, 20 / 405, 110 / 720, 120 / 405) for row in rows],
            "video,label,x1,y1,x2,y2",
        ),
    )
    assert "Give --coordinates mine=normalised." in refusal("table", "mine=a.csv", *COMMON)
    (row,) = as_json("table", "mine=a.csv", *COMMON, "--as-given-for", "mine")["methods"]
    assert row["notes"] == ["coordinates look wrong"]


def test_every_style():
    for suffix in ("txt", "md", "tex", "csv"):
        printed = succeeds("table", *METHODS[:3], *COMMON, "--floor", "-o", f"t.{suffix}")
    assert Path("t.txt").read_text() == printed
    assert "| ours | 3 | **80.00 ± 10.00** |" in Path("t.md").read_text()
    assert r"ours & 3 & \textbf{80.00{\scriptsize$\pm$10.00}}" in Path("t.tex").read_text()
    found = [(row["method"], float(row["box_accuracy"])) for row in read_csv("t.csv")]
    assert found[1:] == [("near", 0.775), ("far", 0.25), ("One fixed box (blind)", 0)]


HOSTILE = r"=1+1 50% R&D_#1 {\input} [x] ~^$"


def test_a_name_stays_text():
    ycbb.Scorer("reference.json").table({HOSTILE: "near.csv"}, out="t.csv")
    assert read_csv("t.csv")[0]["method"] == f"'{HOSTILE}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_the_latex_compiles():
    methods = {HOSTILE: "ours/*.csv", "[b]\n\\end{tabular}": "far.csv", "*": "ours/1.csv"}
    scorer = ycbb.Scorer("reference.json")
    scorer.table(methods, ious=[0.3], by="size,class", floor=True, out="t.tex")
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", write("paper.tex", page)]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a=none/*.csv"], "no file matches 'none/*.csv'"),
        (["a=near.csv", "a=n*.csv"], "given twice"),
        (["a=near.csv", "--fps", "b=30"], "--fps names 'b', which is no method"),
        (["a=near.csv", "--fps", "fast"], "must be a number"),
        (["a=near.csv", "--published"], "on the official validation split"),
        (["a=near.csv", "-o", "t.pdf"], "ends in .txt"),
        (["a=near.csv", "-o", "near.csv"], "input"),
    ],
)
def test_refusals(arguments, message):
    assert message in refusal("table", *arguments, *COMMON)


def test_published_rows_and_the_floor_on_the_real_boxes(validation):
    result = ycbb.Scorer(validation).table({"truth": validation}, published=True, floor=True)
    known = {row["name"]: row["box_accuracy"] for row in result.known}
    assert known["One fixed box (blind)"] == pytest.approx(0.2534659940843903)
    assert known["DVSA"] == 0.3051
    assert "DVSA (a)" in result.to_text()
    assert "is from Zhou et al. 2018, Table 1" in result.to_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
@pytest.mark.parametrize(
    ("metrics", "float_"),
    [
        ("macro", "table*"),
        ("macro,micro", "table"),
        ("macro,micro,query_accuracy,micro_pointing_accuracy", "table*"),
    ],
)
def test_a_table_fits_a_two_column_paper(validation, metrics, float_):
    runs = [ycbb.predict(validation, model=name) for name in ("centre", "fixed-box")]
    methods = {"Qwen/Qwen3-VL-235B-A22B-Instruct_tracked_v2": runs, "WWW MM-Model": validation}
    scorer = ycbb.Scorer(validation)
    scorer.table(methods, metric=metrics, published=True, floor=True, resamples=100, out="t.tex")
    assert_fits(float_)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_a_table_of_samples_fits_too(validation):
    methods = {}
    for name, size in (("Qwen", 600), ("Gemma", 1500)):
        asked = ycbb.queries(validation, sample=size).to_pandas()
        methods[name] = write(
            f"{name}.csv", asked.assign(xtl=90, ytl=50, xbr=630, ybr=355).to_csv(index=False)
        )
    ycbb.Scorer(validation).table(methods, published=True, floor=True, resamples=100, out="t.tex")
    assert_fits("table*")


def assert_fits(float_):
    page = (
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}Text."
        rf"\begin{{{float_}}}\centering\input{{t}}\end{{{float_}}}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", write("paper.tex", page)]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
    assert "Overfull" not in Path("paper.log").read_text(errors="replace")
    assert Path("t.tex").read_text("utf-8").count(r"\midrule") == 3


def test_several_metrics_are_columns():
    text = succeeds("table", *METHODS[1:3], *COMMON, "--metric", "macro,pointing_accuracy")
    assert [line.split() for line in text.splitlines()[:3]] == [
        ["Method", "Macro", "box", "Macro", "point"],
        ["near", "77.50", "100.00"],
        ["far", "25.00*", "100.00"],
    ]


def test_a_comparison_of_runs_agrees_with_the_table_and_says_who_leads():
    compared = as_json("compare", METHODS[0], METHODS[2], *COMMON)
    far = as_json("table", METHODS[0], METHODS[2], *COMMON)["methods"][1]
    assert compared["runs"] == [3, 1] and compared["p_value"] == pytest.approx(far["p_value"])
    assert compared["verdict"].startswith(
        "ours leads far by 55.00 points of macro box accuracy. The lead is real"
    )
    close = as_json("compare", METHODS[0], METHODS[1], *COMMON, "-o", "page.html")
    assert close["interval"]["low"] < 0 < close["interval"]["high"] and not close["is_real"]
    assert "not shown to be real" in Path("page.html").read_text("utf-8")


def test_files_with_different_videos_are_parts_of_one_run():
    head, *rows = Path("near.csv").read_text().splitlines(True)
    parts = [write(f"part{k}.csv", "".join([head, *rows[k::2]])) for k in (0, 1)]
    compared = ycbb.Scorer("reference.json").compare(parts, "near.csv")
    assert (compared.runs, compared.difference) == ((1, 1), 0)


def test_a_comparisons_figure_holds_long_names():
    from PIL import Image, ImageChops

    names = [
        shutil.copy(f"{each}.csv", f"{'predictions_Qwen3-VL_' * 3}{each}.csv")
        for each in ("near", "far")
    ]
    succeeds("compare", *names, *COMMON, "-o", "gains.png")
    image = Image.open("gains.png").convert("L")
    left, _, right, _ = ImageChops.invert(image).getbbox()
    assert left > 0 and right < image.width


def test_one_run_cannot_stand_on_both_sides(sample):
    runs = [sample / "predictions.json", sample / "reference.json"]
    with pytest.raises(ycbb.InputError, match="a run of both methods"):
        ycbb.Scorer(sample / "reference.json").compare(runs, runs[:1])
