"""What a reader has to say about the file that a Dataset came from."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Self

from msgspec import Struct, field
from msgspec.structs import replace

from ycbb.core.messages import Message
from ycbb.formats.replies.log import Reply

OUTSCORED = "boxes with a lower score"
"""What a reader sets aside where a table gives one object several boxes in a frame."""


class Origin(Struct, frozen=True):
    """It is not stored with the Dataset."""

    file: str | None = None
    format: str | None = None
    named_by_file: bool = False
    """Whether it is one clip, whose name `formats/identity.py` decides."""
    stated_name: str | None = None
    """What such a clip calls itself."""
    is_segment: bool = False
    """Whether that name tells a segment, and not just a video."""
    is_cut: bool = False
    """Whether its frames are numbered as in a longer video, of which it is a part."""
    is_official_layout: bool = False
    """In which a reference states its frame sizes, and a submission does not."""
    marks_outside: bool = False
    """Whether it could flag a box as outside. Others say so only by having no box."""
    is_filled: bool = False
    """Whether the frames between its keyframes were filled in, by its format's own rule."""
    numbers_objects: bool = False
    """Whether it has no order of objects but their numbers, as `ycbb queries` writes them."""
    numbers_from_one: bool = False
    """Whether its objects' numbers count from 1, as MOT's do."""
    warnings: tuple[Message, ...] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    set_aside: Mapping[str, int] = field(default_factory=dict)
    replies: tuple[Reply, ...] = ()
    """Where it holds a chat model's replies, how each ended."""
    families: tuple[str, ...] = ()
    """The model families that its replies name."""
    suggested: tuple[str, str] | None = None
    """A key that its boxes stand under, and the coordinates that usually go with that key."""
    numbering: object = None
    """A COCO file's ids or a YOLO folder's classes, which predictions for it refer to."""

    def replace(self, **changed: Any) -> Self:
        return replace(self, **changed)

    def with_warnings(self, *warnings: Message) -> Self:
        return replace(self, warnings=(*self.warnings, *warnings))

    def without(self, kind: str) -> Self:
        return replace(self, warnings=tuple(w for w in self.warnings if w.kind != kind))

    def adding(
        self, *, counts: Mapping[str, int] | None = None, set_aside: Mapping[str, int] | None = None
    ) -> Self:
        totals = Counter(self.counts), Counter(self.set_aside)
        totals[0].update(counts)
        totals[1].update(set_aside)
        return replace(self, counts=dict(totals[0]), set_aside=dict(totals[1]))
