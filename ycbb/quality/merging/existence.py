"""Whether an object that only some workers drew is real, from the answers alone.

A fixed quorum must guess how often workers miss and invent. Here both are estimated by EM:
- A real object has a visibility d, drawn from a fitted normal, and worker w draws it with
  probability sigmoid(d + thoroughness[w]). Objects that nobody drew are allowed for.
- Worker w invents objects at a rate of their own, and another worker seldom repeats one.
"""

from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.grouping import group_sum

_VISIBILITY = np.linspace(-6, 6, 13)
_ROUNDS = 40
_PRIOR_OBJECTS = 10
"""A worker's rate of inventing starts at the crowd's, with the weight of this many objects."""
_MOST_REPEAT_RATE = 0.05
"""An invention that more of the other workers repeat is indistinguishable from a faint object."""


@dataclass(frozen=True, eq=False)
class Ballots:
    """A row for each object and each answer that was shown it, in order of object."""

    object: Ints
    worker: Ints
    drew: Bools


@dataclass(frozen=True, eq=False)
class Existence:
    probability: Floats
    """For each object."""
    miss_rate: float
    """The share of the real objects that anyone drew which a worker leaves out."""
    invention_rate: float
    """The share of drawn objects that are not real."""


def estimate(ballots: Ballots, workers: int, evidence: Floats) -> Existence:
    """`evidence` is each object's log odds of being real, from anything other than the votes."""
    from scipy.sparse import csr_array

    obj = ballots.object
    worker = ballots.worker
    drew = ballots.drew
    count = int(obj.max(initial=-1)) + 1
    votes = group_sum(obj, drew, count)
    shown = np.bincount(obj, minlength=count)
    disputed = shown > 1
    if not disputed.any():
        return Existence(np.ones(count), 0.0, 0.0)
    yes, no = (
        csr_array((m * disputed[obj] * 1.0, (obj, worker)), shape=(count, workers))
        for m in (drew, ~drew)
    )
    asked = yes + no

    real = np.where(votes > 1, 1.0, 0.5) * disputed
    thoroughness = np.zeros(workers)
    mean = 1.0
    spread = 2.0
    repeat = _MOST_REPEAT_RATE / 2
    for _ in range(_ROUNDS):
        prior = np.exp(-0.5 * ((_VISIBILITY - mean) / spread) ** 2)
        prior /= prior.sum()
        finds = 1 / (1 + np.exp(-(_VISIBILITY + thoroughness[:, None])))
        log_finds = np.log(finds)
        log_misses = np.log1p(-finds)
        log_real = yes @ log_finds + no @ log_misses + np.log(prior + 1e-300)
        peak = log_real.max(axis=1, keepdims=True)
        visibility = np.exp(log_real - peak)
        unseen = np.exp(asked @ log_misses) * prior
        seen = np.maximum(1 - unseen.sum(axis=1), 1e-6)

        # Both kinds arise in proportion to the real objects in front of a worker.
        false = (1 - real) * disputed
        exposure = asked.T @ (real / seen)
        invented = yes.T @ (false / np.maximum(votes, 1))
        usual = (invented.sum() + 1) / (exposure.sum() + _PRIOR_OBJECTS)
        invents = (invented + _PRIOR_OBJECTS * usual) / (exposure + _PRIOR_OBJECTS)
        log_false = (
            np.log(yes @ invents + 1e-300)
            + (votes - 1) * np.log(repeat)
            + (shown - votes) * np.log1p(-repeat)
        )
        log_odds = peak[:, 0] + np.log(visibility.sum(axis=1)) - log_false + evidence
        real = disputed / (1 + np.exp(-log_odds.clip(-50, 50)))
        repeat = float(
            np.clip((false @ (votes - 1)) / (false @ (shown - 1) + 1e-9), 1e-4, _MOST_REPEAT_RATE)
        )

        visibility *= (real / visibility.sum(axis=1))[:, None]
        mass = visibility + unseen * (real / seen)[:, None]
        trials = asked.T @ mass
        # A Newton step, with a standard normal prior on thoroughness.
        slope = yes.T @ real - (trials * finds).sum(axis=1) - thoroughness
        thoroughness = thoroughness + (
            slope / ((trials * finds * (1 - finds)).sum(axis=1) + 1)
        ).clip(-1, 1)
        weights = mass.sum(axis=0) + 1e-12
        mean = float(np.average(_VISIBILITY, weights=weights))
        spread = max(float(np.average((_VISIBILITY - mean) ** 2, weights=weights)) ** 0.5, 0.5)
    return Existence(
        np.where(disputed, real, 1.0),
        float(real @ (shown - votes) / max(real @ shown, 1e-9)),
        float((1 - real) @ (votes * disputed) / (votes @ disputed)),
    )
