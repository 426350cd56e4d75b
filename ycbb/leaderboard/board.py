"""A leaderboard in a plain folder. Each submission is a file of its own, which suits git."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from filelock import FileLock
from pydantic import StringConstraints

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.files import read_bytes, write_file, write_folder
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.loading import load
from ycbb.formats.parsing.source import Source
from ycbb.formats.parsing.stored import Stored
from ycbb.formats.yc2bb import reader as yc2bb_reader, submission_zip, writer as yc2bb_writer
from ycbb.leaderboard.method import Line, Method, describe
from ycbb.scoring.accuracy import summarise
from ycbb.scoring.analysis.intervals import VideoCounts, bootstrap, central_95
from ycbb.scoring.outcomes import judge_predictions, predicted_boxes
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols import protocol_named
from ycbb.scoring.targets import Targets, hash_of, same_settings

_SETTINGS, _REFERENCE = "leaderboard.json", "private/reference.json"
_RESAMPLES = 2000
FIGURES = ("box_accuracy", "micro_box_accuracy", "query_accuracy", "pointing_accuracy")


class Settings(Stored):
    KIND = "leaderboard"

    title: Line
    protocol: str
    iou: float
    classes: list[str]
    """Each class's forms, with commas between."""
    signature: str

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(tuple(tuple(forms.split(",")) for forms in self.classes))


class Entry(Stored):
    KIND = "leaderboard entry"

    id: Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")]
    """A hash of the predicted boxes, so that reformatting or renaming makes no new entry."""
    sha256: str
    date: str
    signature: str
    method: Method
    scores: dict[str, float]
    interval: tuple[float, float]
    per_class: dict[str, float]
    resampled: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,7}( [0-9]{1,7})*$")]
    """Box accuracy in millionths on each resample of the videos, which all entries share."""

    @property
    def samples(self) -> np.ndarray[tuple[int], np.dtype[np.int64]]:
        return np.array(self.resampled.split(), np.int64)


@dataclass(frozen=True)
class Board:
    folder: Path

    @classmethod
    def create(cls, folder: Path, title: str, targets: Targets) -> "Board":
        if (folder / _SETTINGS).exists() or (folder / _REFERENCE).exists():
            raise InputError(
                "there is a leaderboard here already", file=folder, remedy="Name a new folder."
            )
        settings = Settings(
            title=title[:500],
            protocol=targets.protocol.name,
            iou=targets.protocol.hit.threshold,
            classes=[",".join(forms) for forms in targets.vocabulary.classes],
            signature=targets.signature,
        )
        files = {
            "private/.gitignore": b"# The reference must never be published.\n*\n",
            _REFERENCE: yc2bb_writer.encode(targets.reference),
            "public.json": yc2bb_writer.encode(targets.reference.in_official_layout()),
            _SETTINGS: settings.encode(),
        }
        write_folder(folder, files)
        return cls(folder)

    @cached_property
    def settings(self) -> Settings:
        if not (self.folder / _SETTINGS).exists():
            remedy = "Start one with `ycbb leaderboard init`."
            raise InputError("this folder is not a leaderboard", file=self.folder, remedy=remedy)
        return Settings.read(self.folder / _SETTINGS)

    @cached_property
    def targets(self) -> Targets:
        settings, path = self.settings, self.folder / _REFERENCE
        targets = private_targets(path, settings.protocol, settings.iou, settings.vocabulary)
        if not same_settings(targets.signature, settings.signature):
            cause = "the reference or the settings have changed since the leaderboard was started"
            raise InputError(cause, file=path, remedy="Restore them, or start a new leaderboard.")
        return targets

    def entries(self) -> list[Entry]:
        entries = []
        for path in sorted((self.folder / "submissions").glob("[!.]*.json")):
            entry = Entry.read(path)
            is_whole = len(entry.samples) == _RESAMPLES and set(FIGURES) <= set(entry.scores)
            if not is_whole or not same_settings(entry.signature, self.settings.signature):
                cause = "this entry was not scored on this leaderboard's reference and protocol"
                raise InputError(cause, file=path, remedy="Remove it, and add its zip again.")
            entries.append(entry)
        return entries

    def add(self, path: Path, **described: str | None) -> Entry:
        source, targets = Source(str(path), read_bytes(path)), self.targets
        predictions, method = open_submission(source)
        pairing = Pairing(targets.reference, predictions, targets.vocabulary)
        outcomes = judge_predictions(targets, pairing)
        score = summarise(outcomes)
        # A seed that only the host knows keeps the resamples from telling about single videos.
        seed = int(
            hash_of(b"resamples", np.sort(targets.compared, axis=None).astype("<f4").tobytes())[:8],
            16,
        )
        samples, _ = bootstrap(VideoCounts.of(outcomes), targets, _RESAMPLES, seed)
        interval = central_95(samples)
        entry = Entry(
            id=_content_id(pairing),
            sha256=hash_of(source.data),
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            signature=score.signature,
            method=describe(method, path.stem, **described),
            scores={name: getattr(score, name) for name in FIGURES},
            interval=(interval.low, interval.high),
            per_class=score.per_class,
            resampled=" ".join(str(round(value * 1e6)) for value in samples),
        )
        record = self.folder / "submissions" / f"{entry.id}.json"
        with FileLock(self.folder / "private" / "lock"):
            if record.exists():
                first = Entry.read(record)
                cause = (
                    f"duplicate: these predictions were added on {first.date[:10]} as "
                    f"{first.method.name!r}"
                )
                raise InputError(cause, file=path)
            write_file(
                self.folder / "private" / "submissions" / f"{entry.id}{path.suffix}", source.data
            )
            entry.write(record)
        return entry


def private_targets(path: Path, protocol: str, iou: float, vocabulary: Vocabulary) -> Targets:
    """A fault in the reference is not described, since the description could quote a box."""
    rules = protocol_named(protocol, iou)
    try:
        return Targets.of(load(path), rules, vocabulary)
    except InputError:
        remedy = "The host can see why with `ycbb check`."
        raise InputError(
            "the private reference is missing or unusable", file=path, remedy=remedy
        ) from None


def open_submission(source: Source) -> tuple[Dataset, Method | None]:
    if not source.data.startswith(b"PK"):
        return yc2bb_reader.read(source), None
    members = submission_zip.members(source)
    description = members.get(submission_zip.DESCRIPTION)
    return yc2bb_reader.read(members[submission_zip.SUBMISSION]), Method.parse(
        description
    ) if description else None


def _content_id(pairing: Pairing) -> str:
    """Over every slot: a hash of only the visible ones would tell which those are."""
    track, frame = pairing.reference.slots()
    xyxy = predicted_boxes(pairing, pairing.boxes_for(pairing.by_class[track], frame))
    return hash_of(np.nan_to_num(xyxy, nan=-1).astype("<f8").tobytes())[:16]
