"""What has come back to a campaign's folder: workers' answers, the gold, and verifiers' answers."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ycbb.campaign import folder as layout
from ycbb.campaign.bundles import starting_boxes
from ycbb.campaign.bundles.batches import key_of, only
from ycbb.campaign.folder import Folder
from ycbb.campaign.label_studio import projects
from ycbb.core.arrays import Bools, Objects, objects
from ycbb.core.combine import combine, with_captions
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message
from ycbb.core.origin import Origin
from ycbb.core.scaling import resized_like
from ycbb.core.tables import GOLD
from ycbb.core.warnings import on_result
from ycbb.formats import loading, manifest
from ycbb.formats.label_studio.writer import CLIPS
from ycbb.quality.times import Clock

_OWN_FILES = {
    *(layout.RECORD, layout.SEGMENTS, layout.KNOWN_GOLD, layout.DATASET, projects.RECORD),
    layout.TRACKED_BOXES,
    *(
        manifest.NAME,
        starting_boxes.NAME,
        "config.xml",
        "labels.json",
        "project.json",
        "tasks.json",
    ),
}


@dataclass(frozen=True)
class Inbox:
    work: Dataset
    """With the gold's own answers, so that it is published even where no worker has done it."""
    gold: Dataset | None
    checks: Dataset | None
    """The answers to the rounds of verification."""
    first_boxes: Dataset
    """The answers to a round that asked for one box for each object."""


def filled(folder: Path) -> list[Path]:
    """The folder, if it holds a file. Git keeps no empty one."""
    shown = (path for path in folder.rglob("[!.]*") if path.is_file())
    return [folder] if any(path.stem.lower() != "readme" for path in shown) else []


def exports_of(folder: Folder) -> tuple[list[Path], list[Message]]:
    """All in `exports`, and any export of this campaign that was put elsewhere in its folder."""
    batches = {batch for each in folder.rounds for batch in each.homes}
    found = filled(folder.path / layout.EXPORTS)
    others: list[Path] = []
    for path in _strays(folder, folder.path):
        try:
            dataset = loading.load(path)
        except InputError:
            others.append(path)
            continue
        if batches.intersection(dataset.answers.batch):
            found.append(path)
        elif len(dataset.boxes) and not _is_dataset(path):
            others.append(path)
    note = (
        f"Did not read {listed(others)}. Workers' answers belong in "
        f"{folder.path / layout.EXPORTS}, and corrections in {folder.path / layout.CORRECTIONS}."
    )
    return found, ([Message("files not read", note)] if others else [])


