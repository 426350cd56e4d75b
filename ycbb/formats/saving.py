"""Write a Dataset in any format, and say what that format cannot hold."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.core.arrays import plain_number, present
from ycbb.core.benchmark import KEYS
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.messages import Message, option
from ycbb.core.names import clip_name, is_position, safe_name
from ycbb.core.progress import announce, steps
from ycbb.core.storage.files import check_target, earlier_copy, write_file
from ycbb.core.storage.guard import (
    Guard,
    write_editable_folder,
)
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.storage.suffixes import suffix_of
from ycbb.core.tables import PROCESS, WHOLE_SEGMENT
from ycbb.formats import manifest
from ycbb.formats.format import Destination, Writer, formats
from ycbb.formats.parsing.source import Hints

_SUFFIXES = {"json": (".json",), "xml": (".xml",), "text": (".txt", ".csv")}


def save(
    dataset: Dataset, path: Path, name: str | None = None, hints: Hints | None = None
) -> list[Message]:
    """Write the file, or a folder of them, and return a sentence for each thing that was lost."""
    writer, suffixes = _writer(path, name)
    destination = Destination(path, hints or Hints())
    holds = (writer.holds or "").split()
    if writer.clip_suffix and (path.is_dir() or not path.suffix):
        _save_clips(dataset, writer, destination)
        holds += ["workers", "size"]  # In the manifest.
    elif writer.clip_suffix and (count := len(dataset.answers)) != 1:
        cause = f"{writer.title} takes one answer to a file, and there are {count:,}"
        raise InputError(cause, file=path, remedy="Name a folder, without a suffix.")
    else:
        suffix_of(path, suffixes, writer.title)
        content = dataset.one_answer(0) if writer.clip_suffix else dataset
        write_file(path, writer.encode(content, destination))
    found = () if writer.holds is None else _contents(dataset)
    lost = [
        Message("not held", f"{writer.title} cannot hold {words}.")
        for key, words in found
        if key not in holds
    ]
    return destination.notes + lost


def check_name(path: Path) -> None:
    """Refuse a name that `save` could not write, before any long work is done for it."""
    _writer(path, None)
    check_target(path)


def _writer(path: Path, name: str | None) -> tuple[Writer, list[str]]:
    """Choose the writer, and list the suffixes that a file of its syntax may have."""
    writers = {each.name: (each.writer, each.syntax) for each in formats() if each.writer}
    for key, (writer, syntax) in writers.items():
        if key == name.lower() if name else path.suffix.lower() in writer.suffixes:
            return writer, list(dict.fromkeys((*writer.suffixes, *_SUFFIXES[syntax])))
    cause = f"there is no format {quoted(name)}" if name else "its name does not tell the format"
    raise InputError(
        cause, file=path, remedy="Choose one with " + option("to") + f": {', '.join(writers)}."
    )


def _save_clips(dataset: Dataset, writer: Writer, destination: Destination) -> None:
    """The folder is read as one dataset, so an earlier run's other files must not stay in view."""
    files = _clip_files(dataset, writer, destination)
    folder = destination.path
    guard = Guard.of_folder(folder)
    left = sorted(guard.leftovers(files))
    if edited := [name for name in left if guard.is_edited(name)]:
        raise InputError(
            f"it holds edited files that would be read with the new ones: {listed(edited)}",
            file=folder,
            remedy="Move or delete those, or name a new folder.",
        )
    write_editable_folder(folder, files)
    for name in left:
        (folder / name).rename(earlier_copy(folder / name))
    if left:
        announce(f"{folder} held files of an earlier run, which are now hidden: {listed(left)}")


def clip_files(dataset: Dataset, name: str) -> dict[str, bytes]:
    """The folder that `save` would write in this format."""
    return _clip_files(dataset, _writer(Path(), name)[0], Destination(Path()))


