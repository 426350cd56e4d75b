"""The site, as a visitor uses it in a real browser."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ycbb
from tests.builders import read_json, write
from tests.running import as_json, succeeds
from ycbb.sample.scenes import generated_predictions

HOSTILE = "<img src=x onerror=alert(1)>" + "W" * 80
ENTRIES = (
    (
        0.05,
        0,
        {"name": "Middle", "supervision": "Fully-supervised", "link": "https://example.org/x"},
    ),
    (0.2, 0, {"name": HOSTILE, "supervision": "weak"}),
    (0.2, 1, {"name": "Zed", "supervision": "Weakly supervised"}),
    (0.5, 0, {"name": "Alpha", "supervision": "<b>a hunch</b>"}),
)
ROWS = "#standings tbody:visible"


@pytest.fixture(scope="module")
def site(sample, tmp_path_factory):
    folder, reference = tmp_path_factory.mktemp("hosted"), ycbb.load(sample / "reference.json")
    board = ycbb.Leaderboard(folder / "board")
    board.init(
        reference.select(segments=reference.segments.video != 2),
        about="Generated <scenes>.",
        data_link="https://example.org/data",
        submit_to="host@example.org",
    )
    for error, seed, method in ENTRIES:
        predictions = generated_predictions(reference, error, seed)
        ycbb.submit(predictions, folder / "a.zip", reference=reference, **method)
        board.add(folder / "a.zip")
    board.rescore(reference, note="Added a video.")
    board.build(published=True)
    return folder / "board/site"


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def page(request, browser, site):
    page, errors = browser.new_page(viewport={"width": request.param, "height": 700}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((site / "index.html").as_uri())
    yield page
    page.close()
    assert not errors


def ranks(page):
    return [int(text) for text in page.locator(f"{ROWS} .rank a").all_inner_texts()]


def test_the_files_beside_the_page(site):
    standings = read_json(site / "standings.json")
    found = [(e["rank"], e["tied_with"], e["supervision_kind"]) for e in standings["entries"]]
    assert found == [(1, [], "full"), (2, [3], "weak"), (3, [2], "weak"), (4, [], "other")]
    assert all("rank" not in row and row["protocol"] for row in standings["reported"])
    assert "<img" not in (site / "standings.md").read_text()


@pytest.mark.slow
def test_what_a_visitor_is_told(page, site):
    text, width = page.inner_text("body"), page.viewport_size["width"]
    for words in ("box each named object", "Generated <scenes>.", HOSTILE, "<b>a hunch</b>"):
        assert words in text
    assert "on version 2 of the private" in text
    assert "Added a video." in page.inner_text("#versions")
    assert page.locator("img, b").count() == 0
    assert "Reported results, protocol: nafae" in page.inner_text("#reported")
    assert "NAFAE" not in page.inner_text("#standings")
    links = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
    outside = {"https://example.org/x", "https://example.org/data", "mailto:host@example.org"}
    outside.add("https://www.python.org/downloads/")
    assert outside <= set(links)
    for link in set(links) - outside:
        assert page.locator(link).count() == 1 if link[0] == "#" else (site / link).is_file()
    for score in page.locator(".score").all():
        place = score.bounding_box()
        assert 0 < place["x"] < place["x"] + place["width"] <= width
    assert page.locator(".score").first.bounding_box()["y"] < 650
    page.locator(f"{ROWS} summary").first.click()
    assert page.locator(f"{ROWS} dt", has_text="pan").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(18, 18, 18)"


@pytest.mark.slow
def test_sorting_filtering_and_going_back(page, site):
    assert ranks(page) == [1, 2, 3, 4]
    for expected in ([1, 2, 3, 4], [4, 3, 2, 1]):
        page.get_by_role("button", name="Box accuracy").click()
        assert ranks(page) == expected
    page.get_by_role("button", name="Method").press("Enter")
    names = page.locator(f"{ROWS} .method strong").all_inner_texts()
    assert names == [HOSTILE, "Alpha", "Middle", "Zed"]
    assert page.locator("#supervision option").all_inner_texts() == ["all", "weak", "full", "other"]
    page.select_option("#supervision", "other")
    assert ranks(page) == [4]
    page.goto((site / "standings.json").as_uri())
    page.go_back()
    assert (page.input_value("#supervision"), ranks(page)) == ("other", [4])

    page.locator(f"{ROWS} .rank a").click()
    assert "Alpha" in page.inner_text(":target")
    page.select_option("#supervision", "full")
    assert ranks(page) == [1]
    page.go_back()
    page.wait_for_function("document.getElementById('supervision').value === 'other'")
    assert ranks(page) == [4]


def test_a_link_leads_to_its_entry(page, site):
    last = read_json(site / "standings.json")["entries"][-1]
    page.goto("about:blank")
    page.goto(f"{(site / 'index.html').as_uri()}#entry-{last['id']}")
    assert "Alpha" in page.inner_text(":target")
    assert abs(page.locator(":target").bounding_box()["y"]) < 5


def test_the_steps_for_submitting_work(browser, site):
    page = browser.new_page()
    page.goto((site / "index.html").as_uri())
    installing, listing, packing = map(shlex.split, page.locator("#submit pre").all_inner_texts())
    slot = page.locator("#submit p code").all_inner_texts()[-1]
    page.close()
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "-qt", "own", site / installing[-1]], check=True, capture_output=True)
    version = subprocess.check_output(["own/bin/ycbb", "--version"], env={"PYTHONPATH": "own"})
    assert ycbb.__version__ in version.decode()
    shutil.copy(site / "public.json", ".")
    succeeds(*listing[1:])
    table = pd.read_csv("boxes.csv")
    assert table.sentence.notna().all()
    table.assign(xtl=0, ytl=0, xbr=300, ybr=200).to_csv("boxes.csv", index=False)
    succeeds(*packing[1:])
    shutil.copytree(site.parent, "board")
    assert "Added My method" in succeeds("leaderboard", "add", "board", "entry.zip")
    write("by-hand.json", Path("public.json").read_text().replace("{}", slot))
    assert as_json("leaderboard", "add", "board", "by-hand.json")["coverage"] == 1
