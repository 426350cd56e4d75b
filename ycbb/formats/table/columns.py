"""The box table's columns, and their other spellings."""

from collections.abc import Collection

from ycbb.core.geometry import CORNERS

_SPELLINGS = {
    "video": "videoid videoname vid youtubeid videopath videofile videofilename queryid",
    "image": "imagepath imagename imagefile imageurl filename file imageid img imgname imgpath",
    "segment": "segmentid segmentidx segmentindex segid seg",
    "frame": "frameidx frameindex frameid framenumber framenum frameno framenr",
    "times": "timesec timeseconds",
    "label": "classname labelname objectlabel categoryname category phrase class",
    "object": "objectid trackid trackerid objid instanceid track",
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
    "fps": "framerate",
    "mask": "segmentation rle maskrle",
    "width": "framewidth imagewidth imgwidth videowidth rwidth",
    "height": "frameheight imageheight imgheight videoheight rheight",
}
_NAMING = {"label", "object", *_SPELLINGS["label"].split(), *_SPELLINGS["object"].split()}
BOX_KEYS = ("bbox2d", "box2d", "bbox", "box", "boundingbox", "xyxy")
"""Columns whose cells are lists of four numbers."""
TUBE = "tube record"
"""A column of ycbb's own, which keeps the boxes of one record together as one object."""
SIDES = ("boxwidth", "boxheight")
_CORNER_SETS = (
    (CORNERS, CORNERS),
    *((keys.split(), CORNERS) for keys in ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1")),
    (("left", "top", "right", "bottom"), CORNERS),
    *(
        ([start + corner for corner in corners.split()], CORNERS)
        for start in ("bbox", "box")
        for corners in ("x1 y1 x2 y2", "xmin ymin xmax ymax")
    ),
    *(
        (keys.split(), ("xtl", "ytl", *SIDES))
        for keys in (
            "left top width height",
            "x y w h",
            "x y width height",
            "xmin ymin w h",
            *(
                " ".join(start + side for side in sides.split())
                for start in ("bbox", "box", "bb")
                for sides in ("x y w h", "x y width height", "left top width height")
            ),
        )
    ),
)
CENTRE = ("boxcentrex", "boxcentrey")
_CENTRE_SETS = [
    ([start + key for key in (*centre.split(), *sides.split())], (*CENTRE, *SIDES))
    for start in ("", "bbox", "box")
    for centre in ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "centrex centrey")
    for sides in ("w h", "width height")
]
_LOOSE = {
    key: name for keys, names in _CORNER_SETS[1:3] for key, name in zip(keys, names, strict=True)
}


def aliases_for(keys: Collection[str]) -> dict[str, str]:
    """Map column keys to ycbb's. Of several with one meaning, its own or the usual one is read."""
    given = set(keys)
    sets = _CORNER_SETS if given.intersection(BOX_KEYS) else (*_CORNER_SETS, *_CENTRE_SETS)
    whole = next((each for each in sets if given.issuperset(each[0])), None)
    aliases = (
        dict(zip(*whole, strict=True)) if whole else {k: _LOOSE[k] for k in keys if k in _LOOSE}
    )
    if {"frame", "id"} <= given and given.isdisjoint(_NAMING):  # As in a tracker's output.
        aliases["id"] = "object"
    for name, spellings in _SPELLINGS.items():
        found = [key for key in (name, *spellings.split()) if key in keys and key not in aliases]
        if found == ["class"] and "name" in keys and {"video", "image"} & {*aliases.values()}:
            found = ["name"]  # As YOLO's tables have it, beside the class's number.
        aliases |= dict.fromkeys(found[:1], name)
    return aliases


def is_header(keys: set[str]) -> bool:
    aliases = aliases_for(keys)
    names = {aliases.get(key, key) for key in keys}
    about = names & {"video", "image", "label", "object", "frame", "times", "timems"}
    if names & {*BOX_KEYS, "reply", "mask"} or set(SIDES) <= names:
        return bool(about)
    if {"x", "y"} <= names and names & {"video", "image"}:
        return True
    return len(names & {"video", "label", *CORNERS}) >= 3
