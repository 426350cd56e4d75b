"""Bring answers' statuses and times to one spelling, so that they can be compared."""

import re

import numpy as np

from ycbb.core.arrays import objects, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.tables import STATUS_OF
from ycbb.core.warnings import on_file

_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:.]+Z?)?")


def tidied(dataset: Dataset) -> Dataset:
    if present(dataset.answers.status).any():
        dataset = _with_known_statuses(dataset)
    for name in ("accepted_at", "submitted_at"):
        if not all(map(_ISO.fullmatch, set(dataset.answers.columns[name]) - {None})):
            dataset = _with_iso_times(dataset, name)
    return dataset


def _with_known_statuses(dataset: Dataset) -> Dataset:
    words = set(dataset.answers.status) - {None}
    meaning = {word: STATUS_OF.get(word.strip().lower()) for word in words}
    status = objects(meaning.get(word) or word for word in dataset.answers.status)
    dataset = dataset.replace(answers=dataset.answers.replace(status=status))
    if not (unknown := sorted(word for word in words if not meaning[word])):
        return dataset
    return dataset.with_warnings(
        on_file(
            dataset.origin.file,
            "unknown status",
            f"the status {listed(map(quoted, unknown))} has no effect. Those "
            "that have are approved, rejected, cancelled and gold.",
        )
    )


def _with_iso_times(dataset: Dataset, name: str) -> Dataset:
    """A time that cannot be told is unknown, and its text or its two readings are kept beside."""
    from ycbb.formats.parsing.times import both_readings, iso_times

    answers = dataset.answers
    written = answers.columns[name]
    times = iso_times(written)
    extra = dict(answers.extra)
    if len(lost := np.flatnonzero(present(written) & ~present(times))):
        for row in lost:
            readings = both_readings(written[row])
            key = f"{name}_readings" if readings else f"{name}_as_written"
            if key not in extra or not extra[key].flags.writeable:
                extra[key] = np.array(answers.cells(key))
            extra[key][row] = readings or written[row]
        first = written[lost[0]]
        doubt = "could be day first or month first" if both_readings(first) else "is not a time"
        dataset = dataset.with_warnings(
            on_file(
                dataset.origin.file,
                "unclear time",
                f"{name} {quoted(first)} {doubt}, so it is unknown for "
                f"{counted(len(lost), 'answer')}. Write times as 2019-11-23 09:34:36.",
                count=len(lost),
                variety=(name, doubt),
            )
        )
    return dataset.replace(answers=answers.replace(extra, **{name: times}))
