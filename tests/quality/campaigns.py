"""Small campaigns as rows of a box table."""

import pandas as pd

from tests.running import DATA

CASES = DATA / "cases/verdicts"


def track(video, worker, x=0, frames=1, label="pan", **more):
    """A square of 100 px that moves right."""
    facts = {"video": video, "worker": worker, "label": label, **more}
    return [
        facts | {"frame": k, "xtl": x + 9 * k, "ytl": 0, "xbr": x + 9 * k + 100, "ybr": 100}
        for k in range(frames)
    ]


def frame_of(*tracks):
    return pd.DataFrame([row for rows in tracks for row in rows])


def saved(name, *tracks):
    frame_of(*tracks).to_csv(name, index=False)
    return name


def verdicts(result):
    return {(each.video, each.worker): each.decision for each in result.decisions}


def flagged(result, flag):
    return {each.worker for each in result.workers if flag in each.flags}


def said(result, words):
    return sum(words in warning for warning in result.warnings)
