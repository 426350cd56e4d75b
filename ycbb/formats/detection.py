"""Tell formats apart by content, never by file name."""

import re

from ycbb.core.errors import InputError
from ycbb.core.files import decode
from ycbb.core.geometry import CORNERS
from ycbb.formats.parsing.headers import column_key, find_header
from ycbb.formats.parsing.json_documents import parse_json
from ycbb.formats.parsing.source import Source

TABLE_ALIASES = {
    **dict(zip(("xmin", "ymin", "xmax", "ymax"), CORNERS, strict=True)),
    **dict(zip(("x1", "y1", "x2", "y2"), CORNERS, strict=True)),
    "videoid": "video",
    "segmentid": "segment",
    "workerid": "worker",
}
DUMP_AGAIN = "Export it again as text: `turkic dump SLUG -o SLUG.txt --merge`."

_HEAD_BYTES = 65_536
_NUMBER = rb"[-+]?[0-9.]+(?:e[-+]?[0-9]+)?"
_VATIC_ROW = rb'(?mi)^[ \t]*(?:%s[ \t,;]+){9}["a-z\x80-\xff]' % _NUMBER
_MOT_ROW = rb"(?mi)^[ \t]*(?:%s(?:[ \t]*[,;][ \t]*|[ \t]+)){5}[-+0-9.]" % _NUMBER


def is_table_header(keys: set[str]) -> bool:
    return len({TABLE_ALIASES.get(key, key) for key in keys} & {"video", "label", *CORNERS}) >= 3


def is_mturk_header(keys: set[str]) -> bool:
    return "hitid" in keys or (
        "workerid" in keys and any(k.startswith("answer") and k != "answer" for k in keys)
    )


def sniff(source: Source) -> str:
    """The name of the file's format in the registry."""
    head = source.data[:_HEAD_BYTES].lstrip()
    if not head and not source.data.strip():
        raise source.error("the file is empty", remedy="Export it again, or leave it out.")
    if head.startswith(b"MATLAB "):
        return "vatic-matlab"
    if head.startswith((b"\x1f\x8b", b"BZh9", b"\xfd7zXZ")):
        raise InputError("the file is compressed", file=source.file, remedy="Unpack it first.")
    if head.startswith(b"PK\x03\x04"):
        return "submission-zip"
    if re.match(rb"\x80[\x02-\x05]|\(lp\d+\r?\n|\]q.|\(dp\d+\r?\n|ccopy_reg", head, re.DOTALL):
        cause = "this is a pickle, and opening one can run any code, so ycbb never does"
        raise InputError(cause, file=source.file, remedy=DUMP_AGAIN)
    if re.match(rb'\{|\[\s*([]["{0-9]|\Z)', head):
        return _json_format(source, head)
    if head.startswith(b"<"):
        return _xml_format(source, head)
    if re.search(rb"(?mi)^(CREATE TABLE|INSERT INTO|-- (MySQL|MariaDB) dump)", head):
        return "vatic-database"
    decode(source.data[: source.data.find(b"\n", _HEAD_BYTES) + 1 or None], source.file)
    if find_header(head, is_mturk_header):
        return "mturk"
    rows = head.replace(b"\r", b"\n")
    header = find_header(head, is_table_header)
    if header and (
        len(header.cells) != 10
        or not re.search(_VATIC_ROW, rows)
        or b"video" in head[: header.end + 200].lower()
    ):
        return "table"
    if re.search(_VATIC_ROW, rows) or re.search(rb'(?m)^[0-9]+ [^\n]*"', rows):
        return "vatic"
    if re.search(_MOT_ROW, rows.replace(b'"', b"")):
        return "mot"
    raise _unknown(source)


def _json_format(source: Source, head: bytes) -> str:
    if re.match(rb'\{\s*"(database|ycbb_format)"', head):
        return "yc2bb"
    if re.match(rb'\{\s*"[0-9]+"\s*:\s*\{\s*"(label|boxes)"', head):
        return "vatic-json"
    first_object = head[: head.find(b"}") + 1]
    if b'"AssignmentId"' in head and (b'"Answer"' in head or b'"Assignments"' in head):
        return "mturk-api"
    keys = {key.decode(errors="replace") for key in re.findall(rb'"([^"]*)"\s*:', first_object)}
    if first_object.count(b"{") <= 2 and is_table_header(set(map(column_key, keys))):
        return "table-json"
    if head.startswith(b"[") and b'"image_id"' in head:
        return "coco-results"
    if b'"database"' not in source.data and b'"images"' in source.data and head.startswith(b"{"):
        return "coco"
    if re.search(rb'"database"\s*:\s*\{', source.data):
        return "yc2bb"
    value = parse_json(source)
    if isinstance(value, dict) and "images" in value:
        return "coco"
    if isinstance(value, dict) and "Assignments" in value:
        return "mturk-api"
    raise _unknown(source, ' A YC2-BB file has its videos under "database".')


def _xml_format(source: Source, head: bytes) -> str:
    if re.search(rb"<annotations[\s>/]", head):
        return "cvat" if re.search(rb"<(version|meta|image)[\s>]|keyframe=", head) else "vatic-xml"
    if b"<bndbox>" in head or (b"<annotation>" in head and b"<size>" in head):
        cause = "this is a PASCAL dump, which has no track ids and may swap width and height"
        raise InputError(cause, file=source.file, remedy=DUMP_AGAIN)
    if b"<annotation" in head or b"<!DOCTYPE" in head:
        return "vatic-labelme"
    raise _unknown(source)


def _unknown(source: Source, hint: str = "") -> InputError:
    remedy = (
        "It reads YC2-BB JSON, VATIC, MTurk, CVAT, MOT and COCO files, and tables with the "
        f"columns video, label, xtl, ytl, xbr and ybr.{hint}"
    )
    start = source.data[:40].decode(errors="replace").splitlines()[0]
    cause = f"not a format that ycbb knows (it starts {start!r})"
    return InputError(cause, file=source.file, place="line 1", remedy=remedy)
