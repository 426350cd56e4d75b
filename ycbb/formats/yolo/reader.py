"""From a YOLO folder to a Dataset."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ycbb.core.arrays import Floats, Ints, objects, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import ContentError, InputError, counted, listed
from ycbb.core.geometry import scaled
from ycbb.core.grouping import factorize, group_rows, rank_in_group
from ycbb.core.messages import Message, Words, option
from ycbb.core.names import parse_clip_name, stem_of
from ycbb.core.progress import steps
from ycbb.core.storage.files import read_text
from ycbb.core.tables import Boxes
from ycbb.core.warnings import on_file
from ycbb.formats.building.classes import Classes
from ycbb.formats.building.images import Image, addresses, from_images
from ycbb.formats.building.sequences import as_sequences
from ycbb.formats.format import Import
from ycbb.formats.parsing.source import Source
from ycbb.formats.yolo import layout
from ycbb.formats.yolo.layout import image_place
from ycbb.video.images import upright_size
from ycbb.video.media_folder import VIDEO_SUFFIXES

_FRAME_OF_VIDEO = re.compile(r"(.+)_([1-9][0-9]{0,5})")


class Row(NamedTuple):
    file: Path
    line: int
    label: str
    values: Floats
    ends_in_one: bool
    """Whether its last value is a bare 1, which may be a track's id or a confidence."""

    def error(self, cause: str, remedy: Words) -> ContentError:
        return ContentError(cause, file=self.file, place=f"line {self.line}", remedy=remedy)


def rows_of(path: Path, classes: Classes) -> list[Row]:
    """Read a label file's rows, without their keypoints."""
    source = Source(str(path), b"")
    rows = []
    names = classes.names
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        cells = re.split(r"[\s;,]+" if "." in line else r"[\s;]+", line.strip())
        if not (cells := [cell.replace(",", ".") for cell in cells if cell]):
            continue
        values = source.numbers(cells, "each value", f"line {number}".format)
        if values[0] % 1 or not 0 <= values[0] < (most := len(names) or 10**6):
            cause = f"the class must be a number from 0 to {most - 1:,}, not {cells[0]}"
            raise source.error(cause, f"line {number}", "Check the list of classes.")
        label = names[int(values[0])] if names else f"class {values[0]:.0f}"
        kept = np.append(values[1:5], values[5 + classes.keypoint_values :])
        rows.append(Row(path, number, label, kept, len(kept) == 5 and cells[-1] == "1"))
    return rows


def boxes_of(rows: list[Row]) -> Floats:
    """Corners, score and track. Ultralytics ends a row with a confidence, a track's id, or both.

    One row could be several things, so all of them decide together.
    """
    lengths = {len(row.values) for row in rows}
    if len(lengths) == 1 and all(map(_has_keypoints, rows)):
        rows = [row._replace(values=row.values[:4]) for row in rows]
        lengths = {4}
    last = np.array([row.values[-1] for row in rows if len(row.values) > 4])
    is_whole = bool(len(last)) and not (last % 1).any()
    are_boxes = max(lengths, default=4) <= 5 or (max(lengths) == 6 and is_whole)
    has_ids = is_whole and (last.max() > 1 or (are_boxes and 6 in lengths) or not last.min())
    return np.array([_box_of(row, has_ids, are_boxes) for row in rows], float).reshape(-1, 6)


def _box_of(row: Row, has_ids: bool, are_boxes: bool) -> tuple[float, ...]:
    values = row.values
    track = -1
    score = np.nan
    if has_ids and len(values) > 4 and (are_boxes or values[-1] > 1 or len(values) % 2):
        track = min(values[-1], 2**40)
        values = values[:-1]
    if len(values) % 2:
        score = values[-1]
        values = values[:-1]
    if len(values) < 4 or (np.abs(values - 0.5) > 1).any():
        raise row.error(
            "a row needs a class, and a centre and size or a polygon in fractions from 0 to 1",
            "Divide pixels by the image's width and height.",
        )
    points = values.reshape(-1, 2)
    if len(points) == 2:
        centre, size = points
        points = np.array([centre - size / 2, centre + size / 2])
    return *points.min(axis=0), *points.max(axis=0), score, track


def _has_keypoints(row: Row) -> bool:
    """Each is x, y and a mark of 0, 1 or 2, which no polygon has at every third value."""
    marks = row.values[6::3]
    return len(row.values) % 3 == 1 and len(marks) > 0 and bool(np.isin(marks, (0, 1, 2)).all())


def read(source: Source, unpacked: Path | None = None) -> Dataset:
    """Read a folder. Its boxes stay fractions until `in_pixels` scales them."""
    given = unpacked or Path(source.file)
    root = (given if given.is_dir() else given.parent).absolute()
    files = list(layout.files_in(root))
    if not (labelled := layout.label_files(root, files)):
        remedy = "Give the folder that has labels/."
        raise source.error("no label files are beside it", remedy=remedy)
    classes = _classes(source, root, labelled)
    rows = [rows_of(path, classes[path.parent]) for path in steps(labelled, "Reading labels")]
    every = [row for own in rows for row in own]
    table = boxes_of(every)
    image = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    images = _images(root, files, labelled)
    ids = table[:, 5].astype(np.int64)
    _refuse_repeated_ids(every, image, ids)
    images = _as_frames_of_videos(source, images, files)
    tracked = [
        (key, images[k].name) for key, k in zip(ids.tolist(), image, strict=True) if key >= 0
    ]
    images, notes = as_sequences(source, images, tracked)
    notes += _about_numbered_names(source, images)
    if not all(each.names for each in classes.values()):
        text = "it has no data.yaml or classes.txt, so the classes are named by their numbers."
        notes.append(on_file(source.file, "no class names", text, bears_on_result=True))
    boxes = Boxes.of(track=image, xyxy=table[:, :4], score=table[:, 4])
    dataset = from_images(source, images, boxes, objects(row.label for row in every), ids)
    places = zip(addresses(source, images)[0], images, strict=True)
    split_of = {at[0]: layout.split_in(each.name.split("/")[:-1]) for at, each in places}
    first, *others = classes.values()
    origin = dataset.origin.with_warnings(*notes)
    if all(each == first for each in others):
        origin = origin.with_detail(first)
    videos = dataset.videos.replace(subset=objects(map(split_of.get, dataset.videos.id)))
    return dataset.replace(videos=videos, origin=origin)


