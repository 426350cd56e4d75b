"""Give each video one split, so that each class is shared out as the videos are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.splits import TESTING, TRAINING, VALIDATION, split_name
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import without_effect

SPLITS = TRAINING, VALIDATION, TESTING
USUAL_SHARES = 70, 15, 15
_MOST_CLASSES, _PARTNERS, _PASSES = 200, 256, 4


@dataclass(frozen=True)
class Splits:
    names: list[str]
    """For each video."""
    method: str
    """In a sentence or two."""
    warnings: list[str]


def parse_shares(given: str | Sequence[float]) -> Floats:
    parts = (
        re.split(r"[,;:/\s]+", given.replace("%", "").strip()) if isinstance(given, str) else given
    )
    try:
        shares = np.array(parts, float)
    except ValueError:
        shares = np.zeros(0)
    if shares.shape != (3,) or not (shares >= 0).all() or not 0 < shares.sum() < np.inf:
        remedy = 'Give the shares of training, validation and testing, as in `splits="70,15,15"`.'
        raise InputError(f"cannot read the splits {quoted(given)}", remedy=remedy)
    return np.asarray(shares / shares.sum())


def choose_splits(
    dataset: Dataset,
    vocabulary: Vocabulary,
    shares: Floats | None,
    seed: int,
    previous: Mapping[str, str],
    previous_method: str = "",
) -> Splits:
    """A previous release decides first, then the data's own subsets unless `shares` is given.

    `previous_method` says how that release's were chosen, and stands while all its videos remain.
    """
    videos, warnings = dataset.videos, []
    own = [_own_split(dataset, row) if shares is None else None for row in range(len(videos))]
    if shares is not None and any(videos.subset):
        warnings.append("`splits=` sets aside the subsets that the data has.")
    if moved := [
        v for v, now in zip(videos.id, own, strict=True) if now not in (None, previous.get(v, now))
    ]:
        warnings.append(
            f"The data puts {counted(len(moved), 'video')} in another subset than the previous "
            f"release, which stands: {listed(moved)}."
        )
    names = [previous.get(video, stated) for video, stated in zip(videos.id, own, strict=True)]
    split = np.array([SPLITS.index(name) if name else -1 for name in names], np.int64)
    inherited = sum(video in previous for video in videos.id)
    stated = int((split >= 0).sum()) - inherited

    owner = dataset.segments.video[dataset.track_segment]
    is_bare = (split < 0) & (np.bincount(owner[dataset.boxes.track], minlength=len(split)) == 0)
    is_withheld = np.bincount(owner[dataset.tracks.withheld], minlength=len(split)) > 0
    split[is_bare] = np.where(is_withheld, SPLITS.index(TESTING), SPLITS.index(TRAINING))[is_bare]

    free = np.flatnonzero(split < 0)
    shares = parse_shares(USUAL_SHARES) if shares is None else shares
    if len(free):
        split[free] = _deal(_class_counts(dataset, vocabulary)[free], shares, seed)
    else:
        warnings += without_effect("where every video has its split already", seed=seed)
    if stated and (unstated := len(free) + int(is_bare.sum())):
        warnings.append(f"Chose a split for {counted(unstated, 'video')} with no subset.")
    ratio = " : ".join(f"{100 * share:.3g}" for share in shares)
    known = previous_method if inherited == len(previous) else ""
    ways = {
        "As in the previous release": 0 if known else inherited,
        "As the source data states": stated,
        "Without boxes, so in training, or in testing if theirs are withheld": int(is_bare.sum()),
        f"Assigned at random in the shares {ratio} (seed {seed}), with classes balanced": len(free),
    }
    sentences = [f"{way}: {counted(n, 'video')}." for way, n in ways.items() if n]
    method = " ".join([known, *sentences]).strip()
    return Splits([SPLITS[k] for k in split], method, warnings)


def _own_split(dataset: Dataset, video: int) -> str | None:
    name = split_name(dataset.videos.subset[video] or "")
    if name and name not in SPLITS:
        raise InputError(
            f"the subset {quoted(dataset.videos.subset[video])} does not tell whether its boxes "
            "are private",
            file=dataset.origin.file,
            place=f"video {dataset.videos.id[video]}",
            remedy=(
                "Name it training, validation or testing, or assign the videos anew with `splits=`."
            ),
        )
    return name or None


def _class_counts(dataset: Dataset, vocabulary: Vocabulary) -> Floats:
    """Objects, not visible boxes: which videos are in the test split must tell nothing of those."""
    class_, names = vocabulary.encode(dataset.tracks.label)
    order = np.argsort(-np.bincount(class_, minlength=len(names)), kind="stable")
    rank, counts = np.argsort(order)[class_], np.zeros((len(dataset.videos), _MOST_CLASSES))
    video, is_common = dataset.segments.video[dataset.track_segment], rank < _MOST_CLASSES
    np.add.at(counts, (video[is_common], rank[is_common]), 1)
    return counts[:, : len(names)]


def _quotas(videos: int, shares: Floats) -> Ints:
    """As near to the shares as can be, and at least one for each that is not zero."""
    quotas = np.zeros(len(shares), np.int64)
    for _ in range(videos):
        owed = np.where(shares > 0, shares * videos - quotas + videos * (quotas == 0), -np.inf)
        quotas[np.argmax(owed)] += 1
    return quotas


def _deal(counts: Floats, shares: Floats, seed: int) -> Ints:
    """Deal at random, then swap videos while that lowers the chi-square of splits by classes."""
    # numpy promises that this generator never changes.
    rng, videos = np.random.RandomState(seed), len(counts)
    counts, quotas = counts[:, counts.any(axis=0)], _quotas(videos, shares)
    split = np.repeat(np.arange(len(shares)), quotas)[rng.permutation(videos)]
    expected = np.outer(quotas / videos, counts.sum(axis=0))
    excess = np.stack([counts[split == k].sum(axis=0) for k in range(len(shares))]) - expected
    weight = 1 / np.maximum(expected, 1e-9)
    for video in np.concatenate([rng.permutation(videos) for _ in range(_PASSES)]):
        others = rng.randint(videos, size=_PARTNERS)
        if not len(others := others[split[others] != split[video]]):
            continue
        here, there, gain = split[video], split[others], counts[others] - counts[video]
        cost = weight[here] * (gain + 2 * excess[here]) + weight[there] * (gain - 2 * excess[there])
        # Rounded, so that the last bits of one processor's sums choose no other video.
        change = (gain * cost).sum(axis=1).round(9)
        if change[best := np.argmin(change)] < 0:
            excess[here] += gain[best]
            excess[there[best]] -= gain[best]
            split[video], split[others[best]] = there[best], here
    return split
