"""Mistakes that are stopped and mended, and innocent models that are not, on the real boxes.

The predictions are made from the reference: no model's output on YC2-BB is to hand.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.core.geometry import CORNERS, scaled, to_xywh
from ycbb.core.messages import Message
from ycbb.core.tables import UNLISTED

NEEDS_DATA = True
SIZE = np.array([720, 405])
MENDED, STOPPED, WRONG = "mended", "stopped", "wrong"
_SAME_SCORE = 0.001


def mistakes(honest: ycbb.Dataset, size: np.ndarray = SIZE) -> dict[str, ycbb.Dataset]:
    """By the option that mends each. `size` is the frame's, for all boxes or for each."""
    boxes, xyxy = honest.boxes, honest.boxes.xyxy
    written = {
        "normalised": scaled(xyxy, 1 / size),
        "0-1000": scaled(xyxy, 1000 / size),
        "224x224": scaled(xyxy, 224 / size),
        "1280x720": scaled(xyxy, (1280, 720) / size),
        "xywh": to_xywh(xyxy),
        "yxyx": xyxy[:, [1, 0, 3, 2]],
        "normalised,xywh": to_xywh(scaled(xyxy, 1 / size)),
        "0-1000,yxyx": scaled(xyxy, 1000 / size)[:, [1, 0, 3, 2]],
    }
    found = {
        f"--coordinates {name}": boxes.replace(xyxy=values) for name, values in written.items()
    }
    for offset in (-1, 1):
        found[f"--frame-offset {offset}"] = boxes.replace(frame=boxes.frame - offset).take(
            boxes.frame >= offset
        )
    return {option: honest.replace(boxes=table) for option, table in found.items()}


def mistakes_of_shape(honest: ycbb.Dataset, size: np.ndarray) -> dict[str, ycbb.Dataset]:
    """Those that no usual size of frame explains. `size` is each box's frame's."""
    xyxy, width = honest.boxes.xyxy, size[:, :1]
    longer = size.max(axis=1, keepdims=True)
    quarter = honest.segments.video[honest.box_segment] % 4
    own_width, is_odd = np.array([640, 854, 1280, 1920])[quarter], quarter[:, None] == 0
    written = {
        "1280 wide": xyxy * 1280 / width,
        "1100 wide": xyxy * 1100 / width,
        "500 wide": xyxy * 500 / width,
        "672 wide": xyxy * 672 / width,
        "518 square": scaled(xyxy, 518 / size),
        "720x480": scaled(xyxy, (720, 480) / size),
        "720x405 for every video": scaled(xyxy, (720, 405) / size),
        "from -1 to 1": scaled(xyxy, 2 / size) - 1,
        "width and height exchanged": scaled(xyxy, size[:, ::-1] / size),
        "left, right, top, bottom": xyxy[:, [0, 2, 1, 3]],
        "a quarter of the videos in fractions": np.where(is_odd, scaled(xyxy, 1 / size), xyxy),
        "a quarter of the videos as xywh": np.where(is_odd, to_xywh(xyxy), xyxy),
        "480 high": xyxy * 480 / size[:, 1:],
        "each video's own width": xyxy * own_width[:, None] / width,
        "letterboxed to 640": (xyxy + np.tile(longer - size, 2) / 2) * 640 / longer,
        "fractions of a padded square": xyxy / longer,
        "a padded square taken for the picture": scaled(xyxy, size / longer),
        "a centre crop of 224": (xyxy - np.tile(size - size[:, 1:], 2) / 2) * 224 / size[:, 1:],
    }
    return {
        name: honest.replace(boxes=honest.boxes.replace(xyxy=each))
        for name, each in written.items()
    }


