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
    "yc2bb": Format("yc2bb_reader.read"),
    "submission-zip": Format("submission_zip.read"),
    "table": Format("table_reader.read_csv"),
    "table-json": Format("table_reader.read_json"),
    "vatic": Format("vatic_text.read", interpolates=True),
    "vatic-xml": Format("vatic_dumps.read_xml", interpolates=True),
    "vatic-json": Format("vatic_dumps.read_json", interpolates=True),
    "vatic-matlab": Format("vatic_matlab.read"),
    "vatic-labelme": Format("vatic_dumps.read_labelme"),
    "vatic-database": Format("vatic_database.read"),
    "mturk": Format("mturk.read_csv"),
    "mturk-api": Format("mturk.read_api"),
    "cvat": Format("cvat_reader.read", interpolates=True),
    "mot": Format("mot.read"),
    "coco": Format("coco.read"),
    "coco-results": Format("coco.read_results"),
}


def resolve(name: str) -> Callable[..., Any]:
    module, function = name.split(".")
    found: Callable[..., Any] = getattr(import_module(f"ycbb.formats.{module}"), function)
    return found
