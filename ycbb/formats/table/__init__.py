"""The box table, ycbb's flat form, as CSV or JSON Lines."""

import re

from ycbb.core.files import decode
from ycbb.core.geometry import CORNERS
from ycbb.formats.format import Format, Writer, deferred
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.source import Source

ALIASES = {
    **dict(zip(("xmin", "ymin", "xmax", "ymax"), CORNERS, strict=True)),
    **dict(zip(("x1", "y1", "x2", "y2"), CORNERS, strict=True)),
    "videoid": "video",
    "segmentid": "segment",
    "workerid": "worker",
}
_HOLDS = (
    "labels fractions outside generated scores attributes polygons extras workers times shown "
    "size captions empty"
)


def is_header(keys: set[str]) -> bool:
    return len({ALIASES.get(key, key) for key in keys} & {"video", "label", *CORNERS}) >= 3


def _is_csv(source: Source) -> bool:
    """Ten columns and no video may be a headerless format to which someone added headings."""
    header = find_header(source, is_header)
    return header is not None and (
        len(header.cells) != 10 or b"video" in source.data[: header.end + 200].lower()
    )


def _is_json(source: Source) -> bool:
    first_object = source.head[: source.head.find(b"}") + 1]
    keys = re.findall(r'"([^"]*)"\s*:', decode(first_object, source.file))
    return first_object.count(b"{") <= 2 and is_header(set(map(column_key, keys)))


FORMATS = (
    Format(
        "table",
        "text",
        deferred(__name__, "reader.read_csv"),
        recognises=_is_csv,
        resembles=lambda source: find_header(source, is_header),
        writer=Writer(
            "The box table", deferred(__name__, "writer.write"), _HOLDS, (".csv", ".jsonl")
        ),
    ),
    Format("table-json", "json", deferred(__name__, "reader.read_json"), _is_json),
)
