"""From a YOLO folder to a Dataset."""

import os
from pathlib import Path

import numpy as np

from ycbb.core.arrays import objects, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.geometry import scaled
from ycbb.core.messages import option
from ycbb.core.progress import steps
from ycbb.core.tables import Boxes
from ycbb.core.warnings import on_file
from ycbb.formats.building.images import Image, addresses, from_images
from ycbb.formats.building.sequences import as_sequences
from ycbb.formats.format import Import
from ycbb.formats.parsing.source import Source
from ycbb.formats.yolo import layout
from ycbb.formats.yolo.layout import Classes, image_place
from ycbb.formats.yolo.rows import boxes_of, rows_of
from ycbb.video.images import upright_size


def read(source: Source) -> Dataset:
    """Read a folder. Its boxes stay fractions until `in_pixels` scales them."""
    given = Path(source.file)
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
    tracked = [
        (key, images[k].name) for key, k in zip(ids.tolist(), image, strict=True) if key >= 0
    ]
    images, notes = as_sequences(source, images, tracked)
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