def _clip_files(dataset: Dataset, writer: Writer, destination: Destination) -> dict[str, bytes]:
    """A file for each answer, and a manifest."""
    answers = dataset.answers
    rows: list[dict[str, Any]] = []
    taken = Counter[str]()
    files: dict[str, bytes] = {}
    for answer in steps(range(len(answers)), "Writing files"):
        clip = dataset.one_answer(answer)
        if not (data := writer.encode(clip, destination)):
            continue
        video, number = clip.segment_keys[0]
        name = f"{clip_name(video, number)}{writer.clip_suffix}"
        if dataset.is_campaign:
            name = f"{safe_name(answers.worker[answer] or 'unknown')}/{name}"
        taken[name.casefold()] += 1
        if (copy := taken[name.casefold()]) > 1:
            name = str(Path(name).parent / str(copy) / Path(name).name)
        files[name] = data
        width, height = map(plain_number, clip.videos.size[0])
        rows.append(
            {"file": name, "video": video, "segment": number}
            | {"frames": int(clip.segments.frames[0]), "width": width, "height": height}
            | {fact: answers.columns[fact][answer] for fact in manifest.ANSWER_TEXT}
            | {"work_time_s": plain_number(answers.work_time_s[answer])}
        )
    files[manifest.NAME] = rows_to_csv(rows).encode()
    if skipped := len(answers) - len(rows):
        note = f"{writer.title} cannot hold {counted(skipped, 'answer')} with no boxes."
        destination.notes.append(Message("not held", note))
    return files


def _contents(dataset: Dataset) -> Iterator[tuple[str, str]]:
    """Each as (key, words). A format's `Writer.holds` lists keys."""
    videos = dataset.videos
    segments = dataset.segments
    answers = dataset.answers
    tracks = dataset.tracks
    boxes = dataset.boxes
    extras = sorted({*tracks.extra, *boxes.extra} - {"attributes", "polygon"})
    other_keys = sorted(
        {*dataset.extra, *videos.extra, *segments.extra, *answers.extra} - {*KEYS, PROCESS}
    )
    if present(videos.duration_s).any():
        other_keys.append("duration")
    unanswered = len(segments) - len(np.unique(answers.segment))
    partial = (
        (answers.start_frame > 0) | (answers.stop_frame != WHOLE_SEGMENT) | (answers.frame_step > 1)
    )
    captions = (segments.sentence, segments.start_s, videos.recipe, videos.subset)
    checks = (
        ("labels", set(tracks.label) - {None, "object"}, "labels"),
        (
            "fractions",
            (np.abs(boxes.xyxy - np.rint(boxes.xyxy)) > 0).any(),
            "fractions of a pixel, so coordinates are rounded",
        ),
        ("outside", boxes.outside.any(), f"{counted(boxes.outside.sum(), 'box')} marked outside"),
        (
            "outside",
            unseen := len(np.setdiff1d(boxes.track, boxes.track[dataset.in_view])),
            f"{counted(unseen, 'object')} never in view, so it is not the same reference",
        ),
        (
            "occluded",
            boxes.occluded.any(),
            f"{counted(boxes.occluded.sum(), 'box')} marked occluded",
        ),
        (
            "names",
            any(not is_position(n) for n in set(dataset.track_names) - {None}),
            "objects' names",
        ),
        ("generated", boxes.generated.any(), "which boxes are keyframes"),
        ("scores", present(boxes.score).any(), "scores"),
        ("attributes", "attributes" in boxes.extra, "attributes"),
        ("polygons", "polygon" in boxes.extra, "the polygons behind boxes"),
        ("extras", extras, f"the columns {', '.join(extras)}"),
        (
            "workers",
            present(answers.worker).any() or present(answers.batch).any(),
            "workers, batches and statuses",
        ),
        ("times", present(answers.accepted_at).any(), "when assignments were accepted"),
        ("shown", partial.any(), "which frames each worker was shown"),
        ("size", present(videos.width).any(), "frame sizes"),
        ("fps", (np.abs(videos.fps - 1) > 0).any(), "the frame rate"),
        (
            "captions",
            any(present(column).any() for column in captions),
            "sentences, times, recipes and subsets",
        ),
        ("empty", (np.diff(dataset.track_boxes) == 0).any(), "objects that have no box"),
        ("benchmark", set(KEYS) & set(dataset.extra), "the benchmark's name, classes and protocol"),
        ("other_keys", other_keys, f"the keys {', '.join(other_keys)}"),
        ("unanswered", unanswered, f"{counted(unanswered, 'segment')} with no objects"),
    )
    return ((key, words) for key, found, words in checks if found)
