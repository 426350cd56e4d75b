"""Warnings about how predictions are read, as far as that shows without the true boxes."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ycbb.core.arrays import present
from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.messages import Message, Text, option
from ycbb.core.warnings import on_result
from ycbb.formats.replies import log
from ycbb.formats.replies.log import BoxKey, families_in, replies_in
from ycbb.scoring.pairing import Pairing, Slots, nameless
from ycbb.scoring.partial_runs import scored_replies
from ycbb.scoring.protocols.standard import STANDARD, Protocol
from ycbb.scoring.reading.coordinates import Coordinates
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.samples import ASKED, Sample, stated


def skipped_frames(pairing: Pairing, given: Reading) -> str | None:
    """Say how many objects have gaps to fill. A layout that lists each frame has none."""
    predictions = pairing.predictions
    paired = np.flatnonzero(pairing.by_class >= 0)
    track = pairing.by_class[paired]
    wanted = pairing.reference.track_length[paired]
    boxes = np.diff(predictions.track_boxes)[track]
    wanted = wanted - abs(given.coordinates.frame_offset)
    sparse = (boxes > 0) & (np.maximum(boxes, predictions.tracks.length[track]) < wanted)
    if given.fill or not sparse.any() or has_meant_gaps(predictions):
        return None
    return f"The predictions skip frames of {counted(sparse.sum(), 'object')}."


def has_meant_gaps(predictions: Dataset) -> bool:
    """Frames that were not asked about, or whose reply has no box, are not to be interpolated."""
    is_part = Sample.of(predictions) or stated(predictions, ASKED)
    return bool(is_part) or any(each.text is not None for each in replies_in(predictions))


def of_reference(reference: Dataset) -> list[Message]:
    """Reword its reader's warnings to name convert, since a score's options are for predictions."""
    return [
        each.with_options(lambda named: replace(named, command=named.command or "convert"))
        for each in reference.messages
    ]


def of_reading(predictions: Dataset, slots: Slots, reading: Reading) -> Iterator[Message]:
    """The reader's warnings, and whether the named coordinates go against what the file says."""
    origin = predictions.origin
    told = reading.coordinates
    yield from log.without_warnings_about_replies(origin.warnings)
    if replies_in(predictions):
        yield from log.warnings_about(scored_replies(predictions, slots, reading), origin.file)
    if not reading.is_told or reading.as_given:
        return
    own = [(f"the family {name}", name) for name in families_in(predictions)]
    if box_key := origin.detail(BoxKey):
        own.append((f"the key {quoted(box_key.key)}", box_key.coordinates))
    for source, usual in own:
        meant = Coordinates.parse(usual)
        # Qwen's key stands for pixels in one generation, and for thousandths in the next.
        may_differ = "bbox" in source.lower()
        if told.order != meant.order or not (may_differ or told.range == meant.range):
            text = (
                option("coordinates", f"{str(told) or 'pixels'}")
                + f" contradicts {source} of these predictions, which usually means "
                + option("coordinates", str(usual))
                + "."
            )
            yield on_result("key", text)


def are_points(predictions: Dataset) -> bool:
    """The first row settles it for boxes."""
    xyxy = predictions.boxes.xyxy
    is_flat = all((rows[:, :2] == rows[:, 2:]).all() for rows in (xyxy[:1], xyxy))
    return is_flat and bool((xyxy > 0).any())


def _has_rivals(reference: Dataset) -> bool:
    """Whether it is in doubt which object a row answers that names none."""
    return bool(present(reference.tracks.label).any() or reference.track_position.any())


def protocol_warnings(
    protocol: Protocol, reference: Dataset, written: Dataset
) -> Iterator[Message]:
    """Signs that another protocol was meant."""
    own = Benchmark.of(reference).protocol or STANDARD.name
    if own not in (STANDARD.name, protocol.name):
        text = "Published scores on this benchmark use " + option("protocol", str(own)) + "."
        yield on_result("own protocol", text)
    if own != STANDARD.name and len(subsets := set(reference.videos.subset)) > 1:
        names = listed(sorted(map(str, subsets)))
        yield on_result(
            "subsets", f"The reference mixes {names}. Choose one with " + option("split") + "."
        )
    if not protocol.hit.has_overlap:
        return
    if are_points(written):
        return
    if points := sum(each.kind == log.POINTS for each in replies_in(written)):
        text = Text(
            f"Points, which {points:,} of the replies give, overlap no box and count as misses."
        )
        yield on_result("points", text + " " + option("protocol", "pointing") + " judges them too.")
    elif written.origin.numbers_objects and nameless(written).any() and _has_rivals(reference):
        yield on_result(
            "nameless rows",
            "Rows with no label or object answer a segment's objects in order. With "
            + option("protocol", "pointing")
            + ", one answers all that is boxed in its frame.",
        )


def questions(pairing: Pairing, given: Reading, has_gaps: bool) -> Iterator[Message]:
    """The settings that the predictions may need, where no score can tell."""
    if has_gaps and (seen := skipped_frames(pairing, given)):
        yield on_result("gaps", f"{seen} Do they need " + option("fill", True) + "?")
    if (suggested := pairing.predictions.origin.detail(BoxKey)) and not given.is_settled:
        key = suggested.key
        usual = suggested.coordinates
        text = f"The boxes stand under {key!r}. Do they need " + option("coordinates", usual) + "?"
        yield on_result("key", text)
