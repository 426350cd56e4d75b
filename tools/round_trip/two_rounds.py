"""A whole campaign on real clips, by simulated workers who take their tasks from the server.

One quits, one joins late, one is sloppy, and a stranger turns up in the review.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import ycbb
from tools.round_trip.checks import check, run
from tools.round_trip.server import User
from tools.round_trip.studio import Studio, results
from ycbb.core.geometry import iou

_CAREFUL, _SLOPPY = 0.02, 0.3
"""How far a side is off, as a share of the box."""
_CORNERS, _PLACE = ["xtl", "ytl", "xbr", "ybr"], ["video", "label", "frame"]


class TwoRounds:
    def __init__(self, studio: Studio, clips: Path) -> None:
        self.studio, self.clips, self.rng = studio, clips, np.random.default_rng(0)
        self.truth = ycbb.load(clips / "reference.json").to_pandas().query("not outside")
        self.careful_answers = Counter[str]()
        self.finishers = set[tuple[str, int]]()
        """Each worker and project in which the server had no task left for them."""

    def run(self) -> None:
        roles = "careful", "quitter", "late", "sloppy", "newcomer", "verifier", "stranger"
        url, builder = self.studio.builder.url, self.studio.builder
        careful, quitter, late, sloppy, newcomer, verifier, stranger = (
            User(url, f"{role}@example.org") for role in roles
        )
        Path("words.txt").write_text("\n".join(sorted(set(self.truth.label))))
        run(
            f"ycbb tasks {self.clips}/captions.json --videos {self.clips}/videos --to label-studio "
            "--vocabulary words.txt --copies 2 --batch-size 6 --name Desk -o desk"
        )
        projects = self.studio.sync("desk")
        again = run("ycbb sync desk")
        check("a second sync sends and receives nothing", again["sent"] == again["received"] == 0)
        self._answer(builder, projects["gold"], 0)
        self._answer(careful, projects["batch1"], _CAREFUL)
        # The gold then has its two answers, as many as any other task may get.
        self._answer(quitter, projects["batch1"], _CAREFUL, most=self._place_of_gold("batch1") + 1)
        self._answer(late, projects["batch1"], _CAREFUL)
        self._answer(sloppy, projects["batch2"], _SLOPPY)
        self._answer(quitter, projects["batch2"], _CAREFUL, most=2)
        self._check_finishers(self.studio.sync("desk"))
        merged = run("ycbb merge desk")
        is_noticed = merged["segments_doubtful"] + sum(merged["segments_left_out"].values()) > 0
        check("what only the sloppy worker drew is marked or left out", is_noticed)
        self._judge("round one", "desk/dataset.json")

        check("`status` asks for another round", self._next() == "ycbb tasks desk")
        run("ycbb tasks desk")
        new = {
            batch: at
            for batch, at in self.studio.sync("desk").items()
            if at > max(projects.values())
        }
        check("the second round has new batch names", not {"batch1", "batch2"} & set(new), [*new])
        for batch, project in new.items():
            self._answer(
                builder if batch == "gold" else newcomer, project, _CAREFUL * (batch != "gold")
            )
            if batch != "gold" and self._copies(project) > 1:
                self._answer(careful, project, _CAREFUL)
        self._check_finishers(self.studio.sync("desk"))
        status = run("ycbb status desk")
        check("every segment is then done", status["segments_done"] == status["segments"] == 13)
        run("ycbb workers desk --worker-pages")
        run(f"ycbb merge desk --verifier {verifier.email}")
        self._judge("round two", "desk/dataset.json")

        run("ycbb tasks desk --queue desk/dataset.review.csv")
        (review,) = (at for batch, at in self.studio.sync("desk").items() if "review" in batch)
        count = self._answer(verifier, review, _CAREFUL / 2, most=4)
        intruded = self._answer(stranger, review, _SLOPPY, most=2)
        self.studio.sync("desk")
        verified = run("ycbb merge desk")["segments_verified"]
        check(
            "the verifier's answers count, and the stranger's do not",
            verified == count and intruded > 0,
        )
        first = run("ycbb release desk -o first")
        check("the release has no doubtful segment", not first["left_out"]["doubtful"])
        self._judge("the first release", "first/annotations", "first-private")
        self._correct_and_release()

    def _correct_and_release(self) -> None:
        before = ycbb.load("first/annotations").to_pandas().query("not outside")
        rows = (
            before[(before.xbr - before.xtl > 80) & (before.xtl > 3)].groupby("video").head(1)[:3]
        )
        rows = rows.assign(xtl=rows.xtl - 3)[["video", "segment", "label", "frame", *_CORNERS]]
        Path("desk/corrections").mkdir(exist_ok=True)
        rows.to_csv("desk/corrections/mine.csv", index=False)
        run("ycbb merge desk")
        check("`status` asks for another release", self._next() == "ycbb release desk")
        run("ycbb release desk --previous first -o second")
        changes = run("ycbb diff first second", (1,))
        count = len(changes["changes"])
        check("the second release differs by the three corrections", count == 3, f"({count})")
        self._judge("the second release", "second/annotations", "second-private")
        check("`status` has nothing left to ask for", self._next() is None)

    def _next(self) -> Any:
        return run("ycbb status desk")["next"]

    def _copies(self, project: int) -> int:
        return int(self.studio.builder.call("GET", f"projects/{project}")["maximum_annotations"])

    def _place_of_gold(self, batch: str) -> int:
        rows = pd.read_csv("desk/manifest.csv").query("batch == @batch")
        return int(np.argmax(rows.gold))

    def _check_finishers(self, projects: dict[str, int]) -> None:
        batch_of = {project: batch for batch, project in projects.items() if "batch" in batch}
        outcomes = {each["worker"]: each["gold"] for each in run("ycbb status desk")["workers"]}
        found = [outcomes[name][batch_of[at]] for name, at in self.finishers if at in batch_of]
        check("everyone who finished a batch met its gold", "untested" not in found, Counter(found))

    def _answer(self, user: User, project: int, error: float, most: int | None = None) -> int:
        """Answer what the server offers, until it has no more or `most` are done."""
        done = 0
        while done != most:
            if (task := user.next_task(project)) is None:
                self.finishers.add((user.email, project))
                break
            body = {"result": self._drawn(task["data"]["ycbb"], error), "lead_time": 300}
            user.call("POST", f"tasks/{task['id']}/annotations/", body)
            self.careful_answers[task["data"]["ycbb"]["video"]] += error <= _CAREFUL
            done += 1
        return done

    def _drawn(self, stamp: dict[str, Any], error: float) -> Any:
        tracks = []
        for _, own in self.truth[self.truth.video == stamp["video"]].groupby("object"):
            boxes = own[_CORNERS].to_numpy()
            sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
            boxes = boxes + sides * self.rng.normal(0, error, boxes.shape).clip(-0.45, 0.45)
            tracks.append((own.label.iloc[0], dict(zip(own.frame, map(tuple, boxes), strict=True))))
        return results(tracks, (stamp["width"], stamp["height"]))

    def _judge(self, stage: str, *places: str) -> None:
        files = [
            f for at in map(Path, places) for f in ([at] if at.is_file() else at.glob("[!.]*.json"))
        ]
        lowest, marked = dict[str, float](), set[str]()
        for dataset in map(ycbb.load, files):
            marks = dataset.segments.cells("doubtful").astype(bool)
            marked |= {
                video for (video, _), m in zip(dataset.segment_keys, marks, strict=True) if m
            }
            boxes = dataset.to_pandas().dropna(subset="xtl").query("not outside")
            for (video, label, frame), own in boxes.groupby(_PLACE):
                true = self.truth[(self.truth[_PLACE] == (video, label, frame)).all(axis=1)]
                overlap = iou(own[_CORNERS].to_numpy()[:, None], true[_CORNERS].to_numpy())
                paired = overlap[linear_sum_assignment(overlap, maximize=True)]
                worst = paired.min() if len(paired) == len(own) else 0
                lowest[video] = min(lowest.get(video, 1), worst)
        least = min(value for video, value in lowest.items() if video not in marked)
        detail = (
            f"({len(lowest)} segments, {len(marked)} marked; least IoU of the rest {least:.2f})"
        )
        check(
            f"{stage}: every box is within IoU 0.5, or its segment is marked", least >= 0.5, detail
        )
        wronged = [video for video in marked if self.careful_answers[video] >= 2]
        check(f"{stage}: no segment with two careful answers is marked", not wronged)
