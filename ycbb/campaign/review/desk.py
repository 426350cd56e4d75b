"""All that the review page can see and do, apart from HTTP."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Any

import msgspec

from ycbb.campaign import folder as layout
from ycbb.campaign.decisions import log
from ycbb.campaign.decisions.saved_checks import folders_that_list
from ycbb.campaign.decisions.table import NAME, decisions_csv
from ycbb.campaign.judging import backdrop, remember_check
from ycbb.campaign.loading import Choices, Sources, decisions_near, open_state
from ycbb.campaign.options import PictureOptions
from ycbb.campaign.pages.pictures import Place
from ycbb.campaign.review.corrector import BATCH, Corrector, Edit
from ycbb.campaign.review.figures import Figures
from ycbb.campaign.review.ledger import Change, Ledger, out_of_date, stamp_of
from ycbb.campaign.state import State
from ycbb.core.errors import InputError
from ycbb.core.messages import option
from ycbb.core.names import Key
from ycbb.core.storage.files import write_file
from ycbb.core.storage.locks import one_writer
from ycbb.formats.inputs import paths_in
from ycbb.quality.evidence import ACCEPT, REVIEW
from ycbb.quality.roster import answer_ids

Json = dict[str, Any]


def usual_folder(sources: Sources) -> Path:
    """Choose where to save: where `workers` did, or else where `merge` will look."""
    if sources.folder:
        return sources.folder / layout.WORKERS
    if not (paths := paths_in(sources.answers)):
        raise InputError("the decisions need a folder", remedy="Give " + option("out") + ".")
    earlier = folders_that_list(set(answer_ids(sources.loose_work)), decisions_near(paths))
    return earlier[0] if earlier else paths[0].parent / layout.WORKERS


class Desk:
    def __init__(
        self,
        sources: Sources,
        choices: Choices,
        pictures: PictureOptions,
        address_of: Callable[[Place], str],
    ) -> None:
        assert choices.workers_folder
        self.folder = choices.workers_folder
        self._sources = sources
        self._picture_options = pictures
        self._address_of = address_of
        self._lock = RLock()
        self._earlier_files: dict[tuple[Key, str], bytes] = {}
        self._open(choices)
        # Those decisions are now in the folder. Applied again, they would undo the page's.
        self._choices = replace(choices, decisions=())

    def _open(self, choices: Choices) -> None:
        """Read the campaign, and store what `merge` needs to reach the same verdicts."""
        owner = self._sources.owner
        with one_writer(owner, self.folder):
            state = open_state(self._sources, choices)
            if not state.first_decisions:
                state.require_answers()
            self._work, pictures = backdrop(state, self._picture_options)
            rows = state.decision_rows(self.folder)
            remember_check(state, self.folder, owner, set())
            write_file(self.folder / NAME, decisions_csv(rows))
            log.append(self.folder, [])
            self._stamps = self._stamps_of_inputs()
        self.state = state
        self.figures = Figures(state, pictures, self._address_of)
        self.ledger = Ledger(state, self.folder)
        self.ledger.adopt(state.decided)
        self._merge: tuple[str, Corrector] | None = None

    def _stamps_of_inputs(self) -> dict[Path, object]:
        paths = paths_in(self._sources.answers, self._sources.gold)
        if home := self._sources.folder:
            names = layout.EXPORTS, layout.CORRECTIONS, layout.RECORD, layout.KNOWN_GOLD
            paths = [home / name for name in names]
        files = (file for path in paths for file in (path, *path.rglob("[!.]*")) if file.is_file())
        own = self.folder.resolve()
        return {
            file: stamp_of(file)
            for file in files
            if not file.name.startswith("review-") and not file.resolve().is_relative_to(own)
        }

    def news(self) -> Json:
        self.ledger.refresh()
        has_new_files = self._stamps_of_inputs() != self._stamps
        return {"revision": self.ledger.revision, "has_new_files": has_new_files}

    def reopen(self) -> None:
        with self._lock:
            self._sources = replace(self._sources)  # A copy has none of the files open yet.
            self._open(self._choices)

    def answers(self) -> Json:
        """List the answers: those to review, worst first, then the rejected, then the rest."""
        ledger = self.ledger
        ledger.refresh()

        def order(key: str) -> tuple[bool, bool, bool, float]:
            row = ledger.rows[key]
            is_unknown = row["agreement"] is None
            suggested = row["suggested"]
            return suggested != REVIEW, suggested == ACCEPT, is_unknown, row["agreement"] or 0

        names = "worker", "video", "segment", "suggested"
        items = [
            {"key": key, "choice": ledger.choice(key), **{n: ledger.rows[key][n] for n in names}}
            for key in sorted(ledger.rows, key=order)
            if ledger.rows[key]["batch"] != BATCH
        ]
        return {"revision": ledger.revision, "items": msgspec.to_builtins(items)}

    def answer(self, key: str) -> Json:
        if (row := self.ledger.rows.get(key)) is None:
            raise out_of_date("this answer is no longer in the campaign")
        about = f"ycbb suggests: {row['suggested']} ({row['reason']})."
        if not self.figures.answer(row["answer"]).in_view.any():
            about = f"This answer is empty: it has no box. {about}"
        return {
            "figure": self.figures.of_answer(row["answer"]),
            "sentence": self._sentence((row["video"], row["segment"])),
            "about": about,
        }

    def decide(self, changes: Sequence[Change]) -> Json:
        with self._lock:
            self.ledger.refresh()
            before = self.ledger.revision
            self.ledger.decide(changes)
            return {"before": before, "revision": self.ledger.revision}

    def _sentence(self, key: Key) -> str | None:
        for dataset in (self._work, self.state.gold):
            row = dataset.segment_rows.get(key) if dataset else None
            if dataset and row is not None and dataset.segments.sentence[row]:
                return str(dataset.segments.sentence[row])
        return None

    def _corrector(self) -> Corrector:
        """Merge again if a decision has changed since the last time."""
        self.ledger.refresh()
        revision = self.ledger.revision
        if self._merge is None or self._merge[0] != revision:
            files = replace(self.state.decision_files, given=())
            state: State = replace(self.state, decision_files=files)
            home = self._sources.folder or self.folder
            self._merge = revision, Corrector(state, home / layout.CORRECTIONS)
        return self._merge[1]

    def segments(self) -> Json:
        with self._lock:
            corrector = self._corrector()
        items = [
            {
                "video": task.video,
                "segment": task.segment,
                "doubt": task.doubt,
                "progress": corrector.progress_of(key),
            }
            for key, task in corrector.tasks.items()
        ]
        return {"revision": self.ledger.revision, "items": items}

    def segment(self, key: Key) -> Json:
        with self._lock:
            corrector = self._corrector()
        if (task := corrector.tasks.get(key)) is None:
            raise out_of_date("this segment is no longer in the queue")
        boxes = corrector.boxes_of(key)
        progress = corrector.progress_of(key)
        about = "It is done. Its workers agree less than those of the segments after it."
        if progress == "confirmed":
            about = "You confirmed it, so it is done."
        elif reason := task.left_out or task.doubt:
            about = f"It is not done, since {reason}."
        if obstacle := corrector.why_not_confirmable(key, boxes):
            about += f" It must go to an annotation tool, since {obstacle}."
        return {
            "figure": self.figures.of_segment(boxes),
            "sentence": self._sentence(key),
            "about": about,
            "progress": progress,
            "can_confirm": not obstacle and progress != "confirmed",
            "version": corrector.version_of(key),
        }

    def correct(self, key: Key, version: str, edit: Edit | None) -> Json:
        """Save an edit, or with None confirm the segment."""
        with self._lock:
            corrector = self._corrector()
            content = corrector.content_of(key)
            corrector.change(key, version, edit)
            self._earlier_files[key, version] = content
        return self.segment(key)

    def restore(self, key: Key, version: str, earlier: str | None) -> Json:
        """Go back to an earlier version of a segment, or with None to the plain merge."""
        with self._lock:
            corrector = self._corrector()
            content = self._earlier_files.get((key, earlier)) if earlier else b""
            if content is None:
                raise out_of_date("that earlier state of the segment is no longer known")
            replaced = corrector.content_of(key)
            corrector.restore(key, version, content)
            self._earlier_files[key, version] = replaced
        return self.segment(key)
