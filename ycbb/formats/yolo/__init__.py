"""A YOLO folder: a text file of `class cx cy w h` for each image, in fractions of its size."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from ycbb.core.storage.files import read_bytes
from ycbb.formats.format import Format, deferred
from ycbb.formats.parsing.archives import starts_in_zip
from ycbb.formats.parsing.source import Source
from ycbb.formats.yolo.layout import SETTINGS, files_in, is_label_name, label_files

_FRACTION = rb"-?(?:[01](?:[.,][0-9]+)?|[0-9]?\.[0-9]+e-[0-9]+|[0-9]e-[0-9]+|\.[0-9]+)"
_ROW = re.compile(rb"(?i)\s*[0-9]+(?:\.0+)?(?:[ \t,;]+%s){4}(?![0-9.])" % _FRACTION)


def _is_folder(source: Source) -> bool:
    root = Path(source.file).absolute()
    files = list(files_in(root))
    found = label_files(root, files)
    if found and root / "data.yaml" in files:
        return True
    heads = (read_bytes(path, protect=False)[:200] for path in found if path.stat().st_size)
    return _are_labels(heads)


def _is_zip(source: Source) -> bool:
    texts = starts_in_zip(source, (".txt",), 200)
    return _are_labels(head for path, head in texts if is_label_name(path))


def _are_labels(heads: Iterable[bytes]) -> bool:
    starts = islice(filter(bytes.strip, heads), 3)
    rows = (_ROW.match(head) for head in starts if not re.match(rb"\s*([^,\s]+,){6}", head))
    # A row of MOT or VATIC may start with as many noughts and ones, but not with fractions.
    return any(
        row and re.search(rb"0[.,][0-9]*[1-9][0-9]*[ \t;]|\.[0-9]*[1-9]", row[0]) for row in rows
    )


def _is_settings(source: Source) -> bool:
    is_yaml = Path(source.file).suffix.lower() in SETTINGS
    return is_yaml and bool(re.search(rb"(?mi)^names *:", source.data))


_read, _in_pixels = (deferred(__name__, f"reader.{name}") for name in ("read", "in_pixels"))
FORMATS = (
    Format("yolo", "folder", _read, _is_folder, after_reading=_in_pixels),
    Format("yolo-zip", "zip", deferred(__name__, "zipped.read"), _is_zip, after_reading=_in_pixels),
    Format("yolo-settings", "text", _read, _is_settings, after_reading=_in_pixels),
)
