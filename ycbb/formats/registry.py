"""The table of formats. Modules are named rather than imported, so a command loads only its own."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Format:
    reader: str
    interpolates: bool = False
    """Whether a gap in a track stands for boxes between keyframes, rather than for no box."""


FORMATS = {
    "yc2bb": Format("yc2bb.reader.read"),
    "submission-zip": Format("yc2bb.submission_zip.read"),
    "table": Format("table.reader.read_csv"),
    "table-json": Format("table.reader.read_json"),
    "vatic": Format("vatic.text.read", interpolates=True),
    "vatic-xml": Format("vatic.dumps.read_xml", interpolates=True),
    "vatic-json": Format("vatic.dumps.read_json", interpolates=True),
    "vatic-matlab": Format("vatic.matlab.read"),
    "vatic-labelme": Format("vatic.dumps.read_labelme"),
    "vatic-database": Format("vatic.database.read"),
    "mturk": Format("mturk.reader.read_csv"),
    "mturk-api": Format("mturk.reader.read_api"),
    "cvat": Format("cvat.reader.read", interpolates=True),
    "mot": Format("mot.read"),
    "coco": Format("coco.read"),
    "coco-results": Format("coco.read_results"),
}


def resolve(name: str) -> Callable[..., Any]:
    module, function = name.rsplit(".", 1)
    found: Callable[..., Any] = getattr(import_module(f"ycbb.formats.{module}"), function)
    return found
