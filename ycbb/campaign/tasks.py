"""Start a campaign: choose the segments to annotate, and deal them into batches."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from ycbb.core.arrays import plain_number, present
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.vocabulary import REFERRING_WORDS, WORD, Mention, Vocabulary

_GOLD_OBJECTS = 3
_ARTICLES = frozenset({"a", "an", "the", "some"})
_LINKS = frozenset(
    {"and", "or", "of", "with", "to", "in", "on", "into", "onto", "over", "until", "for", "from"}
    | {"at", "by", "up", "out", "off", "all", "each", "is", "are", "together", "well", "then"}
)
_LEAST_NOUN_SHARE, _MOST_VERB_SHARE = 0.2, 0.1


def _require_sentences(captions: Dataset) -> None:
    if not present(captions.segments.sentence).any():
        remedy = "Give a caption file, such as youcookii_annotations_trainval.json."
        raise InputError("there are no sentences", file=captions.origin.file, remedy=remedy)


def with_words(captions: Dataset, vocabulary: Vocabulary) -> dict[int, list[Mention]]:
    """The segments whose sentence has something to box."""
    _require_sentences(captions)
    return {
        row: mentions
        for row, sentence in enumerate(captions.segments.sentence)
        if (mentions := vocabulary.mentions(sentence or ""))
    }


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
        by_fit = sorted(
            rows,
            key=lambda row: abs(
                len({m.name for m in named[row]} - REFERRING_WORDS) - _GOLD_OBJECTS
            ),
        )
        clips, taken = [(captions, row) for row in by_fit[:batches]], set(by_fit[:batches])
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
            remedy="Check `vocabulary=`.",
        )
    batches = -(-len(rows) // batch_size)
    if batches > len(clips):
        cause = f"{counted(batches, 'batch')} need as many gold clips, and there are {len(clips)}"
        raise InputError(
            cause, file=(gold or captions).origin.file, remedy="Add clips, or raise `batch_size=`."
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


def draft_vocabulary(captions: Dataset, size: int) -> list[tuple[list[str], int]]:
    """The most frequent English words that behave like nouns, as (forms, count)."""
    _require_sentences(captions)
    uses, as_noun, as_verb = Counter[str](), Counter[str](), Counter[str]()
    for sentence in filter(None, captions.segments.sentence):
        words = WORD.findall(sentence.casefold())
        uses.update(words)
        # In instructions a verb opens the sentence or takes an article, and a noun ends a phrase.
        for k, (word, following) in enumerate(pairwise([*words, "and"])):
            as_verb[word] += k == 0 or following in _ARTICLES
            as_noun[word] += following in _LINKS
    forms: dict[str, list[str]] = {}
    for word in sorted(set(uses) - _ARTICLES - _LINKS, key=lambda word: (len(word), word)):
        singulars = (
            word[:-1],
            word[:-2] * word.endswith("es"),
            (word[:-3] + "y") * word.endswith("ies"),
        )
        root = next(
            (s for s in singulars if word.endswith("s") and len(s) > 2 and s in forms), word
        )
        forms.setdefault(root, []).append(word)
    totals = {root: sum(uses[word] for word in words) for root, words in forms.items()}
    nouns = [
        root
        for root, words in forms.items()
        if sum(as_noun[word] for word in words) >= _LEAST_NOUN_SHARE * totals[root]
        and sum(as_verb[word] for word in words) <= _MOST_VERB_SHARE * totals[root]
    ]
    return [
        (forms[root], totals[root])
        for root in sorted(nouns, key=lambda root: (-totals[root], root))[:size]
    ]
