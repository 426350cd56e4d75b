"""The reference boxes that count, prepared once so that each score is a few array operations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.geometry import area
from ycbb.core.names import hash_of
from ycbb.core.vocabulary import Vocabulary
from ycbb.scoring.pairing import Slots
from ycbb.scoring.protocols.standard import STANDARD, Candidates, PooledMean, Protocol
from ycbb.version import __version__


@dataclass(frozen=True, eq=False)
class Targets(Slots):
    """The slots whose boxes count."""

    protocol: Protocol
    vocabulary: Vocabulary
    rows: Ints
    """Into `reference.boxes`."""
    class_weight: Floats | float = 1.0
    """In a sample, how many boxes of its class each one stands for."""
    sample: str | None = None
    drawn_from: "Targets | None" = None

    @property
    def whole(self) -> "Targets":
        return self if self.drawn_from is None else self.drawn_from

    def mean(self, hits: Floats, trials: Floats) -> Floats:
        """The protocol's. The last axis of each is the class."""
        return self.protocol.mean(hits * self.class_weight, trials * self.class_weight)

    def micro(self, hits: Floats, trials: Floats) -> Floats:
        return PooledMean()(hits * self.class_weight, trials * self.class_weight)

    def figure(self, hits: Floats, trials: Floats) -> Floats:
        """The benchmark's own: micro where its labels are phrases, and else the protocol's."""
        return self.micro(hits, trials) if self.is_of_phrases else self.mean(hits, trials)

    @cached_property
    def is_of_phrases(self) -> bool:
        """Whether labels are phrases, as in RefCOCO, whose papers pool all the boxes."""
        reference = self.reference
        if self.protocol.name != STANDARD.name or (reference.segments.frames > 1).any():
            return False
        phrases = {name for name in self.class_names[len(self.vocabulary.names) :] if " " in name}
        is_mostly = len(phrases) > max(len(reference.tracks) / 3, 3)
        return is_mostly or "phrase_types" in reference.tracks.extra

    @property
    def figure_name(self) -> str:
        return ("micro " if self.is_of_phrases else "") + self.protocol.hit.figure

    @classmethod
    def of(cls, reference: Dataset, protocol: Protocol, vocabulary: Vocabulary) -> "Targets":
        reference.require_one_answer("a reference")
        if not len(reference.boxes):
            raise InputError(
                "this reference has no boxes, so nothing can be scored against it",
                file=reference.origin.file,
                remedy="Give the benchmark's file that has them."
                if Benchmark.of(reference).protocol not in (None, STANDARD.name)
                else "The test split's boxes are private: make a submission for its leaderboard "
                "with `ycbb submit`, or score on the validation boxes from `ycbb download`.",
            )
        counted = protocol.counting(reference)
        if protocol.hit.needs_sizes:
            remedy = "Add rwidth and rheight to the reference, or use another protocol."
            reference.require_sizes(f"the {protocol.name} protocol", remedy, reference.box_segment)
        if not counted.any():
            raise InputError(
                "every box in this reference is outside or occluded", file=reference.origin.file
            )
        track_class, names = vocabulary.encode(reference.tracks.label, vocabulary.names)
        rows = np.flatnonzero(counted)
        slots = reference.boxes.track[rows], reference.boxes.frame[rows]
        return cls(reference, names, track_class, *slots, protocol, vocabulary, rows)

    @cached_property
    def xyxy(self) -> Floats:
        return self.reference.boxes.xyxy.take(self.rows, axis=0)

    @cached_property
    def video_ids(self) -> list[str]:
        return list(self.reference.videos.id[np.flatnonzero(np.bincount(self.video))])

    @property
    def frame_share(self) -> Floats:
        """Each box's area, as a share of its frame."""
        return np.asarray(area(self.xyxy) / self.size.prod(axis=1))

    @property
    def place(self) -> Floats:
        """How far through its segment each box's frame is, from 0 to 1."""
        return np.asarray((self.frame + 0.5) / self.reference.segments.frames[self.segment])

    @cached_property
    def secret(self) -> int:
        """A seed that only those know who have the boxes, so that a board's draws tell nothing."""
        corners = np.sort(self.whole.compared, axis=None).astype("<f4")
        return int(hash_of(b"resamples", corners.tobytes())[:8], 16)

    @cached_property
    def compared(self) -> Floats:
        """The boxes as the protocol compares them."""
        return self.protocol.hit.reference(self.xyxy, self.size)

    @cached_property
    def slot_candidates(self) -> Candidates:
        return self.protocol.pairing.among_slots(self)

    @cached_property
    def best_possible(self) -> float:
        """A perfect score, which is under 1 if the mean counts classes that never occur."""
        boxes = np.bincount(self.class_, minlength=len(self.class_names))
        return float(self.mean(boxes, boxes))

    @cached_property
    def digest(self) -> str:
        """A hash of the counted boxes, whatever the order of their videos."""
        keys = self.reference.segment_keys
        order = sorted(range(len(keys)), key=keys.__getitem__)
        rows = np.argsort(np.argsort(order)[self.segment], kind="stable")
        is_used = np.bincount(self.segment, minlength=len(keys)).tolist()
        others: tuple[bytes, ...] = ()
        if pairs := self.protocol.pairing.alternatives(self):
            boxes = self.reference.boxes
            place = np.argsort(rows)[pairs[0]]
            table = np.column_stack([place, boxes.frame[pairs[1]], boxes.xyxy[pairs[1]]])
            others = (np.unique(table, axis=0).astype("<f4").tobytes(),)
        labels = np.array([hash_of(name.encode())[:8] for name in self.class_names], "S8")
        return hash_of(
            repr([keys[segment] for segment in order if is_used[segment]]).encode(),
            labels[self.class_[rows]].tobytes(),
            # Objects that are never visible still decide which prediction pairs with which.
            self.reference.track_position[self.track[rows]].astype("<i4").tobytes(),
            self.frame[rows].astype("<i4").tobytes(),
            self.compared.take(rows, axis=0).astype("<f4").tobytes(),
            *others,
        )[:8]

    def signature(self, *reading: str) -> str:
        """Every setting that affects a score, with those that say how the predictions were read."""
        own = f"vocabulary:{self.vocabulary.signature}", f"reference:{self.whole.digest}"
        if self.sample:
            reading = f"sample:{self.sample.rpartition('-')[0]}", *reading
        protocol = self.protocol.signature(len(self.class_names))
        return "|".join((protocol, *own, *reading, f"ycbb:{__version__}"))


def same_settings(first: str, second: str) -> bool:
    """Whether two signatures agree, version aside.

    Those of ycbb 0.1 state no divisor, and `top-score` follows from a file and not from a setting.
    """
    ours, theirs = (
        dict(part.partition(":")[::2] for part in s.split("|")) for s in (first, second)
    )
    optional = {"divisor", "top-score"} - (set(ours) & set(theirs))
    return all(ours.get(key) == theirs.get(key) for key in {*ours, *theirs} - optional - {"ycbb"})
