"""A small campaign's folder, and answers to its tasks."""

from itertools import count
from pathlib import Path

from tests.builders import captions, read_json, write
from tests.report.test_pages import HOSTILE
from tests.running import succeeds
from tests.video.clocks import write_clock
from tools.round_trip.studio import results

STEPS = [(k, k + 3, "pour the sauce into the wok") for k in range(4)]
AWKWARD = f'{HOSTILE} "a,b" ../<!--'
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
_IDS = count(1)


def start(*options, tool="label-studio"):
    """Four clips, of which one is gold, in a vocabulary that is not YC2-BB's."""
    write_clock("videos/a.mp4", range(0, 9000, 1000))
    write("c.json", captions({"a": STEPS})), write("words.txt", "sauce\nwok, woks\nladle\n")
    given = "--videos", "videos", "--to", tool, "--vocabulary", "words.txt", "-o", "c"
    return succeeds("tasks", "c.json", *given, *options)


def annotation(task, user, shift=0, loose=0):
    """A sauce and a wok that move. In the first `loose` frames the wok is far off."""
    stamp = task["data"]["ycbb"]
    tracks = [
        (word, {k: (x + 9 * k, y, x + 9 * k + 100, y + 100) for k in range(stamp["frames"])})
        for word, x, y in (("sauce", 20 + 30 * stamp["segment"], 20), ("wok", 300, 200))
    ]
    for k in range(loose):
        tracks[1][1][k] = 350, 200, 480, 300
    drawn = results(tracks, (stamp["width"], stamp["height"]), shift)
    return {"id": next(_IDS), "completed_by": user, "lead_time": 90, "result": drawn}


def answer(batch, user, shift=0, loose=0, only=None, folder="c"):
    """As an export that is dropped into the folder. `only` has the segments to do."""
    who = {"id": sum(map(ord, user)), "email": user}
    tasks = read_json(f"{folder}/{batch}/tasks.json")
    done = [
        task | {"annotations": [annotation(task, who, shift, loose)]}
        for task in tasks
        if only is None or task["data"]["ycbb"]["segment"] in only
    ]
    write(Path(folder, "exports", f"{next(_IDS)}.json"), done)
