"""What workers are told: the paper's rules, and how to follow them in the tool."""

import re
from collections.abc import Sequence
from html import escape

from ycbb.core.names import clip_name
from ycbb.formats.building.task_metadata import Card
from ycbb.report.pages import page

_TITLE = "Box the objects that the sentence names"
_LEAD = "Each task is a sentence and a clip, at one frame a second. Words to box are in [brackets]."
_RULES = (
    "Watch the whole clip first. Box each bracketed word in every frame where it is in view.",
    "Draw the smallest box that holds all of the object that you can see.",
    "Box the thing that the sentence is about, and not others of its kind in the background.",
    "For it, them, that or they, box whatever the word stands for.",
    "Keep one track for one object through the clip, also across cuts. Pieces that lie together, "
    "such as chopped onion, get one box.",
    "When the object is outside the view, it has no box. If it never appears, draw nothing.",
    "When it is in view but something covers it, keep its box and mark it occluded.",
    "Step through every frame before you finish: a box that is carried along can drift.",
)
_PREFILLED = (
    "A model drew the boxes that are already there, and it is often wrong. Move, resize or delete "
    "them, and add what it missed. Leaving a wrong box counts as drawing it."
)
_REVIEWING = (
    "The boxes that are there are what other workers agreed on. Correct them, and leave the right "
    "ones in place: your answer replaces theirs for the whole clip."
)
FOR_ONE_BOX: dict[str, Sequence[str]] = {
    "What to draw": (
        "Draw just one box for each bracketed word, in a frame where you can see it clearly.",
        *_RULES[1:4],
        "If the object never appears, draw nothing.",
    ),
    "How to draw it": (
        "Go to that frame, choose the word, and drag a box. Then submit or save your work.",
        "The tool may carry your box on into later frames. Leave it there.",
    ),
    "How your work is used": (
        "A program follows your box through the clip, and other people then correct its boxes.",
    ),
}


def sections(
    steps: Sequence[str], pass_mark: str | None, prefilled: bool
) -> dict[str, Sequence[str]]:
    """`pass_mark` says what each box must do on a gold task. Verifiers have none."""
    if pass_mark is None:
        checks = [_REVIEWING]
    else:
        checked = (
            "Some tasks have known answers, and look like the rest. On those, your box must "
            f"{pass_mark}."
        )
        checks = [_PREFILLED, checked] if prefilled else [checked]
    return {"What to draw": _RULES, "How to draw it": steps, "How your work is used": checks}


def as_page(parts: dict[str, Sequence[str]]) -> str:
    return page(_TITLE, _LEAD, template="instructions.html", parts=parts)


def as_html(parts: dict[str, Sequence[str]]) -> str:
    """Write the instructions for a tool that shows them inside its own page."""
    return f"<p>{_LEAD}</p>" + "".join(
        f"<h3>{title}</h3>{''.join(f'<p>{escape(line)}</p>' for line in lines)}"
        for title, lines in parts.items()
    )


def as_markdown(parts: dict[str, Sequence[str]], cards: Sequence[Card]) -> str:
    """Write the instructions with each task's sentence, since CVAT shows them in all its jobs."""
    lines = [f"# {_TITLE}", "", _plain(_LEAD)]
    for title, items in parts.items():
        lines += ["", f"## {title}", "", *(f"- {_plain(item)}" for item in items)]
    lines += ["", "## The sentences", "", "| Frames named | Sentence |", "| --- | --- |"]
    names = (clip_name(card.stamp.video, card.stamp.segment) for card in cards)
    lines += [
        f"| {_plain(name)} | {_plain(card.marked)} |"
        for name, card in zip(names, cards, strict=True)
    ]
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!#~])", r"\\\1", " ".join(text.split()))
