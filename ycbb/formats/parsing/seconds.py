"""Times within a video, as people write them: 65.5, 1:05.5 or 00:01:05,500."""

import re

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.formats.parsing.sheet import Sheet

# pandas writes "0 days" before a Timedelta.
_CLOCK = re.compile(r"(?:0 days )?(?:([0-9]{1,4}):)?([0-9]{1,6}):([0-5]?[0-9](?:[.,][0-9]+)?)")
_WITH_UNIT = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(m)?s(?:ec(?:ond)?s?)?", re.IGNORECASE)
_TIMECODE = re.compile(r"([0-9]{2}:){2}[0-9]{2}[:;][0-9]{2}")


def clock_seconds(text: str) -> float:
    """Read minutes and seconds, with or without hours, or `12 s`. Any other text gives NaN."""
    if found := _WITH_UNIT.fullmatch(text.strip()):
        return float(found[1]) / (1000 if found[2] else 1)
    if not (found := _CLOCK.fullmatch(text.strip())):
        return np.nan
    return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3].replace(",", "."))


def seconds_in(sheet: Sheet, name: str, unit_s: float = 1) -> Floats:
    """Read a column whose cells are clock times, or numbers of `unit_s`. A blank is NaN."""
    if sheet.is_numeric(name):
        return sheet.numbers(name) * unit_s
    codes, texts = sheet.codes(name)
    is_timecode = np.array([bool(_TIMECODE.fullmatch(text or "")) for text in texts])[codes]
    expected = f"{name} must be seconds or a clock time such as 1:05.5"
    remedy = "A timecode ends in frames: divide those by the video's rate."
    sheet.source.refuse(is_timecode, texts[codes], expected, sheet.place, remedy)
    seconds = np.array([clock_seconds(text or "") for text in texts])[codes]
    others = np.flatnonzero(np.isnan(seconds))
    seconds[others] = sheet.changed(others).numbers(name) * unit_s
    return np.asarray(seconds)
