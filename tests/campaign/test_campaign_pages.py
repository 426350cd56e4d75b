"""The pages of a campaign, driven in a browser."""

import io
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ycbb
from tests.builders import read_csv
from tests.campaign.folders import AWKWARD, PHONE
from tests.quality.campaigns import frame_of, said, saved, track
from tests.report.test_reading import CUT_OFF
from tests.running import run, succeeds
from ycbb.campaign.pages import gold_page


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def opened(path, **device):
        contexts.append(browser.new_context(**device))
        tab = contexts[-1].new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda request: request.url.startswith("http") and faults.append(request))
        tab.goto(Path(path).absolute().as_uri())
        return tab

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.mark.slow
def test_the_pages_work_on_a_phone(site, visit):
    tab = visit("site/index.html", **PHONE)
    for path in Path("site").rglob("*.html"):
        tab.goto(path.absolute().as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert tab.evaluate(CUT_OFF) == [], path
    tab.goto(Path("site/index.html").absolute().as_uri())
    tab.locator("select").first.select_option(label="Worker, falling")
    tab.locator("input").first.fill("passed")
    assert tab.locator("table").first.locator("td:first-child:visible").all_inner_texts() == [
        "honest",
        "copier",
    ]


@pytest.mark.slow
def test_the_overview_sorts_defines_and_links(site, visit):
    tab = visit("site/index.html", viewport={"width": 1300, "height": 800})
    names = tab.locator("table").first.locator("td:first-child")
    tab.click("th >> text=Mean IoU")
    assert names.all_inner_texts() == ["far", "copier", "honest", AWKWARD]
    tab.click("th >> text=Mean IoU")
    assert names.all_inner_texts() == ["honest", "copier", "far", AWKWARD]
    assert {"Gold score", "Agreement", "copied"} <= set(tab.locator("dt").all_text_contents())
    names.last.locator("a").click()
    assert tab.inner_text("h1") == f"Your work, {AWKWARD}"


def test_a_workers_page_is_written_on_request_and_names_nobody_else(site):
    pages = {
        name: Path(f"site/workers/{name}.html").read_text() for name in ("honest", "copier", "far")
    }
    assert all(
        (other in html) == (other == name)
        for name, html in pages.items()
        for other in ("honest", "copier")
    )
    assert "those of another answer" in pages["copier"]
    assert "Your score on the tests was 0%, and it must be over 50%." in pages["far"]
    assert pages["far"].count('<rect class="gold ') == pages["far"].count("<use ") == 6
    campaign = ycbb.Campaign("w.csv", gold="gold.csv")
    assert said(campaign.workers(out="asked", worker_pages=True), "pages show the gold") == 1
    campaign.workers(out="plain")
    assert not Path("plain/workers").exists()


def test_the_gold_page_shares_its_drawings_and_gives_the_verdict(monkeypatch):
    monkeypatch.setattr(gold_page, "_MOST_DRAWINGS", 4)
    tracks = [track(f"i{k}", w, 300 * (k < 5)) for k in range(40) for w in "ab"]
    gold = frame_of(*(track(f"i{k}", None) for k in range(40)))
    ycbb.Campaign(frame_of(*tracks), gold=gold).check_gold(out="page.html")
    html = Path("page.html").read_text()
    assert html.count("2 of these 5 mistakes are drawn") == 2 and "PASSED: of 2 workers" in html


def test_the_overview_opens_on_its_table_at_1280_px(site, visit):
    tab = visit("site/index.html", viewport={"width": 1280, "height": 720})
    heading, cell = (tab.locator(name).first.bounding_box() for name in ("th", "td"))
    assert heading["y"] < cell["y"] < 400 and cell["width"] < 400
    assert tab.locator(".warnings").count() == 1 and not tab.is_visible(".warnings")


def test_pages_that_no_longer_apply_are_removed(site):
    Path("site/workers/far.html").write_text("Dear colleague")
    succeeds(*site)
    assert [path.name for path in Path("site/workers").glob("*.html")] == ["far.html"]


_SEEN_AND_SAID = """() => [...document.querySelectorAll('section:has(figure), figure')]
    .map(part => [
    part.querySelector(part.tagName == 'FIGURE' ? 'figcaption p' : 'p').textContent,
    ...['.worker', '.worker.matched', '.worker.unmatched', '.gold', '.gold.matched',
        '.gold.unmatched'].map(kind => part.querySelectorAll('rect' + kind).length)])"""
_COUNTS = r"drew (\d+) box\w*: (\d+) right, (\d+) wrong.*?drew (\d+): (\d+) that .*?, (\d+) that"


def test_every_count_on_the_real_crowds_pages_is_in_their_pictures(shared, visit):
    crowd = shared / "real/crowd"
    succeeds(
        "workers", crowd / "answers.csv", "--gold", crowd / "gold.csv", "--worker-pages", "-o", "o"
    )
    drawn = Counter(row["worker"] for row in read_csv(crowd / "answers.csv") if row["xtl"])
    tab = visit("o/workers/w160.html")
    assert "You drew 10 boxes: 8 right" in tab.inner_text("body")
    for worker, boxes in drawn.items():
        tab.goto(Path(f"o/workers/{worker}.html").absolute().as_uri())
        parts = tab.evaluate(_SEEN_AND_SAID)
        says_why = re.search("We left out|a test that we could use", tab.inner_text("body"))
        assert says_why or parts[0][1] == boxes, worker
        for text, *seen in parts:
            assert list(map(int, re.search(_COUNTS, text).groups())) == seen, worker
        assert not re.search(r"\b(gold|IoU|F1|contested)\b", tab.inner_text("body"))


_OUTLINES = """figure => [...figure.querySelectorAll('.layer.shown rect:is(.gold, .worker)')]
    .filter(rect => !rect.matches('.uncounted')).map(rect => {
    const place = rect.getScreenCTM(), box = rect.getBBox(), style = getComputedStyle(rect);
    const origin = figure.querySelector('svg').getBoundingClientRect();
    const x = place.e + place.a * box.x - origin.x, y = place.f + place.d * box.y - origin.y;
    return [x, y, x + place.a * box.width, y + place.d * box.height,
        parseFloat(style.strokeWidth), style.stroke.match(/\\d+/g).map(Number)]})"""


def shares_that_show(figure, scale):
    """For each counted outline, the share of its own pixels that have its colour."""
    pixels = np.asarray(Image.open(io.BytesIO(figure.locator("svg").screenshot())).convert("RGB"))
    y, x = (np.indices(pixels.shape[:2]) + 0.5) / scale
    for left, top, right, bottom, width, colour in figure.evaluate(_OUTLINES):
        beyond = np.maximum(np.maximum(left - x, x - right), np.maximum(top - y, y - bottom))
        own = pixels[np.abs(beyond) < width / 2].astype(int)
        yield (np.abs(own - colour).max(axis=1) < 40).mean()


@pytest.mark.parametrize("device", [{"viewport": {"width": 1280, "height": 800}}, PHONE])
def test_half_of_each_outline_shows_on_the_real_crowds_rejections(shared, visit, device):
    crowd = shared / "real/crowd"
    campaign = ycbb.Campaign(crowd / "answers.csv", gold=crowd / "gold.csv")
    rated = campaign.workers(out="o", worker_pages=True)
    rejected = {each.worker for each in rated.decisions if each.decision == "reject"}
    assert "w75" in rejected
    shares = []
    for worker in rejected:
        tab = visit(f"o/workers/{worker}.html", device_scale_factor=3, **device)
        for figure in tab.locator("figure").all():
            shares += shares_that_show(figure, 3)
    assert len(shares) > 50 and min(shares) >= 0.5


def test_the_gold_page_opens_on_the_verdict_and_tells_two_tomatoes_apart(visit):
    gold = [track("g", None, x, 30, "tomato", object=k) for k, x in enumerate((0, 300))]
    work = [track("g", "a", x, 30, "tomato", object=k) for k, x in enumerate((0, 380))]
    ycbb.Campaign(frame_of(*work), gold=frame_of(*gold)).check_gold(out="page.html")
    tab = visit("page.html")
    assert tab.inner_text(".verdict").startswith("FAILED") and "The rule is" in tab.inner_text(
        "body"
    )
    assert tab.locator("figure").count() == 1 and "1 (tomato)" in tab.inner_text("body")
    tab.hover(".words.shown p[data-number='1']")
    assert tab.locator("rect.pointed.unmatched").count() == 2 == tab.locator("rect.pointed").count()
    tab.click(".later"), tab.click(".enlarge")
    assert tab.inner_text(".large .words.shown .title").endswith("frame 1")


def test_a_workers_score_is_one_number_on_every_page():
    gold = saved("g.csv", track("g", None, 0, 3))
    work = saved("w.csv", track("g", "a", 1, 2))
    command = work, "--gold", gold, "--allowed-misses", 0
    succeeds("workers", *command, "--worker-pages", "-o", "o")
    run("validate-worker", *command, "-o", "page.html")
    for page in ("o/index.html", "o/workers/a.html", "page.html"):
        assert "2 × 2 ÷ (3 + 2) = 80%" in Path(page).read_text("utf-8"), page
