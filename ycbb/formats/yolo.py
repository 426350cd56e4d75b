"""A YOLO folder: a text file of `class cx cy w h` for each image, in fractions of its size."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.core.arrays import Floats, objects, take_or
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.files import read_bytes, read_text
from ycbb.core.geometry import scaled
from ycbb.core.progress import steps
from ycbb.core.splits import TESTING, TRAINING, VALIDATION, split_name
from ycbb.core.tables import Boxes
from ycbb.core.warnings import on_file
from ycbb.formats.building.images import Image, addresses, from_images
from ycbb.formats.building.sequences import as_sequences
from ycbb.formats.format import Format, Import
from ycbb.formats.parsing.source import Source
from ycbb.video.images import upright_size

_FRACTION = rb"-?(?:[01](?:[.,][0-9]+)?|[0-9]?\.[0-9]+e-[0-9]+|[0-9]e-[0-9]+|\.[0-9]+)"
_ROW = re.compile(rb"(?i)\s*[0-9]+(?:\.0+)?(?:[ \t,;]+%s){4}(?![0-9.])" % _FRACTION)
_CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_SETTINGS = (".yaml", ".yml")


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        shown = (name for name in sorted(folders) if not name.startswith((".", "__MACOSX")))
        # People link their folders of images, and a link upwards would never end.
        folders[:] = [n for n in shown if not real.is_relative_to(Path(parent, n).resolve())]
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _is_labels(path: Path, root: Path, has_labels_folder: bool) -> bool:
    if path.suffix.lower() != ".txt" or path.name.lower() in _CLASS_LISTS:
        return False
    if has_labels_folder:
        return (
            "labels" in map(str.lower, path.relative_to(root.parent).parts[:-1])
            or root.parent.name.lower() == "labels"
        )
    return not re.fullmatch(r"readme.*|train|val(id)?|test", path.stem.lower())


def _label_files(root: Path, files: list[Path]) -> list[Path]:
    in_labels = [path for path in files if _is_labels(path, root, True)]
    return in_labels or [path for path in files if _is_labels(path, root, False)]


def _is_folder(source: Source) -> bool:
    root = Path(source.file).absolute()
    found = _label_files(root, list(_files(root)))
    heads = (read_bytes(path, protect=False)[:200] for path in found if path.stat().st_size)
    starts = islice(filter(bytes.strip, heads), 3)
    rows = (_ROW.match(head) for head in starts if not re.match(rb"\s*([^,\s]+,){6}", head))
    # A row of MOT or VATIC may start with as many noughts and ones, but not with fractions.
    return any(
        row and re.search(rb"0[.,][0-9]*[1-9][0-9]*[ \t;]|\.[0-9]*[1-9]", row[0]) for row in rows
    )


def read(source: Source) -> Dataset:
    given = Path(source.file)
    root = (given if given.is_dir() else given.parent).absolute()
    files = list(_files(root))
    labelled = _label_files(root, files)
    if not labelled:
        raise source.error(
            "no label files are beside it", remedy="Give the folder that has labels/."
        )
    names, has_keypoints, notes = _classes(source, root, files)
    pictures = _pictures(files, labelled)
    rows = [_rows(path, len(names), has_keypoints) for path in steps(labelled, "Reading labels")]
    shown = [pictures.pop(_twin(path), None) for path in labelled]
    folders = {each.parent for each in shown if each}
    # YOLO has no file for an image with no object.
    empty = [picture for picture in pictures.values() if picture.parent in folders]
    images = [
        Image(_name(root, _twin(path)), _size(picture))
        for path, picture in steps(
            [*zip(labelled, shown, strict=True), *zip(empty, empty, strict=True)], "Reading sizes"
        )
    ]
    image, table = np.repeat(np.arange(len(rows)), list(map(len, rows))), np.concatenate(rows)
    class_, ids = table[:, 0].astype(int), table[:, 6].astype(np.int64)
    tracked = [
        (key, images[k].name) for key, k in zip(ids.tolist(), image, strict=True) if key >= 0
    ]
    images, guesses = as_sequences(source, images, tracked)
    labels = objects(names[k] if names else f"class {k}" for k in class_)
    boxes = Boxes.of(track=image, xyxy=table[:, 1:5], score=table[:, 5])
    dataset = from_images(source, images, boxes, labels, ids)
    split_of = {
        at[0]: _split(each.name)
        for at, each in zip(addresses(source, images)[0], images, strict=True)
    }
    videos = dataset.videos.but(subset=objects(map(split_of.get, dataset.videos.id)))
    return dataset.but(videos=videos).noting(*notes, *guesses)


def _twin(path: Path) -> Path:
    """Where the image of a label file lies, without its suffix."""
    parts = list(path.with_suffix("").parts)
    for k in [k for k, part in enumerate(parts[:-1]) if part.lower() in ("labels", "images")][-1:]:
        parts[k] = "images"
    return Path(*parts)


def _name(root: Path, twin: Path) -> str:
    return Path(os.path.relpath(twin, _twin(root / "x").parent)).as_posix() + ".jpg"


def _pictures(files: list[Path], labelled: list[Path]) -> dict[Path, Path]:
    """Those of the folder, and those that lie beside it where only labels/ was given."""
    beside = {_twin(path).parent for path in labelled}
    every = [
        *files,
        *(path for folder in beside if folder.is_dir() for path in sorted(folder.iterdir())),
    ]
    return {_twin(path): path for path in every if path.suffix.lower() in _PICTURES}


def _size(picture: Path | None) -> dict[str, float]:
    return dict(zip(("width", "height"), upright_size(picture), strict=True)) if picture else {}


def _split(name: str) -> str | None:
    found = (split_name(part) for part in name.split("/")[:-1])
    return next((each for each in found if each in (TRAINING, VALIDATION, TESTING)), None)


def _classes(source: Source, root: Path, files: list[Path]) -> tuple[list[str], bool, list[str]]:
    """The names by number, whether rows end in keypoints, and warnings."""
    above = [root.parent] * (root.name.lower() == "labels" or bool(_split(f"{root.name}/")))
    above += [root.parent.parent] * bool(
        above and (root.parent.name.lower() == "labels" or _split(f"{root.parent.name}/"))
    )
    near = [
        *sorted(files, key=lambda path: len(path.parts)),
        *(p for each in above for p in sorted(each.iterdir())),
    ]
    for path in (p for p in near if p.suffix.lower() in _SETTINGS):
        if "names" in (settings := _settings(path)):
            return _listed_names(path, settings["names"]), "kpt_shape" in settings, []
    for path in (p for p in near if p.name.lower() in _CLASS_LISTS or p.suffix == ".names"):
        return [line.strip() for line in read_text(path).strip().splitlines()], False, []
    text = "it has no data.yaml or classes.txt, so the classes are named by their numbers."
    return [], False, [on_file(source.file, "no class names", text, changes_result=True)]


def _settings(path: Path) -> dict[str, Any]:
    import yaml

    try:
        # Every value stays text, so that a class called "no" is not taken for false.
        found = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = mark and f"line {mark.line + 1}"
        raise InputError(
            "this is not valid YAML", file=path, place=place, remedy="Correct it."
        ) from None
    return {key.lower(): value for key, value in found.items()} if isinstance(found, dict) else {}


def _listed_names(path: Path, names: Any) -> list[str]:
    if isinstance(names, dict) and all(re.fullmatch("[0-9]{1,5}", key) for key in names):
        by_number = {int(key): name for key, name in names.items()}
        names = [by_number.get(k, f"class {k}") for k in range(max(by_number, default=-1) + 1)]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError("names must list the classes, or map each number to one", file=path)
    return [name.strip() for name in names]


def _rows(path: Path, classes: int, has_keypoints: bool) -> Floats:
    """Class, corners, score and track. A polygon or a rotated box gives the box around it."""
    source, rows = Source(str(path), b""), []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        place = f"line {number}"
        cells = re.split(r"[\s;,]+" if "." in line else r"[\s;]+", line.strip())
        if not (cells := [cell.replace(",", ".") for cell in cells if cell]):
            continue
        class_, *values = source.numbers(cells, "each value", place.format).tolist()
        if not class_.is_integer() or not 0 <= class_ < (classes or 10**6):
            cause = (
                f"the class must be a number from 0 to {(classes or 10**6) - 1:,}, not {cells[0]}"
            )
            raise source.error(cause, place, "Check the list of classes.")
        values = values[:4] if has_keypoints else values
        is_box = len(values) in (4, 5) or (
            len(values) == 6 and cells[-1].isdigit() and values[-1] > 1
        )
        count = 4 if is_box else len(values) // 2 * 2
        points = np.reshape(values[:count], (-1, 2))
        if len(values) < 4 or (np.abs(points - 0.5) > 1).any():
            raise source.error(
                "a row needs a class, and a centre and size or a polygon in fractions from 0 to 1",
                place,
                "Divide pixels by the image's width and height. Keypoints need kpt_shape in "
                "data.yaml.",
            )
        if is_box:
            points = points[0] + points[1] * np.array([[-0.5], [0.5]])
        # Ultralytics ends a row with a confidence, a track's id, or both.
        rest = list(zip(cells[1 + count :], values[count:], strict=False))
        track = (
            rest.pop()[1]
            if rest and rest[-1][0].isdigit() and (len(rest) > 1 or rest[-1][1] != 1)
            else -1
        )
        rows.append(
            [
                class_,
                *points.min(axis=0),
                *points.max(axis=0),
                rest[0][1] if rest else np.nan,
                min(track, 2**40),
            ]
        )
    return np.array(rows, float).reshape(-1, 7)


def _in_pixels(dataset: Dataset, how: Import) -> Dataset:
    """Where an image is not at hand, the reference or the user may know its size."""
    videos, size = dataset.videos, dataset.videos.size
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
            remedy="Put them in images/ beside labels/, or give `ycbb convert` their `size=`.",
        )
    boxes = dataset.boxes.but(xyxy=scaled(dataset.boxes.xyxy, size[video]).round(2))
    return dataset.but(videos=videos.but(width=size[:, 0], height=size[:, 1]), boxes=boxes)


def _is_settings(source: Source) -> bool:
    is_yaml = Path(source.file).suffix.lower() in _SETTINGS
    return is_yaml and bool(re.search(rb"(?mi)^names *:", source.data))


FORMATS = (
    Format("yolo", "folder", read, _is_folder, after_reading=_in_pixels),
    Format("yolo-settings", "text", read, _is_settings, after_reading=_in_pixels),
)
