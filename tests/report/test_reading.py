"""Pages on a phone and in the dark, and labels in other scripts."""

from pathlib import Path

import matplotlib as mpl
import pytest

from tests.builders import HERE, layout, write
from tests.running import succeeds
from ycbb.report import fonts
from ycbb.report.pages import Section, page
from ycbb.report.style import encoded, new_figure, styled
from ycbb.report.tables import Table

LABELS = ["平底锅", "مقلاة", "कड़ाही", "กระทะ"]
CUT_OFF = """[...document.querySelectorAll("td, th, li, img")].filter(e =>
    e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1
).map(e => e.textContent)"""


@pytest.fixture
def install_only(monkeypatch):
    fonts._family_with.cache_clear()
    yield lambda *paths: monkeypatch.setattr(fonts, "_installed", lambda: list(map(str, paths)))
    fonts._family_with.cache_clear()


def test_no_column_is_cut_off_at_any_width(browser):
    headings = ["", "training", "Unspecified", "W" * 40, "All", "Note"]
    row = ["x" * 90, *["150,647 ± 18.1"] * 4, "平底锅" * 20]
    tables = [Table("T", headings[:n], [row[:n]]) for n in range(2, 7)]
    tab = browser.new_page()
    tab.set_content(page("Title", "", [*map(Section.of, tables), Section("B", bars=[(row[0], 1)])]))
    for width in range(320, 1300, 40):
        tab.set_viewport_size({"width": width, "height": 700})
        assert tab.evaluate(CUT_OFF) == [], width
    tab.set_viewport_size({"width": 360, "height": 700})
    shown = "getComputedStyle([...document.querySelectorAll('td')].at(-2), '::before').content"
    assert tab.evaluate(shown) == '"All"'
    tab.close()


def test_a_dark_theme_inverts_charts_and_leaves_photographs(browser):
    tab = browser.new_page(color_scheme="dark")
    tab.set_content(page("Title", "", [Section("S", images=[b"\x89PNG", b"\xff\xd8"])]))
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 18, 18)"
    inverted = "[...document.images].map(i => getComputedStyle(i).filter.includes('invert'))"
    assert tab.evaluate(inverted) == [True, False]
    tab.close()


def test_a_figure_falls_back_to_an_installed_font(install_only):
    stix = Path(mpl.get_data_path(), "fonts/ttf/STIXGeneral.ttf")
    install_only(write("damaged.ttf", "no font"), stix)
    label = "pan \N{SCRIPT SMALL G}"
    with styled():
        figure = new_figure()
        figure.add_subplot().set_xticks([0], [label])
        assert b"STIXGeneral" in encoded(figure, "pdf")
    assert fonts.font_warnings([label]) == []


@pytest.mark.slow
def test_labels_without_a_font_are_warned_of_and_stay_readable_in_the_page(install_only):
    install_only()
    file = write("boxes.json", layout({"a": {0: [(label, [HERE]) for label in LABELS]}}))
    succeeds("stats", file, "--out", "out")
    html = Path("out/index.html").read_text(encoding="utf-8")
    assert html.count("No installed font can draw 3 labels") == 1
    assert all(f"<bdi>{label}</bdi>" in html for label in LABELS)
    assert b"LastResort" not in Path("out/class-frequency.pdf").read_bytes()
