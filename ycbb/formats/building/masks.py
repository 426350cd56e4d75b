"""A mask as the box around it: COCO's run lengths or polygons, or a grid of zeros and ones."""

import re
from typing import Annotated, Any

import msgspec
import numpy as np

from ycbb.core.arrays import Floats, as_array
from ycbb.core.geometry import from_xywh

EXPECTED = "COCO's run-length code, polygons, or a grid of zeros and ones"
_NOTHING = np.full(4, np.nan)
# pycocotools trusts its input, and reads past the end of a code that is cut short.
_CODE = re.compile("(?:[P-o]{0,6}[0-O])+")
_Side = Annotated[int, msgspec.Meta(ge=1, le=2**15)]


class _Runs(msgspec.Struct):
    size: tuple[_Side, _Side]
    counts: str | list[Annotated[int, msgspec.Meta(ge=0, lt=2**31)]]


def box_and_size(mask: Any) -> tuple[Floats, tuple[float, float]] | None:
    """The corners, which are NaN for an empty mask, and the frame's size where it tells that.

    None for what is no mask.
    """
    try:
        if isinstance(mask, str):
            mask = msgspec.json.decode(mask) if mask.strip() else None
        if isinstance(mask, dict):
            return _of_runs(mask)
        if mask is None or (isinstance(mask, float) and np.isnan(mask)) or not len(mask):
            return _NOTHING, (np.nan, np.nan)
        return _of_lists(mask if isinstance(mask, list | tuple) else as_array(mask).squeeze())
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError):
        return None


def _of_runs(mask: dict[str, Any]) -> tuple[Floats, tuple[float, float]] | None:
    from pycocotools import mask as coco

    counts = mask.get("counts")
    counts = counts.decode() if isinstance(counts, bytes) else counts
    runs = msgspec.convert(mask | {"counts": counts}, _Runs)
    height, width = runs.size
    code = {"size": [height, width], "counts": runs.counts}
    if isinstance(runs.counts, list) and sum(runs.counts) == height * width:
        code = coco.frPyObjects(code, height, width)
    elif not (isinstance(runs.counts, str) and _CODE.fullmatch(runs.counts)):
        return None
    xyxy = from_xywh(coco.toBbox([code]))[0]
    if (xyxy[2:] > (width, height)).any():
        return None
    return (xyxy if (xyxy[2:] > xyxy[:2]).all() else _NOTHING), (width, height)


def _of_lists(mask: Any) -> tuple[Floats, tuple[float, float]] | None:
    values = np.concatenate([np.ravel(part) for part in mask])
    is_grid = len({np.shape(part) for part in mask}) == 1 and np.ndim(mask[0]) == 1
    if (
        is_grid
        and len(mask) > 1
        and np.isin(values, (0, 1) if values.max() <= 1 else (0, 255)).all()
    ):
        rows, columns = np.nonzero(mask)
        corners = (columns, rows, columns + 1, rows + 1)
        ends = [
            f(c)
            for f, c in zip((np.min, np.min, np.max, np.max), corners, strict=True)
            if len(rows)
        ]
        return np.array(ends or _NOTHING, float), (len(mask[0]), len(mask))
    if isinstance(mask, np.ndarray) and is_grid and len(mask[0]) != 2:
        return None  # Scores, which only the model's author can threshold.
    points = values.astype(float).reshape(-1, 2)
    if len(points) < 3 or not np.isfinite(points).all():
        return None
    return np.concatenate([points.min(axis=0), points.max(axis=0)]), (np.nan, np.nan)
