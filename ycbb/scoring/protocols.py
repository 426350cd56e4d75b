"""The table of protocols. docs/scoring.md sets them side by side."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ycbb.core.arrays import Bools
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.scoring.rules.counting import unflagged, unflagged_and_drawn
from ycbb.scoring.rules.hits import Hit, NafaeHit
from ycbb.scoring.rules.means import Mean, MeanOverAllClasses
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


def protocol_named(name: str, iou: float = 0.5) -> Protocol:
    if name not in _BY_NAME:
        raise InputError(
            f"there is no protocol {quoted(name)}", remedy=f"Choose from {', '.join(_BY_NAME)}."
        )
    if not 0 <= iou <= 1:
        raise InputError(f"the IoU threshold must be from 0 to 1, not {iou:g}")
    return replace(_BY_NAME[name], hit=replace(_BY_NAME[name].hit, threshold=iou))
