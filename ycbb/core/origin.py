"""What a reader has to say about the file that a Dataset came from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from ycbb.core.errors import listed
from ycbb.core.messages import Message

OUTSCORED = "boxes with a lower score"
"""What a reader sets aside where a table gives one object several boxes in a frame."""


class Detail(Struct, frozen=True):
    """Something that only one kind of file has to say. Its format declares a subclass."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self | None:
        """What still holds when several files become one Dataset."""
        return None


class PlacedByClock(Detail, frozen=True):
    """The frames were found from times, on the reference's own clock, so they are not in doubt."""

    likely_unit: str | None = None
    """What the times seem to be, if they fit the reference far better in another unit."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return next((part for part in parts if part.likely_unit), parts[0])


AnyDetail = TypeVar("AnyDetail", bound=Detail)


class Origin(Struct, frozen=True):
    """It is not stored with the Dataset."""

    file: str | None = None
    format: str | None = None
    named_by_file: bool = False
    """Whether it is one clip, whose name `formats/identity.py` decides."""
    is_official_layout: bool = False
    """In that layout a reference states its frame sizes, and a submission does not."""
    marks_outside: bool = False
    """Whether it could flag a box as outside. Other files say so only by having no box."""
    states_lengths: bool = False
    """Whether it says how many frames each segment has, whatever its boxes show."""
    is_filled: bool = False
    """Whether the frames between its keyframes were filled in, by its format's own rule."""
    numbers_objects: bool = False
    """Whether it has no order of objects but their numbers, as `ycbb queries` writes them."""
    first_number: int = 0
    """The number that it gives its first object."""
    warnings: tuple[Message, ...] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    set_aside: Mapping[str, int] = field(default_factory=dict)
    details: tuple[Detail, ...] = ()

    @classmethod
    def joined(cls, parts: Sequence["Origin"]) -> "Origin":
        origin = cls(
            file=listed(dict.fromkeys(each.file for each in parts if each.file)),
            format=", ".join(dict.fromkeys(each.format for each in parts if each.format)),
            marks_outside=all(each.marks_outside for each in parts),
            states_lengths=all(each.states_lengths for each in parts),
            is_filled=any(each.is_filled for each in parts),
            numbers_objects=all(each.numbers_objects for each in parts),
            first_number=min(each.first_number for each in parts),
            warnings=tuple(warning for each in parts for warning in each.warnings),
            counts=_summed([each.counts for each in parts]),
            set_aside=_summed([each.set_aside for each in parts]),
        )
        details = [detail for each in parts for detail in each.details]
        for kind in dict.fromkeys(type(each) for each in details):
            detail = kind.joined([each for each in details if type(each) is kind])
            if detail is not None:
                origin = origin.with_detail(detail)
        return origin

    def detail(self, kind: type[AnyDetail]) -> AnyDetail | None:
        return next((each for each in self.details if isinstance(each, kind)), None)

    def with_detail(self, detail: Detail) -> Self:
        return replace(self, details=(*self.without_detail(type(detail)).details, detail))

    def without_detail(self, kind: type[Detail]) -> Self:
        return replace(self, details=tuple(each for each in self.details if type(each) is not kind))

    def replace(self, **changed: Any) -> Self:
        return replace(self, **changed)

    def with_warnings(self, *warnings: Message) -> Self:
        return replace(self, warnings=(*self.warnings, *warnings))

    def without_warnings(self, kind: str) -> Self:
        return replace(self, warnings=tuple(each for each in self.warnings if each.kind != kind))

    def adding(
        self, *, counts: Mapping[str, int] | None = None, set_aside: Mapping[str, int] | None = None
    ) -> Self:
        return replace(
            self,
            counts=_summed([self.counts, counts or {}]),
            set_aside=_summed([self.set_aside, set_aside or {}]),
        )


def _summed(parts: Sequence[Mapping[str, int]]) -> dict[str, int]:
    total = Counter[str]()
    for each in parts:
        total.update(each)
    return dict(total)
