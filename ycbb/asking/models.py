"""What `ask` needs of a model, and a user's function as one."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import msgspec
import numpy as np
from PIL import Image

from ycbb.core.arrays import Floats, as_array
from ycbb.core.errors import quoted
from ycbb.formats.replies.families import DETECTOR


class CallResult(msgspec.Struct):
    """What came of one call. Those of its fields that are set go into the reply's row."""

    reply: str | None = None
    finish_reason: str | None = None
    error: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    sent: dict[str, Any] | None = None
    """The request as the server took it, apart from its pictures and prompt."""
    refused: list[str] | None = None
    """The fields that were left out of it, since the server refused them."""
    family: str | None = None
    """That of the reply, where it is not the run's."""


class Model(Protocol):
    def packed(self, picture: Image.Image) -> Any:
        """Return the picture as it waits for its call."""

    def __call__(
        self, pictures: Sequence[Any], marks: Sequence[str], prompt: str, max_tokens: int, /
    ) -> CallResult:
        """Make one call, with a mark for each picture of a clip. InputError ends the run."""


def as_reply(fractions: Floats, scores: Floats) -> CallResult:
    """Write down a detector's boxes, the best first."""
    entries = []
    for row in np.argsort(-scores, kind="stable"):
        entry: dict[str, Any] = {"box": fractions[row].astype(float).round(6).tolist()}
        if not np.isnan(scores[row]):
            entry["score"] = float(f"{scores[row]:.6g}")
        entries.append(entry)
    return CallResult(json.dumps(entries), "stop", family=DETECTOR.name)


@dataclass(frozen=True)
class Function:
    function: Callable[[Any, str], Any]

    def packed(self, picture: Image.Image) -> Image.Image:
        return picture.copy()

    def __call__(
        self, pictures: Sequence[Image.Image], marks: Sequence[str], prompt: str, _: int
    ) -> CallResult:
        shown = list(zip(marks, pictures, strict=True)) if marks else pictures[0]
        try:
            reply = self.function(shown, prompt)
        except Exception as error:  # It is the user's code, and one bad call must not end the run.
            return CallResult(error=f"{type(error).__name__}: {error}")
        if isinstance(reply, str):
            return CallResult(reply, "stop")
        if not marks and (table := _boxes_in(reply)) is not None:
            return as_reply(table[:, :4] / np.tile(pictures[0].size, 2), table[:, 4])
        wanted = "text" if marks else "text, rows of xyxy and a score, or a dict with `boxes`"
        return CallResult(error=f"the function returned {quoted(reply)}, and not {wanted}")


def _boxes_in(returned: Any) -> Floats | None:
    """Take rows of four corners and perhaps a score, or a mapping of `boxes` and `scores`."""
    try:
        if isinstance(returned, Mapping):
            table = as_array(returned["boxes"]).reshape(-1, 4)
            if "scores" in returned:
                table = np.column_stack([table, as_array(returned["scores"])])
        else:
            table = np.atleast_2d(as_array(returned)) if len(returned) else np.zeros((0, 4))
    except (KeyError, TypeError, ValueError):
        return None
    if table.ndim != 2 or table.shape[1] not in (4, 5) or not np.isfinite(table).all():
        return None
    return np.column_stack([table, np.full(len(table), np.nan)])[:, :5]
