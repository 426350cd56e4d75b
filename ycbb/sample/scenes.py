"""A generated reference of drifting boxes, and predictions for it. None of it is real."""

from typing import Any

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.geometry import scaled
from ycbb.core.grouping import expand
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.core.vocabulary import load_vocabulary
from ycbb.scoring.submission import in_layout_of, without_sizes

SIZE = np.array([720.0, 405.0])
_SENTENCES = ("stir the {}", "add the {} to the {}", "put the {} and the {} in the {}")
_VESSELS = slice(0, 12)
_FOODS = slice(12, 63)


def generated_reference(
    videos: int, seed: int, steps: int = 4, seconds: tuple[int, int] = (6, 20)
) -> Dataset:
    rng = np.random.default_rng(seed)
    names = load_vocabulary().names
    segments: list[dict[str, Any]] = []
    tracks = []
    for video in range(videos):
        clock = 0
        for number in range(steps):
            start = clock + int(rng.integers(2, 20))
            length = int(rng.integers(*seconds))
            clock = start + length
            count = int(rng.integers(1, 4))
            words = [
                *_common_first(rng, names[_FOODS], max(count - 1, 1)),
                *_common_first(rng, names[_VESSELS], count > 1),
            ]
            tracks += [{"answer": len(segments), "label": word, "length": length} for word in words]
            sentence = _SENTENCES[count - 1].format(*words)
            segments.append(
                {
                    "video": video,
                    "number": number,
                    "start_s": start,
                    "end_s": clock,
                    "sentence": sentence,
                }
            )
    table = Tracks.from_rows(tracks)
    track, frame = expand(table.length)
    half = rng.uniform((30, 25), (130, 90), (len(table), 2))[track]
    centre = (
        rng.uniform(0.2, 0.8, (len(table), 2))[track] * SIZE
        + rng.normal(0, 5, (len(table), 2))[track] * frame[:, None]
    )
    centre = (centre + rng.normal(0, 2, centre.shape)).clip(half, SIZE - half)
    # Objects leave and return in stretches of four frames.
    state = rng.random((len(table), frame.max() // 4 + 1))[track, frame // 4] * (
        frame >= 4
    ) + 0.5 * (frame < 4)
    return assemble(
        Videos.of(
            id=[f"video{k:03d}" for k in range(videos)],
            width=SIZE[0],
            height=SIZE[1],
            recipe=[str(101 + k % 5) for k in range(videos)],
            subset=["testing" if k % 3 == 2 else "validation" for k in range(videos)],
        ),
        Segments.from_rows(segments),
        Answers.of(segment=np.arange(len(segments))),
        table,
        Boxes.of(
            track=track,
            frame=frame,
            xyxy=np.hstack([centre - half, centre + half]).round(),
            outside=state < 0.25,
            occluded=state > 0.9,
        ),
    )


def _common_first(rng: np.random.Generator, words: list[str], count: int) -> list[str]:
    weights = 1 / np.arange(2, len(words) + 2)
    return [
        words[k]
        for k in rng.choice(len(words), int(count), replace=False, p=weights / weights.sum())
    ]


def jittered(xyxy: Floats, error: Floats | float, rng: np.random.Generator) -> Floats:
    """Each corner moved by a normal share of its side."""
    moved = xyxy + scaled(
        rng.normal(size=xyxy.shape) * np.reshape(error, (-1, 1)), xyxy[:, 2:] - xyxy[:, :2]
    )
    return np.hstack(
        [np.minimum(moved[:, :2], moved[:, 2:]), np.maximum(moved[:, :2], moved[:, 2:])]
    )


def generated_predictions(reference: Dataset, error: float, seed: int) -> Dataset:
    rng = np.random.default_rng(seed)
    errors = error * rng.uniform(0.4, 1.6, len(reference.tracks))[reference.boxes.track]
    return without_sizes(
        in_layout_of(reference, jittered(reference.boxes.xyxy, errors, rng).round(1))
    )
