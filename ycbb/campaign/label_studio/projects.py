"""What a campaign remembers of its Label Studio projects. It holds no address and no token."""

import secrets

from pydantic import Field

from ycbb.campaign.folder import Folder, Round
from ycbb.formats.parsing.models import Stored

RECORD = "label-studio.json"


class Projects(Stored):
    KIND = "record of Label Studio projects"
    VERSION = 2
    format_version: int = 2
    id: str = Field(default_factory=lambda: secrets.token_hex(6), pattern="^[0-9a-z]{1,40}$")
    """It stands in each project's description, since titles may repeat."""
    sent: list[str] = Field(default_factory=list)
    """The folder of each batch whose tasks have all arrived."""
    builders: list[str] = Field(default_factory=list)
    """The users who made the projects."""
    uncapped: list[str] = Field(default_factory=list)
    """The batches whose gold task is offered to every worker, however many have answered it."""


def projects_of(folder: Folder) -> Projects:
    path = folder.path / RECORD
    return Projects.read(path) if path.is_file() else Projects()


def places(folder: Folder, round_: Round) -> dict[str, str]:
    """How the record names each of a round's batches."""
    return {b: home.relative_to(folder.path).as_posix() for b, home in round_.homes.items()}


def unsent(folder: Folder, round_: Round) -> list[str]:
    sent = projects_of(folder).sent
    return [batch for batch, place in places(folder, round_).items() if place not in sent]
