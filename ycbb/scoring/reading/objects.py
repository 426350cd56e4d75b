"""Say which object a box is for, where a model gives only a phrase, a score or a frame."""

import numpy as np

from ycbb.core.arrays import Bools, Ints, present
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import counted, listed, quoted
from ycbb.core.grouping import (
    expand,
    factorize,
    group_max,
    group_rows,
    link_rows,
    rank_by,
    rank_in_group,
)
from ycbb.core.messages import Message
from ycbb.core.tables import DETECTION, UNLISTED, Tracks
from ycbb.core.vocabulary import Vocabulary
from ycbb.scoring.pairing import Pairing


def with_detections_linked(predictions: Dataset, vocabulary: Vocabulary) -> Dataset:
    """As in a box table, a frame's k-th detection of a class is for the k-th such object."""
    if DETECTION not in predictions.tracks.extra:
        return predictions
    class_, _ = vocabulary.encode(predictions.tracks.label)
    return _relinked(predictions, class_, present(predictions.tracks.extra[DETECTION]))


def without_stand_in_labels(predictions: Dataset, reference: Dataset) -> Dataset:
    """A format that must have labels is written with "object" for each one that is missing."""
    labels = predictions.tracks.label
    if not len(labels) or (labels != "object").any() or (reference.tracks.label == "object").any():
        return predictions
    return predictions.replace(tracks=predictions.tracks.replace(label=None))


def with_phrases_read(pairing: Pairing, vocabulary: Vocabulary) -> Dataset:
    """A label of no class that names exactly one, such as "the pan", stands for it."""
    predictions = pairing.predictions
    unknown = ~pairing.is_known_class & (pairing.segment >= 0) & present(predictions.tracks.label)
    if not unknown.any():
        return predictions
    words = vocabulary.widened(pairing.reference.tracks.label)
    code, phrases = factorize(predictions.tracks.label[unknown])
    meant = [words.sole_class(phrase) for phrase in phrases]
    if not any(meant):
        return predictions
    label = np.array(predictions.tracks.label)
    is_read = np.zeros(len(unknown), bool)
    label[unknown] = [meant[k] or phrases[k] for k in code]
    is_read[unknown] = [bool(meant[k]) for k in code]
    readings = [f"{quoted(a)} as {b}" for a, b in zip(phrases, meant, strict=True) if b]
    note = f"Read {counted(len(readings), 'label')} as the class named within: {listed(readings)}."
    predictions = predictions.replace(tracks=predictions.tracks.replace(label=label))
    predictions = predictions.with_warnings(Message("phrases", note))
    # "a pan" in one frame and "the pan" in the next are one object, and "pan" comes before both.
    class_, _ = vocabulary.encode(label)
    name, _ = factorize(predictions.track_names)
    kind, _ = group_rows(predictions.tracks.answer, class_, name)
    is_loose = np.isin(kind, kind[is_read]) & (np.bincount(kind)[kind] > 1)
    return _relinked(predictions, kind, is_loose, is_read[predictions.boxes.track], named=True)


def with_top_scores(pairing: Pairing) -> Dataset:
    """Where a segment has n objects of a class, each frame keeps its n best, in their order."""
    predictions = pairing.predictions
    boxes = pairing.predictions.boxes
    wanted = pairing.unnamed_of_kind[boxes.track]
    is_loose = (pairing.unnamed_of_kind > 0) & ~pairing.is_named
    cell, _ = group_rows(
        predictions.tracks.answer[boxes.track],
        pairing.class_[boxes.track],
        boxes.frame,
        is_loose[boxes.track] * 1,
    )
    merit = np.where(predictions.visible, np.nan_to_num(boxes.score, nan=-1e300), -np.inf)
    is_kept = rank_by(cell, -merit) < wanted
    # A class with no box to spare keeps its tracks as they are.
    kind, _ = group_rows(predictions.tracks.answer, pairing.class_)
    is_loose &= np.bincount(kind, is_loose)[kind] > pairing.unnamed_of_kind
    kept = predictions.replace(boxes=boxes.take(is_kept | ~is_loose[boxes.track]))
    return _relinked(kept, pairing.class_, is_loose)


def in_reference_order(pairing: Pairing) -> Dataset:
    """Order each segment's objects as the reference lists them, with any others after those."""
    predictions = pairing.predictions
    paired = np.flatnonzero(pairing.by_class >= 0)
    place = np.full(len(predictions.tracks), len(pairing.by_class))
    place[pairing.by_class[paired]] = paired
    order = np.lexsort((place, predictions.tracks.answer))
    parts = predictions.videos, predictions.segments, predictions.answers
    boxes = predictions.boxes.replace(track=np.argsort(order)[predictions.boxes.track])
    return assemble(
        *parts, predictions.tracks.take(order), boxes, predictions.extra, predictions.origin
    )


def _relinked(
    predictions: Dataset,
    kind: Ints,
    is_loose: Bools,
    is_later: Bools | None = None,
    *,
    named: bool = False,
) -> Dataset:
    """Loose tracks are replaced: the k-th box of a kind in each frame is in its k-th new track."""
    if not is_loose.any():
        return predictions
    tracks = predictions.tracks
    boxes = predictions.boxes
    group, first = group_rows(tracks.answer, kind, np.arange(1, len(tracks) + 1) * ~is_loose)
    linked, start = link_rows(group[boxes.track], frame=boxes.frame, turn=is_later)
    rank = rank_in_group(group[boxes.track[start]])[linked]
    counts = group_max(group[boxes.track], rank + 1, len(first), 1)
    owner, _ = expand(counts)
    source = first[owner]
    order = np.argsort(first[owner], kind="stable")
    new: Tracks = tracks.take(source).replace(
        id=np.where(is_loose[source] & (not named), None, tracks.id[source]),  # type: ignore[call-overload]
        length=np.where(is_loose[source], UNLISTED, tracks.length[source]),
    )
    track = np.argsort(order)[(np.cumsum(counts) - counts)[group[boxes.track]] + rank]
    parts = predictions.videos, predictions.segments, predictions.answers, new.take(order)
    return assemble(*parts, boxes.replace(track=track), predictions.extra, predictions.origin)
