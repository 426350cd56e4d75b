"""Gather a person's decisions from all the files that hold some."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ycbb.campaign.decisions import NAME, Decisions, Identity, read_decisions
from ycbb.core.errors import counted
from ycbb.core.messages import Message, option
from ycbb.core.warnings import on_result

REVIEW_PAGE = "review.html"


def beside_review_pages(places: Iterable[Path]) -> list[Path]:
    """The files of decisions in these folders, or one level down, that have a review page."""
    found = dict[Path, Path]()
    for place in dict.fromkeys(places):
        for page in filter(Path.is_file, (place / REVIEW_PAGE, *place.glob(f"*/{REVIEW_PAGE}"))):
            found.setdefault(page.resolve(), page.with_name(NAME))
    return sorted(path for path in found.values() if path.is_file())


def gathered(
    answers: Sequence[Identity],
    *,
    kept: Path | None = None,
    given: Sequence[Path] = (),
    found: Sequence[Path] = (),
) -> Decisions:
    """From the file that ycbb keeps up to date, those that it `found`, and then those `given`.

    What ycbb itself suggested counts only in a file that is given: the rest may be out of date.
    """
    total, others = Decisions(), Decisions()
    if kept and kept.is_file():
        total = read_decisions(kept, answers, protect=False)
        total.left_as_rejected.clear()
    own = kept and kept.resolve()
    named = {path.resolve() for path in given}
    for path in dict.fromkeys([*(each for each in found if each.resolve() not in named), *given]):
        read = read_decisions(path, answers, protect=path.resolve() != own)
        if path not in given:
            if not read.by_person:
                # It may be another campaign's, or its answers may have changed.
                videos = {each.video for each in answers}
                total.warnings += read.warnings * any(r["video"] in videos for r in read.strays)
                continue
            note = (
                f"Applied {counted(len(read.by_person), 'decision')} that a person saved in {path}."
            )
            read = Decisions(
                read.by_person,
                notes=read.notes,
                warnings=[Message("saved decisions", note), *read.warnings],
            )
        clashes = [r for r, word in read.by_person.items() if others.by_person.get(r, word) != word]
        if clashes:
            first = answers[clashes[0]]
            text = (
                f"{path} overrules an earlier file on {counted(len(clashes), 'answer')}, such as "
                f"that of {first.worker} to video {first.video}, segment {first.segment}."
            )
            read.warnings.append(on_result("overruled", text))
        total, others = total.updated(read), others.updated(read)
    for path in filter(None, (kept, *found)):
        for copy in sorted(path.parent.glob("decisions?*.csv")):
            if copy.resolve() not in named:
                total.warnings.append(
                    Message(
                        "unread decisions",
                        f"{copy} was not read. If the review page saved it, rename it to {NAME}, "
                        "or give it as " + option("decisions") + ".",
                    )
                )
    return total
