"""Label Studio's editor in Chromium, as a worker has it."""

import io
import shutil
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from tools.round_trip.scenes import SIZE, Box, blue_box
from tools.round_trip.server import User

_RECTANGLES = """Konva.stages.at(-1).find('Rect').filter(each => each.isVisible() && each.stroke())
    .map(each => each.getClientRect({skipStroke: true}))
    .map(box => [box.x, box.y, box.x + box.width, box.y + box.height])"""
_PICTURE = """() => [...document.querySelectorAll('canvas')]
    .find(each => !each.closest('.konvajs-content')).toDataURL()"""
# In the page, and on a thumbnail, to be quick.
_WATCH = """() => {
    const canvas = [...document.querySelectorAll('canvas')]
        .find(c => !c.closest('.konvajs-content'));
    const small = new OffscreenCanvas(32, 18).getContext('2d');
    window.seen = new Set();
    setInterval(() => {
        small.clearRect(0, 0, 32, 18);
        small.drawImage(canvas, 0, 0, 32, 18);
        seen.add(small.getImageData(0, 0, 32, 18).data.join());
    }, 50);
}"""


@contextmanager
def opened(user: User, path: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        context = browser.new_context(viewport={"width": 1400, "height": 1000})
        cookies = user.session.cookies.items()
        context.add_cookies([{"name": k, "value": v, "url": user.url} for k, v in cookies])
        context.route(lambda address: not address.startswith(user.url), lambda call: call.abort())
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.goto(user.url + path)
        wait_for_task(page)
        yield page
        browser.close()


def wait_for_task(page: Page) -> None:
    page.wait_for_selector(".konvajs-content")
    page.wait_for_timeout(3000)


def _picture(page: Page) -> np.ndarray:
    data = b64decode(page.evaluate(_PICTURE).partition(",")[2])
    return np.array(Image.open(io.BytesIO(data)).convert("RGBA"))


def offsets_from_the_cup(page: Page, frames: int) -> list[float]:
    """Step through the clip. In each frame, how far the nearest box is from the cup's pixels."""
    # As the instructions say. Label Studio's step button skips ten frames by default.
    page.get_by_test_id("bottombar-settings-button").click()
    page.get_by_text("Video", exact=True).last.click()
    page.get_by_text("Video hop size").locator("..").locator("input").fill("1")
    page.reload()
    wait_for_task(page)
    found = []
    for frame in range(frames):
        if frame:
            page.get_by_label("Step forward").click()
            page.wait_for_timeout(1200)
        boxes = np.array(page.evaluate(_RECTANGLES))
        found.append(round(float(np.abs(boxes - blue_box(_picture(page))).max(axis=1).min()), 1))
    return found


def play(page: Page, seconds: float) -> tuple[int, int]:
    """The frame that it reaches, and how many pictures it shows. A busy machine drops some."""
    page.evaluate(_WATCH)
    page.get_by_label("Play", exact=True).click()
    page.wait_for_timeout(1000 * seconds)
    reached = page.locator(".lsf-frames-control").inner_text().split()[0]
    return int(reached), int(page.evaluate("seen.size"))


def draw(page: Page, word: str, box: Box) -> None:
    """With the mouse, in the frame that is shown."""
    shown = _picture(page)[..., 3] > 0
    columns, rows = np.flatnonzero(shown.any(axis=0)), np.flatnonzero(shown.any(axis=1))
    canvas = page.locator(".konvajs-content").bounding_box()
    assert canvas
    origin = np.array([canvas["x"] + columns[0], canvas["y"] + rows[0]])
    first, second = origin + np.reshape(box, (2, 2)) * (len(columns), len(rows)) / SIZE
    page.locator(".lsf-label__text").get_by_text(word, exact=True).click()
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*second, steps=5)
    page.mouse.up()
    page.wait_for_timeout(500)


def press(page: Page, button: str) -> None:
    """submit or skip."""
    with page.expect_response(lambda r: "/annotations" in r.url and r.request.method == "POST"):
        page.get_by_test_id(f"bottombar-{button}-button").click()
