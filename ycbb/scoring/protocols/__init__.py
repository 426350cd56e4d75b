"""The table of protocols, each of which is a module. docs/scoring.md sets them side by side."""

from msgspec.structs import replace

from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.scoring.protocols import anet, nafae, official, pointing
from ycbb.scoring.protocols.standard import STANDARD, Hit, Protocol

PROTOCOLS = {
    each.name: each
    for each in (STANDARD, official.OFFICIAL, nafae.NAFAE, pointing.POINTING, anet.ANET)
}


class _OwnName(str): ...


class _OwnThreshold(float): ...


OWN_PROTOCOL: str = _OwnName(STANDARD.name)
OWN_IOU: float = _OwnThreshold(Hit.threshold)
"""These defaults stand for the reference's own. They equal what is used where it states none."""


def stated(name: str | None, iou: float | None) -> tuple[str | None, float | None]:
    """With None for what the caller left as it was."""
    return None if name is OWN_PROTOCOL else name, None if iou is OWN_IOU else iou


def protocol_for(
    reference: Dataset | None, name: str | None = None, iou: float | None = None
) -> Protocol:
    """The one that the caller names, or else the reference's own, or else the standard one."""
    name, iou = stated(name, iou)
    own = Benchmark() if reference is None else Benchmark.of(reference)
    chosen = (name or own.protocol or STANDARD.name).strip().lower()
    if chosen not in PROTOCOLS:
        raise InputError(
            f"there is no protocol {quoted(chosen)}",
            file=reference.origin.file if reference and not name else None,
            remedy=f"Choose from {', '.join(PROTOCOLS)}.",
        )
    if iou is None and chosen == (own.protocol or STANDARD.name):
        iou = own.iou
    found = PROTOCOLS[chosen]
    return found if iou is None else replace(found, hit=found.hit.at(iou))
