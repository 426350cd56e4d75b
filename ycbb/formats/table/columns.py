"""The box table's columns, their other spellings, and how nested JSON records become its rows."""

from collections.abc import Collection, Iterator
from typing import Any

from ycbb.core.geometry import CORNERS

_SPELLINGS = {
    "video": "videoid videoname vid youtubeid",
    "image": "imagepath imagename imagefile imageurl filename file",
    "segment": "segmentid segmentidx segmentindex segid seg",
    "frame": "frameidx frameindex frameid framenumber framenum frameno",
    "times": "timesec timeseconds",
    "label": "classname labelname objectlabel categoryname category phrase",
    "object": "objectid trackid objid instanceid track",
    "worker": "workerid annotator annotatorid annotatorname labeler labeller rater username user",
    "batch": "batchid",
    "assignment": "assignmentid",
    "answer": "attempt",
    "status": "assignmentstatus",
    "outside": "lost isoutside",
    "occluded": "isoccluded",
    "score": "confidence conf",
    "sentence": "caption",
    "subset": "split",
    "width": "framewidth imagewidth imgwidth videowidth rwidth",
    "height": "frameheight imageheight imgheight videoheight rheight",
}
BOX_KEYS = ("bbox2d", "box2d", "bbox", "box", "boundingbox", "xyxy")
"""Columns whose cells are lists of four numbers."""
SIDES = ("boxwidth", "boxheight")
_CORNER_SETS = (
    (CORNERS, CORNERS),
    *((keys.split(), CORNERS) for keys in ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1")),
    (("left", "top", "right", "bottom"), CORNERS),
    *(
        (keys.split(), ("xtl", "ytl", *SIDES))
        for keys in ("left top width height", "x y w h", "x y width height", "xmin ymin w h")
    ),
)
_LOOSE = {
    key: name for keys, names in _CORNER_SETS[1:3] for key, name in zip(keys, names, strict=True)
}


def aliases_for(keys: Collection[str]) -> dict[str, str]:
    """From column keys to ycbb's. Of several with one meaning, its own or the usual one is read."""
    whole = next((each for each in _CORNER_SETS if set(each[0]) <= set(keys)), None)
    aliases = (
        dict(zip(*whole, strict=True)) if whole else {k: _LOOSE[k] for k in keys if k in _LOOSE}
    )
    for name, spellings in _SPELLINGS.items():
        found = [key for key in (name, *spellings.split()) if key in keys and key not in aliases]
        aliases |= dict.fromkeys(found[:1], name)
    return aliases


def is_header(keys: set[str]) -> bool:
    aliases = aliases_for(keys)
    names = {aliases.get(key, key) for key in keys}
    about = names & {"video", "image", "label", "object", "frame", "times"}
    if names & {*BOX_KEYS, "reply"} or set(SIDES) <= names:
        return bool(about)
    if {"x", "y"} <= names and names & {"video", "image"}:
        return True
    return len(names & {"video", "label", *CORNERS}) >= 3


_NESTS = ("annotations", "detections", "predictions", "objects", "results", "frames")
PLURALS = {"boxes": "box", "bboxes": "bbox", "labels": "label", "scores": "score"}
_NOT_KEPT = ("segmentation", "mask", "masks")
NESTING_KEYS = frozenset((*_NESTS, *PLURALS))


def flattened(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each box, with the keys of all that encloses it. No box at all gives one row."""
    for key, value in record.items():
        nested = [value] if key.startswith("<") else value if key in _NESTS else None
        if isinstance(nested, list) and all(isinstance(each, dict) for each in nested):
            outer = {k: v for k, v in record.items() if k != key}
            for inner in nested or [{}]:
                yield from flattened(outer | inner)
            return
    lists = {PLURALS[k]: v for k, v in record.items() if k in PLURALS and isinstance(v, list)}
    if "text_labels" in record and "label" in lists:  # transformers numbers its labels.
        lists["label"] = record["text_labels"]
    if not {"box", "bbox"} & set(lists):
        yield {k: _unwrapped(k, v) for k, v in record.items() if k not in _NOT_KEPT}
        return
    outer = {k: v for k, v in record.items() if k not in (*PLURALS, *_NOT_KEPT, "text_labels")}
    rows = list(zip(*lists.values(), strict=True))
    yield from ([outer | dict(zip(lists, row, strict=True)) for row in rows] or [outer])


def _unwrapped(key: str, value: Any) -> Any:
    return value[0] if key == "score" and isinstance(value, list) and len(value) == 1 else value