def _refuse_repeated_ids(rows: list[Row], image: Ints, ids: Ints) -> None:
    """Ultralytics adds every frame to one file when it is given the frames one by one."""
    if rows and all(row.ends_in_one for row in rows):
        label, _ = factorize(row.label for row in rows)
        ids = np.where(rank_in_group(group_rows(image, label)[0]).any(), 1, ids)
    is_repeat = (ids >= 0) & (rank_in_group(group_rows(image, ids)[0]) > 0)
    for row in np.flatnonzero(is_repeat)[:1]:
        raise rows[row].error(
            f"the track {ids[row]} comes twice in one file, so it holds several frames, and does "
            "not say where each begins",
            "Track the video's file, which gives a label file for each frame. If that number is a "
            "confidence, write it with a decimal point.",
        )


def _as_frames_of_videos(source: Source, images: list[Image], files: list[Path]) -> list[Image]:
    """Ultralytics calls a video's label files VIDEO_1.txt and so on, counting from 1."""
    reference = source.hints.reference
    asked = set() if reference is None else set(reference.videos.id)
    known = asked | {path.stem for path in files if path.suffix.lower() in VIDEO_SUFFIXES}
    placed = []
    for image in images:
        stem = stem_of(image.name)
        found = _FRAME_OF_VIDEO.fullmatch(stem)
        if found and not image.size and stem not in asked:
            clip = (found[1], 0) if found[1] in asked else parse_clip_name(found[1])
            if found[1] in known or clip[0] in asked:
                image = replace(image, stated=(*clip, int(found[2]) - 1))
        placed.append(image)
    return placed


def _about_numbered_names(source: Source, images: list[Image]) -> list[Message]:
    loose = (stem_of(each.name) for each in images if not (each.stated or each.size))
    starts = Counter(found[1] for stem in loose if (found := _FRAME_OF_VIDEO.fullmatch(stem)))
    if not (videos := [name for name, count in starts.items() if count > 1]):
        return []
    text = (
        "each label file is read as a still image. If they are the frames of "
        f"{listed(videos)}, put the video beside labels/, or give " + option("reference") + "."
    )
    return [on_file(source.file, "frames or stills", text, bears_on_result=True)]


def _classes(source: Source, root: Path, labelled: list[Path]) -> dict[Path, Classes]:
    """Find each folder's classes. Predictions have no list, and go by their reference's."""
    known = source.hints.reference and source.hints.reference.origin.detail(Classes)
    otherwise = known or Classes([])
    folders = dict.fromkeys(path.parent for path in labelled)
    return {folder: layout.classes_for(folder, root) or otherwise for folder in folders}


def _images(root: Path, files: list[Path], labelled: list[Path]) -> list[Image]:
    """One for each label file, and then those that have none, since they show no object."""
    pictures = layout.pictures_for(files, labelled)
    places = list(map(image_place, labelled))
    folders = {place.parent for place in places}
    top = image_place(root / "any").parent
    places += sorted(p for p in pictures.keys() - set(places) if p.parent in folders)
    return [
        Image(Path(os.path.relpath(place, top)).as_posix() + ".jpg", _size(pictures.get(place, [])))
        for place in steps(places, "Reading sizes")
    ]


def _size(pictures: list[Path]) -> dict[str, float]:
    if len(sizes := set(map(upright_size, pictures))) > 1:
        cause = (
            f"it has the name of {pictures[1].name} and another size, and they share one label file"
        )
        raise InputError(cause, file=pictures[0], remedy="Remove or rename one.")
    return dict(zip(("width", "height"), sizes.pop(), strict=True)) if sizes else {}


def in_pixels(dataset: Dataset, how: Import) -> Dataset:
    """Where an image is not at hand, the reference or the user may know its size."""
    videos = dataset.videos
    size = dataset.videos.size
    if (reference := how.hints.reference) is not None:
        row_of = {video: row for row, video in enumerate(reference.videos.id)}
        rows = np.array([row_of.get(video, -1) for video in videos.id], np.int64)
        size = np.where(np.isnan(size), take_or(reference.videos.size, rows, np.nan), size)
    size = np.where(np.isnan(size), how.size or np.nan, size)
    video = dataset.segments.video[dataset.box_segment]
    if len(lacking := np.unique(video[np.isnan(size[video, 0])])):
        raise InputError(
            f"YOLO's boxes are fractions of their image, and {counted(len(lacking), 'image')} "
            f"cannot be found: {listed(videos.id[lacking])}",
            file=dataset.origin.file,
            remedy="Put them in images/ beside labels/, or state their size with "
            + option("size")
            + ".",
        )
    boxes = dataset.boxes.replace(xyxy=scaled(dataset.boxes.xyxy, size[video]).round(2))
    return dataset.replace(videos=videos.replace(width=size[:, 0], height=size[:, 1]), boxes=boxes)
