"""Write a Dataset in any format, and say what that format cannot hold."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.core.arrays import plain_number, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, quoted
from ycbb.core.files import new_folder, write_file
from ycbb.core.names import clip_name, safe_name
from ycbb.core.progress import steps
from ycbb.core.tables import WHOLE_SEGMENT
from ycbb.formats import manifest
from ycbb.formats.parsing.source import Hints
from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
from ycbb.formats.registry import resolve
from ycbb.formats.table import writer as table_writer
from ycbb.formats.yc2bb import writer as yc2bb_writer


@dataclass(frozen=True)
class Target:
    title: str
    holds: frozenset[str]
    clip_encoder: str | None = None
    """Set where the format takes one answer to a file."""
    suffix: str = ""


def _holds(names: str) -> frozenset[str]:
    return frozenset(names.split())


_TABLE = _holds(
    "labels fractions outside generated scores attributes polygons extras workers times shown "
    "size captions empty"
)
TARGETS = {
    "yc2bb": Target("YC2-BB JSON", _TABLE | _holds("other_keys")),
    "table": Target("The box table", _TABLE),
    "coco": Target("COCO", _holds("labels fractions scores attributes size")),
    "coco-results": Target("COCO results", _holds("labels fractions scores")),
    "cvat": Target(
        "CVAT",
        _holds("labels fractions outside generated attributes shown size empty"),
        "cvat.writer.encode",
        ".xml",
    ),
    "mot": Target("MOT", _holds("fractions scores"), "mot.encode", ".txt"),
    "vatic": Target(
        "VATIC text",
        _holds("labels outside generated attributes empty"),
        "vatic.text.encode",
        ".txt",
    ),
}
_BY_SUFFIX = {".json": "yc2bb", ".csv": "table", ".jsonl": "table", ".xml": "cvat"}


def save(
    dataset: Dataset, path: Path, target: str | None = None, hints: Hints | None = None
) -> list[str]:
    """Write the file, or a folder of them, and return a sentence for each thing that was lost."""
    name, hints = target or _BY_SUFFIX.get(path.suffix.lower()), hints or Hints()
    if name not in TARGETS:
        cause = (
            f"there is no format {quoted(name)}" if name else "its name does not tell the format"
        )
        raise InputError(cause, file=path, remedy=f"Choose one with --to: {', '.join(TARGETS)}.")
    format_, notes = TARGETS[name], list[str]()
    holds = format_.holds
    if format_.clip_encoder:
        holds |= _save_clips(dataset, path, format_, notes)
    elif name == "table":
        write_table(path, table_writer.box_columns(dataset))
    elif name == "coco":
        write_file(path, resolve("coco.encode")(dataset, hints.vocabulary))
    elif name == "coco-results":
        data, strays = resolve("coco.encode_results")(dataset, hints.reference, hints.vocabulary)
        write_file(path, data)
        if strays:
            notes.append(
                f"Left out {counted(strays, 'box')} of no frame or class in the reference."
            )
    else:
        write_file(path, yc2bb_writer.encode(dataset))
        return []
    lost = [words for key, words in _contents(dataset) if key not in holds]
    return notes + [f"{format_.title} cannot hold {words}." for words in lost]


def write_table(path: Path, columns: dict[str, table_writer.Column]) -> None:
    as_json = path.suffix.lower() == ".jsonl"
    write_file(
        path, (table_writer.encode_json_lines if as_json else table_writer.encode_csv)(columns)
    )


def _save_clips(dataset: Dataset, path: Path, target: Target, notes: list[str]) -> frozenset[str]:
    """One answer goes to a file. Several go to a folder, whose manifest holds what is returned."""
    encode = resolve(target.clip_encoder or "")
    answers = dataset.answers
    if path.suffix and not path.is_dir():
        if len(answers) != 1:
            cause = f"{target.title} takes one answer to a file, and there are {len(answers):,}"
            raise InputError(cause, file=path, remedy="Name a folder, without a suffix.")
        write_file(path, encode(dataset.one_answer(0)))
        return frozenset()
    rows: list[dict[str, Any]] = []
    taken = Counter[str]()
    with new_folder(path) as folder:
        for answer in steps(range(len(answers)), "Writing files"):
            clip = dataset.one_answer(answer)
            if not (data := encode(clip)):
                continue
            video, number = clip.segment_keys[0]
            name = clip_name(video, number) + target.suffix
            if dataset.is_campaign:
                name = f"{safe_name(answers.worker[answer] or 'unknown')}/{name}"
            taken[name.casefold()] += 1
            if (copy := taken[name.casefold()]) > 1:
                name = str(Path(name).parent / str(copy) / Path(name).name)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
            width, height = map(plain_number, clip.videos.size[0])
            rows.append(
                {
                    "file": name,
                    "video": video,
                    "segment": number,
                    "frames": int(clip.segments.frames[0]),
                }
                | {"width": width, "height": height}
                | {fact: answers.columns[fact][answer] for fact in manifest.ANSWER_TEXT}
                | {"work_time_s": plain_number(answers.work_time_s[answer])}
            )
        (folder / manifest.NAME).write_bytes(rows_to_csv(rows).encode())
    if skipped := len(answers) - len(rows):
        notes.append(f"{target.title} cannot hold {counted(skipped, 'answer')} with no boxes.")
    return _holds("workers size")


def _contents(dataset: Dataset) -> Iterator[tuple[str, str]]:
    """What the dataset has that some format lacks, as (key, words)."""
    videos, segments, answers = dataset.videos, dataset.segments, dataset.answers
    tracks, boxes = dataset.tracks, dataset.boxes
    extras = sorted({*tracks.extra, *boxes.extra} - {"attributes", "polygon"})
    other_keys = sorted({*dataset.extra, *videos.extra, *segments.extra, *answers.extra})
    if present(videos.duration_s).any():
        other_keys.append("duration")
    if present(videos.fps).any():
        other_keys.append("fps")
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
        (
            "captions",
            any(present(column).any() for column in captions),
            "sentences, times, recipes and subsets",
        ),
        ("empty", (np.diff(dataset.track_boxes) == 0).any(), "objects that have no box"),
        ("other_keys", other_keys, f"the keys {', '.join(other_keys)}"),
        ("unanswered", unanswered, f"{counted(unanswered, 'segment')} with no objects"),
    )
    return ((key, words) for key, found, words in checks if found)
