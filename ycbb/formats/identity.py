"""Which video, segment and worker a file's answers belong to.

What the content states comes first, then the manifest, and then the path. Where two of them
disagree, or where a name is a guess, a warning says so.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ycbb.core.arrays import objects, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.messages import Message, option
from ycbb.core.names import as_text, is_clip_name, parse_clip_name, unpacked_name
from ycbb.core.warnings import on_file, on_result
from ycbb.formats.building.parts import in_own_frames
from ycbb.formats.parsing.source import StatedName

if TYPE_CHECKING:
    from ycbb.formats.manifest import Manifest

# What tools call every export, and the folders that they put it in.
_GENERIC = frozenset(
    {"annotation", "annotations", "boxes", "dump", "export", "output", "result", "results"}
    | {"tracks", "gt", "det"}
)
SHARED_SEGMENT = "shared segment"
"""A kind of warning."""
_ANSWER_FACTS = ("worker", "batch", "assignment", "status", "submitted_at", "work_time_s")


def identified(
    dataset: Dataset, path: Path, root: Path | None, manifest: "Manifest | None", by_folder: bool
) -> Dataset:
    """`by_folder` takes the first folder below `root` for the worker's name."""
    relative = Path(*path.parts[len(root.parts) :]) if root else Path(path.name)
    worker_folder = None
    if by_folder:
        is_nested = root and len(relative.parts) > 1 and (root / relative.parts[0]).is_dir()
        holder = next(each for each in path.absolute().parents if each.is_dir())
        worker_folder = (root / relative.parts[0]).absolute() if root and is_nested else holder
    row = manifest.row_for(path) if manifest and dataset.origin.named_by_file else None
    if dataset.origin.named_by_file:
        dataset = dataset.replace(
            answers=dataset.answers.replace(source=as_text(relative.as_posix()))
        )
        dataset = _clip_named(dataset, path.absolute(), row or {}, worker_folder)
    if manifest:
        dataset = _with_manifest(dataset, manifest, row)
    if worker_folder:
        names = [as_text(worker_folder.name)] * len(dataset.answers)
        dataset = _filled_in(dataset, "worker", names, "its folder")
    return dataset


def _clip_named(
    dataset: Dataset, path: Path, row: dict[str, Any], worker_folder: Path | None
) -> Dataset:
    """Give the clip its video and segment, from its manifest's `row` or else from its name."""
    own = dataset.origin.detail(StatedName)
    stated = own.name if own else None
    name, doubts = _name_of(path, stated, worker_folder)
    key = parse_clip_name(name)
    listed_as = row.get("video", key[0]), row.get("segment", key[1])
    if stated and is_clip_name(stated) and listed_as != key:
        text = f"it calls itself {quoted(stated)}, which is used, and the manifest differs."
        doubts = {"manifest name": text}
    else:
        key = listed_as
        if "video" in row:
            doubts = {}
    origin = dataset.origin.replace(named_by_file="video" not in row)
    origin = origin.with_warnings(*(on_file(origin.file, *each) for each in doubts.items()))
    dataset = dataset.replace(
        videos=dataset.videos.replace(id=[key[0]]),
        segments=dataset.segments.replace(number=key[1]),
        origin=origin,
    )
    return in_own_frames(dataset) if is_clip_name(name) or "segment" in row else dataset


def _name_of(
    path: Path, stated: str | None, worker_folder: Path | None
) -> tuple[str, dict[str, str]]:
    """The clip's name, and warnings by their kind.

    A title that is not VIDEO_SS, such as a task's, yields to what does name the segment.
    """
    stem = as_text(unpacked_name(path).stem)
    if stem.lower() not in _GENERIC:
        if not stated or stated == stem:
            return stem, {}
        name = stem if is_clip_name(stem) and not is_clip_name(stated) else stated
        text = f"it calls itself {quoted(stated)}, unlike its file; {quoted(name)} is used."
        return name, {"own name": text}
    if stated:
        return stated, {}
    folders = path.parents[: path.parents.index(worker_folder)] if worker_folder else path.parents
    names = (as_text(each.name.removesuffix(".zip")) for each in folders)
    name = next((each for each in names if each and each.lower() not in _GENERIC), stem)
    if stem in (path.parent.name, name):  # gt/gt.txt is how MOT names a sequence.
        return name, {}
    text = f"its name tells no video, so it is named after its folder, {quoted(name)}."
    return name, {"folder name": text}


