"""The file that makes a folder a campaign. A person may edit its settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ycbb.formats.parsing.models import Stored

FIRST_ROUND = "."


class PassRule(BaseModel):
    """The options of `ycbb.Campaign`, with its defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    iou: float = Field(0.5, ge=0, le=1)
    allowed_misses: int = Field(1, ge=0)
    miss_unit: Literal["box", "frame", "track"] = "box"
    tolerance: float = Field(0.0, ge=0, le=1)
    bar: float = Field(0.5, gt=0, lt=1)
    confidence: float = Field(0.9, ge=0.5, lt=1)
    skip_contested: bool = True


class Record(Stored):
    model_config = ConfigDict(frozen=True, extra="forbid")

    KIND = "campaign"
    name: str | None = None
    tool: Literal["cvat", "label-studio"]
    copies: int = Field(1, ge=1, le=100)
    batch_size: int = Field(100, ge=1)
    seed: int = Field(0, ge=0)
    videos: str | None = None
    """Relative to the campaign. It is needed only to cut new clips."""
    pass_rule: PassRule = PassRule.model_validate({})
    rounds: list[Annotated[str, Field(pattern=r"^(\.|round[0-9]{1,6}|review[0-9]{0,6})$")]] = Field(
        []
    )
    """The folder of each, in order."""
    shown_gold: list[tuple[str, int]] = Field([])
    """The segments whose gold a worker's page has shown."""
    splits: dict[str, Literal["training", "validation", "testing"]] = Field({})
    """Of every video that was ever released. One that has dropped out goes by a hash of its id."""
    split_method: str = ""
    """How the splits were chosen, in words for the card."""
    released: str | None = None
    """A checksum of the boxes of the latest release."""
