"""VATIC's dumps and its database."""

import re
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.overlaps import noting_duplicates
from ycbb.core.warnings import on_file
from ycbb.formats.building import keyframes
from ycbb.formats.format import Format, Import, Writer, deferred
from ycbb.formats.parsing.source import Source

DUMP_AGAIN = "Export it again as text: `turkic dump SLUG -o SLUG.txt --merge`."
_ROW = rb'(?i)(?<![^\r\n])[ \t]*(?:[-+]?+[0-9.]++(?:e[-+]?[0-9]+)?[ \t,;]++){9}["a-z\x80-\xff]'
_HOLDS = "labels outside occluded generated attributes empty"


def _joined(dataset: Dataset, how: Import) -> Dataset:
    dataset = dataset.replace(origin=dataset.origin.replace(is_filled=bool(how.fill)))
    return dataset if how.merge else noting_duplicates(dataset)


def _filled(dataset: Dataset, how: Import) -> Dataset:
    return _joined(
        keyframes.filled(dataset) if how.fill else keyframes.with_gaps_noted(dataset), how
    )


def _filled_if_bare(dataset: Dataset, how: Import) -> Dataset:
    if how.fill is None and keyframes.holds_only_keyframes(dataset):
        dataset = keyframes.filled(dataset).with_warnings(
            on_file(
                dataset.origin.file,
                "only keyframes",
                "it holds only keyframes, so the frames between them were filled as VATIC "
                "does. " + option("fill", False) + " leaves them empty.",
            )
        )
    return _filled(dataset, how)


def _has(pattern: bytes) -> Callable[[Source], object]:
    return lambda source: re.search(pattern, source.head)


def _refuse_pickle(source: Source) -> NoReturn:
    from ycbb.formats.parsing.pickles import remedy_for_pickle

    cause = "this pickle is none of the benchmarks' that ycbb reads"
    raise InputError(cause, file=source.file, remedy=remedy_for_pickle(source))


_function = partial(deferred, __name__)
FORMATS = (
    Format(
        "vatic",
        "text",
        _function("text.read"),
        recognises=_has(_ROW),
        resembles=_has(rb'(?<![^\r\n])[0-9]+ [^\r\n]*"'),
        writer=Writer("VATIC text", _function("text.encode"), _HOLDS, clip_suffix=".txt"),
        after_reading=_filled_if_bare,
    ),
    Format(
        "vatic-xml",
        "xml",
        _function("dumps.read_xml"),
        resembles=_has(rb"<annotations[\s>/]"),
        after_reading=_filled,
    ),
    Format(
        "vatic-json",
        "json",
        _function("dumps.read_json"),
        recognises=_has(rb'^\{\s*"[0-9]+"\s*:\s*\{\s*"(label|boxes)"'),
        after_reading=_filled,
    ),
    Format(
        "vatic-labelme",
        "xml",
        _function("dumps.read_labelme"),
        resembles=_has(rb"<annotation|<!DOCTYPE"),
        after_reading=_joined,
    ),
    Format("vatic-matlab", "matlab", _function("matlab.read"), bool, after_reading=_joined),
    Format("vatic-database", "sql", _function("database.read"), bool, after_reading=_joined),
    Format("vatic-pickle", "pickle", _refuse_pickle, resembles=bool),
)
