"""The prompts with which version 1 of a file of replies was asked. Such a file keeps them."""

from msgspec.structs import replace

from ycbb.formats.replies.families import Family

_OR_NONE = " If it is not in the picture, answer []."
_QWEN = 'Locate every "{label}", and give the bbox_2d coordinates and label of each as JSON.'
_QUESTIONS = {
    "plain": 'Find every "{label}". Answer with a JSON list that has {"label": ..., "box": [left, '
    "top, right, bottom]} for each. Scale x and y to whole numbers from 0 to 1000, where 0, 0 is "
    "the picture's top left corner and 1000, 1000 its bottom right." + _OR_NONE,
    "qwen2.5-vl": _QWEN + _OR_NONE,
    "qwen3-vl": _QWEN + _OR_NONE,
    "gemini": 'Detect every "{label}". Answer with a JSON list that has a "label" and a "box_2d" '
    "for each, which is [ymin, xmin, ymax, xmax] from 0 to 1000." + _OR_NONE,
    "internvl": "Give the bounding box of <ref>{label}</ref>.",
    "glm": 'Locate "{label}", and give its bounding box as [x1, y1, x2, y2].',
    "molmo": 'Point to "{label}".',
}
SETTINGS = {"temperature": 0}


def as_in_version_1(family: Family) -> Family:
    return replace(family, question=_QUESTIONS.get(family.name, family.question))
