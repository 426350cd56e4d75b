"""What the card says of how the boxes were checked. It has counts and shares, and names nobody."""

import numpy as np

from ycbb.core.errors import counted
from ycbb.publishing.leaving_out import Releasable
from ycbb.quality.merging.overlay import VERIFIED
from ycbb.quality.process import Process


def quality_lines(kept: Releasable) -> list[str]:
    """Empty for a dataset that ycbb did not merge, and of which it leaves nothing out."""
    dataset = kept.dataset
    process = Process.of(kept.dataset)
    lines = [] if process is None else _about_workers(process)
    released = len(dataset.segments)
    if process:
        is_verified = dataset.tracks.cells(VERIFIED).astype(bool)
        verified = len(np.unique(dataset.track_segment[is_verified]))
        lines.append(f"A verifier checked or corrected {_share(verified, released)}.")
    left_out = {
        "were doubtful": len(kept.doubtful),
        "had frames that nobody was shown": len(kept.unseen),
        "had test boxes that a worker was shown": len(kept.shown_gold),
        "were gold that was still in use": len(kept.gold_in_use),
        "had no usable answer, or no object": process.segments_without_boxes if process else 0,
    }
    if process or any(left_out.values()):
        dropped = sum(left_out.values())
        why = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
        lines.append(
            f"Left out: {_share(dropped, released + dropped)}"
            + (f". Of those, {why}." if why else ".")
        )
    return lines


def _about_workers(process: Process) -> list[str]:
    lines = [f"The boxes are merged from the answers of {counted(process.workers, 'worker')}."]
    if process.pass_rule is None:
        lines.append("**Nobody was checked** against gold, which is boxes known to be right.")
    else:
        tested = process.passed + process.failed
        lines += [
            "Workers were checked on gold tasks, whose boxes are known. There, each box had to "
            f"{process.pass_rule}.",
            f"Of {counted(tested, 'worker')} who met enough gold to tell, {process.passed:,} "
            f"passed ({process.passed / tested:.0%}).",
        ]
    if process.accepted_by_person:
        answers = counted(process.accepted_by_person, "answer")
        lines.append(f"The makers accepted {answers} that the gold did not vouch for.")
    if process.agreement is not None:
        lines.append(
            f"The mean agreement between answers to the same frames is {process.agreement:.2f}, "
            "where 1 is the very same boxes and 0 is none in common."
        )
    return lines


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {counted(whole, 'segment')} ({part / max(whole, 1):.1%})"
