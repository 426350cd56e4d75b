"""The annotation tools: what each takes, and how a worker draws in it."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from ycbb.campaign.bundles import instructions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import option
from ycbb.core.names import clip_name, safe_name
from ycbb.core.progress import steps
from ycbb.core.storage.files import new_file
from ycbb.formats.building.task_metadata import Card
from ycbb.formats.cvat import backup, writer as cvat
from ycbb.formats.label_studio import writer as label_studio


@dataclass(frozen=True)
class Handout:
    """The batches of a bundle, ready to be written for a tool."""

    folder: Path
    batches: dict[str, list[Card]]
    copies: dict[str, int]
    """By batch."""
    as_stills: bool
    told: dict[str, Sequence[str]]
    """The sections of the instructions."""
    start: Dataset
    """An answer to each clip, which is empty where there is nothing to start from."""
    frames: Callable[[Card], list[Path]]


@dataclass(frozen=True)
class Tool:
    title: str
    plays_video: bool
    """Otherwise it gets frames, whose size need not be even."""
    steps: Callable[[bool], Sequence[str]]
    """How to draw, on stills or else on clips."""
    editable: Callable[[Handout], Iterator[tuple[str, str]]]
    """Small files by name, which a builder may go on to edit."""
    write: Callable[[Handout], None]
    advice: Sequence[str]
    """What to do next, with `{folder}` for the campaign."""


def _label_studio_steps(as_stills: bool) -> Sequence[str]:
    if as_stills:
        return (
            "Click a word, and drag a box. For a covered object, click its (occluded) word.",
            "Press Submit, even if there was nothing to box. Skip only if the picture fails.",
        )
    return (
        "Once, open Settings at the bottom, then Video, and set Video hop size to 1. Otherwise "
        "each step skips ten frames.",
        "Go to the first frame that shows the object. Click its word, and drag a box.",
        "Step forward, and move the box wherever it is off. It glides between the frames you set.",
        "In the last frame before the object leaves, select its box and switch off Toggle "
        "Interpolation. When it comes back, select the same region, press Toggle Keypoint, and "
        "switch Toggle Interpolation on.",
        "While an object is covered, also draw a rough second box on it with its (occluded) word, "
        "and end that box in the same way.",
        "Press Submit, even if there was nothing to box. Skip only a clip that does not play.",
    )


def _label_studio_files(handout: Handout) -> Iterator[tuple[str, str]]:
    config = label_studio.STILL_CONFIG if handout.as_stills else label_studio.VIDEO_CONFIG
    yield "config.xml", config
    for batch in handout.batches:
        project = {
            "title": batch[:50],
            "label_config": config,
            "expert_instruction": instructions.as_html(handout.told),
            "maximum_annotations": handout.copies[batch],
            "show_collab_predictions": True,
        }
        yield f"{safe_name(batch)}/project.json", json.dumps(project, indent=2) + "\n"


def _write_label_studio(handout: Handout) -> None:
    for batch, cards in steps(handout.batches.items(), "Writing batches", len(handout.batches)):
        tasks = [label_studio.task(card, handout.as_stills) for card in cards]
        with new_file(handout.folder / safe_name(batch) / "tasks.json") as scratch:
            scratch.write_bytes(label_studio.encode_tasks(tasks))


def _cvat_steps(_: bool) -> Sequence[str]:
    return (
        "The sentence is in the task's name, and at the end of the guide. Use only its words.",
        "Go to the first frame that shows the object. Choose Draw new rectangle, its word, and "
        "Track rather than Shape.",
        "Step forward with F, and move the box wherever it is off. It glides between the frames "
        "you set.",
        "With the pointer on a box, O switches outside on and off, and Q switches occluded.",
        "Save, and set the job's state to completed.",
    )


def _cvat_files(handout: Handout) -> Iterator[tuple[str, str]]:
    cards = (card for own in handout.batches.values() for card in own)
    words = sorted({word for card in cards for word in card.words})
    yield "labels.json", json.dumps(backup.labels(words), indent=2) + "\n"


def _write_cvat(handout: Handout) -> None:
    """A project for each copy of a batch, and each clip's XML for a task that is made by hand."""
    for batch, cards in steps(handout.batches.items(), "Writing batches", len(handout.batches)):
        guide = instructions.as_markdown(handout.told, cards)
        for copy in range(1, handout.copies[batch] + 1):
            own = (replace(card, stamp=structs.replace(card.stamp, copy=copy)) for card in cards)
            tasks = [(card, handout.frames(card)) for card in own]
            with new_file(handout.folder / safe_name(batch) / f"copy{copy}.zip") as scratch:
                backup.write_project(scratch, f"{batch}-copy{copy}", guide, tasks)
        for card in cards:
            key = card.stamp.video, card.stamp.segment
            clip = handout.start.one_answer(handout.start.segment_rows[key])
            if card.start is None:
                clip = clip.select(tracks=clip.tracks.answer < 0)
            with new_file(
                handout.folder / safe_name(batch) / "xml" / f"{clip_name(*key)}.xml"
            ) as scratch:
                scratch.write_bytes(cvat.encode(clip, words=card.words))


OPEN_TO_ALL = (
    "Label Studio's free edition lets any worker read another's boxes, on a gold clip too, and "
    "delete any project."
)
TOOLS = {
    "cvat": Tool(
        "CVAT",
        False,
        _cvat_steps,
        _cvat_files,
        _write_cvat,
        (
            "Restore each batch's copyN.zip under Projects, Create from backup, and assign it to "
            "one worker. Put their exports in {folder}/exports.",
        ),
    ),
    "label-studio": Tool(
        "Label Studio",
        True,
        _label_studio_steps,
        _label_studio_files,
        _write_label_studio,
        (
            "Run `ycbb sync {folder}` to send the tasks, and again to fetch the answers.",
            OPEN_TO_ALL,
        ),
    ),
}


def tool_named(name: str) -> str:
    if (key := name.lower().replace("_", "-")) not in TOOLS:
        cause = f"there is no tool {quoted(name)}"
        raise InputError(cause, remedy="Choose one with " + option("to") + f": {', '.join(TOOLS)}.")
    return key
