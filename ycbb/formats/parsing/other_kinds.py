"""The files that ycbb knows by sight and does not read, so that it can say what they are."""

import re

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
        "a file of YOLO labels, alone or in a zip",
        rb"\A([0-9]+( +(0|1)(\.[0-9]+)?){4}( +[01]\.[0-9]+)?\s*)+\Z",
        "Give the whole folder, unpacked, with its images and its data.yaml or classes.txt.",
    ),
)


def known_by_sight(source: Source) -> tuple[str, str] | None:
    """What the file is, and the remedy."""
    head = source.head[:8192]
    return next(
        ((kind, remedy) for kind, mark, remedy in _KINDS if re.search(mark, head, re.S)), None
    )
