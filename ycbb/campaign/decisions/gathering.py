"""Gather a person's decisions from all the files that hold some."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from ycbb.campaign.decisions import log
from ycbb.campaign.decisions.identities import Identity
from ycbb.campaign.decisions.table import NAME, Decisions, exists, read_decisions
from ycbb.core.errors import counted
from ycbb.core.messages import Message, option
from ycbb.core.progress import announce
from ycbb.core.warnings import on_result

_MARKS = "workers.csv", log.NAME


def saved_near(places: Iterable[Path]) -> list[Path]:
    """Find the decisions that `workers` or `review` keeps in these folders, or one level down."""
    found: dict[Path, Path] = {}
    for place, name in product(dict.fromkeys(places), _MARKS):
        for mark in filter(Path.is_file, (place / name, *place.glob(f"*/{name}"))):
            found.setdefault(mark.parent.resolve(), mark.with_name(NAME))
    return sorted(filter(exists, found.values()))


def gathered(
    answers: Sequence[Identity],
    *,
    kept: Path | None = None,
    given: Sequence[Path] = (),
    found: Sequence[Path] = (),
) -> Decisions:
    """Read the file that ycbb keeps up to date, those that it `found`, and then those `given`."""
    total = Decisions()
    others = Decisions()
    if kept and exists(kept):
        total = read_decisions(kept, answers, protect=False)
    own = kept and kept.resolve()
    named = {path.resolve() for path in given}
    for path in dict.fromkeys([*(each for each in found if each.resolve() not in named), *given]):
        read = read_decisions(path, answers, protect=path in given and path.resolve() != own)
        if path not in given:
            # What was decided on a review page is not undone by a copy in another folder.
            read = _as_found(read, path, answers).without(total.reviewed - read.reviewed)
            total = total.without(read.reviewed - total.reviewed)
        clashes = [r for r, word in read.by_person.items() if others.by_person.get(r, word) != word]
        if clashes:
            first = answers[clashes[0]]
            text = (
                f"{path} overrules an earlier file on {counted(len(clashes), 'answer')}, such as "
                f"that of {first.worker} to video {first.video}, segment {first.segment}."
            )
            read.warnings.append(on_result("overruled", text))
        total = total.updated(read)
        others = others.updated(read)
    for path in filter(None, (kept, *found)):
        for copy in sorted(path.parent.glob("decisions?*.csv")):
            if copy.resolve() not in named:
                text = f"{copy} was not read. If it has your decisions, rename it to {NAME}, "
                words = text + "or give it as " + option("decisions") + "."
                total.warnings.append(Message("unread decisions", words))
    return total


def _as_found(read: Decisions, path: Path, answers: Sequence[Identity]) -> Decisions:
    """A file that nobody named may be another campaign's, so only what fits is taken from it."""
    videos = {each.video for each in answers}
    is_ours = read.by_person or any(row["video"] in videos for row in read.strays)
    if read.by_person:
        announce(
            f"applying {counted(len(read.by_person), 'decision')} that a person saved in {path}"
        )
    warnings = read.warnings if is_ours else []
    return replace(read, withdrawn=set(), strays=[], warnings=warnings)
