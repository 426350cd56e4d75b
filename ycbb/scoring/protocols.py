"""The three ways to score. docs/scoring.md sets them side by side."""

from dataclasses import dataclass, replace
from typing import Literal

from ycbb.core.errors import InputError, quoted


@dataclass(frozen=True)
class Protocol:
    name: str
    pairing: Literal["class", "position", "any"]
    iou: float = 0.5
    side_px: int | None = None
    """Where set, boxes are scaled to this square, sides gain 1, and IoU at the threshold hits."""
    counts_empty_classes: bool = False

    @property
    def rule(self) -> str:
        return f"{'>=' if self.side_px else '>'}{self.iou:g}"


STANDARD = Protocol("standard", "class")
OFFICIAL = Protocol("official", "position")
NAFAE = Protocol("nafae", "any", side_px=224, counts_empty_classes=True)
_BY_NAME = {protocol.name: protocol for protocol in (STANDARD, OFFICIAL, NAFAE)}


def protocol_named(name: str, iou: float = 0.5) -> Protocol:
    if name not in _BY_NAME:
        raise InputError(
            f"there is no protocol {quoted(name)}", remedy=f"Choose from {', '.join(_BY_NAME)}."
        )
    if not 0 <= iou <= 1:
        raise InputError(f"the IoU threshold must be from 0 to 1, not {iou:g}")
    return replace(_BY_NAME[name], iou=iou)
