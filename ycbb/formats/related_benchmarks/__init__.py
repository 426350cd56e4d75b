"""The benchmarks that are reported beside YC2-BB, each in its authors' own layout."""

import re
from collections.abc import Callable, Set
from functools import partial
from pathlib import Path

from ycbb.formats.format import Format, deferred
from ycbb.formats.parsing.source import Source

INTERACTION_BOXES = "final_dataset_annotations.pkl"
INTERACTION_SEGMENTS = "final_dataset_segments.pkl"
YOUTUBE_SIZES = "id2wh_new.json"
ANET_SPLITS = "split_ids_anet_entities.json"
REFER_INSTANCES = "instances.json"
_BY_SECOND = rb'"second"\s*:|"[0-9]+"\s*:\s*\{\s*"(box|step)"'


def _has(*patterns: bytes) -> Callable[[Source], bool]:
    return lambda source: all(re.search(pattern, source.head) for pattern in patterns)


def _goes_with(names: str, *owners: str) -> Callable[[Path, Set[Path]], bool]:
    return lambda path, every: (
        path.name in names.split()
        and any(o != path.name and path.with_name(o) in every for o in owners)
    )


def refs_in(folder: Source) -> list[Path]:
    has_instances = Path(folder.file, REFER_INSTANCES).is_file()
    return sorted(Path(folder.file).glob("refs(*).p")) if has_instances else []


_function = partial(deferred, __name__)
FORMATS = (
    Format(
        "youcook2-interactions",
        "pickle",
        _function("interactions.read"),
        resembles=_function("interactions.resembles"),
        is_side_file=_goes_with(INTERACTION_SEGMENTS, INTERACTION_BOXES),
        after_joining=_function("interactions.once"),
    ),
    Format(
        "groundingyoutube",
        "json",
        _function("grounding_youtube.read"),
        recognises=_has(rb"\A\{", rb'"step(_name)?"\s*:\s*"', rb'"box"\s*:\s*\[', _BY_SECOND),
        # The misspelt file is the authors' second copy of the same boxes.
        is_side_file=_goes_with(
            f"{YOUTUBE_SIZES} GoundingYouTubeBox.json", "box_anno.json", "GoundingYouTubeBox.json"
        ),
    ),
    Format(
        "anet-entities",
        "json",
        _function("anet_entities.read_reference"),
        recognises=_has(rb"\A\{", rb'"process_(clss|idx)"\s*:'),
        is_side_file=lambda path, every: path.name == ANET_SPLITS and len(every) > 1,
    ),
    Format(
        "anet-submission",
        "json",
        _function("anet_entities.read_submission"),
        recognises=_has(rb'"results"\s*:\s*\{', rb'"(bbox_for_all_frames|idx_in_sent)"\s*:'),
    ),
    Format("refer", "pickle", _function("refer.read"), _has(b"ann_id", b"sentences")),
    Format("refer-folder", "folder", _function("refer.read_folder"), refs_in),
)
