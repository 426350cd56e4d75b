"""The file that makes a folder a campaign. A person may edit its settings."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from ycbb.campaign.pass_rule import PassRule
from ycbb.formats.parsing.models import Stored

FIRST_ROUND = "."
BATCH_SIZE = 100
RoundName = Annotated[str, Field(pattern=r"^(\.|round[0-9]{1,6}|review[0-9]{0,6})$")]


class Record(Stored):
    """Version 2 adds `withdrawn`, `verifiers`, `old_sentences` and `published`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    KIND = "campaign"
    VERSION = 2
    format_version: int = 2

    name: str | None = None
    tool: Literal["cvat", "label-studio"]
    copies: int = Field(1, ge=1, le=100)
    batch_size: int = Field(BATCH_SIZE, ge=1)
    seed: int = Field(0, ge=0)
    videos: str | None = None
    """Relative to the campaign. It is needed only to cut new clips."""
    pass_rule: PassRule = PassRule()
    rounds: list[RoundName] = Field([])
    """The folder of each, in order."""
    withdrawn: list[RoundName] = Field([])
    """The rounds that no longer wait for answers."""
    verifiers: list[str] = Field([])
    """Those who may verify without having passed the gold."""
    old_sentences: list[tuple[str, int, str]] = Field([])
    """Those that were corrected, so that the first captions do not bring them back."""
    shown_gold: list[tuple[str, int]] = Field([])
    """The segments whose gold a worker's page has shown."""
    splits: dict[str, Literal["training", "validation", "testing"]] = Field({})
    """Of every video that was ever released. One that has dropped out goes by a hash of its id."""
    split_method: str = ""
    """How the splits were chosen, in words for the card."""
    released: str | None = None
    """A checksum of the boxes of the latest release."""
    published: list[tuple[str, int]] = Field([])
    """The segments of the latest release."""
