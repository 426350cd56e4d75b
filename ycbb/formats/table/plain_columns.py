"""Bring the other ways of writing a row to video, segment, frame, label and four corners."""

import re
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from ycbb.core.arrays import Floats, objects, present, take_or
from ycbb.core.errors import in_words, quoted
from ycbb.core.geometry import CORNERS
from ycbb.core.grouping import best_rows, factorize, group_rows
from ycbb.core.names import parse_clip_name, parse_frame_name, stem_of
from ycbb.core.origin import OUTSCORED, Origin
from ycbb.core.warnings import on_file
from ycbb.formats.building import masks
from ycbb.formats.building.images import named_apart
from ycbb.formats.parsing.headers import column_key
from ycbb.formats.parsing.json_documents import REJECTED
from ycbb.formats.parsing.sheet import Sheet
from ycbb.formats.parsing.source import number_or_nan
from ycbb.formats.replies.log import BoxKey
from ycbb.formats.table.columns import BOX_KEYS, CENTRE, SIDES, aliases_for
from ycbb.formats.table.replies import SUGGESTIONS, with_reply_boxes
from ycbb.formats.table.times import with_frames, with_stated_clock

_VIDEO_FILES = ("videopath", "videofile", "videofilename")
_NO_NAMES = (
    "video", "label", "object", "object_name", "worker", "batch", "assignment", "status", "reply",
    "family", "sentence", "subset", "outside", "occluded", "generated", "width", "height",
    "accepted_at", "submitted_at", "box_format", "mask", *BOX_KEYS, *CORNERS,
)  # fmt: skip
_Four = tuple[float, float, float, float]


