"""The segments that a person should look at, the least sure first, and who should."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, fields, replace

from ycbb.core.dataset import Dataset
from ycbb.quality.roster import worker_names

NO_SOUND_ANSWER = "no answer that counts vouches for it"
UNSEEN = "nobody was shown some of its frames"
DISPUTED = "verifiers disagree"
EMPTIED = "a verifier left no object"
CONTESTED = "its gold is contested"
TOO_FEW = "it has too few answers that count"
_BY_URGENCY = NO_SOUND_ANSWER, UNSEEN, DISPUTED, EMPTIED, CONTESTED, TOO_FEW, None
Answered = Set[tuple[str, int, str]]
"""The video, segment and worker of each answer."""


@dataclass(frozen=True)
class Task:
    """A segment to review, or to have annotated again."""

    video: str
    segment: int
    agreement: float | None
    answers: int
    objects: int
    verifier: str | None = None
    left_out: str | None = None
    """Why it is not in the release, and so needs more work."""
    sound_answers: int = 0
    doubt: str | None = None
    frames_in_dispute: int = 0
    """Those in which workers box one object in wholly different places."""


QUEUE_COLUMNS = [spec.name for spec in fields(Task)]


def in_order(tasks: Sequence[Task]) -> list[Task]:
    """Sort the queue: doubts first, then frames in dispute, and then the worst agreement.

    What only one worker answered comes last.
    """

    def urgency(task: Task) -> tuple[int, bool, int, bool, float]:
        doubt = task.doubt or (EMPTIED if task.left_out else None)
        unknown = task.agreement is None
        return (
            _BY_URGENCY.index(doubt),
            not task.left_out,
            -task.frames_in_dispute,
            unknown,
            task.agreement or 0,
        )

    return sorted(tasks, key=urgency)


def answered_by(work: Dataset) -> Answered:
    rows = zip(work.answers.segment, worker_names(work), work.answers.is_work, strict=True)
    keys = work.segment_keys
    return {(keys[s][0], keys[s][1], name) for s, name, counts in rows if counts}


def shared_out(
    queue: Sequence[Task], verifiers: Sequence[str], drew: Answered, verified: Answered
) -> list[Task]:
    """Each task goes to the least busy verifier who did not draw it, and if possible a new one."""
    load = dict.fromkeys(verifiers, 0)
    tasks = []
    for task in queue:
        key = task.video, task.segment
        free = {n: ((*key, n) in verified, load[n]) for n in load if (*key, n) not in drew}
        if (verifier := min(free, key=free.__getitem__, default=None)) is not None:
            load[verifier] += 1
        tasks.append(replace(task, verifier=verifier))
    return tasks
