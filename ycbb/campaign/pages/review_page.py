"""The page on which a person decides the answers in doubt, and saves decisions.csv."""

import csv
import io
from collections import Counter
from typing import Any

import msgspec
import numpy as np

from ycbb.campaign.decisions.table import TOLD
from ycbb.campaign.pages.pictures import Pictures
from ycbb.core.arrays import plain_number
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.grouping import offsets
from ycbb.core.messages import Message
from ycbb.core.scaling import resized_like
from ycbb.quality.attempts import GoldCheck
from ycbb.quality.evidence import ACCEPT, REVIEW
from ycbb.quality.verdicts import Decision, Review
from ycbb.report.pages import data_url, page

_MOST_ANSWERS = 5000
_MOST_PICTURES = 3000
_SIDE_PX = 720
_GOLD = -1
"""Stands for the gold, which has no line in the decisions."""


def review_queue(review: Review) -> list[Decision]:
    """Answers to review, then the rejected, then what a person has decided; each worst first."""
    doubtful = [d for d in review.decisions if d.suggested != ACCEPT or d.decided_by == "person"]
    return sorted(
        doubtful,
        key=lambda d: (
            d.decision != REVIEW,
            d.decided_by == "person",
            d.agreement is None,
            d.agreement or 0,
        ),
    )


def review_page(
    work: Dataset,
    review: Review,
    check: GoldCheck | None,
    decisions_csv: str,
    pictures: Pictures,
    run: str,
) -> tuple[str, list[Message]]:
    """The page, and what it had to leave out. `run` tells it from the page of an earlier run."""
    gold = check and resized_like(check.gold, work)
    whole = review_queue(review)
    warnings = []
    queue = whole[:_MOST_ANSWERS]
    if len(whole) > len(queue):
        warnings.append(
            Message(
                "review page is full",
                f"The review page has the first {len(queue):,} of {len(whole):,} answers. Run "
                "again with its decisions for the next.",
            )
        )
    line = {each.answer: k for k, each in enumerate(review.decisions)}
    first_answers = offsets(work.answers.segment, len(work.segments))
    scenes: dict[tuple[int, int], dict[str, Any]] = {}
    items = []
    for each in queue:
        segment = int(work.answers.segment[each.answer])
        start = int(work.answers.start_frame[each.answer])
        # The answers to one image of a per-frame task are a scene of their own.
        frame = start if work.answers.stop_frame[each.answer] == start + 1 else -1
        if (segment, frame) not in scenes:
            answers = [a for a in range(*first_answers[segment : segment + 2]) if a in line]
            drawn = {line[a]: (work, a) for a in answers}
            sentence = work.segments.sentence[segment]
            if gold and check and (twin := check.compared.gold_answer[each.answer]) >= 0:
                drawn[_GOLD] = gold, twin
                sentence = sentence or gold.segments.sentence[gold.answers.segment[twin]]
            facts = {"index": len(scenes), "sentence": sentence}
            scenes[segment, frame] = _scene(work, segment, frame, drawn) | facts
        items.append([line[each.answer], scenes[segment, frame]["index"]])

    wanted = (
        [(*work.segment_keys[s], k) for (s, _), scene in scenes.items() for k in scene["frames"]]
        if pictures.is_given
        else []
    )
    if len(wanted) > _MOST_PICTURES:
        warnings.append(
            Message(
                "pictures left out",
                f"The review page has pictures for the first {_MOST_PICTURES:,} of "
                f"{len(wanted):,} frames. Run again with its decisions for the next.",
            )
        )
    loaded = pictures.load(wanted[:_MOST_PICTURES], _SIDE_PX)
    for (segment, _), scene in scenes.items() if loaded else ():
        for frame in scene["frames"]:
            if picture := loaded.get((*work.segment_keys[segment], frame)):
                scene["images"][frame] = data_url(picture.jpeg)
                scene["size"] = picture.size

    csv.field_size_limit(2**31 - 1)
    headings, *rows = csv.reader(io.StringIO(decisions_csv, newline=""))
    shown = {k for scene in scenes.values() for k, _ in scene["answers"]} - {_GOLD}
    about = {k: [review.decisions[k].worker, review.decisions[k].reason] for k in sorted(shown)}
    data = {
        "run": run,
        "told": TOLD,
        "headings": headings,
        "rows": rows,
        "about": about,
        "queue": items,
        "scenes": list(scenes.values()),
    }
    counts = Counter(each.decision for each in queue)
    lead = (
        f"{counted(counts[REVIEW], 'answer')} to review, worst first, and then "
        f"{len(queue) - counts[REVIEW]:,} rejected or decided."
    )
    # With no "<" in it, nothing that a user wrote can end the script.
    text = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    return page(
        "Review", lead, warnings=[*warnings, *pictures.warnings], template="review.html", data=text
    ), warnings


def _scene(
    work: Dataset, segment: int, only_frame: int, drawn: dict[int, tuple[Dataset, int]]
) -> dict[str, Any]:
    """Each answer is its line in the decisions, its labels, and the columns of its boxes."""
    answers = []
    frames = set[int]()
    reach = np.full(2, 10.0)
    for line, (source, answer) in drawn.items():
        if only_frame >= 0 and not source.answers.shows(answer, np.array(only_frame)):
            continue
        boxes = source.boxes
        first, stop = source.track_boxes[source.answer_tracks[answer : answer + 2]]
        shown = source.in_view[first:stop]
        if only_frame >= 0:
            shown = shown & (boxes.frame[first:stop] == only_frame)
        rows = first + np.flatnonzero(shown)
        xyxy = boxes.xyxy[rows]
        own = boxes.frame[rows].tolist()
        labels = source.tracks.label[slice(*source.answer_tracks[answer : answer + 2])].tolist()
        tracks = source.track_position[boxes.track[rows]].tolist()
        corners = xyxy.round(1).ravel().tolist()
        answers.append(
            (line, {"labels": labels, "tracks": tracks, "frames": own, "corners": corners})
        )
        frames.update(own)
        reach = np.maximum(reach, xyxy[:, 2:].max(axis=0, initial=0) * 1.1)
    length = int(work.segments.frames[segment])
    size = work.segment_size[segment]
    # Empty frames matter too, since everyone may have missed an object; but not endless ones.
    frames.update(
        [only_frame] if only_frame >= 0 else range(length) if length <= len(frames) + 300 else ()
    )
    return {
        "place": work.segment_place(segment),
        "size": list(map(plain_number, reach if np.isnan(size).any() else size)),
        "frames": sorted(frames) or [0],
        "answers": answers,
        "images": {},
    }
