"""From a submission's bytes to an entry's figures, with no message that could quote a box."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.names import hash_of
from ycbb.core.progress import announce
from ycbb.core.vocabulary import Vocabulary
from ycbb.formats.loading import load
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import reader as yc2bb_reader, submission_zip
from ycbb.leaderboard.method import Method, describe
from ycbb.leaderboard.records import FIGURES, RESAMPLES, Entry
from ycbb.scoring.accuracy import summarise
from ycbb.scoring.adapting import advice
from ycbb.scoring.adapting.convention import Convention
from ycbb.scoring.analysis.intervals import VideoCounts, bootstrap, central_95
from ycbb.scoring.coordinates import stated_scales
from ycbb.scoring.outcomes import judge_predictions, predicted_boxes
from ycbb.scoring.pairing import Pairing
from ycbb.scoring.protocols import protocol_named
from ycbb.scoring.targets import Targets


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


def ignored_signs(pairing: Pairing) -> list[str]:
    """What a board takes no notice of, as the official script does not. No score is told."""
    signs = []
    if stated_scales(pairing.predictions, pairing.reference) is not None:
        signs.append("The predictions state another frame size than the reference")
    advised = (each(pairing, Convention()) for each in (advice.on_rate, advice.on_scores))
    signs += [each[0] for each in advised if each]
    return [
        f"{sign}. A leaderboard ignores that; `ycbb submit` can convert them." for sign in signs
    ]


def judged(source: Source, targets: Targets, version: int, **described: str | None) -> Entry:
    predictions, method = open_submission(source)
    pairing = Pairing(targets.reference, predictions, targets.vocabulary)
    for sign in ignored_signs(pairing):
        announce(f"{source.file}: {sign}", "warning")
    outcomes = judge_predictions(targets, pairing)
    score = summarise(outcomes)
    # A seed that only the host knows keeps the resamples from telling about single videos.
    secret = hash_of(b"resamples", np.sort(targets.compared, axis=None).astype("<f4").tobytes())
    samples, _ = bootstrap(VideoCounts.of(outcomes), targets, RESAMPLES, int(secret[:8], 16))
    interval = central_95(samples)
    return Entry(
        id=_content_id(pairing),
        sha256=hash_of(source.data),
        date=now(),
        signature=score.signature,
        reference_version=version,
        method=describe(method, Path(source.file).stem, **described),
        scores={name: getattr(score, name) for name in FIGURES},
        interval=(interval.low, interval.high),
        per_class=score.per_class,
        resampled=" ".join(str(round(value * 1e6)) for value in samples),
    )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _content_id(pairing: Pairing) -> str:
    """Over every slot: a hash of only the visible ones would tell which those are."""
    track, frame = pairing.reference.slots()
    xyxy = predicted_boxes(pairing, pairing.boxes_for(pairing.by_class[track], frame))
    return hash_of(np.nan_to_num(xyxy, nan=-1).astype("<f8").tobytes())[:16]
