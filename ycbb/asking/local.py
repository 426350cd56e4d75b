"""Put the questions to a zero-shot detector on this machine, a batch of frames at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

from ycbb.asking.calls import Tally, row_with
from ycbb.asking.models import as_reply
from ycbb.asking.questionnaire import Questionnaire
from ycbb.asking.reply_file import ReplyFile
from ycbb.asking.results import Asked, outcome
from ycbb.asking.rows import Earlier, Row, kinds_of
from ycbb.baselines.features.detectors.finders import Finder, load_finder
from ycbb.baselines.features.prefetch import prefetched
from ycbb.baselines.hardware import shared_hardware
from ycbb.core.messages import option
from ycbb.core.progress import steps
from ycbb.video.sampling import Coverage, FrameSource

Frame = tuple[Any, list[Row]]
"""A prepared picture, and the row of each name that it is asked about."""


def ask_detector(
    paper: Questionnaire, source: FrameSource, file: ReplyFile, device: str, batch_size: int | None
) -> Asked:
    less_memory = "Run it again with a lower " + option("batch_size") + "; it resumes."
    with shared_hardware(device, less_memory) as machine, ExitStack() as held:
        finder = load_finder(paper.model, machine)
        paper = replace(paper, function=finder.fingerprint)
        machine.in_first_rank(lambda: held.enter_context(file.locked()))
        tally = Tally(Earlier())
        open_ = paper.open_in(file, tally.earlier)
        machine.gathered(None)  # Every rank has read the file before any adds to it.
        machine.in_first_rank(file.mend)

        video_of = paper.reference.segments.video
        stretches = paper.stretches(open_)
        own_videos = set(machine.share_of(sorted({video_of[each.segment] for each in stretches})))
        own = [each for each in stretches if video_of[each.segment] in own_videos]
        frames = _frames(paper.with_pictures(own, source, finder.prepare))
        total = len({(each.segment, each.start) for each in own})
        size = batch_size or finder.batch_size
        for batch in prefetched(_batches(iter(steps(frames, "Detecting", total)), size)):
            for row in _answered(finder, batch):
                file.add(row)
                tally.add(row, kinds_of(row))

        whole = Tally(tally.earlier)
        for calls, kinds in machine.gathered((tally.calls, tally.kinds)):
            whole.calls += calls
            whole.kinds += kinds
        coverage = Coverage.joined(machine.gathered(source.coverage))
    return outcome(paper, open_, whole, coverage, file.path)


def _frames(calls: Iterator[tuple[Row, list[Any]]]) -> Iterator[Frame]:
    for _, group in groupby(
        calls, lambda call: [call[0][n] for n in ("video", "segment", "frame")]
    ):
        rows, pictures = zip(*group, strict=True)
        yield pictures[0][0], list(rows)


def _batches(frames: Iterator[Frame], size: int) -> Iterator[list[Frame]]:
    while batch := list(islice(frames, size)):
        yield batch


def _answered(finder: Finder, batch: list[Frame]) -> Iterator[Row]:
    asked = [[row["prompt"] for row in rows] for _, rows in batch]
    found = finder.find([picture for picture, _ in batch], asked)
    for (_, rows), answers in zip(batch, found, strict=True):
        for row, (fractions, scores) in zip(rows, answers, strict=True):
            yield row_with(row, as_reply(fractions, scores))
