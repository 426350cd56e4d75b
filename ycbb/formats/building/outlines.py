"""Polygons and rotated boxes as the upright box around their part within the frame."""

from collections.abc import Sequence

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.geometry import past_edge


def enclosing_boxes(outlines: Sequence[Floats], sizes: Floats) -> Floats:
    """Each outline is (points, 2). One that misses its frame altogether is left unclipped."""
    if not outlines:
        return np.empty((0, 4))
    points = np.concatenate(outlines)
    starts = np.cumsum([0, *map(len, outlines[:-1])])
    xyxy = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
    for row in np.flatnonzero(past_edge(xyxy, sizes) & (np.abs(xyxy) < 1e9).all(axis=1)).tolist():
        import shapely

        outline = outlines[row]
        shape = (
            shapely.Polygon(outline)
            if len(outline) > 2
            else shapely.MultiPoint(outline).convex_hull
        )
        frame = shapely.box(0, 0, *np.nan_to_num(sizes[row], nan=1e9))
        if not (inside := shapely.make_valid(shape).intersection(frame)).is_empty:
            xyxy[row] = inside.bounds
    return xyxy


def rotated_corners(xyxy: Floats, degrees: float) -> Floats:
    """Turned clockwise on the screen, about the centre."""
    centre = (xyxy[:2] + xyxy[2:]) / 2
    half = (xyxy[2:] - xyxy[:2]) / 2
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    corners = half * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return np.asarray(np.round(centre + corners @ np.array([[cos, sin], [-sin, cos]]), 9))
