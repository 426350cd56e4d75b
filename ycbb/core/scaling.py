"""Bring boxes from one frame size to another."""

import numpy as np

from ycbb.core.arrays import Floats, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.geometry import scaled
from ycbb.core.messages import option

WIDTH_PX = 720


def benchmark_size(size: Floats) -> Floats:
    """The 720-wide size with the same aspect ratio."""
    return np.asarray(np.maximum(np.floor(size * WIDTH_PX / size[..., :1] + 0.5), 1))


def scale_between(size: Floats, new_size: Floats) -> Floats:
    """The factors for x and y. They are 1 where either size is unknown."""
    return np.asarray(np.nan_to_num(new_size / size, nan=1))


def sizes_in(dataset: Dataset, other: Dataset) -> Floats:
    """Return, for each segment, the frame size that `other` states for it, or NaN."""
    return take_or(other.segment_size, dataset.segments_in(other), np.nan)


def scales_to(dataset: Dataset, other: Dataset) -> Floats:
    """Return, for each segment, the factors that bring its boxes into the pixels of `other`."""
    return scale_between(dataset.segment_size, sizes_in(dataset, other))


def boxes_scaled(dataset: Dataset, by_segment: Floats) -> Floats:
    return scaled(dataset.boxes.xyxy, by_segment[dataset.box_segment])


def rescaled(dataset: Dataset) -> Dataset:
    dataset.require_sizes(
        option("rescale", True), "Give it with " + option("size") + " or in a manifest."
    )
    return _resized(dataset, benchmark_size(dataset.videos.size))


def resized_like(dataset: Dataset, model: Dataset) -> Dataset:
    """Scale the boxes to the frame sizes that `model` states for its segments."""
    size = dataset.videos.size
    stated = sizes_in(dataset, model)
    known = ~np.isnan(stated).any(axis=1)
    size[dataset.segments.video[known]] = stated[known]
    return _resized(dataset, size)


def _resized(dataset: Dataset, size: Floats) -> Dataset:
    factor = scale_between(dataset.videos.size, size)[dataset.segments.video]
    return dataset.replace(
        videos=dataset.videos.replace(width=size[:, 0], height=size[:, 1]),
        boxes=dataset.boxes.replace(xyxy=boxes_scaled(dataset, factor)),
    )
