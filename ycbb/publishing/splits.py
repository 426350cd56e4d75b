"""Give each video one split, in a way that no later version of the dataset changes.

A video's lot is a hash of its id and the seed. It depends on no other video, box or label, so
correcting or growing a dataset moves nothing. The price is that the shares and the balance of the
classes hold only on average.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Floats
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.messages import Message, option
from ycbb.core.names import hash_of
from ycbb.core.splits import TESTING, TRAINING, VALIDATION, split_name
from ycbb.core.tables import GOLD_SHOWN
from ycbb.core.warnings import without_effect

SPLITS = TRAINING, VALIDATION, TESTING
USUAL_SHARES = 70, 15, 15
_SEEDS_TRIED = 200


@dataclass(frozen=True)
class Splits:
    by_video: dict[str, str]
    """Each video's split, in the dataset's order."""
    method: str
    """How they were chosen, in a sentence or two for the card."""
    warnings: list[Message]


def parse_shares(given: str | Sequence[float]) -> Floats:
    parts = (
        re.split(r"[,;:/\s]+", given.replace("%", "").strip()) if isinstance(given, str) else given
    )
    try:
        shares = np.array(parts, float)
    except ValueError:
        shares = np.zeros(0)
    if shares.shape != (3,) or not (shares >= 0).all() or not 0 < shares.sum() < np.inf:
        remedy = (
            "Give the shares of training, validation and testing, as in "
            + option("splits", "70,15,15")
            + "."
        )
        raise InputError(f"cannot read the splits {quoted(given)}", remedy=remedy)
    return np.asarray(shares / shares.sum())


def split_by_lot(video: str, shares: Floats, seed: int) -> str:
    """Published splits rest on this very rule, so it must never change."""
    lot = int(hash_of(f"{seed}:{video}".encode())[:8], 16) / 16**8
    return SPLITS[int(np.searchsorted(np.cumsum(shares).round(12), lot, side="right"))]


def choose_splits(
    dataset: Dataset,
    shares: Floats | None,
    seed: int,
    inherited: Mapping[str, str],
    inherited_method: str = "",
) -> Splits:
    """An earlier release decides first, then the data's own subsets unless `shares` is given.

    `inherited` has the split of each of these videos that was dealt before, and
    `inherited_method` says how those were chosen, if that is known.
    """
    videos: list[str] = list(dataset.videos.id)
    own = _own_splits(dataset) if shares is None else {}
    warnings = list(_about_own_subsets(dataset, own, inherited, has_shares=shares is not None))
    stated = {video: split for video, split in own.items() if video not in inherited}
    decided = {**inherited, **stated}
    is_withheld = _videos_with(dataset, dataset.tracks.withheld)
    withheld = [video for video in dataset.videos.id[is_withheld] if video not in decided]
    decided |= dict.fromkeys(withheld, TESTING)

    shares = parse_shares(USUAL_SHARES) if shares is None else shares
    drawn = {video: split_by_lot(video, shares, seed) for video in videos if video not in decided}
    by_video = {video: decided.get(video) or drawn[video] for video in videos}
    _require_test_video(dataset, by_video, drawn, shares, seed)
    if stated and drawn:
        warnings.append(
            Message(
                "split chosen", f"Chose a split for {counted(len(drawn), 'video')} with no subset."
            )
        )
    if not drawn and not inherited:
        warnings += without_effect("where every video has its split already", seed=seed)

    ratio = " : ".join(f"{100 * share:.3g}" for share in shares)
    ways = {
        "As in the previous release": 0 if inherited_method else len(inherited),
        "As the source data states": len(stated),
        "In testing, since their boxes are withheld": len(withheld),
        f"Assigned by a hash of the video's id, in the shares {ratio} (seed {seed})": len(drawn),
    }
    sentences = [f"{way}: {counted(count, 'video')}." for way, count in ways.items() if count]
    return Splits(by_video, " ".join([inherited_method, *sentences]).strip(), warnings)


def _about_own_subsets(
    dataset: Dataset, own: Mapping[str, str], inherited: Mapping[str, str], *, has_shares: bool
) -> Iterator[Message]:
    if has_shares and any(dataset.videos.subset) and not inherited:
        words = option("splits") + " sets aside the subsets that the data has."
        yield Message("subsets set aside", words)
    if overruled := [video for video in own if inherited.get(video, own[video]) != own[video]]:
        yield Message(
            "subset overruled",
            f"The data puts {counted(len(overruled), 'video')} in another subset than the "
            f"previous release, which stands: {listed(overruled)}.",
        )


def _own_splits(dataset: Dataset) -> dict[str, str]:
    """The split of each video that states a subset."""
    own = {}
    for video, subset in zip(dataset.videos.id, dataset.videos.subset, strict=True):
        if not (name := split_name(subset or "")):
            continue
        if name not in SPLITS:
            raise InputError(
                f"the subset {quoted(subset)} does not tell whether its boxes are private",
                file=dataset.origin.file,
                place=f"video {video}",
                remedy="Name it training, validation or testing, or assign the videos anew with "
                + option("splits")
                + ".",
            )
        own[video] = name
    return own


def _videos_with(dataset: Dataset, is_marked: Bools) -> Bools:
    """Which videos have one of the marked tracks."""
    owner = dataset.segments.video[dataset.track_segment]
    return np.bincount(owner[is_marked], minlength=len(dataset.videos)) > 0


def _require_test_video(
    dataset: Dataset,
    by_video: Mapping[str, str],
    drawn: Mapping[str, str],
    shares: Floats,
    seed: int,
) -> None:
    """Stop where chance alone would make every box public, which cannot be taken back."""
    is_secret = ~dataset.segments.cells(GOLD_SHOWN).astype(bool)[dataset.track_segment]
    boxed = dataset.videos.id[_videos_with(dataset, (np.diff(dataset.track_boxes) > 0) & is_secret)]
    candidates = [video for video in boxed if video in drawn]
    expected = shares * len(candidates)
    if round(expected[-1], 9) < 1 or any(by_video[video] == TESTING for video in boxed):
        return

    def distance_from_shares(other_seed: int) -> tuple[bool, float]:
        names = [split_by_lot(video, shares, other_seed) for video in candidates]
        counts = np.array([names.count(split) for split in SPLITS])
        return TESTING not in names, float(np.abs(counts - expected).sum())

    better = min(range(_SEEDS_TRIED), key=distance_from_shares)
    raise InputError(
        f"by chance, seed {seed} puts none of {counted(len(candidates), 'video')} in the test "
        "split, so every box would be public",
        file=dataset.origin.file,
        remedy="Give " + option("seed", better) + ", now and for each later version.",
    )