def _with_manifest(dataset: Dataset, manifest: "Manifest", row: dict[str, Any] | None) -> Dataset:
    """`row` is the file's own. Without one, only what is known of its segments is added."""
    rows = [row or manifest.by_segment.get(key, {}) for key in dataset.segment_keys]
    if missing := [segment for segment, found in enumerate(rows) if not found]:
        dataset = dataset.with_warnings(
            on_file(
                dataset.origin.file,
                "not in the manifest",
                f"{manifest.file} has no row for "
                f"{counted(len(missing), 'segment')}; the first is "
                f"{dataset.segment_place(missing[0])}.",
                count=len(missing),
            )
        )
    size = dataset.videos.size
    listed_size = dataset.videos.size
    for video, each in zip(dataset.segments.video, rows, strict=True):
        listed_size[video] = (each["width"], each["height"]) if "width" in each else size[video]
    if (np.abs(size - listed_size) > 0).any():
        dataset = dataset.with_warnings(
            on_file(
                dataset.origin.file,
                "manifest's size differs",
                "it keeps its stated frame size, and the manifest differs.",
            )
        )
    width, height = np.where(np.isnan(size), listed_size, size).T
    frames = np.maximum(dataset.segments.frames, (row or {}).get("frames", 0))
    dataset = dataset.replace(
        videos=dataset.videos.replace(width=width, height=height),
        segments=dataset.segments.replace(frames=frames),
    )
    for name in _ANSWER_FACTS if row else ("batch",):
        values = [rows[segment].get(name) for segment in dataset.answers.segment]
        dataset = _filled_in(dataset, name, values, "the manifest")
    return dataset


def _filled_in(dataset: Dataset, name: str, values: list[Any], giver: str) -> Dataset:
    old = dataset.answers.columns[name]
    new = np.array(values, old.dtype)
    if len(differs := np.flatnonzero(present(old) & present(new) & (old != new))):
        dataset = dataset.with_warnings(
            on_file(
                dataset.origin.file,
                f"manifest's {name} differs",
                f"it keeps its stated {name}, {quoted(old[differs[0]])}, "
                f"though {giver} gives {quoted(new[differs[0]])}.",
            )
        )
    return dataset.replace(
        answers=dataset.answers.replace(**{name: np.where(present(old), old, new)})
    )


def fingerprint(dataset: Dataset, data: bytes) -> object:
    """Equal for two copies of one export. A dump that names nothing may be an honest twin."""
    if dataset.origin.named_by_file and not dataset.origin.detail(StatedName):
        return dataset.origin.file
    who = objects(zip(dataset.answers.worker, dataset.answers.batch, strict=True))
    return hashlib.sha256(data).digest(), tuple(dataset.segment_keys), tuple(who)


def shared_segments_warning(parts: Sequence[Dataset]) -> list[Message]:
    """Nothing tells whether two files that name no worker show one video or two."""
    first: dict[tuple[str, int], str | None] = {}
    clashes = []
    for part in parts:
        nameless = part.answers.segment[~present(part.answers.worker)]
        for segment in sorted(set(nameless.tolist()).intersection(part.track_segment.tolist())):
            other = first.setdefault(part.segment_keys[segment], part.origin.file)
            if other != part.origin.file:
                clashes.append(f"{other} and {part.origin.file} for {part.segment_place(segment)}")
    if not clashes:
        return []
    text = (
        "Files that name no worker share a segment, and are read as answers to one clip: "
        f"{listed(clashes, 1)}. If they are workers' answers, give "
        + option("worker_folders", True)
        + " or "
        + option("manifest")
        + ". If they are different videos, name them apart."
    )
    return [on_result(SHARED_SEGMENT, text)]
