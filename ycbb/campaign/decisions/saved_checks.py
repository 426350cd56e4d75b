"""What `ycbb workers` remembers of loose files, so that later commands reach the same verdicts."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from ycbb.campaign.decisions import log
from ycbb.campaign.decisions.table import NAME
from ycbb.campaign.pass_rule import PassRule
from ycbb.core.dataset import Dataset
from ycbb.core.names import Key
from ycbb.core.storage.files import read_bytes
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.loading import load_own
from ycbb.formats.parsing.models import Stored
from ycbb.formats.yc2bb.writer import encode

_FOLDER = ".check"
_SETTINGS = f"{_FOLDER}/settings.json"
_GOLD = f"{_FOLDER}/gold.json"
_START = f"{_FOLDER}/start.json"


class _Settings(Stored):
    KIND = "record of a check"

    pass_rule: PassRule
    classes: list[str] | None = None
    has_start: bool = False
    shown_gold: list[tuple[str, int]] = Field([])


@dataclass(frozen=True)
class SavedCheck:
    gold: Dataset
    pass_rule: PassRule
    vocabulary: Vocabulary | None
    start: Dataset | None
    shown_gold: frozenset[Key]

    @classmethod
    def read(cls, folder: Path) -> "SavedCheck":
        settings = _Settings.read(folder / _SETTINGS)
        return cls(
            gold=load_own(folder / _GOLD),
            pass_rule=settings.pass_rule,
            vocabulary=Vocabulary.of_lines(settings.classes) if settings.classes else None,
            start=load_own(folder / _START) if settings.has_start else None,
            shown_gold=frozenset(settings.shown_gold),
        )

    def files(self) -> dict[str, bytes]:
        """Return the files to save, by their names within the folder of `workers`."""
        settings = _Settings(
            pass_rule=self.pass_rule,
            classes=self.vocabulary.lines if self.vocabulary else None,
            has_start=self.start is not None,
            shown_gold=sorted(self.shown_gold),
        )
        start = {} if self.start is None else {_START: encode(self.start)}
        return {_GOLD: encode(self.gold), **start, _SETTINGS: settings.encode()}


def has_check(folder: Path) -> bool:
    return (folder / _SETTINGS).is_file()


def folders_that_list(answer_ids: Collection[str], decision_files: Iterable[Path]) -> list[Path]:
    """Find the folders of these files whose decisions.csv or log has some of these answers."""
    found = {}
    for path in decision_files:
        for file in filter(Path.is_file, (path.parent / NAME, path.parent / log.NAME)):
            listed_ids = re.findall(rb"\ba[0-9a-f]{15}\b", read_bytes(file, protect=False))
            if any(each.decode() in answer_ids for each in listed_ids):
                found[path.parent.resolve()] = path.parent
    return list(found.values())
