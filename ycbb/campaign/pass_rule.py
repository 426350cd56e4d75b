"""A campaign's settings for judging workers: what was given, else what was stored, else these."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from ycbb.quality.evidence import Bar
from ycbb.quality.track_comparison import Rule


class PassRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    iou: float = Field(default=Rule.iou, ge=0, le=1)
    allowed_misses: int = Field(default=Rule.allowed_misses, ge=0)
    miss_unit: Literal["box", "frame", "track"] = "box"
    tolerance: float = Field(default=Rule.tolerance, ge=0, le=1)
    bar: float = Field(default=Bar.score, gt=0, lt=1)
    confidence: float = Field(default=Bar.confidence, ge=0.5, lt=1)
    skip_contested: bool = True

    def with_given(self, **given: Any) -> Self:
        """Take each setting that is not None. A wrong value is refused."""
        changed = self.model_copy(update={k: v for k, v in given.items() if v is not None})
        if changed.miss_unit != "track" and given.get("tolerance") is None:
            changed = changed.model_copy(update={"tolerance": 0.0})
        _ = changed.for_clips, changed.for_images
        return changed

    @property
    def for_clips(self) -> Rule:
        return Rule(self.iou, self.allowed_misses, self.miss_unit, self.tolerance)

    @property
    def for_images(self) -> Bar:
        return Bar(self.bar, self.confidence)

    def in_words(self, *, on_images: bool) -> str:
        """What a worker must do on the tasks with known answers, to follow "each box must"."""
        share = "half" if self.iou == 0.5 else f"{100 * self.iou:g}% (an IoU of {self.iou:g})"
        overlap = f"overlap the known one by at least {share} of their joint area"
        if on_images:
            return (
                f"{overlap}, and over {100 * self.bar:g}% must be right, counting both the boxes "
                "that are missed and those that are added"
            )
        noun = {"box": "mistake", "frame": "wrong frame", "track": "wrong object"}[self.miss_unit]
        allowed = {0: f"no {noun}", 1: f"one {noun}"}.get(self.allowed_misses)
        text = (
            f"{overlap} in every frame, with {allowed or f'{self.allowed_misses} {noun}s'} allowed"
        )
        if self.tolerance:
            text += f". An object is wrong if over {100 * self.tolerance:g}% of its frames are"
        return text