def in_plain_columns(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    if "fps" in sheet and not ("frame" in sheet or "image" in sheet or "reply" in sheet):
        sheet = sheet.changed(fps=None)  # Frames that are found from times are the reference's.
    sheet, origin = _with_places(sheet, origin)
    sheet, origin = _with_corners(sheet, origin)
    if "time_s" in sheet and "frame" not in sheet:
        sheet, origin = with_frames(sheet, origin)
    elif "time_s" in sheet and sheet.source.hints.reference is None:
        sheet = with_stated_clock(sheet)
    if "score" in sheet and "object" in sheet and _has_candidates(sheet):
        sheet, origin = _without_rival_rows(sheet, origin)
    return _without_box_sides(sheet, origin)


def _with_places(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """Give each row its video, and its frame where that is in an image's name."""
    if "video" not in sheet:
        return _with_video(sheet, origin)
    if column_key(sheet.headings["video"]) in _VIDEO_FILES:
        sheet, origin = _with_stems(sheet, origin)
    if "image" in sheet and not ("frame" in sheet or "time_s" in sheet):
        sheet, origin = _with_frames_of_images(sheet, origin)
    return sheet, origin


def _with_corners(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """Give each row four corners, from its reply, sides, list, mask or point."""
    if all(name in sheet for name in CENTRE):
        x, y, width, height = map(sheet.numbers, (*CENTRE, *SIDES))
        sheet = sheet.changed(None, xtl=x - width / 2, ytl=y - height / 2)
    if all(side in sheet for side in SIDES) and _are_points_in_frames(sheet):
        aliases = {k: name for k, name in sheet.aliases.items() if name not in (*CORNERS, *SIDES)}
        sheet = replace(sheet, aliases=aliases)
    has_boxes = all(c in sheet for c in CORNERS) and not np.isnan(sheet.numbers("xtl")).all()
    if "reply" in sheet and not has_boxes:
        sheet, origin = with_reply_boxes(sheet, origin)
    elif all(side in sheet for side in SIDES):
        sheet, origin = _from_sides(sheet, origin)
    elif not has_boxes and (key := next(filter(sheet.__contains__, BOX_KEYS), None)):
        sheet, origin = _from_lists(sheet, origin, key)
    if "mask" in sheet:
        sheet = _from_masks(sheet)
    if "x" in sheet and "y" in sheet:
        sheet = _from_points(sheet)
    return sheet, origin


def _has_candidates(sheet: Sheet) -> bool:
    """Whether scored rows of one object are rivals, and no column that parts them is missing."""
    hints = sheet.source.hints
    reference = sheet.source.hints.reference
    if hints.top_score or not hints.wants_one_box or reference is None:
        return hints.top_score
    has_segments = "segment" in sheet or len(reference.segments) == len(reference.videos)
    has_frames = "frame" in sheet or (reference.segments.frames <= 1).all()
    return bool(has_segments and has_frames and not np.isnan(sheet.numbers("score")).any())


def _without_rival_rows(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """Keep the best of the rows for one named object in a frame, since a track holds only one."""
    texts = (sheet.codes(name)[0] for name in ("video", "worker", "batch", "label", "object"))
    numbers = (np.unique(sheet.numbers(n), return_inverse=True)[1] for n in ("segment", "frame"))
    cell, first = group_rows(*texts, *numbers)
    if len(first) == len(cell):
        return sheet, origin
    best = np.sort(best_rows(cell, sheet.numbers("score")))
    return sheet.changed(best), origin.adding(set_aside={OUTSCORED: len(cell) - len(best)})


def _without_box_sides(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """A width and height that only repeat each box's own are no frame size."""
    if not all(name in sheet for name in ("width", "height", *CORNERS)):
        return sheet, origin
    left, top, right, bottom, width, height = map(sheet.numbers, (*CORNERS, "width", "height"))
    with np.errstate(all="ignore"):
        gap = np.fmax(np.abs(right - left - width), np.abs(bottom - top - height))
    if (gap > 1).any() or not ((gap <= 1) & (left + top > 2)).any():
        return sheet, origin
    note = on_file(
        origin.file, "box sides", "width and height are each box's own, so they are no frame size."
    )
    return sheet.changed(width=None, height=None), origin.with_warnings(note)


def _with_video(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """Take the video from each row's image, or else from the file's name."""
    if "image" not in sheet:
        if not sheet.source.data:
            return sheet, origin
        video, number = parse_clip_name(sheet.source.stem)
        numbers = {} if "segment" in sheet else {"segment": number}
        sheet = sheet.changed(None, video=video, **numbers)
        others = [quoted(h) for h in sheet.other_headings(_NO_NAMES) if _may_name(sheet, h)][:8]
        is_one_clip = len(np.unique(sheet.numbers("segment"))) == 1 and bool(numbers)
        note = on_file(
            origin.file,
            "no video column",
            f"it has no video column, so it is taken for the video {quoted(video)}."
            + (f" If {in_words(others, 'or')} names the video, rename it." if others else ""),
        )
        origin = origin.replace(named_by_file=is_one_clip)
        if others or not sheet.source.hints.reference:
            origin = origin.with_warnings(note)
        return sheet, origin
    codes, cells = sheet.codes("image")
    sheet.source.refuse(~present(cells)[codes], cells[codes], "the image needs a name", sheet.place)
    stems, notes = named_apart(sheet.source.file, cells[:-1].tolist())
    found = [parse_frame_name(stem) or (stem, 0, 0) for stem in stems]
    parts = zip(("video", "segment", "frame"), map(objects, zip(*found, strict=True)), strict=True)
    columns = {name: values[codes] for name, values in parts if name not in sheet}
    if "time_s" in sheet:
        columns.pop("frame", None)
    typed = {name: own if name == "video" else own.astype(int) for name, own in columns.items()}
    return sheet.changed(image=None, **typed), origin.with_warnings(*notes)


def _may_name(sheet: Sheet, heading: str) -> bool:
    """Whether a column holds words or is headed like a name, as one of videos would."""
    if re.search("vid|clip|movie|im(a?g)|pic|photo|file|path|url|seq", column_key(heading)):
        return True
    cells = (cell for cell in sheet.frame[heading].head(50) if isinstance(cell, str))
    return any(re.match(r"[^\[{]", cell) and np.isnan(number_or_nan(cell)) for cell in cells)


def _with_stems(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    sheet.video_ids()
    codes, paths = sheet.codes("video")
    stems, notes = named_apart(sheet.source.file, paths[:-1].tolist())
    return sheet.changed(video=objects(stems)[codes]), origin.with_warnings(*notes)


def _with_frames_of_images(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    """Where a segment has several images, the number in each one's name is its frame."""
    codes, names = sheet.codes("image")
    clip, first = group_rows(sheet.codes("video")[0], sheet.codes("segment")[0])
    if (codes == codes[first][clip]).all():
        return sheet, origin
    stems = [stem_of(name or "") for name in names]
    numbers = (re.findall("[0-9]{1,9}$", stem) or [-1] for stem in stems)
    own = [
        at[2] if (at := parse_frame_name(s)) else int(n[0])
        for s, n in zip(stems, numbers, strict=True)
    ]
    frames = np.array(own)[codes]
    expected = "with no frame column, the image's name must end in its frame's number"
    sheet.source.refuse(frames < 0, names[codes], expected, sheet.place, "Add a frame column.")
    text = "it has no frame column, so the number in each image's name is taken for its frame."
    return sheet.changed(frame=frames), origin.with_warnings(
        on_file(origin.file, "frames by name", text)
    )


def _from_masks(sheet: Sheet) -> Sheet:
    """Give a box to each row that has only a mask. A mask's own size is the frame's."""
    xyxy = np.stack([sheet.numbers(corner) for corner in CORNERS], axis=1)
    size = np.stack([sheet.numbers(side) for side in ("width", "height")], axis=1)
    if not len(rows := np.flatnonzero(np.isnan(xyxy).all(axis=1))):
        return sheet
    cells = sheet.cells("mask")
    found = [masks.box_and_size(cells[row]) for row in rows]
    sheet.source.refuse(
        np.array([each is None for each in found]),
        [cells[row] for row in rows],
        f"{sheet.headings['mask']} must be {masks.EXPECTED}",
        lambda k: sheet.place(rows[k]),
    )
    xyxy[rows], own = (np.array(each) for each in zip(*filter(None, found), strict=True))
    xyxy[rows] *= np.tile(np.nan_to_num(size[rows] / own, nan=1), 2)
    size[rows] = np.where(np.isnan(size[rows]), own, size[rows])
    columns = dict(zip((*CORNERS, "width", "height"), np.hstack([xyxy, size]).T, strict=True))
    return sheet.changed(None, mask=None, **columns)


def _from_sides(sheet: Sheet, origin: Origin) -> tuple[Sheet, Origin]:
    left, top, width, height = map(sheet.numbers, ("xtl", "ytl", *SIDES))
    if sheet.headings["xtl"].lower() == "x":
        origin = origin.with_warnings(
            on_file(origin.file, "top left", "x and y are taken for the top left corner.")
        )
    return sheet.changed(xbr=left + width, ybr=top + height), origin


def _are_points_in_frames(sheet: Sheet) -> bool:
    """x, y, width and height are a box, unless the last two are the frame's, as in queries."""
    headings = [column_key(sheet.headings[name]) for name in ("xtl", SIDES[0])]
    if headings != ["x", "width"] or "video" not in sheet:
        return False
    sides = np.stack([sheet.numbers(side) for side in SIDES], axis=1)
    if (reference := sheet.source.hints.reference) is not None:
        known = len(reference.videos)
        video = factorize([*reference.videos.id, *sheet.video_ids()])[0][known:]
        size = take_or(reference.videos.size, np.where(video < known, video, -1), np.nan)
        if (stated := present(size[:, 0])).any():
            return bool((sides == size)[stated].all())
    video, first = group_rows(sheet.codes("video")[0])
    is_queries = all(name in sheet for name in ("object", "frame", "time_s"))
    return is_queries and np.array_equal(sides, sides[first[video]], equal_nan=True)


def _from_points(sheet: Sheet) -> Sheet:
    """A point is a box with no size. Beside a box, x and y are columns like any other."""
    if any(not np.isnan(sheet.numbers(corner)).all() for corner in CORNERS):
        return sheet
    x = sheet.numbers("x")
    y = sheet.numbers("y")
    for name, own, other in (("x", x, y), ("y", y, x)):
        is_bad = np.isinf(own) | (np.isnan(own) & ~np.isnan(other))
        sheet.source.refuse(is_bad, own, f"{name} must be a number", sheet.place)
    return sheet.changed(x=None, y=None, xtl=x, ytl=y, xbr=x, ybr=y)


def _from_lists(sheet: Sheet, origin: Origin, key: str) -> tuple[Sheet, Origin]:
    heading = sheet.headings[key]
    cells = sheet.cells(key)
    boxes = list(map(_four_numbers, cells))
    is_bad = np.array([box is None for box in boxes])
    sheet.source.refuse(is_bad, cells, f"{heading} must be a list of four numbers", sheet.place)
    xyxy: Floats = np.array(boxes, float)
    layouts = sheet.text("box_format")
    is_known = np.array([layout in (None, "xyxy", "xywh") for layout in layouts])
    sheet.source.refuse(~is_known, layouts, "box_format must be xyxy or xywh", sheet.place)
    xyxy[layouts == "xywh", 2:] += xyxy[layouts == "xywh", :2]
    if key in SUGGESTIONS:
        origin = origin.with_detail(BoxKey(heading, SUGGESTIONS[key]))
    corners = dict(zip(CORNERS, xyxy.T, strict=True))
    return sheet.changed(**{key: None}, box_format=None, **corners), origin


def _four_numbers(cell: Any) -> _Four | None:
    """Parse a cell as a box. A blank gives NaN, and what is no box gives None."""
    if isinstance(cell, str):
        text = cell.strip().strip("[]()")
        cell = (text.split(",") if "," in text else text.split()) if text else None
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if cell is None or cell == [] or cell != cell:
        return (np.nan,) * 4
    if isinstance(cell, dict):
        aliases = aliases_for(cell)
        named = {aliases.get(key): value for key, value in cell.items()}
        cell = [named.get(corner) for corner in CORNERS]
    try:
        return (*map(float, msgspec.convert(cell, tuple[Any, Any, Any, Any])),)  # type: ignore[return-value]
    except (*REJECTED, TypeError, ValueError, OverflowError):
        return None
