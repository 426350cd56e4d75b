"""A HIT may show several images. Each then becomes a row of its own."""

import re
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ycbb.core.errors import counted, listed
from ycbb.core.messages import Message
from ycbb.core.names import natural_order
from ycbb.core.warnings import on_file
from ycbb.formats.mturk import columns
from ycbb.formats.parsing.json_documents import REJECTED
from ycbb.formats.parsing.sheet import Sheet

_SIZES = ".inputImageProperties.width", ".inputImageProperties.height"


def one_image_a_row(sheet: Sheet, notes: list[Message]) -> Sheet:
    """Split each row in which several answers can be paired with an image each."""
    hints = sheet.source.hints
    if hints.answer_column or hints.input_column or len(inputs := columns.image_columns(sheet)) < 2:
        return sheet
    wide = _with_questions_apart(sheet)
    answers = columns.answer_columns(wide)
    if not (pairs := _paired(inputs, answers)):
        return sheet
    frame = wide.frame
    parts = []
    sizes = {answer: [answer.rpartition(".")[0] + side for side in _SIZES] for answer in answers}
    shared = frame.drop(
        columns=[*inputs, *answers, *np.ravel(list(sizes.values()))], errors="ignore"
    )
    for image, answer in pairs:
        own = {"Input.image_url": frame[image], "Answer.result.boundingBoxes": frame[answer]}
        own |= {
            f"Answer.result{side}": frame.get(name, "")
            for side, name in zip(_SIZES, sizes[answer], strict=True)
        }
        # The last HIT of a batch may have fewer images.
        is_used = frame[image].fillna("").str.strip().ne("") | frame[answer].fillna(
            ""
        ).str.contains(":")
        parts.append(shared.assign(**own)[is_used])
    rows = pd.concat(parts).sort_index(kind="stable")
    text = (
        f"each assignment answers up to {counted(len(pairs), 'image')}, which share its time "
        f"evenly. The columns are paired as {listed(f'{a} with {b}' for a, b in pairs)}."
    )
    notes.append(on_file(sheet.source.file, "several images", text))
    return replace(sheet, frame=rows)


def _paired(inputs: list[str], answers: list[str]) -> list[tuple[str, str]]:
    """Pair names by the word or number that sets each apart, or else in numerical order."""
    ours = _marks(inputs)
    theirs = _marks(answers)
    if len(ours) != len(inputs) or len(theirs) != len(answers) or len(answers) != len(inputs):
        return []
    if set(ours) == set(theirs):
        return [(ours[mark], theirs[mark]) for mark in ours]
    if not all(mark.isdigit() or not mark for mark in (*ours, *theirs)):
        return []
    first, second = ([own[m] for m in sorted(own, key=natural_order)] for own in (ours, theirs))
    return list(zip(first, second, strict=True))


def _marks(names: list[str]) -> dict[str, str]:
    words = [
        [w.lower().lstrip("0") or "0" for w in re.findall("[A-Z]?[a-z]+|[A-Z]+|[0-9]+", n)]
        for n in names
    ]
    common = set.intersection(*map(set, words)) if words else set()
    return {
        " ".join(w for w in own if w not in common): n for own, n in zip(words, names, strict=True)
    }


def _with_questions_apart(sheet: Sheet) -> Sheet:
    """`taskAnswers` holds every question in one cell."""
    if len(found := columns.answer_columns(sheet)) != 1:
        return sheet
    try:
        forms = [_questions(cell) for cell in sheet.frame[found[0]]]
    except (*REJECTED, AttributeError, TypeError):
        return sheet  # Reading the shapes then names the cell.
    names = dict.fromkeys(name for form in forms for name in form)
    cells = {
        f"Answer.{name}.taskAnswers": [
            msgspec.json.encode(f[name]).decode() if name in f else "" for f in forms
        ]
        for name in names
    }
    return replace(sheet, frame=sheet.frame.drop(columns=found).assign(**cells)) if names else sheet


def _questions(cell: Any) -> dict[str, Any]:
    value = msgspec.json.decode(cell) if isinstance(cell, str) and cell.strip() else []
    return {
        name: part
        for form in (value if isinstance(value, list) else [value])
        for name, part in form.items()
        if isinstance(part, dict) and ("boundingBoxes" in part or "polygons" in part)
    }
