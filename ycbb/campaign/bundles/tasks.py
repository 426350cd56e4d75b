"""Start a campaign: choose the segments to annotate, and deal them into batches."""

from typing import Any

import numpy as np

from ycbb.core.arrays import plain_number, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import option
from ycbb.core.vocabulary import REFERRING_WORDS, Mention, Vocabulary

_GOLD_OBJECTS = 3


def require_sentences(captions: Dataset) -> None:
    if not present(captions.segments.sentence).any():
        remedy = "Give a caption file, such as youcookii_annotations_trainval.json."
        raise InputError("there are no sentences", file=captions.origin.file, remedy=remedy)


def with_words(captions: Dataset, vocabulary: Vocabulary) -> dict[int, list[Mention]]:
    """The segments whose sentence has something to box."""
    require_sentences(captions)
    return {
        row: mentions
        for row, sentence in enumerate(captions.segments.sentence)
        if (mentions := vocabulary.mentions(sentence or ""))
    }


def misfit_as_gold(mentions: list[Mention]) -> int:
    return abs(len({each.name for each in mentions} - REFERRING_WORDS) - _GOLD_OBJECTS)


def plan(
    captions: Dataset,
    vocabulary: Vocabulary,
    batch_size: int,
    gold: Dataset | None,
    seed: int,
    first_batch: int = 1,
) -> list[dict[str, Any]]:
    """The manifest's rows: in each batch its gold clip, then its tasks.

    Gold clips of about three objects come first, as in the paper. Without `gold`, such clips are
    chosen from the captions, to be annotated first.
    """
    named = with_words(captions, vocabulary)
    rng = np.random.default_rng(seed)
    rows = [
        int(row) for row in rng.permutation(sorted(named, key=captions.segment_keys.__getitem__))
    ]
    if gold is None:
        batches = -(-len(rows) // (batch_size + 1))
        by_fit = sorted(rows, key=lambda row: misfit_as_gold(named[row]))
        clips = [(captions, row) for row in by_fit[:batches]]
        taken = set(by_fit[:batches])
    else:
        twin = gold.segments_in(captions).tolist()
        seen = gold.track_segment[np.unique(gold.boxes.track[gold.in_view])]
        misfit = np.abs(np.bincount(seen, minlength=len(twin)) - _GOLD_OBJECTS)
        clips = [
            (captions, twin[s]) if twin[s] >= 0 else (gold, s)
            for s in sorted(np.unique(gold.box_segment).tolist(), key=misfit.__getitem__)
        ]
        taken = set(twin)
    rows = [row for row in rows if row not in taken]
    if not rows:
        raise InputError(
            "no sentence that names a vocabulary word is left to annotate",
            file=captions.origin.file,
            remedy="Check " + option("vocabulary") + ".",
        )
    # A clip that was chosen as gold needs a batch, even where fewer would hold the tasks.
    batches = len(clips) if gold is None else -(-len(rows) // batch_size)
    if batches > len(clips):
        cause = f"{counted(batches, 'batch')} need as many gold clips, and there are {len(clips)}"
        raise InputError(
            cause,
            file=(gold or captions).origin.file,
            remedy="Add clips, or raise " + option("batch_size") + ".",
        )
    manifest = []
    for number, (clip, tasks) in enumerate(
        zip(clips, np.array_split(rows, batches), strict=False), start=first_batch
    ):
        batch = f"batch{number:0{len(str(first_batch + batches - 1))}d}"
        manifest.append(manifest_row(*clip, vocabulary) | {"batch": batch, "gold": 1})
        manifest += [
            manifest_row(captions, row, vocabulary) | {"batch": batch, "gold": 0}
            for row in sorted(tasks)
        ]
    return manifest


def manifest_row(dataset: Dataset, row: int, vocabulary: Vocabulary) -> dict[str, Any]:
    video, number = dataset.segment_keys[row]
    sentence = dataset.segments.sentence[row] or ""
    mentions = vocabulary.mentions(sentence)
    return {
        "video": video,
        "segment": number,
        "batch": None,
        "gold": None,
        "start_s": plain_number(dataset.segments.start_s[row]),
        "end_s": plain_number(dataset.segments.end_s[row]),
        "objects": "; ".join(sentence[m.start : m.end] for m in mentions),
        "sentence": sentence,
        "marked": _marked(sentence, mentions),
    }


def _marked(sentence: str, mentions: list[Mention]) -> str:
    for m in reversed(mentions):
        sentence = f"{sentence[: m.start]}[{sentence[m.start : m.end]}]{sentence[m.end :]}"
    return sentence
