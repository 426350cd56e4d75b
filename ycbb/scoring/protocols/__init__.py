"""The table of protocols, each of which is a module. docs/protocols.md sets them side by side."""

from typing import Annotated

from msgspec.structs import replace

from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.options import Help, Section
from ycbb.scoring.protocols import anet, nafae, official, pointing
from ycbb.scoring.protocols.standard import STANDARD, Protocol

PROTOCOLS = {
    each.name: each
    for each in (STANDARD, official.OFFICIAL, nafae.NAFAE, pointing.POINTING, anet.ANET)
}


ProtocolName = Annotated[
    str | None,
    Help(
        f"The rules of scoring: {', '.join(PROTOCOLS)}. Default: the reference's own, or standard.",
        Section.REFERENCE,
    ),
]
Threshold = Annotated[
    float | None,
    Help(
        "The IoU that a box must exceed to be a hit. Default: the reference's own, or 0.5.",
        Section.REFERENCE,
    ),
]


def protocol_for(
    reference: Dataset | None, name: str | None = None, iou: float | None = None
) -> Protocol:
    """The one that the caller names, or else the reference's own, or else the standard one."""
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
