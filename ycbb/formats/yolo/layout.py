"""Where a YOLO folder keeps its labels, its images and the names of its classes."""

import os
import re
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path, PurePath
from typing import Any

from ycbb.core.errors import InputError
from ycbb.core.splits import TESTING, TRAINING, VALIDATION, split_name
from ycbb.core.storage.files import read_text
from ycbb.formats.building.classes import Classes

_CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
SETTINGS = (".yaml", ".yml")


def files_in(folder: Path) -> Iterator[Path]:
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
    return is_label_name(path)


def is_label_name(path: PurePath) -> bool:
    """Whether a text file may hold labels, and is no list of classes or of images."""
    is_list = re.fullmatch(r"readme.*|train|val(id)?|test", path.stem.lower())
    return not (is_list or path.name.lower() in _CLASS_LISTS)


def label_files(root: Path, files: list[Path]) -> list[Path]:
    in_labels = [path for path in files if _is_labels(path, root, True)]
    return in_labels or [path for path in files if _is_labels(path, root, False)]


def image_place(path: Path) -> Path:
    """Return where the image of a label file lies, without its suffix."""
    parts = list(path.with_suffix("").parts)
    for k in [k for k, part in enumerate(parts[:-1]) if part.lower() in ("labels", "images")][-1:]:
        parts[k] = "images"
    return Path(*parts)


def pictures_for(files: list[Path], labelled: list[Path]) -> dict[Path, list[Path]]:
    """Find pictures by `image_place`, beside the given folder or beside labels/ itself."""
    beside = {image_place(path).parent for path in labelled}
    near = (path for folder in beside if folder.is_dir() for path in sorted(folder.iterdir()))
    found: dict[Path, list[Path]] = {}
    for path in dict.fromkeys([*files, *near]):
        if path.suffix.lower() in PICTURES:
            moved = path.parent / "images" / path.stem
            is_loose = moved.parent in beside and not moved.parent.is_dir()
            found.setdefault(moved if is_loose else image_place(path), []).append(path)
    return found


def split_in(parts: Sequence[str]) -> str | None:
    return next((s for s in map(split_name, parts) if s in (TRAINING, VALIDATION, TESTING)), None)


def classes_for(folder: Path, root: Path) -> Classes | None:
    """The nearest list above these label files. Past `root`, only a layout's own folders count."""
    for place in (folder, *folder.parents):
        paths = sorted(place.iterdir())
        for path in (each for each in paths if each.suffix.lower() in SETTINGS):
            if "names" in (settings := _settings(path)):
                shape = re.findall("[0-9]{1,3}", str(settings.get("kpt_shape", "")))[:2]
                return Classes(
                    _listed_names(path, settings["names"]), prod(map(int, shape)) if shape else 0
                )
        for path in (p for p in paths if p.name.lower() in _CLASS_LISTS or p.suffix == ".names"):
            return Classes([line.strip() for line in read_text(path).strip().splitlines()])
        if (
            root.is_relative_to(place)
            and place.name.lower() != "labels"
            and not split_in([place.name])
        ):
            break
    return None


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
