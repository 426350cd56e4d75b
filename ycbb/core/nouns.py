"""Guess a caption file's nouns from English word order, to draft or extend a vocabulary."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from ycbb.core.vocabulary import WORD, Vocabulary

_ARTICLES = frozenset({"a", "an", "the", "some"})
_LINKS = frozenset(
    {"and", "or", "of", "with", "to", "in", "on", "into", "onto", "over", "until", "for", "from"}
    | {"at", "by", "up", "out", "off", "all", "each", "is", "are", "together", "well", "then"}
)
_LEAST_NOUN_SHARE = 0.2
_MOST_VERB_SHARE = 0.1


def draft_vocabulary(
    sentences: Iterable[str | None], size: int | None
) -> list[tuple[list[str], int]]:
    """The most frequent English words that behave like nouns, as (forms, count)."""
    uses = Counter[str]()
    as_noun = Counter[str]()
    as_verb = Counter[str]()
    for sentence in filter(None, sentences):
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


def unknown_nouns(sentences: Iterable[str | None], vocabulary: Vocabulary) -> list[str]:
    """List the nouns that no class has, the most frequent first."""
    texts = [text.casefold() for text in sentences if text]
    nouns = {form for forms, _ in draft_vocabulary(texts, None) for form in forms}
    found = Counter[str]()
    for text in texts:
        for mention in reversed(vocabulary.mentions(text)):
            text = f"{text[: mention.start]}0{text[mention.end :]}"
        words = [*re.findall(rf"{WORD.pattern}|[0,.;]", text), ","]
        for before, word, after in zip([",", *words], words, words[1:], strict=False):
            # In a few sentences, the counts say little, and an article says more.
            is_object = before in _ARTICLES and (after in ",.;" or after.endswith("ly"))
            is_object |= after == "and" and f"{word} and 0" in " ".join(words)
            found[word] += word.isalpha() and word not in _LINKS and (word in nouns or is_object)
    return [word for word, count in found.most_common() if count]
