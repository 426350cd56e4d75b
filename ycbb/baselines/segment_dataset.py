"""A torch Dataset with an item for each segment."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.utils.data

from ycbb.baselines.features.store import Split
from ycbb.core.arrays import Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.grouping import offsets
from ycbb.core.messages import option
from ycbb.core.vocabulary import Vocabulary
from ycbb.video.sampling import FrameSource

Item = dict[str, Any]


class SegmentDataset(torch.utils.data.Dataset[Item]):
    def __init__(
        self,
        annotations: Dataset,
        source: FrameSource | Split,
        vocabulary: Vocabulary,
        transform: Callable[[Item], Item] | None,
    ) -> None:
        """Segments with no object, video or features are left out, and `warnings` counts them.

        One that has only a sentence, as in the training split, gets the vocabulary's words in it.
        """
        annotations.require_one_answer("a dataset to train on")
        self.annotations = annotations
        self._source = source
        self.transform = transform
        self._words = {
            segment: [text[each.start : each.end] for each in vocabulary.mentions(text)]
            for segment in set(range(len(annotations.segments))) - set(annotations.answers.segment)
            for text in [annotations.segments.sentence[segment] or ""]
        }
        self._tracks = offsets(annotations.track_segment, len(annotations.segments))
        self._first_row = np.cumsum(annotations.track_length) - annotations.track_length
        if isinstance(source, Split):
            self._frames: Ints = source.usable_frames
        else:
            source.check_times()
            media = source.media
            keys = annotations.segment_keys
            at_hand = [bool(media.video(name) or media.frame(name, k, 0)) for name, k in keys]
            self._frames = source.frame_counts * at_hand
        named = np.diff(self._tracks) > 0
        named[[segment for segment, words in self._words.items() if words]] = True
        self._segments = np.flatnonzero(named & (self._frames > 0))
        if not len(self._segments):
            cause = "no segment has both a named object and its frames"
            remedy = (
                "Check the folder."
                if named.any()
                else ("Give its words with " + option("vocabulary") + ".")
            )
            raise InputError(cause, file=annotations.origin.file, remedy=remedy)
        lacking = int(named.sum()) - len(self._segments)
        note = f"Left out {lacking:,} of {named.sum():,} segments, whose frames are not at hand."
        self.warnings = list(annotations.warnings)
        if lacking:
            self.warnings.append(note)

    def __len__(self) -> int:
        return len(self._segments)

    def __getitem__(self, index: int) -> Item:
        data = self.annotations
        segment = int(self._segments[index])
        pictures = self._pictures(segment)
        frames = len(next(iter(pictures.values())))
        first, stop = self._tracks[segment : segment + 2]
        own = np.arange(data.track_boxes[first], data.track_boxes[stop])
        own = own[data.visible[own] & (data.boxes.frame[own] < frames)]
        words = list(self._words.get(segment) or data.tracks.label[first:stop])
        boxes = np.full((len(words), frames, 4), -1, np.float32)
        visible = np.zeros(boxes.shape[:2], bool)
        rows = np.full(boxes.shape[:2], -1)
        place = data.boxes.track[own] - first, data.boxes.frame[own]
        boxes[place] = data.boxes.xyxy[own]
        visible[place] = True
        steps = np.arange(frames)
        is_asked = steps < data.track_length[first:stop, None]
        rows[: stop - first] = np.where(is_asked, self._first_row[first:stop, None] + steps, -1)
        arrays = pictures | {
            "boxes": boxes,
            "visible": visible,
            "rows": rows,
            "size": data.segment_size[segment].astype(np.float32),
        }
        item = {
            "video": data.segment_keys[segment][0],
            "segment": data.segment_keys[segment][1],
            "sentence": data.segments.sentence[segment] or "",
            "words": words,
            **{name: torch.from_numpy(array) for name, array in arrays.items()},
        }
        return self.transform(item) if self.transform else item

    @staticmethod
    def collate(items: Sequence[Item]) -> Item:
        """A loader's `collate_fn`. It pads each tensor at its ends, and lists all else.

        `word_mask` and `frame_mask` are false for the padding.
        """
        batch = {key: [item[key] for item in items] for key in items[0]}
        for key, axis in (("word_mask", 0), ("frame_mask", 1)) if "rows" in batch else ():
            batch[key] = [torch.ones(rows.shape[axis], dtype=torch.bool) for rows in batch["rows"]]
        return {
            key: _padded(own, -(key in ("boxes", "rows"))) if torch.is_tensor(own[0]) else own
            for key, own in batch.items()
        }

    def _pictures(self, segment: int) -> dict[str, Any]:
        source = self._source
        count = int(self._frames[segment])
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


def _padded(tensors: Sequence[torch.Tensor], fill: int) -> torch.Tensor:
    shape = map(max, zip(*(each.shape for each in tensors), strict=True))
    batch = tensors[0].new_full((len(tensors), *shape), fill)
    for place, each in zip(batch, tensors, strict=True):
        place[tuple(map(slice, each.shape))] = each
    return batch
