"""Stream the official download (annotations, roi_box and roi_pooled_feat) into a store."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ycbb.baselines.features.store import RELEASED, Manifest, Split, Store, consecutive_index
from ycbb.baselines.features.tensor_files import load_proposals
from ycbb.core.arrays import Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, quoted
from ycbb.core.messages import Message
from ycbb.core.names import clip_name, hash_of, parse_frame_name
from ycbb.core.progress import steps
from ycbb.core.splits import TRAINING, VALIDATION
from ycbb.core.storage.files import read_text
from ycbb.formats.loading import load
from ycbb.formats.official import locations

_ANNOTATIONS = {subset: name for name, subset in locations.SUBSETS.items()}
# The official download has this hash of sorted validation frame names, and this many sentences.
_OFFICIAL = "0c1f9b05a79630bd", 10_337
_MOST_FAULTS = 20


@dataclass(frozen=True, eq=False)
class _Part:
    pack: Path
    split: str
    dataset: Dataset
    names: list[str]
    positions: list[Ints]
    """For each segment, where its frames stand in the list of names."""

    def feature_file(self, segment: int) -> Path:
        return (
            self.pack
            / "roi_pooled_feat"
            / self.split
            / f"{clip_name(*self.dataset.segment_keys[segment])}.pth"
        )

    @property
    def frames(self) -> Ints:
        return np.array([len(own) for own in self.positions], np.int64)


def import_features(
    pack: Path, store: Store, proposals: int
) -> tuple[dict[str, dict[str, int]], list[Message]]:
    pack = pack / "data" / "yc2" if (pack / "data" / "yc2").is_dir() else pack
    present = [name for name in _ANNOTATIONS if (pack / "roi_pooled_feat" / name).is_dir()]
    if not present:
        remedy = (
            f"It holds annotations/, roi_box/ and roi_pooled_feat/SPLIT/, from {locations.SITE}."
        )
        raise InputError("this is not the official download", file=pack, remedy=remedy)
    parts = {name: _part(pack, name) for name in present}
    manifest = Manifest(
        source=RELEASED,
        proposals=proposals,
        channels=_channels(parts[present[0]], proposals),
        is_official=_is_official(pack),
    )
    splits = store.prepare(
        manifest, {n: (p.dataset, consecutive_index(p.frames)) for n, p in parts.items()}
    )
    faults: list[str] = []
    for name, part in parts.items():
        own = list(_copy(part, splits[name]))
        if not own:
            splits[name].finish()
        faults += own
    if faults:
        listing = "".join(f"\n  {fault}" for fault in faults[:_MOST_FAULTS])
        cause = (
            f"{counted(len(faults), 'file')} could not be imported. The rest is kept; "
            "replace these "
            f"and run this again:{listing}"
        )
        raise InputError(cause, file=pack)
    warnings = [
        Message(
            "no frames",
            f"{counted(bare, 'segment')} of the {name} split have no frames in roi_box, so no "
            "features.",
        )
        for name, part in parts.items()
        if (bare := int((part.frames == 0).sum()))
    ]
    counts = {
        n: {"segments": int((p.frames > 0).sum()), "frames": int(p.frames.sum())}
        for n, p in parts.items()
    }
    return counts, warnings


def _names(pack: Path, split: str) -> list[str]:
    text = read_text(pack / "roi_box" / f"{split}-box-100.txt")
    return [name.strip() for name in text.replace("\n", ",").split(",") if name.strip()]


def _is_official(pack: Path) -> bool:
    try:
        names = ",".join(sorted(_names(pack, VALIDATION)))
        return (
            hash_of(names.encode())[:16],
            len(load(pack / "annotations" / _ANNOTATIONS[TRAINING]).segments),
        ) == _OFFICIAL
    except InputError:
        return False


def _part(pack: Path, split: str) -> _Part:
    dataset = load(pack / "annotations" / _ANNOTATIONS[split])
    names = _names(pack, split)
    file = pack / "roi_box" / f"{split}-box-100.txt"
    found: dict[tuple[str, int], list[tuple[int, int]]] = defaultdict(list)
    for position, name in enumerate(names):
        if (address := parse_frame_name(name.removesuffix(".jpg"))) is None:
            raise InputError(
                f"{quoted(name)} is not VIDEO_SS_FFFF.jpg", file=file, place=f"name {position + 1}"
            )
        found[address[:2]].append((address[2], position))
    positions = []
    for segment, key in enumerate(dataset.segment_keys):
        frames = sorted(found.get(key, []))
        if [frame for frame, _ in frames] != list(range(len(frames))):
            raise InputError(
                "its frames skip or repeat a number",
                file=file,
                place=dataset.segment_place(segment),
            )
        positions.append(np.array([position for _, position in frames], np.int64))
    if not any(map(len, positions)):
        raise InputError(f"it names no frame of {_ANNOTATIONS[split]}", file=file)
    return _Part(pack, split, dataset, names, positions)


def _channels(part: _Part, proposals: int) -> int:
    """Read the number of channels from the first file that opens."""
    errors = []
    for segment in np.flatnonzero(part.frames)[:_MOST_FAULTS].tolist():
        try:
            return load_proposals(part.feature_file(segment), None, proposals, None).shape[2]
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _copy(part: _Part, split: Split) -> Iterator[str]:
    """Copy what is not there yet, one segment in memory at a time, and yield each file's fault."""
    manifest = split.manifest
    pending = np.flatnonzero(split.usable_frames < split.index[:, 1])
    if not len(pending):
        return
    path = part.pack / "roi_box" / f"{part.split}-box-100.pth"
    boxes = load_proposals(path, len(part.names), manifest.proposals, 4).float().numpy() - 1
    for segment in steps(pending.tolist(), f"Importing {part.split}"):
        first, count = split.index[segment].tolist()
        try:
            file = part.feature_file(segment)
            features = load_proposals(file, count, manifest.proposals, manifest.channels).half()
            if not torch.isfinite(features.sum(dtype=torch.float32)):
                raise InputError("it holds NaN, or values too large for 16 bits", file=file)
        except InputError as error:
            yield f"{error.file}: {error.cause}"
        else:
            split.write(
                first + np.arange(count),
                {"features": features.numpy(), "boxes": boxes[part.positions[segment]]},
            )
