"""A few drawn cooking clips with their true boxes, and three simulated workers' answers."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw

from ycbb.core.arrays import Floats
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.grouping import expand
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.formats.table import writer as table
from ycbb.formats.yc2bb.writer import encode
from ycbb.sample.scenes import SIZE, jittered
from ycbb.sample.toy_server import COLOURS

_VIDEOS = 10
_SECONDS = 4
_VIDEO_SIZE = (640, 360)
_FOODS = {"tomato": (70, 70), "egg": (56, 72), "cucumber": (150, 46), "carrot": (130, 40)}
_VESSELS = {"pan": (260, 130), "bowl": (200, 130), "plate": (250, 90)}
"""With the width and height at which each is drawn."""
_ERRORS = {"careful-1": 0.02, "careful-2": 0.03, "sloppy-1": 0.25}


def clip_files() -> dict[str, bytes]:
    """These need the `video` extra."""
    reference = clip_reference()
    files = dict(_videos(reference))
    segments = reference.segments
    captions = [
        {"video": video, "segment": number, "start": number * _SECONDS}
        | {"end": (number + 1) * _SECONDS, "sentence": sentence}
        for (video, number), sentence in zip(reference.segment_keys, segments.sentence, strict=True)
    ]
    return files | {
        "captions.csv": rows_to_csv(captions).encode(),
        "reference.json": encode(reference),
        "gold.json": encode(reference.select(segments=np.arange(len(segments)) == 0)),
        **{f"answers/{worker}.csv": _answers(reference, worker) for worker in _ERRORS},
    }


def clip_reference() -> Dataset:
    """In each segment two foods fall towards a vessel."""
    rng = np.random.default_rng(5)
    count = 2 * _VIDEOS
    words = [
        [*rng.choice(list(_FOODS), 2, replace=False).tolist(), str(rng.choice(list(_VESSELS)))]
        for _ in range(count)
    ]
    labels = [word for own in words for word in own]
    track, frame = expand(np.full(len(labels), _SECONDS))
    first = np.array([[150, 60], [560, 60], [360, 320]] * count) + rng.uniform(
        -20, 20, (3 * count, 2)
    )
    step = np.array([[35, 35], [-30, 35], [0, 0]] * count) * rng.uniform(0.6, 1.2, (3 * count, 1))
    half = np.array([(_FOODS | _VESSELS)[word] for word in labels])[track] / 2
    centre = first[track] + step[track] * frame[:, None]
    number = np.arange(count) % 2
    return assemble(
        Videos.of(id=[f"clip{k}" for k in range(_VIDEOS)], width=SIZE[0], height=SIZE[1]),
        Segments.of(
            video=np.arange(count) // 2,
            number=number,
            start_s=number * _SECONDS,
            end_s=(number + 1) * _SECONDS,
            sentence=["put the {} and the {} in the {}".format(*own) for own in words],
        ),
        Answers.of(segment=np.arange(count)),
        Tracks.of(answer=np.arange(3 * count) // 3, label=labels, length=_SECONDS),
        Boxes.of(track=track, frame=frame, xyxy=np.hstack([centre - half, centre + half]).round()),
    )


def picture_of(reference: Dataset, segment: int, frame: int) -> Image.Image:
    picture = Image.new("RGB", (int(SIZE[0]), int(SIZE[1])), "#f3ead8")
    pen = ImageDraw.Draw(picture)
    boxes = reference.boxes
    pen.rectangle((0, 290, *picture.size), "#d9c7a5")
    for row in np.flatnonzero((reference.box_segment == segment) & (boxes.frame == frame)):
        _draw(pen, reference.tracks.label[boxes.track[row]], boxes.xyxy[row])
    return picture


def _draw(pen: ImageDraw.ImageDraw, word: str, xyxy: Floats) -> None:
    left, top, right, bottom = xyxy.tolist()
    colour = COLOURS[word]
    width = right - left
    height = bottom - top
    if word == "bowl":
        pen.pieslice((left, top - height, right, bottom), 0, 180, colour)
    elif word == "pan":
        pen.rounded_rectangle(
            (left, top, right - width / 4, bottom), 40, colour, corners=(False, False, True, True)
        )
        pen.rounded_rectangle((left, top, right, top + 18), 8, colour)
    elif word == "carrot":
        pen.polygon([(left, top), (right, (top + bottom) / 2), (left, bottom)], colour)
    else:
        pen.ellipse((left, top, right, bottom), colour)


def _videos(reference: Dataset) -> Iterator[tuple[str, bytes]]:
    from ycbb.video.encoding import write_mp4

    with TemporaryDirectory() as folder:
        for k, name in enumerate(reference.videos.id):
            moments = ((s, frame) for s in (2 * k, 2 * k + 1) for frame in range(_SECONDS))
            pictures = (picture_of(reference, *each) for each in moments)
            write_mp4(path := Path(folder, f"{name}.mp4"), pictures, _VIDEO_SIZE, 1)
            yield f"videos/{path.name}", path.read_bytes()


def _answers(reference: Dataset, worker: str) -> bytes:
    rng = np.random.default_rng(list(_ERRORS).index(worker))
    xyxy = jittered(reference.boxes.xyxy, _ERRORS[worker], rng).clip(0, np.tile(SIZE, 2)).round()
    drawn = reference.replace(
        segments=reference.segments.replace(start_s=np.nan, end_s=np.nan, sentence=None),
        answers=reference.answers.replace(worker=worker, batch="batch1", stop_frame=_SECONDS),
        boxes=reference.boxes.replace(xyxy=xyxy),
    )
    return table.encode(table.box_columns(drawn), Path("answers.csv"))
