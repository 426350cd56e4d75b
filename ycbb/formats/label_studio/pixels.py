"""From Label Studio's percentages to pixels, once the frame size is known."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ycbb.core.arrays import Floats, objects, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.tables import Boxes
from ycbb.formats.building.outlines import enclosing_boxes
from ycbb.formats.format import Import
from ycbb.formats.parsing.source import Place, Source

_PERCENT = "in_percent"
_ROTATION = "rotation"
_MOST_PERCENT = 1e6


def checked(source: Source, values: Sequence[Any], name: str, place: Place) -> Floats:
    numbers = source.numbers(values, name, place)
    source.refuse(np.abs(numbers) > _MOST_PERCENT, values, f"{name} must be a percentage", place)
    return numbers


def measures(source: Source, shapes: Sequence[Any], place: Place) -> Floats:
    """A row of x, y, width, height and rotation for each."""
    names = "x", "y", "width", "height"
    columns = [checked(source, [getattr(s, name) for s in shapes], name, place) for name in names]
    turn = source.numbers([shape.rotation or 0 for shape in shapes], "rotation", place) % 360
    return np.stack([*columns, turn], axis=1)


def in_percent(shapes: Floats, **columns: Any) -> Boxes:
    """Boxes that wait for a frame size. The first corner is the one that a box turns about."""
    xyxy = np.hstack([shapes[:, :2], shapes[:, :2] + shapes[:, 2:4]])
    turned = shapes[:, 4] % 360 != 0
    extra = {_ROTATION: np.where(turned, shapes[:, 4], np.array(None))} if turned.any() else {}
    return Boxes.of(extra, xyxy=xyxy, **columns)


def in_pixels(dataset: Dataset, waits: Any = True) -> Dataset:
    """Convert the videos that `waits` marks. Those of unknown size are marked to wait on."""
    videos = dataset.videos
    boxes = dataset.boxes
    is_known = present(videos.width + videos.height)
    video = dataset.segments.video[dataset.box_segment]
    now = (waits & is_known)[video]
    size = videos.size[video]
    xyxy = np.where(now[:, None], boxes.xyxy * np.tile(size, 2) / 100, boxes.xyxy)
    rotation = boxes.cells(_ROTATION).copy()
    polygon = boxes.cells("polygon").copy()
    outlines = {
        row: np.array(polygon[row]) * size[row] / 100
        if rotation[row] is None
        else _turned(xyxy[row], rotation[row])
        for row in np.flatnonzero(now & (present(rotation) | present(polygon))).tolist()
    }
    rows = list(outlines)
    xyxy[rows] = enclosing_boxes(list(outlines.values()), size[rows])
    rotation[rows] = None
    polygon[rows] = objects(each.tolist() for each in outlines.values())
    ordered = np.hstack([np.fmin(xyxy[:, :2], xyxy[:, 2:]), np.fmax(xyxy[:, :2], xyxy[:, 2:])])
    extra = {**boxes.extra, _ROTATION: rotation, "polygon": polygon}
    marks = {**videos.extra, _PERCENT: np.where(is_known, np.array(None), True)}
    return dataset.replace(
        videos=videos.replace({k: cells for k, cells in marks.items() if present(cells).any()}),
        boxes=boxes.replace(
            {name: cells for name, cells in extra.items() if present(cells).any()},
            xyxy=np.where(now[:, None], ordered.round(6), xyxy),
        ),
    )


def _turned(xyxy: Floats, degrees: float) -> Floats:
    """Clockwise on the screen, about the first corner."""
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    corners = (xyxy[2:] - xyxy[:2]) * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    return np.asarray(np.round(xyxy[:2] + corners @ np.array([[cos, sin], [-sin, cos]]), 9))


def with_given_sizes(dataset: Dataset, how: Import) -> Dataset:
    """An export of video states no size: the manifest's serves, `size=`, or the reference's."""
    videos = dataset.videos
    is_other = np.abs(videos.fps - (how.fps or np.nan)) > 0.01 * videos.fps
    if is_other.any() and is_other[present(videos.fps)].all():
        rate = videos.fps[is_other][0]
        cause = f"its frames are counted at {rate:g} a second, whatever the video's own rate"
        raise InputError(
            cause, file=dataset.origin.file, remedy="Give " + option("fps", rate) + "."
        )
    if not (waits := present(videos.cells(_PERCENT))).any():
        return dataset
    given: dict[str, Any] = {}
    if (reference := how.hints.reference) is not None:
        given = dict(zip(reference.videos.id, reference.videos.size, strict=True))
        if len(given) == len(videos) == 1:
            given = {videos.id[0]: reference.videos.size[0]}
    others = [how.size or given.get(name, (np.nan, np.nan)) for name in videos.id]
    width, height = np.where(np.isnan(videos.size), others, videos.size).T
    dataset = dataset.replace(videos=videos.replace(width=width, height=height))
    dataset.require_sizes(
        "a Label Studio box, which is in percent,",
        "Give it with " + option("size") + " or " + option("manifest") + ".",
        np.unique(dataset.box_segment),
    )
    dataset = in_pixels(dataset, waits)
    extra = {name: cells for name, cells in dataset.videos.extra.items() if name != _PERCENT}
    return dataset.replace(videos=dataset.videos.replace(extra))
