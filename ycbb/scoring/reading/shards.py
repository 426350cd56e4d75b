"""Join the shares that several processes wrote of one segment."""

import numpy as np

from ycbb.core.arrays import Bools
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import InputError, counted
from ycbb.core.grouping import factorize, group_max, group_rows, rank_in_group
from ycbb.core.messages import Message
from ycbb.core.names import is_position
from ycbb.core.vocabulary import Vocabulary

_SAME_PX = 0.5
_MOST_REDONE = 0.01
"""A padded sampler repeats a few items, and a model need not answer those alike."""


def united(predictions: Dataset, vocabulary: Vocabulary) -> Dataset:
    """Answers of different workers or batches are no shards, and stay apart."""
    if not predictions.is_campaign:
        return predictions
    answers = predictions.answers
    tracks = predictions.tracks
    boxes = predictions.boxes
    author, _ = factorize(zip(answers.worker, answers.batch, strict=True))
    answer, first_answer = group_rows(answers.segment, author)
    if len(first_answer) > len(np.unique(answers.segment)):
        return predictions
    class_, _ = vocabulary.encode(tracks.label)
    name, _ = factorize(predictions.track_names)
    rank = rank_in_group(group_rows(tracks.answer, class_, name)[0])
    same, first = group_rows(answer[tracks.answer], class_, name, rank)
    order = np.lexsort((first, _positions(predictions)[first], answer[tracks.answer[first]]))
    track = np.argsort(order)[same]
    first = first[order]
    cell, kept = group_rows(track[boxes.track], boxes.frame)
    differs = (np.abs(boxes.xyxy - boxes.xyxy[kept[cell]]) > _SAME_PX).any(axis=1)
    return assemble(
        predictions.videos,
        predictions.segments,
        answers.take(first_answer),
        tracks.take(first).replace(
            answer=answer[tracks.answer[first]],
            length=group_max(track, tracks.length, len(first), -1),
        ),
        boxes.replace(track=track[boxes.track]).take(kept),
        predictions.extra,
        predictions.origin.with_warnings(*_disagreement(predictions, differs)),
    )


def _positions(predictions: Dataset) -> np.ndarray:
    """A shard may lack some objects, so their numbers say more than their places in it."""
    names = predictions.track_names
    numbers = np.array([int(name) if is_position(name) else -1 for name in names])
    return np.where(numbers >= 0, numbers, predictions.track_position)


def _disagreement(predictions: Dataset, differs: Bools) -> list[Message]:
    if not differs.any():
        return []
    place = predictions.box_place(int(np.argmax(differs)))
    boxes = counted(differs.sum(), "box")
    if differs.mean() <= _MOST_REDONE:
        text = f"The files disagree on {boxes}, such as {place}. The earlier file's is scored."
        return [Message("shards differ", text)]
    raise InputError(
        f"the files disagree on {boxes}, so they are not the shares of one run",
        file=predictions.origin.file,
        place=place,
        remedy="Score one run at a time, or several with `ycbb table`. If they hold different "
        "objects of one class, number those in an object column.",
    )
