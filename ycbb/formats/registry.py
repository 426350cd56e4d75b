"""The table of formats. Modules are named rather than imported, so a command loads only its own."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Format:
    title: str
    reader: str
    interpolates: bool = False
    """Whether a gap in a track stands for boxes between keyframes, rather than for no box."""


FORMATS = {
    "yc2bb": Format("YC2-BB JSON", "yc2bb_reader.read"),
    "submission-zip": Format("submission zip", "submission_zip.read"),
    "table": Format("box table", "table_reader.read_csv"),
    "table-json": Format("box table", "table_reader.read_json"),
    "vatic": Format("VATIC text", "vatic_text.read", interpolates=True),
    "vatic-xml": Format("VATIC XML", "vatic_dumps.read_xml", interpolates=True),
    "vatic-json": Format("VATIC JSON", "vatic_dumps.read_json", interpolates=True),
    "vatic-matlab": Format("VATIC MATLAB", "vatic_matlab.read"),
    "vatic-labelme": Format("LabelMe or vatic.js", "vatic_dumps.read_labelme"),
    "vatic-database": Format("VATIC database", "vatic_database.read"),
    "mturk": Format("MTurk batch", "mturk.read_csv"),
    "mturk-api": Format("MTurk API response", "mturk.read_api"),
    "cvat": Format("CVAT XML", "cvat_reader.read", interpolates=True),
    "mot": Format("MOT", "mot.read"),
    "coco": Format("COCO annotations", "coco.read"),
    "coco-results": Format("COCO results", "coco.read_results"),
}


def resolve(name: str) -> Callable[..., Any]:
    module, function = name.split(".")
    found: Callable[..., Any] = getattr(import_module(f"ycbb.formats.{module}"), function)
    return found
