"""All that ycbb knows of a file format, as one value, and the table of formats."""

from collections.abc import Callable, Iterator, Sequence, Set
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from ycbb.core.dataset import Dataset
from ycbb.core.messages import Message
from ycbb.formats.parsing.source import Hints, Source


class Import(Struct, frozen=True):
    """How to bring raw exports in. `ycbb.load` explains each."""

    manifest: Sequence[Path] = ()
    captions: Dataset | None = None
    size: tuple[int, int] | None = None
    fps: float | None = None
    rescale: bool = False
    fill: bool | None = False
    """None leaves it to the format."""
    merge: bool = False
    worker_folders: bool = False
    are_shards: bool = False
    """Whether the files are the shares of one run, and so may meet in a segment."""
    hints: Hints = field(default_factory=Hints)
    leave_out: Sequence[Path] = ()
    """Files that are no annotations, though they may lie in the folder."""


class Destination(Struct, frozen=True):
    path: Path
    hints: Hints = field(default_factory=Hints)
    notes: list[Message] = field(default_factory=list)
    """A writer adds a sentence for anything that it leaves out beyond what `holds` implies."""


class Writer(Struct, frozen=True):
    title: str
    """As it opens a sentence."""
    encode: Callable[[Dataset, Destination], bytes]
    holds: str | None
    """Keys of `saving._contents`, with spaces between; None where nothing is ever lost."""
    suffixes: tuple[str, ...] = ()
    """Those that choose this format when none is named."""
    clip_suffix: str | None = None
    """Set where a file takes one answer, so that several make a folder of such files."""


class Format(Struct, frozen=True):
    name: str
    syntax: str
    """Only files of this `Source.syntax` are offered to it."""
    read: Callable[[Source], Dataset]
    recognises: Callable[[Source], object] = lambda _: False
    """True for what is surely this format. The first in the registry to say so reads the file."""
    resembles: Callable[[Source], object] = lambda _: False
    """A looser or slower test, tried only if no format recognises the file."""
    writer: Writer | None = None
    after_reading: Callable[[Dataset, Import], Dataset] = lambda dataset, _: dataset
    """Its own options, applied to each file."""
    is_side_file: Callable[[Path, Set[Path]], bool] = lambda *_: False
    """Whether a file, among those of a folder, only goes with this format's annotations."""
    after_joining: Callable[[Dataset], Dataset] = lambda dataset: dataset


def deferred(package: str, name: str) -> Callable[..., Any]:
    """A package's `module.function`, imported when called: recognising must not load pandas."""
    module, function = name.split(".")
    return lambda *values: getattr(import_module(f"{package}.{module}"), function)(*values)


# Each has a tuple FORMATS. They are asked in this order, and imported only once they are asked.
MODULES = (
    "yc2bb",
    "label_studio",
    "mturk",
    "stills",
    "table",
    "captions",
    "cvat",
    "related_benchmarks",
    "vatic",
    "coco",
    "mot",
    "flickr30k",
    "yolo",
)


def formats() -> Iterator[Format]:
    for module in MODULES:
        yield from _formats_of(module)


@cache
def _formats_of(module: str) -> tuple[Format, ...]:
    return tuple(import_module(f"ycbb.formats.{module}").FORMATS)
