"""A torch Dataset with an item for each segment."""

from typing import Any

import numpy as np
import torch
import torch.utils.data

from ycbb.baselines.features.store import Split
from ycbb.core.arrays import Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.grouping import offsets
from ycbb.video.sampling import FrameSource


class SegmentDataset(torch.utils.data.Dataset[dict[str, Any]]):
    def __init__(self, annotations: Dataset, source: FrameSource | Split) -> None:
        """Segments with no object, video or features are left out, and `warnings` counts them."""
        annotations.require_one_answer("a dataset to train on")
        self.annotations, self._source = annotations, source
        self._tracks = offsets(annotations.track_segment, len(annotations.segments))
        self._first_row = np.cumsum(annotations.track_length) - annotations.track_length
        if isinstance(source, Split):
            self._frames: Ints = source.usable_frames
        else:
            source.check_times()
            media, keys = source.media, annotations.segment_keys
            at_hand = [bool(media.video(name) or media.frame(name, k, 0)) for name, k in keys]
            self._frames = source.frame_counts * at_hand
        named = np.diff(self._tracks) > 0
        self._segments = np.flatnonzero(named & (self._frames > 0))
        if not len(self._segments):
            cause = "no segment has both a named object and its frames"
            raise InputError(cause, file=annotations.origin.file, remedy="Check the folder.")
        lacking = int(named.sum()) - len(self._segments)
        note = f"Left out {lacking:,} of {named.sum():,} segments, whose frames are not at hand."
        self.warnings = [*annotations.warnings, *[note] * bool(lacking)]

    def __len__(self) -> int:
        return len(self._segments)

    def __getitem__(self, index: int) -> dict[str, Any]:
        data, segment = self.annotations, int(self._segments[index])
        pictures = self._pictures(segment)
        frames = len(next(iter(pictures.values())))
        first, stop = self._tracks[segment : segment + 2]
        own = np.arange(data.track_boxes[first], data.track_boxes[stop])
        own = own[data.visible[own] & (data.boxes.frame[own] < frames)]
        boxes = np.full((stop - first, frames, 4), -1, np.float32)
        visible = np.zeros(boxes.shape[:2], bool)
        place = data.boxes.track[own] - first, data.boxes.frame[own]
        boxes[place], visible[place] = data.boxes.xyxy[own], True
        steps = np.arange(frames)
        is_asked = steps < data.track_length[first:stop, None]
        arrays = pictures | {
            "boxes": boxes,
            "visible": visible,
            "rows": np.where(is_asked, self._first_row[first:stop, None] + steps, -1),
            "size": data.segment_size[segment].astype(np.float32),
        }
        return {
            "video": data.segment_keys[segment][0],
            "segment": data.segment_keys[segment][1],
            "sentence": data.segments.sentence[segment] or "",
            "words": data.tracks.label[first:stop].tolist(),
            **{name: torch.from_numpy(array) for name, array in arrays.items()},
        }

    def _pictures(self, segment: int) -> dict[str, Any]:
        source, count = self._source, int(self._frames[segment])
        if isinstance(source, Split):
            rows = slice(source.index[segment, 0], source.index[segment, 0] + count)
            names = {"features": "features", "proposals": "boxes"}
            return {k: np.array(source.array(name)[rows], np.float32) for k, name in names.items()}
        video = int(self.annotations.segments.video[segment])
        found = source.pictures(video, [(segment, frame) for frame in range(count)])
        by_frame = {k: source.resized(video, picture).convert("RGB") for _, k, picture in found}
        if not by_frame or sorted(by_frame) != list(range(len(by_frame))):
            faults = source.coverage.broken + source.coverage.short
            raise InputError(
                f"its frames cannot be read: {faults[-1] if faults else 'some are missing'}",
                file=source.media.folder,
                place=self.annotations.segment_place(segment),
            )
        frames = np.stack([np.asarray(by_frame[k]) for k in sorted(by_frame)])
        return {"frames": frames.transpose(0, 3, 1, 2)}
