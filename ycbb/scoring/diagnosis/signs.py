"""Signs that predictions are not read as meant, as far as they show without the true boxes."""

from collections.abc import Iterator

import numpy as np

from ycbb.core import reply_log
from ycbb.core.arrays import Floats
from ycbb.core.benchmark import Benchmark
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.geometry import is_finite
from ycbb.core.messages import Message, Text, option
from ycbb.core.scaling import sizes_in
from ycbb.core.warnings import on_result
from ycbb.scoring.evaluation import scored_replies
from ycbb.scoring.outcomes import without_blanks
from ycbb.scoring.pairing import Pairing, Slots, nameless
from ycbb.scoring.protocols.standard import STANDARD, Protocol
from ycbb.scoring.reading.coordinates import Coordinates
from ycbb.scoring.reading.options import Reading
from ycbb.scoring.reading.rates import likely_rate
from ycbb.scoring.samples import ASKED, Sample, stated

Advice = tuple[str, Reading] | None
"""What was seen, and the convention that allows for it."""


def on_rate(pairing: Pairing, given: Reading) -> Advice:
    if given.settings["fps"] or not (rate := likely_rate(pairing.predictions, pairing.reference)):
        return None
    return f"The predictions have about {rate} frames for each of the reference's", given.but(
        fps=rate
    )


def on_scores(pairing: Pairing, given: Reading) -> Advice:
    if given.top_score or not len(pairing.surplus):
        return None
    if np.isnan(pairing.predictions.boxes.score).all():
        return None
    return "The predictions have scores, and more boxes than there are objects", given.but(
        top_score=True
    )


def on_gaps(pairing: Pairing, given: Reading) -> Advice:
    """A layout that lists every frame says where there is no box, and has no gaps."""
    predictions, paired = pairing.predictions, np.flatnonzero(pairing.by_class >= 0)
    track, wanted = pairing.by_class[paired], pairing.reference.track_length[paired]
    boxes = np.diff(predictions.track_boxes)[track]
    wanted = wanted - abs(given.coordinates.frame_offset)
    sparse = (boxes > 0) & (np.maximum(boxes, predictions.tracks.length[track]) < wanted)
    if given.fill or not sparse.any() or _has_meant_gaps(predictions):
        return None
    seen = f"The predictions skip frames of {counted(sparse.sum(), 'object')}"
    return seen, given.but(fill=True)


def _has_meant_gaps(predictions: Dataset) -> bool:
    """Frames that were not asked about, or whose reply has no box, are not to be interpolated."""
    is_part = Sample.of(predictions) or stated(predictions, ASKED)
    return bool(is_part) or any(each.text is not None for each in predictions.origin.replies)


def of_reading(predictions: Dataset, slots: Slots, reading: Reading) -> Iterator[Message]:
    """The reader's warnings, and whether the named coordinates go against what the file says."""
    origin, told = predictions.origin, reading.coordinates
    yield from reply_log.without_warnings_about_replies(origin.warnings)
    if origin.replies:
        yield from reply_log.warnings_about(
            scored_replies(predictions, slots, reading), origin.file
        )
    if not reading.is_told:
        return
    own = [(f"the family {name}", name) for name in origin.families]
    own += [(f"the key {quoted(key)}", usual) for key, usual in filter(None, [origin.suggested])]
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
        text = (
            "The predictions are points, which overlap no box. Use "
            + option("protocol", "pointing")
            + "."
        )
        yield on_result("points", text)
    elif points := sum(each.kind == reply_log.POINTS for each in written.origin.replies):
        text = Text(
            f"Points, which {points:,} of the replies give, overlap no box and count as misses."
        )
        yield on_result("points", text + " " + option("protocol", "pointing") + " judges them too.")
    elif written.origin.numbers_objects and nameless(written).any():
        yield on_result(
            "nameless rows",
            "Rows with no label or object answer a segment's objects in order. With "
            + option("protocol", "pointing")
            + ", one answers all that is boxed in its frame.",
        )


def questions(pairing: Pairing, given: Reading, has_gaps: bool) -> Iterator[Message]:
    """The settings that the predictions may need, where no score can tell."""
    for adviser in (on_rate, on_scores, *[on_gaps] * has_gaps):
        if advised := adviser(pairing, given):
            text = f"{advised[0]}. Do they need " + advised[1].in_place_of(given) + "?"
            yield on_result(adviser.__name__, text)
    if (suggested := pairing.predictions.origin.suggested) and not given.is_told:
        key, usual = suggested
        text = (
            f"The boxes stand under {key!r}. Do they need "
            + option("coordinates", str(usual))
            + "?"
        )
        yield on_result("key", text)
    predictions = pairing.predictions
    size = sizes_in(predictions, pairing.reference)[predictions.box_segment]
    shown = predictions.visible
    yield from _implausible(without_blanks(predictions.boxes.xyxy)[shown], size[shown])


def _implausible(xyxy: Floats, size: Floats) -> list[Message]:
    """What can be told about the coordinates with no reference box to hand."""
    xyxy, size = xyxy[is_finite(xyxy)], size[is_finite(xyxy)]
    signs = (
        ((np.abs(xyxy) <= 2).all(axis=1), "lie within 2 pixels of the corner", "normalised"),
        ((xyxy[:, 2:] < xyxy[:, :2]).any(axis=1), "are inverted", "xywh"),
        (
            (xyxy[:, :2] + xyxy[:, 2:] > 2 * size).any(axis=1),
            "are centred outside the frame",
            "yxyx",
        ),
    )
    return [
        on_result(
            words,
            f"{marked.mean():.0%} of the boxes {words}. Do they need "
            + option("coordinates", meant)
            + "?",
        )
        for marked, words, meant in signs
        if len(xyxy) and marked.mean() > 0.1
    ]
