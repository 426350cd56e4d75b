"""Limits on input, far above real use. docs/formats.md states them."""

from ycbb.core.errors import InputError
from ycbb.core.messages import option

MAX_FILE_BYTES = 2 * 2**30
MAX_UNZIPPED_BYTES = 256 * 2**20
MAX_NESTING = 200
MAX_CLIP_FRAMES = 1000
MAX_REPLY_CHARACTERS = 1_000_000
MAX_FRAME = 1_000_000
MAX_SEGMENT = 1_000_000
MAX_SIDE_PX = 1_000_000
MAX_SLOTS = 30_000_000
_FREE_SLOTS = 200_000
_FREE_TO_FILL = 2_000_000
_SLOTS_A_BOX = 100


def check_slots(slots: int, file: str | None) -> None:
    """A few keyframes or one late frame can stand for more boxes than memory holds."""
    if slots > MAX_SLOTS:
        raise InputError(
            f"its tracks span {slots:,} frames in all, and the limit is {MAX_SLOTS:,}",
            file=file,
            remedy="Check the frame numbers, or split the file.",
        )


def is_worth_filling(slots: int, given: int) -> bool:
    """Whether work on every frame may start, where the files listed so few boxes and slots."""
    return slots <= min(MAX_SLOTS, _FREE_TO_FILL + _SLOTS_A_BOX * given)


def is_in_proportion(slots: int, given: int) -> bool:
    """Whether a format that lists every frame may be written for so few boxes and slots."""
    return slots <= _FREE_SLOTS + _SLOTS_A_BOX * given


def check_proportion(slots: int, given: int, file: str | None, title: str) -> None:
    check_slots(slots, file)
    if not is_in_proportion(slots, given):
        raise InputError(
            f"{title} lists every frame, so it would take {slots:,} entries, nearly all empty",
            file=file,
            remedy="Check the frame numbers, or write a box table, which lists only the boxes.",
        )


def check_version(found: object, supported: int, what: str, file: object) -> None:
    """Refuse a stored file that a later release wrote."""
    if type(found) is not int or not 1 <= found <= supported:
        raise InputError(
            f"this {what} has format version {found!r}, and this ycbb reads up to {supported}",
            file=str(file),
            remedy="Upgrade ycbb.",
        )


def check_range(low: int, high: int = 2**31 - 1, /, **settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not low <= value <= high:
            raise InputError(option(name) + f" must be from {low:,} to {high:,}, not {value}")
