"""Bundles of the second release, which have no record. Their files tell what one would say."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from ycbb.campaign.bundles import review_queue
from ycbb.campaign.bundles.batches import Row, asked_words
from ycbb.campaign.record import FIRST_ROUND, Record
from ycbb.core.storage.files import read_bytes
from ycbb.core.tables import GOLD
from ycbb.core.vocabulary import Vocabulary, fold, load_vocabulary
from ycbb.formats import manifest
from ycbb.formats.parsing.json_documents import parse_json_as
from ycbb.formats.parsing.source import Source


class _Project(msgspec.Struct):
    maximum_annotations: int = 1


def is_bundle(path: Path) -> bool:
    has_config = (path / "config.xml").is_file() or (path / "labels.json").is_file()
    return (
        has_config and (path / manifest.NAME).is_file() and (path / "instructions.html").is_file()
    )


def record(path: Path) -> Record:
    projects = [file for file in path.glob("*/project.json") if file.parent.name != GOLD]
    copies = [
        parse_json_as(
            Source(str(file), read_bytes(file, protect=False)), _Project
        ).maximum_annotations
        for file in projects
    ]
    copies += [len(list(first.parent.glob("copy*.zip"))) for first in path.glob("*/copy1.zip")]
    has_review = (path / review_queue.FOLDER / manifest.NAME).is_file()
    facts = {
        "tool": "label-studio" if (path / "config.xml").is_file() else "cvat",
        "copies": min(max([1, *copies]), 100),
        "rounds": [FIRST_ROUND, review_queue.FOLDER] if has_review else [FIRST_ROUND],
    }
    return Record.model_validate(facts)


def vocabulary(tasks: Sequence[Row]) -> Vocabulary:
    """YC2-BB's if it marks the very words that the tasks do, and else those words."""
    usual = load_vocabulary()

    def marks_the_same(row: Row) -> bool:
        found = [each.name for each in usual.mentions(row["sentence"] or "")]
        return found == list(map(usual.name_of, asked_words(row)))

    if all(map(marks_the_same, tasks)):
        return usual
    forms: dict[str, set[str]] = {}
    for word in (fold(word) for row in tasks for word in asked_words(row)):
        forms.setdefault(usual.name_of(word), {usual.name_of(word)}).add(word)
    return Vocabulary(tuple((name, *sorted(own - {name})) for name, own in sorted(forms.items())))
