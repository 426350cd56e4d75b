"""Open a campaign's answers so that each has a worker."""

from pathlib import Path

import numpy as np

from ycbb.core.arrays import present
from ycbb.core.benchmark import Benchmark
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed
from ycbb.core.messages import Message, option
from ycbb.core.names import as_text
from ycbb.formats.format import Import
from ycbb.formats.identity import SHARED_SEGMENT
from ycbb.formats.inputs import Data, opened, paths_in
from ycbb.quality import roster

AS_IMPORTED = Import(fill=None)
"""A dump of nothing but keyframes is filled, as `ycbb import-vatic` would fill it."""


def with_workers(answers: Data) -> Dataset:
    """Answers that name no worker take the name of their folder, or else of their file."""
    work = opened(answers, AS_IMPORTED)
    paths = paths_in(answers)
    if not (work.answers.is_work & ~present(work.answers.worker)).any():
        return work
    paths = list({path.resolve(): path for path in paths}.values())
    if not paths or (isinstance(answers, list | tuple) and len(paths_in(answers)) < len(answers)):
        work = roster.with_guessed_workers(work, None, Path(work.origin.file or "unknown").name)
    else:
        are_scattered = len({path.resolve().parent for path in paths}) > 1
        parts = []
        owners = []
        for path in paths:
            folder = path if path.is_dir() else path.parent if are_scattered else None
            part = work if len(paths) == 1 else opened(path, AS_IMPORTED)
            parts.append(
                roster.with_guessed_workers(
                    part, as_text(folder.resolve().name) if folder else None, as_text(path.name)
                )
            )
            owners.append(as_text((folder or path).as_posix()))
        work = combine(roster.with_workers_apart(parts, owners)).replace(origin=work.origin)
    is_corrected = "drawn_by" in work.tracks.extra or bool(Benchmark.of(work).keys)
    nameless = work.answers.is_work & ~present(work.answers.worker)
    if nameless.sum() == 1 or (is_corrected and not work.is_campaign):
        return work
    names = dict.fromkeys(np.array(roster.worker_names(work), object)[nameless])
    others = tuple(each for each in work.messages if each.kind != SHARED_SEGMENT)
    return work.replace(origin=work.origin.replace(warnings=others)).with_warnings(
        Message(
            "workers guessed",
            f"{counted(nameless.sum(), 'answer')} name no worker, so their folders or files "
            f"stand for {counted(len(names), 'worker')}: {listed(names)}. Importing them with "
            + option("worker_folders", True)
            + " or "
            + option("manifest")
            + " says whose they are.",
        )
    )
