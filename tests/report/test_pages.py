import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

import ycbb
from tests.builders import ELSEWHERE, HERE, layout, read_csv, table, write
from tests.running import run, succeeds
from ycbb.report.tables import Table

HOSTILE = "=<script>document.title=1</script>$\\frac$"


def test_text_stays_text_in_latex_and_markdown():
    awkward = Table("", ["Name", "Score"], [[r"a_b & \x{1}|<i>", "50%"]])
    assert (
        r"a\_b \& \textbackslash{}x\{1\}\textbar{}\textless{}i\textgreater{} & 50\% \\"
        in awkward.latex()
    )
    assert awkward.markdown().splitlines()[1:] == [
        "| --- | ---: |",
        r"| a\_b &amp; \\x{1}\|&lt;i&gt; | 50% |",
    ]


@pytest.fixture
def hostile_files():
    write("truth.json", layout({"a": {0: [(HOSTILE, [HERE] * 3)]}}))
    write("wrong.json", layout({"a": {0: [(HOSTILE, [ELSEWHERE] * 3)]}}, None))
    write("work.csv", table([("a", HOSTILE + w, HOSTILE, 0, 1, 1, 9, 9) for w in "12"]))
    Image.new("RGB", (720, 405), "grey").save("a_00_0001.jpg")


@pytest.mark.parametrize(
    ("command", "out"),
    [
        ("score wrong.json --reference truth.json", "page.html"),
        ("compare wrong.json truth.json --reference truth.json", "page.html"),
        ("validate-worker work.csv --gold truth.json --frames .", "page.html"),
        ("workers work.csv --gold truth.json", "site"),
    ],
)
def test_pages_are_self_contained_and_show_text_as_text(hostile_files, browser, command, out):
    assert run(*command.split(), "--out", out).code < 2
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    address = (Path(out) if out != "site" else Path("site/index.html")).absolute().as_uri()
    page.goto(address)
    assert HOSTILE in page.inner_text("body")
    assert page.locator("script").count() == (not command.startswith(("stats", "compare")))
    assert page.title() != "1"
    assert requests == [address]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.close()


def test_each_miss_is_drawn_over_its_frame_where_there_is_one(hostile_files):
    run("validate-worker", "wrong.json", "--gold", "truth.json", "--frames", ".", "-o", "p.html")
    html = Path("p.html").read_text()
    assert [html.count(f'<rect class="{side} unmatched"') for side in ("gold", "worker")] == [3, 3]
    assert html.count("<use ") == 1


@pytest.mark.slow
def test_names_stay_text_in_every_csv(hostile_files):
    succeeds("workers", "work.csv", "-o", "out")
    succeeds("stats", "truth.json", "-o", "out")
    for name, column in (
        ("workers", "worker"),
        ("decisions", "worker"),
        ("class-frequency", "class"),
    ):
        assert read_csv(f"out/{name}.csv")[0][column].startswith("'" + HOSTILE)


@pytest.mark.parametrize("width", [1280, 390])
def test_a_score_opens_on_its_figure_and_its_classes_sort(browser, sample, width):
    shutil.copy(sample / "reference.json", ".")
    recipe = ycbb.load("reference.json").videos.recipe[0]
    write("label_foodtype.csv", f"{recipe},onion rings\r\n")
    score = ycbb.score("reference.json", sample / "predictions.json", out="page.html")
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto(Path("page.html").absolute().as_uri())
    assert f"{score.box_accuracy:.2%} macro" in page.inner_text(".headline-figure")
    assert "onion rings" in page.inner_text("body")
    assert page.locator("thead").first.is_visible() or width < 500
    classes = page.locator(".sortable").first
    classes.get_by_role("button", name="Boxes").click()
    counts = classes.locator("td:nth-child(2)").all_inner_texts()
    assert [int(each.replace(",", "")) for each in counts] == sorted(score.boxes_per_class.values())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()


def test_the_statistics_page_links_its_files_and_says_what_it_lacks():
    ycbb.describe(write("a.csv", "video,label,xtl,ytl,xbr,ybr\na,pan,1,1,5,5\n"), out="out")
    html = Path("out/index.html").read_text()
    links = set(re.findall(r'<a href="(.*?)"', html))
    assert links == {path.name for path in Path("out").glob("[!.]*")} - {"index.html"}
    assert re.search("Box size.{0,50}It needs visible boxes and the size of their frames", html)
