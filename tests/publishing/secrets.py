"""Search published files for what must stay private."""

import re

import numpy as np

from tests.running import snapshot


def with_telltale_boxes(dataset):
    """Every corner gets a fraction of its own, so that it can be searched for in any layout."""
    xyxy = dataset.boxes.xyxy
    fractions = (np.arange(xyxy.size).reshape(xyxy.shape) * 10 + 7) / 1e6
    return dataset.replace(boxes=dataset.boxes.replace(xyxy=(np.floor(xyxy) + fractions).round(6)))


def corners_in(folder, dataset):
    numbers = set(re.findall(rb"[0-9]+\.[0-9]+", b" ".join(snapshot(folder).values())))
    return numbers & {repr(corner).encode() for corner in dataset.boxes.xyxy.ravel().tolist()}


def names_in(folder, names):
    files = snapshot(folder)
    everything = b" ".join([*map(str.encode, files), *files.values()])
    return {name for name in names if name.encode() in everything}
