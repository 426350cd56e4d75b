"""The benchmark's own files, and where they are looked for when the user names none."""

import os
import re
from pathlib import Path

from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.messages import Words, option
from ycbb.core.progress import announce
from ycbb.core.splits import TESTING, TRAINING, VALIDATION, split_name
from ycbb.core.storage.files import cache_folder as cache_folder, read_text
from ycbb.formats.loading import load

SITE = "http://youcook2.eecs.umich.edu/download"
VALIDATION_BOXES = "yc2_bb_val_annotations.json"
PUBLIC_TEST = "yc2_bb_public_test_annotations.json"
TRAINING_SENTENCES = "yc2_training_vid.json"
CAPTIONS = "youcookii_annotations_trainval.json"
TEST_TIMES = "youcookii_annotations_test_segments_only.json"
RECIPES = "label_foodtype.csv"
SUBSETS = {TRAINING_SENTENCES: TRAINING, VALIDATION_BOXES: VALIDATION, PUBLIC_TEST: TESTING}
FILES = (VALIDATION_BOXES, PUBLIC_TEST, TRAINING_SENTENCES, CAPTIONS, TEST_TIMES)
AS_ARGUMENT = "give an annotation file as the argument"


def _found(name: str) -> Path | None:
    """The authors' code keeps its files in the first of these folders."""
    folders = Path("data/yc2/annotations"), Path(), cache_folder()
    return next((folder / name for folder in folders if (folder / name).exists()), None)


def find_reference(name: str = VALIDATION_BOXES, other_way: Words | None = None) -> Path:
    """`other_way` says how the caller's user names a file, if not with `reference`."""
    if named := os.environ.get("YCBB_REFERENCE"):
        announce(f"using {named}, from YCBB_REFERENCE")
        return Path(named)
    if (path := _found(name)) is None:
        other_way = other_way or "name a file with " + option("reference") + " or YCBB_REFERENCE"
        raise InputError(
            "no reference was found",
            remedy=f"Run `ycbb download` to fetch {name}, which is also at {SITE}. Or "
            + other_way
            + ".",
            kind="no reference",
        )
    announce(f"using {path}")
    return path


def file_of_split(split: str | None, other_way: Words | None = None) -> tuple[Path, str | None]:
    """The default reference, and the split that is still to be chosen from it."""
    subset = split_name(split or "")
    path = find_reference(PUBLIC_TEST if subset == TESTING else VALIDATION_BOXES, other_way)
    return path, None if SUBSETS.get(path.name) == subset else split


def captions_for(reference: Path) -> Path | None:
    name = TEST_TIMES if reference.name == PUBLIC_TEST else CAPTIONS
    if path := _found(name) if reference.name in SUBSETS else None:
        announce(f"using {path}")
    return path


def downloaded_captions() -> list[Path]:
    return [path for name in (CAPTIONS, TEST_TIMES) if (path := _found(name))]


def recipe_names(reference: Dataset) -> dict[str, str]:
    """Map numbers to recipes, if YouCook2's list is beside the reference or the other files."""
    beside = Path(reference.origin.file or "").parent / RECIPES
    path = beside if os.path.isfile(beside) else _found(RECIPES)  # noqa: PTH113 - a name may be too long
    rows = (
        re.split("[,;\t]", line, maxsplit=1)
        for line in (read_text(path) if path else "").splitlines()
    )
    return {row[0].strip(' "'): row[1].strip(' "') for row in rows if len(row) == 2}


def whole_benchmark() -> Dataset:
    """Every official file that is at hand, with each video's subset."""
    first = find_reference(other_way=AS_ARGUMENT)
    if os.environ.get("YCBB_REFERENCE"):
        return load(first)
    paths = [first, *filter(None, map(_found, FILES[1:]))]
    parts = []
    for path in paths:
        if path != first:
            announce(f"using {path}")
        part = load(path)
        if path.name in SUBSETS:
            part = part.replace(videos=part.videos.replace(subset=SUBSETS[path.name]))
        parts.append(part)
    whole = combine(parts)
    return whole.replace(origin=whole.origin.replace(file=", ".join(path.name for path in paths)))
