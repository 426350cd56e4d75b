"""The table of protocols. docs/scoring.md sets them side by side."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ycbb.core.arrays import Bools
from ycbb.core.dataset import OWN_PROTOCOL, Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.scoring.rules.counting import unflagged, unflagged_and_drawn
from ycbb.scoring.rules.hits import AnetHit, Hit, NafaeHit, PointHit
from ycbb.scoring.rules.means import Mean, MeanOverAllClasses, PooledMean
from ycbb.scoring.rules.pairings import AnyOfClass, ByClass, ByPosition


@dataclass(frozen=True)
class Protocol:
    name: str
    counting: Callable[[Dataset], Bools]
    pairing: ByClass
    hit: Hit
    mean: Mean

    def signature(self, classes: int) -> str:
        parts = f"protocol:{self.name}", self.hit.signature, self.mean.signature(classes)
        return "|".join(filter(None, parts))


STANDARD = Protocol("standard", unflagged_and_drawn, ByClass(), Hit(), Mean())
PROTOCOLS = (
    STANDARD,
    Protocol("official", unflagged_and_drawn, ByPosition(), Hit(), Mean()),
    Protocol("nafae", unflagged, AnyOfClass(), NafaeHit(), MeanOverAllClasses()),
)
_BY_NAME = {protocol.name: protocol for protocol in PROTOCOLS}


def _pointing() -> Protocol:
    from ycbb.scoring.rules.moments import ByMoment

    return Protocol("pointing", unflagged_and_drawn, ByMoment(), PointHit(), PooledMean())


def _anet() -> Protocol:
    from ycbb.scoring.rules.words import ByWord, first_of_each_word

    return Protocol("anet", first_of_each_word, ByWord(), AnetHit(), Mean())


_OF_OTHER_BENCHMARKS = {"pointing": _pointing, "anet": _anet}
"""Made when they are named, so that a score on YC2-BB does not import their parts."""


def _find(name: str) -> Protocol | None:
    return _OF_OTHER_BENCHMARKS[name]() if name in _OF_OTHER_BENCHMARKS else _BY_NAME.get(name)


class _Unstated(str):
    """Equal to its text, but told from a caller's own by identity."""


UNSTATED: str = _Unstated(STANDARD.name)
"""The default: the reference's own protocol, or else the standard one."""


def own_protocol(reference: Dataset) -> Protocol:
    return _find(str(reference.extra.get(OWN_PROTOCOL))) or STANDARD


def protocol_named(name: str, iou: float = 0.5) -> Protocol:
    if not (found := _find(name)):
        names = ", ".join([*_BY_NAME, *_OF_OTHER_BENCHMARKS])
        raise InputError(f"there is no protocol {quoted(name)}", remedy=f"Choose from {names}.")
    if not 0 <= iou <= 1:
        raise InputError(f"the IoU threshold must be from 0 to 1, not {iou:g}")
    if found.hit.takes_points and iou != Hit.threshold:
        raise InputError(f"the {name} protocol has no IoU threshold", remedy="Leave out `iou=`.")
    return replace(found, hit=replace(found.hit, threshold=iou))
