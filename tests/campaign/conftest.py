from pathlib import Path

import pytest
from PIL import Image

from tests.campaign.folders import AWKWARD
from tests.quality.campaigns import saved, track
from tests.report.test_pages import HOSTILE
from tests.running import succeeds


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
