"""Labels to classes. Case and listed plurals fold together; any other label is its own class."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Ints
from ycbb.core.errors import InputError, quoted
from ycbb.core.grouping import factorize
from ycbb.core.storage.files import read_text

REFERRING_WORDS = frozenset({"it", "them", "that", "they"})
WORD = re.compile(r"[^\W\d_]+")
_MARKS = ".,;:!?'\"()[]"
_HEADINGS = frozenset({"class", "classes", "id", "index", "word", "words"})


def fold(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())


class Mention(Struct, frozen=True):
    """A vocabulary word in a sentence, by character position."""

    start: int
    end: int
    name: str


@dataclass(frozen=True)
class Vocabulary:
    classes: tuple[tuple[str, ...], ...]
    """The folded forms of each class, its name first."""

    @classmethod
    def of_lines(cls, lines: Iterable[str]) -> "Vocabulary":
        return cls(tuple(tuple(map(fold, line.split(","))) for line in lines))

    @property
    def lines(self) -> list[str]:
        """Each class's forms with commas between, as a JSON file stores them."""
        return [",".join(forms) for forms in self.classes]

    @cached_property
    def names(self) -> list[str]:
        return [forms[0] for forms in self.classes]

    @cached_property
    def signature(self) -> str:
        text = repr(sorted(sorted(forms) for forms in self.classes))
        return f"{len(self.classes)}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"

    @cached_property
    def _name_of(self) -> dict[str, str]:
        return {form: forms[0] for forms in self.classes for form in forms}

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self._name_of, key=len, reverse=True)
        forms = "|".join(r"\s+".join(map(re.escape, form.split())) for form in longest_first)
        return re.compile(rf"(?<![^\W\d_])(?:{forms or '(?!)'})(?![^\W\d_])", re.IGNORECASE)

    def __contains__(self, label: str) -> bool:
        return fold(label) in self._name_of

    def name_of(self, label: str | None) -> str:
        folded = fold(label or "")
        return self._name_of.get(folded, folded)

    def encode(
        self, labels: Iterable[str | None], known: Sequence[str] = ()
    ) -> tuple[Ints, list[str]]:
        """A class index for each label, and the names: those `known`, then any new ones."""
        label_codes, distinct = factorize(labels)
        class_codes, names = factorize([*known, *map(self.name_of, distinct)])
        return np.asarray(class_codes[len(known) :][label_codes]), names

    def widened(self, labels: Iterable[str | None]) -> "Vocabulary":
        """Add a class for each of these labels that has none."""
        new = self.encode(labels, self.names)[1][len(self.classes) :]
        return Vocabulary((*self.classes, *((name,) for name in new if name)))

    def sole_class(self, phrase: str) -> str | None:
        """The class that a phrase names, unless it names several. Longer names come first."""
        words = fold(phrase).replace("_", " ").split()[:50]
        found = set()
        start = 0
        while start < len(words):
            spans = (" ".join(words[start:end]) for end in range(len(words), start, -1))
            form = next((f for s in spans for f in (s, s.strip(_MARKS)) if f in self._name_of), "")
            found |= {self._name_of[form]} if form else set()
            start += max(len(form.split()), 1)
        found = found - REFERRING_WORDS or found
        return found.pop() if len(found) == 1 else None

    def mentions(self, sentence: str) -> list[Mention]:
        matches = self._pattern.finditer(sentence)
        return [Mention(match.start(), match.end(), self.name_of(match[0])) for match in matches]


def parse_vocabulary(text: str, file: str | Path) -> Vocabulary:
    """A class on each line: its forms, after an optional index as in the official class file."""
    classes: list[tuple[str, ...]] = []
    line_of: dict[str, int] = {}
    is_indexed = False
    for number, line in enumerate(text.splitlines(), start=1):
        cells = [fold(cell.strip().strip('"')) for cell in re.split("[,;\t]", line.split("#")[0])]
        if not classes and cells[0] in _HEADINGS:
            continue
        is_index = cells[0].isdigit() and (any(cells[1:]) or (is_indexed and len(cells) > 1))
        is_indexed |= is_index
        forms = tuple(dict.fromkeys(filter(None, cells[is_index:])))
        for form in forms:
            if line_of.setdefault(form, number) != number:
                cause = f"{quoted(form)} is already in the class on line {line_of[form]}"
                raise InputError(cause, file=file, place=f"line {number}", remedy="Keep one.")
        if forms:
            classes.append(forms)
    if not classes or text.lstrip().startswith(("{", "[", "<")):
        remedy = "Put a class on each line, such as `tomato, tomatoes`."
        raise InputError("this is not a list of classes", file=file, remedy=remedy)
    return Vocabulary(tuple(classes))


@cache
def _built_in() -> Vocabulary:
    return load_vocabulary(Path(__file__).with_name("classes.txt"))


def load_vocabulary(path: str | PathLike[str] | None = None) -> Vocabulary:
    """The classes in a file or in several, or else YC2-BB's 67."""
    if path is None:
        return _built_in()
    classes: list[tuple[str, ...]] = []
    for file in map(Path, path if isinstance(path, list | tuple) else [path]):
        own = parse_vocabulary(read_text(file), file).classes
        for forms in own if classes else ():
            if len(twins := [known for known in classes if set(known) & set(forms)]) > 1:
                cause = f"{quoted(forms[0])} joins two classes of an earlier vocabulary"
                raise InputError(cause, file=file, remedy="Make the files agree.")
            place = classes.index(twins[0]) if twins else len(classes)
            classes[place : place + 1] = [tuple(dict.fromkeys(sum(twins, ()) + forms))]
        classes = classes or list(own)
    return Vocabulary(tuple(classes))
