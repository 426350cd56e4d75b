"""The official `class_file.csv`: an index and three or more cells of words on each line."""

import re

from ycbb.core.dataset import Dataset
from ycbb.core.errors import listed, quoted
from ycbb.core.messages import Message
from ycbb.core.vocabulary import Vocabulary, fold

CLASS_FILE = "class_file.csv"
_PLAIN = re.compile(r'[^\W_][^,;"#]*')
"""What the file's readers take for one word, and no spreadsheet takes for a formula."""


def encode_classes(vocabulary: Vocabulary) -> str:
    rows = (
        (str(k), *forms, *[""] * (3 - len(forms))) for k, forms in enumerate(vocabulary.classes)
    )
    return "".join(",".join(row) + "\n" for row in rows)


def classes_of(
    dataset: Dataset, vocabulary: Vocabulary, *, is_chosen: bool
) -> tuple[Vocabulary, list[Message]]:
    """The vocabulary, and then a class for each other label.

    Where nobody chose it and it has under half of the labels, only its classes that occur are kept.
    """
    labels = {fold(label) for label in set(dataset.tracks.label) if label}
    others = sorted(label for label in labels if label not in vocabulary)
    own = tuple((label,) for label in others if _PLAIN.fullmatch(label))
    known = vocabulary.classes
    if own and not is_chosen and 2 * len(others) > len(labels):
        known = tuple(forms for forms in known if not labels.isdisjoint(forms))
    unfit = [quoted(label) for label in others if not _PLAIN.fullmatch(label)]
    warning = f"{CLASS_FILE} cannot hold {listed(unfit)}. ycbb still scores each as a class."
    return Vocabulary(known + own), [Message("unfit class", warning)] if unfit else []
