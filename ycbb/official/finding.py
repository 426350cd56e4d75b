"""The benchmark's own files, and where they are looked for when the user names none."""

import os
from pathlib import Path

from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.progress import announce
from ycbb.core.splits import TESTING, TRAINING, VALIDATION, only_split, split_name
from ycbb.formats.loading import load, load_with_captions

SITE = "http://youcook2.eecs.umich.edu/download"
VALIDATION_BOXES = "yc2_bb_val_annotations.json"
PUBLIC_TEST = "yc2_bb_public_test_annotations.json"
TRAINING_SENTENCES = "yc2_training_vid.json"
CAPTIONS = "youcookii_annotations_trainval.json"
TEST_TIMES = "youcookii_annotations_test_segments_only.json"
SUBSETS = {TRAINING_SENTENCES: TRAINING, VALIDATION_BOXES: VALIDATION, PUBLIC_TEST: TESTING}
FILES = (VALIDATION_BOXES, PUBLIC_TEST, TRAINING_SENTENCES, CAPTIONS, TEST_TIMES)


def cache_folder() -> Path:
    if home := os.environ.get("YCBB_HOME"):
        return Path(home).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("ycbb")


def _found(name: str) -> Path | None:
    """The authors' code keeps its files in the first of these folders."""
    folders = Path("data/yc2/annotations"), Path(), cache_folder()
    return next((folder / name for folder in folders if (folder / name).exists()), None)


def find_reference(name: str = VALIDATION_BOXES) -> Path:
    if named := os.environ.get("YCBB_REFERENCE"):
        announce(f"using {named}, from YCBB_REFERENCE")
        return Path(named)
    if (path := _found(name)) is None:
        raise InputError(
            "no reference was found",
            remedy=f"Run `ycbb download` to fetch {name}, which is also at {SITE}. Or name a file "
            "with --reference or YCBB_REFERENCE.",
        )
    announce(f"using {path}")
    return path


def reference(
    path: Path | None, split: str | None, captions: Path | None = None, *, captioned: bool = False
) -> Dataset:
    """The given file's split, or else the benchmark's; `captioned` adds its captions if at hand."""
    if path is None:
        is_test = split_name(split or "") == TESTING
        path = find_reference(PUBLIC_TEST if is_test else VALIDATION_BOXES)
        if SUBSETS.get(path.name) == split_name(split or ""):
            split = None
        if captioned and not captions and path.name in SUBSETS:
            captions = _found(TEST_TIMES if path.name == PUBLIC_TEST else CAPTIONS)
            if captions:
                announce(f"using {captions}")
    return only_split(load_with_captions(path, captions), split)


def whole_benchmark() -> Dataset:
    """Every official file that is at hand, with each video's subset."""
    first = find_reference()
    if os.environ.get("YCBB_REFERENCE"):
        return load(first)
    paths, parts = [first, *filter(None, map(_found, FILES[1:]))], []
    for path in paths:
        if path != first:
            announce(f"using {path}")
        part = load(path)
        if path.name in SUBSETS:
            part = part.but(videos=part.videos.but(subset=SUBSETS[path.name]))
        parts.append(part)
    whole = combine(parts)
    return whole.but(origin=whole.origin.but(file=", ".join(path.name for path in paths)))
