"""The segments that a release leaves out, since their boxes are doubtful or are no secret."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace

import numpy as np

from ycbb.core.arrays import Bools
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message, Text, option
from ycbb.core.names import Key, places_in_words
from ycbb.core.splits import TESTING
from ycbb.core.tables import DOUBTFUL, GOLD_SHOWN
from ycbb.core.warnings import on_result
from ycbb.quality.merging import soundness

_MOST_NAMED = 10


@dataclass(frozen=True)
class Releasable:
    """What is left to release, and what was left out and why."""

    dataset: Dataset
    doubtful: list[Key]
    unseen: list[Key]
    """Nobody was shown some of their frames, which would read as if nothing were in view."""
    shown_gold: list[Key] = field(default_factory=list)
    gold_in_use: list[Key] = field(default_factory=list)

    @classmethod
    def of(cls, dataset: Dataset, keep_doubtful: bool, way_to_accept: str = "") -> "Releasable":
        has_objects = np.isin(np.arange(len(dataset.segments)), dataset.track_segment)
        marked = soundness.earlier_unseen(dataset)
        is_unseen = has_objects & (soundness.unseen_frames(dataset, dataset.answers, marked) > 0)
        is_doubtful = (
            dataset.segments.cells(DOUBTFUL).astype(bool) & ~is_unseen & (not keep_doubtful)
        )
        is_kept = ~is_unseen & ~is_doubtful
        kept = cls(
            dataset if is_kept.all() else dataset.select(segments=is_kept),
            doubtful=_keys(dataset, is_doubtful),
            unseen=_keys(dataset, is_unseen),
        )
        if not len(kept.dataset.boxes):
            raise kept._nothing_left(dataset.origin.file, way_to_accept)
        return kept

    def _nothing_left(self, file: str | None, way_to_accept: str) -> InputError:
        if not self.doubtful:
            return InputError(
                "every segment has frames that nobody was shown, and those would be published as "
                "if nothing were in view",
                file=file,
                remedy="Have the other frames annotated, or cut the segments to those that were.",
            )
        accept = way_to_accept or (
            "To vouch for a worker, such as yourself, name them in "
            + option("accept", command="workers")
            + " and merge again."
        )
        return InputError(
            "every segment is doubtful, since no worker who passed the gold vouches for it",
            file=file,
            remedy=accept + " Or publish them, marked, with " + option("keep_doubtful", True) + ".",
        )

    def refuse_dropping(self, published: Set[Key], expected: Set[Key], keep_doubtful: bool) -> None:
        """Stop before a published segment vanishes. Those in `expected` must have boxes at all."""
        gone = {*self.doubtful, *self.unseen, *(expected - set(self.dataset.segment_keys))}
        if keep_doubtful or not (dropped := sorted(published & gone)):
            return
        raise InputError(
            f"{counted(len(dropped), 'segment')} of the last release would be dropped, since "
            f"nothing vouches for their boxes any more: {places_in_words(dropped)}",
            file=self.dataset.origin.file,
            remedy="Have them annotated or verified. Or give "
            + option("keep_doubtful", True)
            + ", which marks those that still have boxes, and drops the rest.",
        )

    def without_known_gold(self, splits: Mapping[str, str], in_use: Set[Key]) -> "Releasable":
        """Leave out test boxes that a worker has seen, and public ones that still test workers.

        Each video keeps its split.
        """
        dataset = self.dataset
        is_tested = np.array([splits[video] == TESTING for video, _ in dataset.segment_keys], bool)
        is_shown = is_tested & dataset.segments.cells(GOLD_SHOWN).astype(bool)
        is_in_use = ~is_tested & np.array([key in in_use for key in dataset.segment_keys], bool)
        if not (is_shown | is_in_use).any():
            return self
        rest = dataset.select(segments=~is_shown & ~is_in_use)
        if not len(rest.boxes):
            cause = "the only boxes are gold that a worker has seen, or is still to meet"
            raise InputError(cause, file=dataset.origin.file)
        return replace(
            self,
            dataset=rest,
            shown_gold=_keys(dataset, is_shown),
            gold_in_use=_keys(dataset, is_in_use),
        )

    @property
    def warnings(self) -> list[Message]:
        reasons = {
            "doubtful": (self.doubtful, "as doubtful"),
            "unseen": (self.unseen, "with frames that nobody was shown"),
            "shown gold": (self.shown_gold, "of test boxes that a worker's page has shown"),
            "gold in use": (self.gold_in_use, "of gold, until its batch has all its answers"),
        }
        warnings = []
        for kind, (keys, why) in reasons.items():
            if keys:
                named = places_in_words(keys, _MOST_NAMED)
                text = Text(f"Left out {counted(len(keys), 'segment')} {why}: {named}.")
                if kind == "doubtful":
                    text += " " + option("keep_doubtful", True) + " publishes them, marked."
                warnings.append(on_result(kind, text, len(keys)))
        return warnings


def _keys(dataset: Dataset, marks: Bools) -> list[Key]:
    return [dataset.segment_keys[row] for row in np.flatnonzero(marks).tolist()]
