"""GroundeR's batches: segments, the phrases in them, and for some the proposal to attend to."""

import numpy as np
import torch
from torch import Tensor

from ycbb.baselines.features.oracle import proposal_ious
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.models.corpus import Corpus, batches_of, spatial_features
from ycbb.baselines.models.model import Sampler, Step
from ycbb.baselines.models.settings import Settings
from ycbb.core.arrays import Floats, Ints
from ycbb.core.errors import InputError
from ycbb.core.messages import option

NO_TARGET = -1
_TARGET_IOU = 0.5


def attention_targets(queries: Queries, settings: Settings) -> tuple[Ints, int]:
    """Return, for each slot the best proposal above IoU 0.5, and how many boxes the annotated share
    has.

    One seed's shares are nested: each is the start of the same shuffle.
    """
    overlaps = proposal_ious(queries, f"{settings.supervision} supervision")[
        :, : settings.proposals
    ]
    boxed = ~np.isnan(overlaps[:, 0])
    shuffled = np.random.RandomState(settings.seed).permutation(np.unique(queries.track[boxed]))
    used = boxed & np.isin(
        queries.track, shuffled[: max(round(settings.annotated * len(shuffled)), 1)]
    )
    overlaps = np.nan_to_num(overlaps)
    target = np.where(
        used & (overlaps.max(axis=1) > _TARGET_IOU), overlaps.argmax(axis=1), NO_TARGET
    )
    if not (target != NO_TARGET).any():
        cause = "no annotated box has a proposal above IoU 0.5"
        raise InputError(
            cause,
            file=queries.split.folder,
            remedy="Raise " + option("annotated") + ", or keep more proposals.",
        )
    return target, int(used.sum())


class PhraseSampler(Sampler):
    def __init__(
        self,
        settings: Settings,
        queries: Queries,
        tokens: Tensor,
        start: Floats | None,
        *,
        reads_boxes: bool,
    ) -> None:
        device = tokens.device
        target = np.full(len(queries.row), NO_TARGET)
        usable = None
        if reads_boxes:
            target, self.boxes_used = attention_targets(queries, settings)
            if settings.supervision == "full":
                usable = np.unique(queries.track[target != NO_TARGET])
        self.corpus = Corpus.of(queries, device, usable)
        # An epoch has as many steps however few boxes there are, so that shares compare fairly.
        self.segments = len(Corpus.of(queries, device))
        self.frames = self.corpus.frames_to_sample(settings.frames)
        self.spatial = spatial_features(queries, device) if settings.spatial else None
        tracks = self.corpus.tracks
        lengths = queries.dataset.track_length
        counts = np.bincount(self.corpus.owner)
        columns = (
            counts,
            np.cumsum(counts) - counts,
            (np.cumsum(lengths) - lengths)[tracks],
            lengths[tracks],
            np.append(target, NO_TARGET),
        )
        self.phrase_count, self.first_phrase, self.first_slot, self.slot_count, self.target = (
            torch.as_tensor(column, device=device) for column in columns
        )
        self.tokens = tokens[tracks]
        # As for the targets, the last row stands for a frame past the end of a track.
        self.start = (
            None
            if start is None
            else torch.as_tensor(np.pad(start, ((0, 1), (0, 0))), device=device)
        )

    def epoch(
        self, generator: torch.Generator, batch_size: int, rank: int = 0, ranks: int = 1
    ) -> list[Step]:
        corpus = self.corpus
        batches = batches_of(
            torch.arange(len(corpus), device=corpus.device),
            self.segments,
            batch_size,
            generator,
            ranks,
        )
        frames = corpus.sample_frames(batches, self.frames, generator)[:, rank]
        batches = batches[:, rank]
        rows = corpus.first_row[batches][..., None] + frames
        counts = self.phrase_count[batches]

        # Phrases lie flat, not padded to the fullest sentence. Their counts reach the host once.
        entry = torch.repeat_interleave(counts.flatten())
        position = (
            torch.arange(len(entry), device=corpus.device)
            - (counts.flatten().cumsum(0) - counts.flatten())[entry]
        )
        phrase = self.first_phrase[batches.flatten()[entry]] + position
        frame = frames.flatten(0, 1)[entry]
        slot = torch.where(
            frame < self.slot_count[phrase, None], self.first_slot[phrase, None] + frame, -1
        )
        sizes = counts.sum(1).tolist()
        tokens = self.tokens[phrase]
        lengths = torch.zeros(len(batches), dtype=torch.long, device=corpus.device)
        lengths = lengths.scatter_reduce(
            0, entry // batches.shape[1], tokens.count_nonzero(1), "amax"
        )
        columns = (
            (entry % batches.shape[1]).split(sizes),
            tokens.split(sizes),
            self.target[slot].split(sizes),
            [None] * len(sizes) if self.start is None else self.start[slot].split(sizes),
        )
        return [
            Step(
                own,
                (
                    owner,
                    words[:, :longest],
                    target,
                    None if self.spatial is None else self.spatial[own],
                    start,
                ),
            )
            for own, longest, owner, words, target, start in zip(
                rows, lengths.tolist(), *columns, strict=True
            )
        ]