def _is_dataset(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"ycbb_format"' in file.read(32)


def _strays(folder: Folder, place: Path) -> list[Path]:
    homes = layout.EXPORTS, layout.CORRECTIONS, layout.WORKERS, CLIPS
    skipped = {folder.path / name for name in homes}
    skipped |= {home / "xml" for each in folder.rounds for home in each.homes.values()}
    marks = "index.html", "croissant.json", ".public.sha256"
    found = []
    for path in sorted(place.glob("[!.]*")):
        if path.is_dir():
            is_output = any((path / mark).exists() for mark in marks)
            found += (
                [] if path in skipped or is_output or path.is_symlink() else _strays(folder, path)
            )
        elif path.suffix.lower() in (".zip", ".json", ".jsonl", ".xml", ".csv", ".tsv"):
            is_ours = path.name in _OWN_FILES or re.fullmatch(
                r"copy[0-9]+\.zip|.*\.review\.csv", path.name
            )
            found += (
                [] if is_ours and not (place == folder.path and path.suffix == ".zip") else [path]
            )
    return found


def sorted_out(folder: Folder, exports: Dataset | None) -> Inbox:
    exports = _of_campaign(folder, exports or folder.clips)
    seeding = [batch for each in folder.rounds if each.is_one_box for batch in each.batches]
    is_seed = _among(exports.answers.batch, seeding)
    seeds = exports.select(answers=is_seed & exports.answers.is_work)
    exports = exports.select(answers=~is_seed)
    reviews = [batch for each in folder.rounds if each.is_review for batch in each.batches]
    is_check = _among(exports.answers.batch, reviews)
    is_gold = exports.answers.status == GOLD
    is_own, doubts = _marks_own_work(folder, exports, is_gold, ~is_check & ~is_gold)
    gold, notes = _gold(folder, exports.select(answers=is_gold & ~is_own))
    work = exports.select(answers=~is_check & ~is_gold)
    if gold is not None:
        work = combine([work, gold]).replace(origin=exports.origin)
    work = work.replace(origin=work.origin.replace(file=str(folder.path))).with_warnings(
        *doubts, *notes
    )
    checks = exports.select(answers=is_check & exports.answers.is_work)
    return Inbox(
        work,
        gold,
        checks.replace(origin=Origin(str(folder.path))) if len(checks.answers) else None,
        seeds,
    )


def _marks_own_work(
    folder: Folder, exports: Dataset, is_gold: Bools, is_task: Bools
) -> tuple[Bools, list[Message]]:
    """Find the gold that a worker drew, who would then be checked against their own boxes."""
    names = exports.answers.worker
    trusted = {*projects.projects_of(folder).builders, *folder.record.verifiers}
    workers = set(names[is_task & exports.answers.is_work]) - trusted - {None}
    is_own = is_gold & _among(names, list(workers))
    if not (authors := sorted(set(names[is_own]))):
        return is_own, []
    command = folder.command("merge", "--verifier", authors[0])
    text = (
        f"The gold was answered by {listed(authors)}, whose work it is to check, so those answers "
        f"are not used. If that is you, or someone whose gold you trust, run `{command}` once."
    )
    return is_own, [on_result("gold by a worker", text)]


def _among(names: Objects, wanted: list[str]) -> Bools:
    return np.array([name in wanted for name in names], bool)


def _of_campaign(folder: Folder, exports: Dataset) -> Dataset:
    """Add what the campaign knows of each segment, and drop segments that it never sent."""
    if len(foreign := np.flatnonzero(exports.segments_in(folder.clips) < 0)):
        text = (
            f"Passed over the answers to {counted(len(foreign), 'segment')} that this campaign did "
            f"not send out, such as {exports.segment_place(foreign[0])}."
        )
        exports = exports.select(segments=exports.segments_in(folder.clips) >= 0)
        exports = exports.with_warnings(on_result("foreign segments", text))
    # A task that was made by hand does not say its batch, and may be in only one.
    batches = defaultdict(set)
    for row in folder.tasks:
        batches[key_of(row)].add(row["batch"])
    sole = {key: next(iter(own)) for key, own in batches.items() if len(own) == 1}
    answers = exports.answers
    keys = exports.segment_keys
    batch = objects(
        b or sole.get(keys[s]) for b, s in zip(answers.batch, answers.segment, strict=True)
    )
    exports = resized_like(exports.replace(answers=answers.replace(batch=batch)), folder.clips)
    known = combine([folder.clips, exports]).replace(origin=exports.origin)
    captions = folder.captions
    unsized = captions.replace(videos=captions.videos.replace(width=np.nan, height=np.nan))
    # The campaign's sentence may have been corrected since the task went out.
    bare = known.replace(segments=known.segments.replace(sentence=None))
    return with_captions(bare, combine([unsized, folder.clips]))


def _gold(folder: Folder, drawn: Dataset) -> tuple[Dataset | None, list[Message]]:
    """One answer to each gold clip of the campaign: the one that was given, or the builder's."""
    answers = drawn.answers
    notes = []
    has_boxes = np.bincount(drawn.tracks.answer[drawn.boxes.track], None, len(answers)) > 0
    if len(empty := np.setdiff1d(answers.segment, answers.segment[has_boxes])):
        places = listed(map(drawn.segment_place, empty), 1)
        notes.append(
            Message("empty gold", f"The gold of {places} has no box, so it checks nobody.")
        )
    is_builders = _among(answers.worker, projects.projects_of(folder).builders)
    rows = Clock(answers).in_order(np.flatnonzero(has_boxes))
    chosen = {
        answers.segment[row]: row for row in rows[np.argsort(is_builders[rows], kind="stable")]
    }
    if len(chosen) < len(rows):
        authors = sorted({str(answers.worker[row]) for row in chosen.values()})
        notes.append(
            Message(
                "gold drawn twice",
                f"A gold clip was annotated more than once. The latest by {listed(authors)} "
                "counts.",
            )
        )
    parts = [drawn.select(answers=np.isin(np.arange(len(answers)), list(chosen.values())))]
    if (known := folder.known_gold) is not None:
        ours = {*folder.clips.segment_keys, *folder.captions.segment_keys}
        known = resized_like(only(known, ours), folder.clips)
        parts = [known, parts[0].select(segments=parts[0].segments_in(known) < 0)]
    gold = combine(parts)
    gold = gold.select(segments=np.isin(np.arange(len(gold.segments)), gold.box_segment))
    facts = gold.answers.replace(status=GOLD, batch=GOLD)
    gold = gold.replace(answers=facts, origin=Origin(f"the gold of {folder.path}"))
    return gold if len(gold.boxes) else None, notes
