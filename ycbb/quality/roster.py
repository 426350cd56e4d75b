"""Which answers are a worker's, whose they are, and what each is called wherever it is read."""

import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath, PurePosixPath

import numpy as np

from ycbb.core.arrays import objects
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import factorize
from ycbb.core.names import as_text, clip_name

_GUESSED = "guessed_worker"
_PRIVATE_ID = "id_that_names_a_worker"
_LEAST_NAME = 3


def worker_names(work: Dataset) -> list[str]:
    """Work with no worker goes by the name of its folder or file."""
    answers = work.answers
    file = as_text(PurePath(work.origin.file or "unknown").name)
    known = zip(answers.worker, answers.cells(_GUESSED), answers.source, strict=True)
    return [worker or guessed or source or file for worker, guessed, source in known]


def with_guessed_workers(work: Dataset, folder: str | None, file: str) -> Dataset:
    """A folder of dumps is one worker's, unless two of its files answer the same frames.

    `folder` names where `work` was found, if that says whose it is; `file` names a lone file.
    """
    answers = work.answers
    owners: list[str | None] = []
    for source, segment in zip(answers.source, answers.segment, strict=True):
        video, number = work.segment_keys[segment]
        parents = PurePosixPath(source or "").parent.parts
        personal = [part for part in parents if part not in (video, clip_name(video, number))]
        owners.append("/".join(personal) or folder)
    places = Counter(zip(owners, answers.segment, answers.start_frame, strict=True))
    shared = {owner for (owner, _, _), count in places.items() if count > 1}
    names = objects(
        owner if owner and owner not in shared else source or file
        for owner, source in zip(owners, answers.source, strict=True)
    )
    return work.replace(answers=answers.replace({**answers.extra, _GUESSED: names}))


def with_workers_apart(parts: Sequence[Dataset], paths: Sequence[str]) -> list[Dataset]:
    """A guessed name that arose under two different paths stands for two workers."""
    found = {
        (name, path)
        for part, path in zip(parts, paths, strict=True)
        for name in part.answers.cells(_GUESSED)
    }
    uses = Counter(name for name, _ in found)
    apart = []
    for part, path in zip(parts, paths, strict=True):
        names = objects(
            name if uses[name] == 1 else path if PurePath(path).name == name else f"{path}/{name}"
            for name in part.answers.cells(_GUESSED)
        )
        apart.append(
            part.replace(answers=part.answers.replace({**part.answers.extra, _GUESSED: names}))
        )
    return apart


def answer_ids(work: Dataset) -> list[str]:
    """Make ids from who drew what where, so that no order of files, rows or tracks matters.

    These are stored in decisions.csv. Changing the recipe needs a new version of that format.
    """
    answers = work.answers
    boxes = work.boxes
    rows = np.flatnonzero(work.in_view)
    label, labels = factorize(work.tracks.label)
    codes = np.array([zlib.crc32((text or "").encode()) for text in labels], np.uint64)
    mixed = codes[label][boxes.track[rows]]
    corners = np.rint(boxes.xyxy.take(rows, axis=0).clip(-1e9, 1e9)).T
    for column in (boxes.frame[rows], *corners):
        mixed = (mixed + column.astype(np.int64).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(31)
    drawing = np.zeros(len(answers), np.uint64)
    np.add.at(drawing, work.tracks.answer[boxes.track[rows]], mixed)
    facts = zip(
        answers.segment.tolist(),
        answers.worker,
        answers.start_frame.tolist(),
        drawing.tolist(),
        strict=True,
    )
    texts = ("\0".join(map(str, (*work.segment_keys[s], *rest))) for s, *rest in facts)
    # The letter keeps a spreadsheet from reading an id as a number.
    return ["a" + hashlib.sha256(text.encode()).hexdigest()[:15] for text in texts]


def credited_workers(dataset: Dataset) -> set[str]:
    """The names that it states for its workers, other than those too plain to identify anyone."""
    credits = (names for names in dataset.tracks.cells("drawn_by") if isinstance(names, list))
    names = {*dataset.answers.worker, *(name for names in credits for name in names)}
    return {
        name
        for name in names
        if isinstance(name, str) and len(name) >= _LEAST_NAME and not name.isdigit()
    }


def names_within(text: str, names: Iterable[str]) -> list[str]:
    """List the names that stand in the text as whole words, in any letter case."""
    text = text.casefold()
    return sorted(
        name
        for name in names
        if name.casefold() in text
        and re.search(rf"(?<![^\W_]){re.escape(name.casefold())}(?![^\W_])", text)
    )


def videos_naming_workers(dataset: Dataset, work: Dataset | None = None) -> list[str]:
    """The ids that hold the name of a worker of `work`, which is by default the dataset itself.

    A name that is also a label, as in "basil-pesto", is taken for that word.
    """
    ids = dataset.videos.id
    names = names_within("\n".join(ids), credited_workers(work or dataset))
    labels = "\n".join(set(dataset.tracks.label) - {None}) if names else ""
    names = sorted(set(names) - set(names_within(labels, names)))
    marks = dataset.videos.cells(_PRIVATE_ID)
    return [
        video
        for video, mark in zip(ids, marks, strict=True)
        if video == mark or names_within(video, names)
    ]


def with_private_ids_marked(merged: Dataset, work: Dataset) -> Dataset:
    """A merge replaces workers' names by numbers, so a release could not find them in an id.

    The mark repeats the id, and so lapses when the video is renamed.
    """
    if not (private := set(videos_naming_workers(merged, work))):
        return merged
    marks = objects(video if video in private else None for video in merged.videos.id)
    return merged.replace(videos=merged.videos.replace({**merged.videos.extra, _PRIVATE_ID: marks}))
