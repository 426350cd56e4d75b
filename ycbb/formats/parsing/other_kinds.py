"""The files that ycbb knows by sight and does not read, so that it can say what they are."""

import re

from ycbb.formats.parsing.source import Source

_EXPORT = "Export it as COCO, or as a table of video, label, xtl, ytl, xbr and ybr."
_FROM_PYTHON = (
    "Open it with `{}` in Python. Give `ycbb.score` its boxes, as an array with a row for each of "
    "`queries()` or as a DataFrame."
)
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
    ("a NumPy array", rb"\A\x93NUMPY", _FROM_PYTHON.format("numpy.load")),
    ("a file of NumPy arrays", rb"\APK.{28}[^\0/]{1,200}\.npy", _FROM_PYTHON.format("numpy.load")),
    (
        "a file that PyTorch saved",
        rb"\A(PK.{28}[^\0]{1,200}/data\.pkl|\x80\x02\x8a\x0al\xfc\x9cF)",
        _FROM_PYTHON.format("torch.load"),
    ),
    ("a Feather or Arrow file", rb"\AARROW1", "Save it as Parquet."),
    (
        "part of a saved Hugging Face dataset",
        rb'\A\{\s*("_data_files"|"splits"\s*:\s*\[\s*"|("builder_name"|"citation").*"features")',
        "Open it with `datasets.load_from_disk` and give ycbb that, or use its `to_parquet`.",
    ),
    (
        "a list of rows with no headings",
        rb'\A\[\s*\[\s*"',
        "Name the columns, as pandas does in its records orientation.",
    ),
    ("an Office document", rb"\APK.{28}\[Content_Types\]", "Save its table as CSV."),
    ("a tar archive", rb"\A.{257}ustar", "Unpack it, and give the folder."),
    ("a picture or a video", rb"\A(\xff\xd8\xff|\x89PNG|....ftyp)", "Give its annotations."),
    ("a web page", rb"(?i:\A<(!doctype html|html))", "Download the file itself."),
    (
        "one file of YOLO labels",
        rb"\A([0-9]+( +(0|1)(\.[0-9]+)?){4}( +[01]\.[0-9]+)?\s*)+\Z",
        "Give the whole folder or its zip, with its images and its data.yaml or classes.txt.",
    ),
)


def known_by_sight(source: Source) -> tuple[str, str] | None:
    """What the file is, and the remedy."""
    head = source.head[:8192]
    return next(
        ((kind, remedy) for kind, mark, remedy in _KINDS if re.search(mark, head, re.S)), None
    )
