"""The families of chat models: how each is asked, and what its coordinates mean."""

import math
import re

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Floats
from ycbb.core.errors import InputError, quoted

_CONTEXT = 'This picture goes with the sentence "{sentence}". '
_PATCH_PX = 28
_LEAST_PATCHES = 4
_MOST_PATCHES = 16_384
_SAFE_PATCHES = 1024
"""No common server resizes a picture of this many patches, or a few more."""


class Family(Struct, frozen=True):
    name: str
    models: str
    """A pattern that its models' names match."""
    question: str
    extent: int | None = 1000
    """What the picture's far edges are called. None: pixels, after Qwen2.5-VL's own resizing."""
    order: str = "xyxy"
    centre: float = 0
    """Added to each number, where it names a cell and not an edge."""
    takes_sentence: bool = True
    has_special_tokens: bool = False
    """Whether its boxes or labels are in tokens that a server would strip."""
    max_tokens: int = 2048
    may_be_silent: bool = False
    """Whether it says nothing when it finds nothing."""

    def prompt(self, has_sentence: bool) -> str:
        if has_sentence and self.takes_sentence:
            return _CONTEXT + self.question
        return self.question

    def picture_size(self, width: float, height: float) -> tuple[int, int]:
        """Choose the size at which to send a frame of this size."""
        if self.extent:
            return round(width), round(height)
        scale = math.sqrt(_SAFE_PATCHES / (width * height))
        across, down = (math.ceil(side * scale - 1e-9) * _PATCH_PX for side in (width, height))
        return across, down

    def as_fractions(self, xyxy: Floats, sent: Floats) -> Floats:
        """Turn corners into fractions of the pictures, which had the sizes in `sent`."""
        extent = self.extent or np.tile(_as_qwen_resizes(sent), 2)
        return np.asarray((xyxy + self.centre) / extent)


def _as_qwen_resizes(size: Floats) -> Floats:
    """Round sizes to whole patches, within the default limits of Qwen's processor."""
    nearest = np.rint(size / _PATCH_PX)
    count = nearest.prod(axis=1, keepdims=True)
    shape = size / np.sqrt(size.prod(1, keepdims=True))
    patches = np.where(count > _MOST_PATCHES, np.floor(shape * _MOST_PATCHES**0.5), nearest)
    patches = np.where(count < _LEAST_PATCHES, np.ceil(shape * _LEAST_PATCHES**0.5), patches)
    return np.asarray(patches * _PATCH_PX)


_OR_NONE = " If it is not in the picture, answer []."
_QWEN = 'Locate every "{label}", and give the bbox_2d coordinates and label of each as JSON.'
PLAIN = Family(
    "plain",
    "",
    'Find every "{label}". Answer with a JSON list that has {"label": ..., "box": [left, top, '
    "right, bottom]} for each. Scale x and y to whole numbers from 0 to 1000, where 0, 0 is the "
    "picture's top left corner and 1000, 1000 its bottom right." + _OR_NONE,
)
# The first that a model's name matches is its family.
FAMILIES = {
    each.name: each
    for each in (
        Family(
            "qwen2-vl",
            r"qwen-?2[-_]?vl",
            "Find <|object_ref_start|>{label}<|object_ref_end|>, and give its bounding box.",
            has_special_tokens=True,
        ),
        Family("qwen2.5-vl", r"qwen-?2[._-]?5[-_]?(vl|omni)", _QWEN + _OR_NONE, extent=None),
        Family("qwen3-vl", r"qwen-?3", _QWEN + _OR_NONE),
        Family(
            "paligemma",
            r"pali-?gemma",
            "detect {label}",
            extent=1024,
            order="yxyx",
            takes_sentence=False,
            has_special_tokens=True,
            max_tokens=128,
            may_be_silent=True,
        ),
        Family(
            "gemini",
            r"gemini|gemma",
            'Detect every "{label}". Answer with a JSON list that has a "label" and a "box_2d" for '
            "each, which is [ymin, xmin, ymax, xmax] from 0 to 1000." + _OR_NONE,
            order="yxyx",
        ),
        Family(
            "internvl",
            r"intern-?vl",
            "Give the bounding box of <ref>{label}</ref>.",
            has_special_tokens=True,
        ),
        Family(
            "deepseek-vl2",
            r"deepseek[-_]?vl-?2",
            "<|ref|>{label}<|/ref|>.",
            extent=999,
            has_special_tokens=True,
        ),
        Family(
            "glm",
            r"(?<![a-z])glm",
            'Locate "{label}", and give its bounding box as [x1, y1, x2, y2].',
            has_special_tokens=True,
        ),
        Family(
            "florence-2",
            r"florence",
            "<CAPTION_TO_PHRASE_GROUNDING>{label}",
            centre=0.5,
            takes_sentence=False,
            has_special_tokens=True,
            max_tokens=128,
            may_be_silent=True,
        ),
        # Molmo 2 writes its points in another way.
        Family("molmo", r"molmo(?!-?2)", 'Point to "{label}".', extent=100),
        PLAIN,
    )
}
_BY_LETTERS = {re.sub(r"[\W_]", "", name): each for name, each in FAMILIES.items()}
_BY_LETTERS["gemma"] = FAMILIES["gemini"]


def family_or_none(name: str) -> Family | None:
    """Find a family by its name, in any letter case and with or without its marks."""
    return _BY_LETTERS.get(re.sub(r"[\W_]", "", name.lower()))


def family_named(name: str) -> Family:
    if (found := family_or_none(name)) is None:
        remedy = f"Choose from {', '.join(FAMILIES)}."
        raise InputError(f"there is no model family {quoted(name)}", remedy=remedy)
    return found


def family_of_model(model: str) -> Family:
    """Guess a model's family. Its own name comes before that of its maker or folder."""
    names = model.lower().rstrip("/").rpartition("/")[2], model.lower()
    known = [each for each in FAMILIES.values() if each is not PLAIN]
    return next((each for n in names for each in known if re.search(each.models, n)), PLAIN)


def filled(prompt: str, label: str, sentence: str | None) -> str:
    """Any other braces stay, since prompts often show JSON."""
    values = {"label": label, "sentence": (sentence or "").strip()}
    return re.sub(r"\{(label|sentence)\}", lambda field: values[field[1]], prompt)
