"""The families of chat models: how each is asked, and what its coordinates mean."""

import math
import re

import numpy as np
from msgspec import Struct

from ycbb.core.arrays import Bools, Floats
from ycbb.core.errors import InputError, quoted

_CONTEXT = 'This picture goes with the sentence "{sentence}". '
_PATCH_PX = 28
_LEAST_PATCHES = 4
_MOST_PATCHES = 16_384
_SAFE_PATCHES = 1024
"""No common server resizes a picture of this many patches, or a few more."""


class ClipForm(Struct, frozen=True):
    """How a family is shown several frames."""

    question: str
    mark: str = "<{seconds} seconds>"
    """What stands before each picture. It may also have {clock}, and {number} from 1."""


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
    clips: ClipForm | None = None
    """None for a family that takes one picture at a time."""
    token_px: int = 28
    """The side of the square that makes about one token of a picture."""

    def prompt(self, has_sentence: bool, *, count: int = 1, for_clip: bool = False) -> str:
        """Return the template that asks for as many boxes as will be used."""
        question = self.clips.question if for_clip and self.clips else self.question
        if count > 1:
            question = question.replace('the "{label}"', 'every "{label}"')
        if has_sentence and self.takes_sentence:
            return _CONTEXT.replace("picture", "clip" if for_clip else "picture") + question
        return question

    def picture_size(self, width: float, height: float) -> tuple[int, int]:
        """Choose the size at which to send a frame of this size."""
        if self.extent:
            return round(width), round(height)
        scale = math.sqrt(_SAFE_PATCHES / (width * height))
        across, down = (math.ceil(side * scale - 1e-9) * _PATCH_PX for side in (width, height))
        return across, down

    def x_first(self, corners: Floats, is_named: Bools) -> Floats:
        """Put the corners in the order `xyxy`. Those that the text names are so already."""
        is_swapped = ~is_named[:, None] & (self.order == "yxyx")
        return np.where(is_swapped, corners[:, [1, 0, 3, 2]], corners)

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
_QWEN = 'Locate the "{label}" in this image and output the bbox coordinates in JSON format.'
_THOUSANDTHS = (
    "Scale x and y to whole numbers from 0 to 1000, where 0, 0 is the picture's top left corner "
    "and 1000, 1000 its bottom right."
)
_QWEN_CLIPS = ClipForm(
    'Given the query "{label}", for each frame, detect and localize the visual content described '
    "by the given textual query in JSON format. If the visual content does not exist in a frame, "
    'skip that frame. Output Format: [{"time": 1.0, "bbox_2d": [x_min, y_min, x_max, y_max], '
    '"label": ""}, ...].'
)
_IN_EACH_FRAME = (
    'Find the "{label}" in each frame, and skip the frames that do not show it. Answer with a JSON '
    "list that has an entry for each box, as in "
)
_PLAIN_CLIPS = ClipForm(
    _IN_EACH_FRAME + '{"time": 1.0, "box": [left, top, right, bottom]}. ' + _THOUSANDTHS
)
PLAIN = Family(
    "plain",
    "",
    'Find the "{label}". Answer with a JSON list that has {"label": ..., "box": [left, top, '
    "right, bottom]} for each box. " + _THOUSANDTHS + _OR_NONE,
    clips=_PLAIN_CLIPS,
)
DETECTOR = Family("detector", "(?!)", "{label}", extent=1, takes_sentence=False)
"""Boxes that came as numbers, and that ycbb wrote down as fractions, with their scores."""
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
        Family(
            "qwen2.5-vl",
            r"qwen-?2[._p-]?5[-_]?(vl|omni)|mimo[-_]?vl",
            _QWEN + _OR_NONE,
            extent=None,
            clips=_QWEN_CLIPS,
        ),
        Family("qwen3-vl", r"qwen-?3", _QWEN + _OR_NONE, clips=_QWEN_CLIPS, token_px=32),
        Family(
            "kimi-vl",
            r"kimi[-_]?vl",
            'Locate the "{label}", and give its box as [x1, y1, x2, y2], from 0 to 1.' + _OR_NONE,
            extent=1,
        ),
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
            'Detect the "{label}". Answer with a JSON list that has a "label" and a "box_2d" for '
            "each box. The box_2d should be [ymin, xmin, ymax, xmax] normalized to 0-1000."
            + _OR_NONE,
            order="yxyx",
            clips=ClipForm(
                _IN_EACH_FRAME + '{"timestamp": "00:01", "box_2d": [ymin, xmin, ymax, xmax]}, '
                "normalized to 0-1000.",
                "{clock}",
            ),
        ),
        Family(
            "internvl",
            r"intern-?vl",
            "Please provide the bounding box coordinate of the region this sentence describes: "
            "<ref>{label}</ref>",
            has_special_tokens=True,
            clips=ClipForm(
                _IN_EACH_FRAME + '{"frame": 1, "box": [left, top, right, bottom]}. ' + _THOUSANDTHS,
                "Frame{number}: ",
            ),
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
            'Locate the "{label}", and give each bounding box as [x1, y1, x2, y2].',
            has_special_tokens=True,
            clips=_PLAIN_CLIPS,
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
        Family(
            "molmo-2",
            r"molmo[-_]?2(?![0-9b])",
            'Point to the "{label}".',
            clips=ClipForm('Point to the "{label}" in each image.', "Image {number}"),
        ),
        Family("molmo", r"molmo", 'Point to the "{label}".', extent=100),
        DETECTOR,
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
