"""The `zero-shot` rule: the detector's score for a phrase, a prior on the box, and a vote."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ycbb.baselines.features.detectors.base import PLAIN_PROMPT, load_detector, logits
from ycbb.baselines.features.feature_bank import FeatureBank
from ycbb.baselines.features.phrases import phrases_of, resolved_names
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.features.store import Split
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models.corpus import box_fractions, slot_scores
from ycbb.core.arrays import Floats
from ycbb.core.errors import InputError
from ycbb.core.geometry import iou
from ycbb.core.grouping import factorize
from ycbb.core.vocabulary import Vocabulary

PROMPTS = (
    PLAIN_PROMPT,
    "a photo of the {}",
    "a photo of some {}",
    "a close-up photo of the {}",
    "{}",
)
# `python -m benchmarks stills` fits these three, and cross-validates them.
PRIOR_WEIGHTS = (0.18, -0.78)
"""Of `layout_terms`, in logits."""
SHARPNESS = 1.85
"""Logits times this are log probabilities of being the right box, up to a constant."""
_SMALLEST_AREA = 1e-4


def layout_terms(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the log area and squared distance from the middle of boxes given as fractions.

    A cook's camera frames what the step is about, and a detector often prefers a piece of it.
    """
    low = boxes[..., :2]
    high = boxes[..., 2:4]
    return (high - low).prod(-1).clamp(min=_SMALLEST_AREA).log(), (low + high - 1).square().sum(-1)


def layout_prior(boxes: Tensor) -> Tensor:
    size, offset = layout_terms(boxes)
    return PRIOR_WEIGHTS[0] * size + PRIOR_WEIGHTS[1] * offset


def consensus(boxes: Floats, scores: Floats, sharpness: float = SHARPNESS) -> Floats:
    """(slots, proposals): scores that favour the box which the likely boxes overlap most.

    Several near copies of one box then count together. A slot's best score keeps its value.
    """
    top = scores.max(axis=1, keepdims=True)
    overlaps = iou(boxes[:, :, None], boxes[:, None])
    support = np.einsum("sab,sb->sa", overlaps, np.exp(sharpness * (scores - top)))
    expected = np.log(support.clip(min=1e-12))
    return np.asarray(expected - expected.max(axis=1, keepdims=True) + top)


def with_consensus(queries: Queries, scores: Floats) -> Floats:
    agreed = scores.copy()
    for slots in (chunk.slots for chunk in queries.chunks):
        agreed[slots] = consensus(queries.proposals(slots)[:, : scores.shape[1]], scores[slots])
    return agreed


def calibration_of(split: Split, device: torch.device, *, prior: bool = True) -> Tensor:
    """(rows, proposals, 2) for `logits`, with the prior folded into each box's shift."""
    calibration = torch.tensor(split.array("calibration"), device=device)
    if prior:
        scale = calibration[..., 1].clamp(min=1e-6)
        calibration[..., 0] += layout_prior(box_fractions(split, device, "`zero-shot`")) / scale
    return calibration


def embedded(
    split: Split, phrases: Sequence[str], hardware: Hardware, prompts: Sequence[str] = PROMPTS
) -> Tensor:
    """(phrases, channels), from the text tower of the detector that made the store."""
    manifest = split.manifest
    store = split.folder.parent
    if not manifest.weights:
        cause = "these features come from no detector with a text tower"
        raise InputError(cause, file=store, remedy="Make a store with `ycbb extract`.")
    texts = _embedded(manifest.source, manifest.weights, tuple(phrases), tuple(prompts), hardware)
    return texts.clone()


@lru_cache(maxsize=4)
def _embedded(
    source: str,
    weights: str,
    phrases: tuple[str, ...],
    prompts: tuple[str, ...],
    hardware: Hardware,
) -> Tensor:
    """Every run of an experiment asks for the same, which can take longer than its training."""
    detector = load_detector(source, hardware)
    if detector.fingerprint != weights:
        cause = "the detector has changed since the store was made"
        raise InputError(cause, file=source, remedy="Extract again.")
    with torch.no_grad():
        return detector.embed(phrases, prompts)


def zero_shot_scores(
    queries: Queries, vocabulary: Vocabulary, bank: FeatureBank, *, plain: bool = False
) -> Floats:
    """(slots, proposals), before the vote. `plain` is one prompt for the class, and no prior."""
    said = (resolved_names if plain else phrases_of)(queries.dataset, vocabulary)
    phrase_of_track, phrases = factorize(said)
    texts = embedded(queries.split, phrases, bank.hardware, PROMPTS[: 1 if plain else None])
    calibration = calibration_of(queries.split, bank.device, prior=not plain)

    def score(features: Tensor, rows: Tensor, row: Tensor, phrase: Tensor) -> Tensor:
        return logits(features[row], calibration[rows[row]], texts[phrase, None])[..., 0]

    return slot_scores(queries, bank, phrase_of_track, score)
