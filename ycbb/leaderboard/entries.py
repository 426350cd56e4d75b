"""From a submission's bytes to an entry's figures, with no message that could quote a box."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import Message, Option, Text
from ycbb.core.names import hash_of
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_file, on_result
from ycbb.formats.loading import load
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import reader as yc2bb_reader, submission_zip
from ycbb.leaderboard.method import Method, describe
from ycbb.leaderboard.records import FIGURES, RESAMPLES, EarlierScores, Entry
from ycbb.scoring.analysis import intervals
from ycbb.scoring.analysis.intervals import VideoCounts, bootstrap, central_95, on_random_halves
from ycbb.scoring.analysis.metrics import Metric
from ycbb.scoring.diagnosis.mistakes import COORDINATES, MISFIT, Mistake, refuse
from ycbb.scoring.diagnosis.plausibility import INVERTED, doubts
from ycbb.scoring.diagnosis.stops import public_mistake
from ycbb.scoring.evaluation import Evaluation, evaluate
from ycbb.scoring.outcomes import predicted_boxes
from ycbb.scoring.pairing import Slots
from ycbb.scoring.protocols import protocol_for
from ycbb.scoring.reading.coordinates import stated_scales
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.submission import refuse_sample
from ycbb.scoring.targets import Targets

FILL_THE_GAPS = "`ycbb submit --allow-missing` fills the gaps with misses, and that zip is ranked."


def omission(segments: int) -> str:
    return (
        f"It omits {counted(segments, 'segment')}, which this protocol skips, so it is not ranked"
    )


def private_targets(
    path: Path, protocol: str | None, iou: float | None, vocabulary: Vocabulary | None
) -> Targets:
    """A fault in the reference is not described, since the description could quote a box."""
    protocol_for(None, protocol, iou)
    try:
        reference = load(path).without_own_names()  # Submitters cannot know those.
        classes = vocabulary or vocabulary_of(reference, None)
        return Targets.of(reference, protocol_for(reference, protocol, iou), classes)
    except InputError:
        remedy = "The host can see why with `ycbb check`."
        raise InputError(
            "the private reference is missing or unusable", file=path, remedy=remedy
        ) from None


def _opened(source: Source) -> tuple[Dataset, Method | None]:
    """Only the official layout is read from a stranger."""
    if not source.data.startswith(b"PK"):
        if source.syntax != "json" or b'"database"' not in source.data:
            cause = "a leaderboard takes a zip from `ycbb submit`, or the JSON file in it"
            raise InputError(cause, file=source.file, remedy="Pack it with `ycbb submit`.")
        return yc2bb_reader.read(source), None
    members = submission_zip.members(source)
    description = members.get(submission_zip.DESCRIPTION)
    predictions = yc2bb_reader.read(members[submission_zip.SUBMISSION])
    return predictions, Method.parse(description) if description else None


@dataclass(frozen=True)
class Scored:
    source: Source
    evaluation: Evaluation
    method: Method | None

    @classmethod
    def of(cls, source: Source, targets: Targets) -> "Scored":
        predictions, method = _opened(source)
        refuse_sample(predictions)
        return cls(source, evaluate(targets, predictions, extra_boxes=False), method)

    @property
    def figures(self) -> dict[str, float]:
        return {name: getattr(self.evaluation.score, name) for name in FIGURES}

    @property
    def skipped_segments(self) -> int:
        outcomes = self.evaluation.outcomes
        return len(np.unique(outcomes.targets.segment[~outcomes.judged]))

    def refuse_mistakes(self, as_given: bool) -> None:
        """Stop at what the public copy of the reference shows too, and never at more."""
        found = self.evaluation
        pairing = found.pairing
        protocol = found.outcomes.targets.protocol
        mistake = public_mistake(pairing, found.written, found.reading, protocol)
        is_asked = pairing.segment[pairing.predictions.boxes.track] >= 0
        is_drawn = (pairing.predictions.boxes.xyxy != -1).any(axis=1)
        if mistake is None and not (is_asked & is_drawn & pairing.predictions.visible).any():
            remedy = "Fill in the boxes, and pack them with `ycbb submit`."
            mistake = Mistake(MISFIT, "it has no box for any object of this leaderboard", remedy)
        if found.reading.is_literal and stated_scales(found.written, pairing.reference) is not None:
            cause = "the predictions state another frame size, which this protocol ignores"
            mistake = Mistake(
                COORDINATES, cause, "Pack them with `ycbb submit`, which scales them."
            )
        if mistake and mistake.kind != INVERTED:
            remedy_words = Text(mistake.remedy).with_options(_of_submit)
            refuse(
                replace(mistake, remedy=remedy_words), self.source.file, Reading(as_given=as_given)
            )

    @property
    def warnings(self) -> list[Message]:
        """The warnings that the public copy of the reference would give too."""
        found = self.evaluation
        pairing = found.pairing
        protocol = found.outcomes.targets.protocol
        warnings = protocol.pairing.for_packing().warnings(pairing)
        warnings += [
            each.with_options(_of_submit) for each in doubts(pairing.predictions, pairing.reference)
        ]
        if self.skipped_segments:
            text = f"{omission(self.skipped_segments)}. {FILL_THE_GAPS}"
            warnings.append(on_result("skipped", text))
        file = self.source.file
        return [on_file(file, each.kind, each.words, bears_on_result=True) for each in warnings]

    def entry(self, version: int, **described: str | None) -> Entry:
        score = self.evaluation.score
        outcomes = self.evaluation.outcomes
        targets = outcomes.targets
        metric = Metric.of(targets)
        counts = VideoCounts.of(outcomes)
        interval = central_95(
            bootstrap(counts, targets, RESAMPLES, targets.secret)[metric.is_micro]
        )
        halves = on_random_halves(counts, targets, metric.mean(targets), intervals.RESAMPLES, 0)
        return Entry(
            id=_content_id(self.evaluation),
            sha256=hash_of(self.source.data),
            date=now(),
            signature=score.signature,
            reference_version=version,
            method=describe(self.method, Path(self.source.file).stem, **described),
            scores=self.figures,
            metric="micro_box_accuracy" if metric.is_micro else "box_accuracy",
            coverage=score.coverage,
            skipped_segments=self.skipped_segments,
            interval=(interval.low, interval.high),
            per_class=score.per_class,
            resampled=Entry.as_text(halves),
        )


def _of_submit(each: Option) -> Option:
    """A board reads a zip as it stands, so options for reading go to the command that packs it."""
    return replace(each, command=each.command or "submit")


def scored_again(entry: Entry, source: Source, targets: Targets, version: int) -> Entry:
    """The id, the description and the date stay as the board has them."""
    fresh = Scored.of(source, targets).entry(version)
    is_same_reference = version == entry.reference_version
    was = EarlierScores(
        reference_version=entry.reference_version,
        scores=entry.scores,
        interval=entry.interval,
        by_earlier_rules=is_same_reference,
    )
    earlier = list(entry.earlier)
    if not is_same_reference or fresh.scores != entry.scores:
        earlier.append(was)
    kept = {"id": entry.id, "date": entry.date, "method": entry.method}
    return fresh.model_copy(update=kept | {"id_now": fresh.id, "earlier": earlier})


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _content_id(evaluation: Evaluation) -> str:
    """Hash every slot, since a hash of only the visible ones would tell which those are."""
    targets = evaluation.outcomes.targets
    pairing = evaluation.pairing
    slots = Slots.every(targets.reference, targets.vocabulary)
    xyxy = predicted_boxes(pairing, targets.protocol.pairing.boxes_for(slots, pairing))
    return hash_of(np.nan_to_num(xyxy, nan=-1).astype("<f8").tobytes())[:16]
