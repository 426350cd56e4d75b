"""How soon the review page opens, and how long a decision takes, in generated campaigns."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from benchmarks.large_campaigns import campaign_folder
from benchmarks.measuring import YCBB, Context, Row, process_costs, time_ratio

NEEDS_DATA = False
_IS_IDLE = "body[aria-busy=false]"
_SAVING_MS = """() => performance.getEntriesByType("resource")
    .filter(each => each.name.includes("/decisions")).map(each => each.duration)"""


def _review(tab: Any, folder: Path) -> tuple[float, float, float]:
    """Time the opening, the saving of a decision, and a key press until the next answer shows."""
    shutil.rmtree(folder / "workers", ignore_errors=True)
    started = time.perf_counter()
    command = [*YCBB, "review", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            tab.goto(server.stdout.readline().split()[1].decode())
            tab.wait_for_selector("#figure svg")
            opening = time.perf_counter() - started
            steps = []
            for _ in range(60):
                started = time.perf_counter()
                tab.keyboard.press("r")
                tab.wait_for_function(f"() => document.querySelector('{_IS_IDLE}')", polling=1)
                steps.append(time.perf_counter() - started)
            saving = statistics.median(tab.evaluate(_SAVING_MS)) / 1000
        finally:
            server.terminate()
    return opening, saving, statistics.median(steps)


def run(context: Context) -> Iterator[Row]:
    small, large = (campaign_folder(context.work, segments) for segments in (435, 4325))
    (status,) = process_costs([*YCBB, "status", large], repeats=2)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(bypass_csp=True)
        _, small_saving, small_step = _review(tab, small)
        opening, saving, step = _review(tab, large)
    yield time_ratio("13,000 answers: start to first picture / status", opening, status.seconds, 3)
    yield time_ratio("saving a decision: 13,000 / 1,300 answers", saving, small_saving, 1.3)
    yield time_ratio("key press to next answer: 13,000 / 1,300", step, small_step, 1.3)
