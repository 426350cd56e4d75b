"""The pages of a campaign, driven in a browser."""

import re
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

import ycbb
from tests.builders import read_csv
from tests.quality.campaigns import frame_of, said, saved, track
from tests.report.test_pages import HOSTILE
from tests.report.test_reading import CUT_OFF
from tests.running import succeeds
from ycbb.campaign.pages import gold_page

AWKWARD = f'{HOSTILE} "a,b" ../<!--'
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def site():
    """`honest` passes and `copier` copies them, `far` fails, and AWKWARD never meets the gold."""
    gold = saved("gold.csv", track("g", None, 0, 6))
    tracks = [track("g", w, x, 6) for w, x in (("honest", 3), ("copier", 6), ("far", 300))]
    tracks += [
        track("t", w, 0, 6, submitted_at=f"2024-01-0{day}T09:00:00Z")
        for w, day in (("honest", 1), ("copier", 2))
    ]
    tracks += [track("t", AWKWARD, 400, 6, HOSTILE)]
    Path("frames").mkdir()
    for name in (f"{video}_00_000{k + 1}.jpg" for video in "gt" for k in range(6)):
        Image.new("RGB", (720, 405), (40 * int(name[-5]), 90, 90)).save(f"frames/{name}")
    command = "workers", saved("w.csv", *tracks), "--gold", gold, "--frames", "frames", "-o", "site"
    succeeds(*command, "--worker-pages")
    return command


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


def by_person(path):
    return [(r["worker"], r["decision"]) for r in read_csv(path) if r["decided_by"] == "person"]


@pytest.mark.slow
def test_a_review_by_keyboard_outlasts_a_reload_and_reaches_the_merge(site, visit):
    tab = visit("site/review.html")
    assert tab.inner_text("#title") == f"{AWKWARD}: video t, segment 0"
    assert tab.locator("rect.judged, rect.other").count() == 3
    first = tab.get_attribute("image", "href")
    tab.keyboard.press("ArrowRight")
    assert (tab.inner_text("#frame"), tab.get_attribute("rect.judged", "x")) == ("frame 1", "409")
    assert tab.get_attribute("image", "href") != first
    for key in "rrua":
        tab.keyboard.press(key)
    tab.reload()
    assert tab.inner_text("#progress") == "2 decided, 0 left to review."
    assert tab.inner_text("#title").startswith("far")
    with tab.expect_download() as download:
        tab.keyboard.press("s")
    download.value.save_as(download.value.suggested_filename)
    assert by_person("decisions.csv") == [("copier", "accept"), (f"'{AWKWARD}", "reject")]
    assert read_csv("decisions.csv")[:4] == read_csv("site/decisions.csv")[:4]
    left_out = ycbb.Campaign("w.csv", gold="gold.csv").merge(decisions="decisions.csv").left_out
    assert (left_out["rejected"], left_out["copied"]) == (2, 0)

    # A later edit of the file beats what the browser remembers.
    Path("site/decisions.csv").write_text(
        Path("decisions.csv").read_text().replace(",accept,its boxes", ",reject,its boxes")
    )
    succeeds(*site)
    tab.reload()
    assert "reject · copier" in tab.inner_text("#queue")


@pytest.mark.slow
def test_the_pages_work_on_a_phone(site, visit):
    tab = visit("site/review.html", **PHONE)
    tab.tap("#later")
    assert tab.inner_text("#frame") == "frame 1"
    tab.tap("#accept")
    assert tab.inner_text("#progress").startswith("1 decided")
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


def test_frames_come_from_videos():
    pytest.importorskip("av")
    from ycbb.video.encoding import write_mp4

    Path("videos").mkdir()
    write_mp4(Path("videos/t.mp4"), [Image.new("RGB", (320, 180))] * 8, (320, 180), 2)
    work = frame_of(track("t", "a", 0, 3, status="rejected"), track("u", "a", status="rejected"))
    result = ycbb.Campaign(work).workers(out="site", videos="videos")
    assert Path("site/review.html").read_text().count("data:image/jpeg") == 3
    assert said(result, "No picture was found for 1 frame, such as video u") == 1


def saved_by(tab, path="site/decisions.csv"):
    with tab.expect_download() as download:
        tab.click("#save")
    download.value.save_as(path)


@pytest.mark.slow
def test_a_double_click_decides_one_answer_and_undo_outlasts_a_reload(site, visit):
    tab = visit("site/review.html")
    first = tab.inner_text("#title")
    tab.dblclick("#accept")
    assert tab.inner_text("#progress").startswith("1 decided")
    tab.reload()
    tab.click("#undo")
    assert (tab.inner_text("#title"), tab.inner_text("#progress")[:9]) == (first, "0 decided")
    assert tab.is_disabled("#undo")


@pytest.mark.slow
def test_a_reason_reaches_the_worker_and_what_is_taken_back_stays_so(site, visit):
    before = ycbb.Campaign("w.csv", gold="gold.csv").merge().left_out["rejected"]
    tab = visit("site/review.html")
    tab.select_option("#queue", index=1)
    tab.fill("#why", "=These are a colleague's boxes")
    tab.press("#why", "Enter")
    assert "not saved" in tab.inner_text("#saved")
    saved_by(tab)
    assert tab.inner_text("#saved").startswith("Saved 1 decision.")
    merged = ycbb.Campaign("w.csv", gold="gold.csv").merge()
    assert merged.left_out["rejected"] == before + 1
    succeeds(*site, "--worker-pages")
    assert "“=These are a colleague's boxes”" in visit("site/workers/copier.html").inner_text(
        "body"
    )

    file = Path("site/decisions.csv")
    file.write_text("".join(r for r in file.read_text().splitlines(True) if ",person," not in r))
    succeeds(*site)
    tab.reload()
    assert tab.inner_text("#progress").startswith("0 decided")
    saved_by(tab)
    assert by_person(file) == []


def test_the_review_page_draws_the_gold_and_shows_the_sentence(visit):
    gold = saved("gold.csv", track("g", None, 0, 6))
    work = saved("w.csv", track("g", "far", 300, 6, sentence="heat the pan"))
    succeeds("workers", work, "--gold", gold, "-o", "site")
    tab = visit("site/review.html")
    assert (tab.inner_text("#sentence"), tab.get_attribute("rect.gold", "x")) == (
        "“heat the pan”",
        "0",
    )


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
    part.querySelector(part.tagName == 'FIGURE' ? 'figcaption' : 'p').textContent,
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
