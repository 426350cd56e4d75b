"""The table of formats."""

from collections.abc import Iterator
from importlib import import_module

from ycbb.formats.format import Format

# Each has a tuple FORMATS. They are asked in this order, and imported only once they are asked.
MODULES = (
    "yc2bb",
    "label_studio",
    "mturk",
    "stills",
    "table",
    "captions",
    "cvat",
    "neighbours",
    "vatic",
    "coco",
    "mot",
    "flickr30k",
)


def formats() -> Iterator[Format]:
    for module in MODULES:
        yield from import_module(f"ycbb.formats.{module}").FORMATS
