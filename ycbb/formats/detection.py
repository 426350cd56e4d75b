"""Tell formats apart by content, never by file name, and name those that ycbb does not read."""

import re

from ycbb.core.errors import InputError
from ycbb.formats.format import Format, formats
from ycbb.formats.parsing.json_documents import parse_json, parse_json_sequence
from ycbb.formats.parsing.source import Source

_EXPORT = "Export it as COCO, or as a table of video, label, xtl, ytl, xbr and ybr."
_KINDS = (
    ("a YouTube-VIS file", rb'\A[\[{].*?("videos"\s*:.*"(file_names|segmentations)")', _EXPORT),
    ("a VGG Image Annotator file", rb'\A[\[{].*?("shape_attributes"|"_via_)', _EXPORT),
    ("a Labelbox export", rb'\A[\[{].*?("data_row"\s*:|"Labeled Data")', _EXPORT),
    ("a Supervisely file", rb'\A[\[{].*?("geometryType"\s*:)', _EXPORT),
    ("a Datumaro dataset", rb'\A[\[{].*?("categories"\s*:\s*\{\s*"label")', _EXPORT),
    (
        "a SageMaker manifest of another kind than boxes on images",
        rb'\A[\[{].*?("source(-ref)?"\s*:)',
        _EXPORT,
    ),
    (
        "Label Studio's CSV export",
        rb"\A(?=[^\n{]*annotation_id)(?=[^\n{]*annotator)[^\n{]*lead_time",
        "Export as JSON or JSON_MIN.",
    ),
    ("a Parquet file", rb"\APAR1", "Save it as CSV, or give Python its DataFrame."),
    ("an Excel workbook", rb"\A\xd0\xcf\x11\xe0", "Save the sheet as CSV."),
    ("a NumPy array", rb"\A\x93NUMPY", "Give it to `Scorer.score_boxes` in Python."),
    ("a picture or a video", rb"\A(\xff\xd8\xff|\x89PNG|....ftyp)", "Give its annotations."),
    ("a web page", rb"(?i:\A<(!doctype html|html))", "Download the file itself."),
    (
        "a file of YOLO labels, which hold neither the frame size nor the class names",
        rb"\A([0-9]+( +(0|1)(\.[0-9]+)?){4}( +[01]\.[0-9]+)?\s*)+\Z",
        _EXPORT,
    ),
)


def known_by_sight(source: Source) -> tuple[str, str] | None:
    """What the file is, and the remedy."""
    head = source.head[:8192]
    return next(
        ((kind, remedy) for kind, mark, remedy in _KINDS if re.search(mark, head, re.S)), None
    )


def matching_format(source: Source) -> Format | None:
    if source.syntax in ("text", "xml") and known_by_sight(source):
        return None
    for test in ("recognises", "resembles"):
        for each in formats():
            if each.syntax == source.syntax and getattr(each, test)(source):
                return each
    return None


def detect(source: Source) -> Format:
    if not source.head and source.syntax == "text" and not source.data.strip():
        raise source.error("the file is empty", remedy="Export it again, or leave it out.")
    if source.syntax == "compressed":
        raise InputError("the file is compressed", file=source.file, remedy="Unpack it first.")
    if found := matching_format(source):
        return found
    if seen := known_by_sight(source):
        raise InputError(
            f"this is {seen[0]}. ycbb does not read it", file=source.file, remedy=seen[1]
        )
    names = ", ".join(each.name for each in formats() if each.syntax == source.syntax)
    remedy = f"The {source.syntax} formats that it reads are {names}."
    kind = ""
    if source.syntax == "json":
        if not (documents := parse_json_sequence(source)):
            parse_json(source)
        kind = "valid JSON Lines, but " * (len(documents) > 1)
        remedy += ' A YC2-BB file has its videos under "database".'
    if source.syntax == "text":
        remedy += " A table has the columns video, label, xtl, ytl, xbr and ybr."
    start = source.opening[:40].splitlines()[0]
    cause = f"{kind}not a format that ycbb knows (it starts {start!r})"
    raise InputError(cause, file=source.file, place="line 1", remedy=remedy)
