"""What each person has done that was accepted, as a sheet to pay from."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ycbb.campaign.state import State
from ycbb.quality.evidence import ACCEPT, REJECT, REVIEW


@dataclass(frozen=True)
class Earnings:
    worker: str
    accepted_answers: int
    """Of every kind: tasks, gold clips, verification and first boxes."""
    accepted_time_s: float | None
    """None where the tool gave no time for any of them."""
    accepted_verifications: int
    accepted_first_boxes: int
    answers_to_review: int
    rejected_answers: int


def earnings(state: State) -> list[Earnings]:
    """A correction that names no author is the builder's, and earns nothing."""
    seconds = np.concatenate([part.answers.work_time_s for part in state.parts])
    authors = state.checks.answers.worker if state.checks else ()
    signed = [each for each, name in zip(state.verifications, authors, strict=True) if name]
    verifications = {each.answer for each in signed}
    first_boxes = {each.answer for each in state.first_decisions}
    by_worker = defaultdict(list)
    for each in (*state.review.decisions, *signed, *state.first_decisions):
        by_worker[each.worker].append(each)

    rows = []
    for worker, own in by_worker.items():
        accepted = [each.answer for each in own if each.decision == ACCEPT]
        is_untimed = bool(accepted) and np.isnan(seconds[accepted]).all()
        rows.append(
            Earnings(
                worker=worker,
                accepted_answers=len(accepted),
                accepted_time_s=None
                if is_untimed
                else round(float(np.nansum(seconds[accepted])), 3),
                accepted_verifications=len(verifications.intersection(accepted)),
                accepted_first_boxes=len(first_boxes.intersection(accepted)),
                answers_to_review=sum(each.decision == REVIEW for each in own),
                rejected_answers=sum(each.decision == REJECT for each in own),
            )
        )
    return rows
