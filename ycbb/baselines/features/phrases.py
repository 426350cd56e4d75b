"""The words for an object: "olive oil" where its label is "oil", and what "it" stands for."""

import re
from collections import Counter

from ycbb.core.dataset import Dataset
from ycbb.core.vocabulary import REFERRING_WORDS, Vocabulary, fold

_UNRESOLVED = "food"


def resolved_names(dataset: Dataset, vocabulary: Vocabulary) -> list[str]:
    """Each track's class, with a referring word replaced by an object named before it.

    That is the first object of its own sentence, which in an instruction is the one acted on
    ("put the chicken in a bowl and freeze it"), or else the first of the step before.
    """
    names = [vocabulary.name_of(label) for label in dataset.tracks.label]
    own: dict[int, list[int]] = {segment: [] for segment in range(len(dataset.segments))}
    for track, segment in enumerate(dataset.track_segment.tolist()):
        own[segment].append(track)
    subject: dict[str, str] = {}
    for segment in sorted(own, key=dataset.segment_keys.__getitem__):
        video = dataset.segment_keys[segment][0]
        listed = [names[track] for track in own[segment]]
        said = [
            mention.name
            for mention in vocabulary.mentions(dataset.segments.sentence[segment] or "")
        ]
        said = said if set(listed) <= set(said) else listed
        for position, track in enumerate(own[segment]):
            if (word := listed[position]) in REFERRING_WORDS:
                places = [k for k, name in enumerate(said) if name == word]
                place = places[min(listed[:position].count(word), len(places) - 1)]
                names[track] = next(
                    (n for n in said[:place] if n not in REFERRING_WORDS),
                    subject.get(video, _UNRESOLVED),
                )
        if said and said[0] not in REFERRING_WORDS:
            subject[video] = said[0]
    return names


_LAST_WORD = re.compile(r"(?:^|(\S+)\s+)([^\W\d_]+(?:-[^\W\d_]+)*)\s+$")
_JOINING = frozenset({"and", "then", "or", "now", "also", "next", "first", "finally"})
_GRAMMAR = (
    "a an the some any more all each another this these those your its their little one two three "
    "of with without in into on onto to from over under for at by up down out off until till as "
    "is are add put place pour mix"
)
_SAY_NOTHING = _JOINING | REFERRING_WORDS | frozenset(_GRAMMAR.split())


def _describing_word(before: str, vocabulary: Vocabulary) -> str | None:
    """The last word, unless it is grammar, another item of a list, or the verb of its clause."""
    if not (
        match := _LAST_WORD.search(fold(before[-200:]) + (" " if before[-1:].isspace() else ""))
    ):
        return None
    earlier, word = match.groups()
    opens_clause = earlier is None or earlier in _JOINING or earlier[-1] in ".;:"
    return None if opens_clause or word in _SAY_NOTHING or word in vocabulary else word


def phrases_of(dataset: Dataset, vocabulary: Vocabulary) -> list[str]:
    """Return each track's phrase. A class that is named twice takes its mentions in order."""
    phrases = resolved_names(dataset, vocabulary)
    seen = Counter[tuple[int, str]]()
    for track, segment in enumerate(dataset.track_segment.tolist()):
        sentence = dataset.segments.sentence[segment] or ""
        name = phrases[track]
        if mentions := [each for each in vocabulary.mentions(sentence) if each.name == name]:
            mention = mentions[min(seen[segment, name], len(mentions) - 1)]
            seen[segment, name] += 1
            word = _describing_word(sentence[: mention.start], vocabulary)
            phrases[track] = fold(f"{word or ''} {sentence[mention.start : mention.end]}")
    return phrases
