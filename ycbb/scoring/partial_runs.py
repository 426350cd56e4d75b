"""Which boxes count for a run that is unfinished, or whose videos have vanished."""

from itertools import compress

import numpy as np

from ycbb.core.arrays import Bools
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.geometry import is_finite
from ycbb.core.messages import Message
from ycbb.core.warnings import on_result
from ycbb.formats.replies.log import FAILED, Reply, replies_in, standing
from ycbb.scoring.outcomes import absent_videos, judge_predictions, unanswered, without_blanks
from ycbb.scoring.pairing import Pairing, Slots
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.samples import Questions, Sample, sampled, stages_of, standing_for
from ycbb.scoring.score import SampleFacts
from ycbb.scoring.targets import Targets

_NEARLY_AS_COMPLETE = 0.02
"""A model may leave out a share of its questions, in a small sample as in a large one."""


def finished_sample(whole: Targets, pairing: Pairing) -> tuple[Sample | None, list[Message]]:
    """The largest sample that the run has finished, or None where that is the whole split."""
    stages = stages_of(pairing.predictions)
    if len(stages) == 1 or whole.protocol.pairing.is_literal:
        return stages[-1], []
    questions = Questions(whole)
    if stages[-1] is None and stages[0] and stages[0].population != questions.checksum:
        return None, []
    is_open = _unasked(whole, pairing)
    is_present = np.isin(whole.video, whole.video[~is_open])
    drawn = [np.isin(whole.rows, sampled(whole, each, questions).rows) for each in stages]
    finished = [k for k, rows in enumerate(drawn) if not is_open[rows].any()]
    if not finished:
        # Some videos may be missing, and then no sample can ever be finished.
        shares = [is_open[rows & is_present].mean() for rows in drawn]
        leeway = _NEARLY_AS_COMPLETE if min(shares) else 0
        finished = [k for k, share in enumerate(shares) if share <= min(shares) + leeway]
    chosen = stages[finished[-1]]
    if chosen is None or chosen == stages[-1]:
        return chosen, []
    larger = f"a sample of {stages[-1].size:,}" if stages[-1] else "the whole split"
    left = len(np.unique(questions.of_slot[is_open & drawn[-1]]))
    text = (
        f"The run went on to {larger}, and has no answer to {counted(left, 'question')} of that. "
        f"The score is that of its finished sample of {chosen.size:,}."
    )
    return chosen, [on_result("unfinished", text)]


def _unasked(targets: Targets, pairing: Pairing) -> Bools:
    """The targets that have neither a box nor a reply. A failed call is no reply."""
    is_open = unanswered(judge_predictions(targets, pairing), pairing)
    replies = replies_in(pairing.predictions)
    replied = {each.question for each in replies if each.kind != FAILED}
    keys = targets.reference.segment_keys
    names = targets.class_names
    for row in np.flatnonzero(is_open).tolist() if replied else ():
        question = *keys[targets.segment[row]], targets.frame[row], names[targets.class_[row]]
        is_open[row] = question not in replied
    return is_open


def missing_videos(targets: Targets, predictions: Dataset) -> list[str]:
    """List the videos with a counted box, and with neither a row of boxes nor a reply."""
    replies = replies_in(predictions)
    if replies:
        given = {each.video for each in replies if each.kind != FAILED}
    else:
        segments = predictions.box_segment[is_finite(without_blanks(predictions.boxes.xyxy))]
        given = set(predictions.videos.id[np.unique(predictions.segments.video[segments])])
    return [name for name in targets.video_ids if name not in given]


def without_videos(targets: Targets, missing: list[str]) -> Targets:
    """The targets of a reference that never had these videos."""
    whole = targets.whole
    reference = targets.reference
    if len(missing) == len(targets.video_ids):
        cause = "no video of this reference has predictions, so nothing would be left to score"
        raise InputError(cause, file=reference.origin.file)
    is_kept = ~np.isin(reference.videos.id, missing)
    part = reference.select(segments=is_kept[reference.segments.video])
    remaining = Targets.of(part, targets.protocol, targets.vocabulary)
    if not targets.sample:
        return remaining
    is_drawn = np.isin(whole.rows, targets.rows)[is_kept[whole.video]]
    return standing_for(remaining, is_drawn, targets.sample)


def _has_unasked_segments(targets: Targets, predictions: Dataset) -> bool:
    """Whether a run lacks whole videos or segments, as when `ask` could not find their files."""
    replies = replies_in(predictions)
    if not replies or any(each.segment < 0 for each in replies):
        return bool(absent_videos(targets, predictions))
    asked = {(each.video, each.segment) for each in replies}
    keys = targets.reference.segment_keys
    return any(keys[segment] not in asked for segment in np.unique(targets.segment))


def sample_facts(
    sample: Sample, targets: Targets, predictions: Dataset, skips_videos: bool
) -> SampleFacts:
    return SampleFacts(
        size=sample.size,
        seed=sample.seed,
        boxes_in_all=len(targets.whole),
        is_estimate=not skips_videos and not _has_unasked_segments(targets, predictions),
    )


def scored_replies(predictions: Dataset, slots: Slots, reading: Reading) -> list[Reply]:
    """The replies to the slots' questions. One that does not say its frame or name fits any."""
    replies = list(compress(replies_in(predictions), standing(replies_in(predictions))))
    keys = slots.reference.segment_keys
    names = [*slots.class_names, None]
    segment, frame, class_ = (each.tolist() for each in (slots.segment, slots.frame, slots.class_))
    asked = {
        (*keys[s], k, names[c])
        for s, f, own in zip(segment, frame, class_, strict=True)
        for k in (f - reading.coordinates.frame_offset, -1)
        for c in (own, -1)
    }
    if reading.fps != 1 or reading.fill:
        return [
            each for each in replies if (each.video, each.segment, -1, each.name) in asked
        ] or replies
    return [each for each in replies if each.question in asked or each.segment < 0] or replies