def mistakes_of_place(honest: ycbb.Dataset) -> dict[str, pd.DataFrame]:
    """Tables whose ids, segments or frames are counted in another way."""
    rows = honest.to_pandas()[["video", "segment", "object", "label", "frame", *CORNERS]]
    length = honest.segments.frames[honest.box_segment]
    in_turn = (rows.frame + 1) * 16 // length - rows.frame * 16 // length
    sixteen = rows.loc[rows.index.repeat(in_turn)]
    doubled = rows.loc[rows.index.repeat(2)]

    def counted_afresh(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(frame=table.groupby(["video", "segment", "object"]).cumcount())

    return {
        "segments from 1": rows.assign(segment=rows.segment + 1),
        "segments numbered without gaps": rows.assign(
            segment=rows.groupby("video").segment.rank(method="dense").astype(int) - 1
        ),
        "frames from the video's start": rows.assign(
            frame=30 * (40 * rows.segment + 20 + rows.frame)
        ),
        "each second's middle frame of 30": rows.assign(frame=30 * rows.frame + 15),
        "two frames a second": counted_afresh(doubled),
        "sixteen frames to a segment": counted_afresh(sixteen),
        "file names for ids": rows.assign(video=rows.video + ".mp4"),
    }


def random_boxes(honest: ycbb.Dataset, seed: int) -> ycbb.Dataset:
    rng, count = np.random.default_rng(seed), len(honest.boxes)
    corners = np.sort(rng.random((count, 2, 2)), axis=1) * SIZE
    if seed % 2:
        corners[:, 1] = corners[:, 0] + rng.uniform(20, 300, (count, 2))
    return honest.replace(boxes=honest.boxes.replace(xyxy=corners.reshape(-1, 4)))


def stop_at(scorer: ycbb.Scorer, predictions: Any, **options: Any) -> Message | None:
    try:
        scorer.score(predictions, **options)
    except ycbb.InputError as error:
        return error.message
    return None


def advice(stop: Message | None) -> str | None:
    """The options that a stop names, as they are typed."""
    if stop is None:
        return None
    return " ".join(each.typed for each in stop.options if each.name != "as_given") or stop.kind


def box_sizes(reference: ycbb.Dataset) -> np.ndarray:
    return reference.segment_size[reference.box_segment]


def predicting(reference: ycbb.Dataset, xyxy: np.ndarray) -> ycbb.Dataset:
    """A submission with a box in every frame, which states no frame size."""
    return reference.replace(
        videos=reference.videos.replace(width=np.nan, height=np.nan),
        boxes=reference.boxes.replace(xyxy=xyxy, outside=False, occluded=False),
    )


def held_still(reference: ycbb.Dataset) -> np.ndarray:
    """Each object's first visible box, for all its frames."""
    rows, first = np.flatnonzero(reference.visible)[::-1], reference.track_boxes[:-1].copy()
    first[reference.boxes.track[rows]] = rows
    return reference.boxes.xyxy[first[reference.boxes.track]]


def model(reference: ycbb.Dataset, found: float, noise: float, seed: int = 0) -> np.ndarray:
    """It finds a share of the objects, with noisy corners, and else boxes some other object."""
    rng, xyxy, size = np.random.default_rng(seed), reference.boxes.xyxy, box_sizes(reference)
    other, sides = rng.permutation(len(xyxy)), np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
    finds = (rng.random(len(reference.tracks)) < found)[reference.boxes.track, None]
    near = xyxy + rng.normal(0, noise, xyxy.shape) * sides
    return np.where(finds, near, scaled(xyxy[other], size / size[other])).clip(0, np.tile(size, 2))


def innocents(reference: ycbb.Dataset) -> Iterator[tuple[str, ycbb.Dataset]]:
    """Blind, random and honest but weak predictions, all in the right convention."""
    xyxy, size = reference.boxes.xyxy, box_sizes(reference)
    centre, half = np.tile(xyxy[:, :2] + xyxy[:, 2:], 2) / 2, (xyxy[:, 2:] - xyxy[:, :2]) / 2
    _, label = np.unique(reference.tracks.label[reference.boxes.track], return_inverse=True)
    relative = scaled(xyxy, 1 / size)
    means = np.stack([np.bincount(label, side) / np.bincount(label) for side in relative.T], axis=1)
    made = {
        "each label's mean box": scaled(means[label], size),
        "held still": held_still(reference),
    }
    for period in (2, 3, 5):
        latest = np.arange(len(xyxy)) - reference.boxes.frame % period
        made[f"updated every {period} frames"] = xyxy[latest]
    earlier = np.arange(len(xyxy))[:, None] - np.minimum(reference.boxes.frame[:, None], range(4))
    made["the mean of the last four frames"] = xyxy[earlier].mean(axis=1)
    for margin in (0, 0.125, 0.25, 0.35, 0.45):
        made[f"a box {margin} in"] = scaled(np.array([margin] * 2 + [1 - margin] * 2), size)
    for corners in ((0, 0, 0.5, 0.5), (0.5, 0.5, 1, 1), (0.1, 0.1, 0.4, 0.9), (0, 0.5, 1, 1)):
        made[f"the box {corners}"] = scaled(np.array(corners), size)
    for factor in (0.3, 0.5, 0.68, 1.45, 2):
        made[f"true boxes times {factor}"] = centre + factor * np.hstack([-half, half])
    for found, noise in ((0, 0), (0.05, 0.05), (0.2, 0.1), (0.5, 0.25), (1, 0.4)):
        made[f"finds {found}, noise {noise}"] = model(reference, found, noise)
    yield from ((name, predicting(reference, boxes)) for name, boxes in made.items())
    untrained = np.random.default_rng(0).normal(0, 0.3, xyxy.shape)
    yield "untrained", predicting(reference, untrained)
    yield "untrained, through a sigmoid", predicting(reference, 1 / (1 + np.exp(-untrained)))
    good = predicting(reference, model(reference, 1, 0.15))
    frame, segment = good.boxes.frame, good.box_segment
    parts = {
        "the first half of each segment": frame < reference.segments.frames[segment] / 2,
        "the first five frames": frame < 5,
        "every fourth frame": frame % 4 == 2,
        "no first frame": frame > 0,
    }
    unlisted = good.replace(tracks=good.tracks.replace(length=UNLISTED))
    for name, rows in parts.items():
        yield name, unlisted.replace(boxes=good.boxes.take(rows))
    yield "no first segment", good.select(segments=good.segments.number > 0)
    yield "every other video", good.select(segments=good.segments.video % 2 == 0)
    for seed in range(4):
        yield f"random {seed}", random_boxes(predicting(reference, xyxy), seed)


def unnamed_mistakes(reference: ycbb.Dataset, found: float, noise: float) -> list[str]:
    scorer, honest = ycbb.Scorer(reference), predicting(reference, model(reference, found, noise))
    wrong = mistakes(honest, box_sizes(reference)).items()
    return [option for option, each in wrong if advice(stop_at(scorer, each)) != option]


def verdict_on(scorer: ycbb.Scorer, wrong: Any, truth: float) -> str:
    """What a user ends with who follows each stop's advice, as far as it gives options' values."""
    options: dict[str, Any] = {}
    for _ in range(3):
        try:
            found = scorer.score(wrong, **options).box_accuracy
        except ycbb.InputError as error:
            advised = {each.name: each.value for each in error.message.options}
            del advised["as_given"]
            if not advised or None in advised.values():
                return STOPPED
            options |= advised
        else:
            return MENDED if abs(found - truth) < _SAME_SCORE else WRONG
    return STOPPED


def verdicts(reference: ycbb.Dataset, found: float, noise: float) -> dict[str, str]:
    scorer, size = ycbb.Scorer(reference), box_sizes(reference)
    honest = predicting(reference, model(reference, found, noise))
    truth = scorer.score(honest, as_given=True).box_accuracy
    wrong = mistakes(honest, size) | mistakes_of_shape(honest, size) | mistakes_of_place(honest)
    del wrong["--frame-offset 1"]  # It has lost frame 0, so no option gives the true score.
    return {name: verdict_on(scorer, each, truth) for name, each in wrong.items()}


def false_alarms(reference: ycbb.Dataset) -> list[str]:
    scorer = ycbb.Scorer(reference)
    hints = ((name, advice(stop_at(scorer, each))) for name, each in innocents(reference))
    return [f"{name}: {hint}" for name, hint in hints if hint]


def _wrong_numbers(name: str, found: list[dict[str, str]], at_most: int | None) -> Row:
    outcomes = Counter(verdict for each in found for verdict in each.values())
    wrong = Counter(mistake for each in found for mistake in each if each[mistake] == WRONG)
    detail = f"{outcomes[MENDED]} mended, {outcomes[STOPPED]} stopped; {dict(wrong.most_common(5))}"
    return Row(f"{name}: wrong scores, of {outcomes.total()}", outcomes[WRONG], detail, at_most)


def run(context: Context) -> Iterator[Row]:
    reference = ycbb.load(context.validation_boxes)
    for found, noise in ((1, 0.05), (1, 0.15), (0.5, 0.15), (0.25, 0.1), (0.1, 0.1)):
        accuracy = ycbb.score(reference, predicting(reference, model(reference, found, noise)))
        name = f"a model at {accuracy.box_accuracy:.1%}"
        yield _wrong_numbers(name, [verdicts(reference, found, noise)], at_most=0)
    tried, alarms = sum(1 for _ in innocents(reference)), false_alarms(reference)
    yield Row(f"innocents stopped, of {tried}", len(alarms), "; ".join(alarms), at_most=0)
    rng = np.random.default_rng(0)
    for videos in (100, 30, 10, 3):
        draws = (rng.choice(len(reference.videos), videos, replace=False) for _ in range(20))
        parts = [reference.select(segments=np.isin(reference.segments.video, d)) for d in draws]
        alarms = [alarm for part in parts for alarm in false_alarms(part)]
        name, most = f"20 draws of {videos} videos", 0 if videos >= 30 else None
        shown = str(dict(Counter(alarms).most_common(5)))
        yield Row(f"{name}: innocents stopped, of {20 * tried}", len(alarms), shown, at_most=most)
        yield _wrong_numbers(name, [verdicts(part, 1, 0.15) for part in parts], at_most=None)
