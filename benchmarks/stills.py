"""`zero-shot` on real YouCook2 frames: what each part adds, and its constants cross-validated."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.baselines.features.detectors.base import logits
from ycbb.baselines.features.oracle import proposal_ious
from ycbb.baselines.features.phrases import phrases_of, resolved_names
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.features.store import Store
from ycbb.baselines.hardware import Hardware
from ycbb.baselines.models import text_match
from ycbb.baselines.models.corpus import box_fractions
from ycbb.core.geometry import iou
from ycbb.core.grouping import factorize
from ycbb.core.vocabulary import load_vocabulary
from ycbb.tracking.sightings import THRESHOLD

NEEDS_DATA = True
QUICK = {"precision": "int8", "resolution": 768}
_FOLDS, _CPU = 10, Hardware(torch.device("cpu"))


def extracted(context: Context, name: str, *splits: str, **options: object) -> Path:
    files = {"validation": "validation.json", "training": "training_captions.json"}
    stills, store = context.data / "stills", context.work / f"stills-{name}"
    for split in splits:
        ycbb.extract(stills / "frames", stills / files[split], store, split=split, **options)
    return store


def hits_of(store: Path, model: object) -> tuple[np.ndarray, np.ndarray]:
    """For each visible box of the validation split, whether `predict` hits it, and its video."""
    reference = Store(store).split("validation").dataset
    predicted = ycbb.predict(store, model=model, split="validation").dataset.boxes.xyxy
    hits = iou(predicted, reference.boxes.xyxy) > 0.5
    video = reference.segments.video[reference.box_segment]
    return hits[reference.visible].astype(float), video[reference.visible]


def interval(values: np.ndarray, video: np.ndarray) -> str:
    """Of their mean, over resampled videos."""
    own, names = factorize(video.tolist())
    draws = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), 10_000)
    low, high = np.percentile(draws[:, own] @ values / draws[:, own].sum(1), [2.5, 97.5])
    return f"{100 * low:.1f} to {100 * high:.1f}"


def compared(name: str, hits, base, video, **target: float) -> Row:
    gain = f"{100 * (hits - base).mean():+.1f} ({interval(hits - base, video)})"
    return Row(name, 100 * hits.mean(), f"{interval(hits, video)}; {gain}", **target)


def fitted(terms: np.ndarray, is_hit: np.ndarray) -> np.ndarray:
    """The weights under whose softmax a hit is likeliest, with a standard normal prior."""
    terms, is_hit = terms[is_hit.any(1)], is_hit[is_hit.any(1)]

    def loss(weights: np.ndarray) -> float:
        scores = terms @ weights
        missed = logsumexp(scores, 1) - logsumexp(scores, 1, b=is_hit)
        return missed.sum() + weights @ weights / 2

    return minimize(loss, np.zeros(terms.shape[-1])).x


def _logits(queries: Queries, said: list[str], prompts: tuple[str, ...]) -> np.ndarray:
    phrase, phrases = factorize(said)
    texts = text_match.embedded(queries.split, phrases, _CPU, prompts)[phrase[queries.track], None]
    arrays = (queries.split.array(name)[queries.row] for name in ("features", "calibration"))
    return logits(*(torch.tensor(each).float() for each in arrays), texts)[..., 0].double().numpy()


def run(context: Context) -> Iterator[Row]:
    store, vocabulary = extracted(context, "default", "validation"), load_vocabulary()
    queries = Queries.of(Store(store).split("validation"), vocabulary)
    reference, (plain, video) = queries.split.dataset, hits_of(store, "zero-shot-plain")
    visible = reference.visible
    is_hit = proposal_ious(queries, "this benchmark")[visible] > 0.5
    boxes = queries.proposals(np.flatnonzero(visible))

    def row(name: str, scores: np.ndarray, **target: float) -> Row:
        hits = is_hit[np.arange(len(scores)), scores.argmax(1)].astype(float)
        return compared(name, hits, plain, video, **target)

    yield Row("micro %: zero-shot-plain", 100 * plain.mean(), interval(plain, video))
    names = resolved_names(queries.dataset, vocabulary)
    yield row("with five prompts", _logits(queries, names, text_match.PROMPTS)[visible])
    matches = _logits(queries, phrases_of(queries.dataset, vocabulary), text_match.PROMPTS)
    yield row("and the sentence's phrase", matches[visible])

    layout = text_match.layout_terms(box_fractions(queries.split, _CPU.device, "")[queries.row])
    terms = np.stack([matches, *(each.numpy() for each in layout)], axis=-1)[visible]
    fold, held_out = np.array(factorize(video.tolist())[0]) % _FOLDS, np.zeros(is_hit.shape)
    for k in range(_FOLDS):
        held_out[fold == k] = terms[fold == k] @ fitted(terms[fold != k], is_hit[fold != k])
    yield row("and the prior, cross-validated", held_out)
    yield row(
        "and the vote, cross-validated", text_match.consensus(boxes, held_out, 1), at_least=66
    )
    sharpness, *prior = fitted(terms, is_hit)
    weights, shipped = np.array([sharpness, *prior / sharpness]), text_match.PRIOR_WEIGHTS
    gap = np.abs(weights - (text_match.SHARPNESS, *shipped)).max()
    yield Row("largest gap from a fit on all to the constants", gap, str(weights.round(2)), 0.1)
    ours, _ = hits_of(store, "zero-shot")
    yield compared("zero-shot, whose constants saw these boxes", ours, plain, video)
    yield row("oracle", is_hit)

    exact = extracted(context, "float32", "validation", precision="float32")
    quick = extracted(context, "quick", "validation", **QUICK)
    for model in ("zero-shot", "zero-shot-plain"):
        base, _ = hits_of(exact, model)
        for name, other, most_lost in (("the default", store, 1), ("int8 at 768", quick, 2)):
            hits, _ = hits_of(other, model)
            least = 100 * base.mean() - most_lost
            yield compared(f"{model}, {name} / float32", hits, base, video, at_least=least)

    is_faint = expit(matches.max(1)) < THRESHOLD
    videos = reference.segments.video[reference.box_segment]
    for kind, marked in (("visible", visible), ("outside", reference.boxes.outside)):
        share = is_faint[marked].astype(float)
        detail = f"{interval(share, videos[marked])}, of {len(share)}"
        yield Row(f"% of {kind} objects called not in view", 100 * share.mean(), detail)
