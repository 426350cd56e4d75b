"""Times as MTurk and spreadsheets spell them, in ISO 8601. The host's zone plays no part."""

import re
import warnings
from datetime import UTC, datetime, timedelta

import numpy as np
from dateutil import parser

from ycbb.core.arrays import Objects, objects
from ycbb.core.grouping import factorize

_ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
_ZONES |= {"UTC": 0, "GMT": 0, "Z": 0}
_MINUTE_AND_SECOND = re.compile(r"(:[0-5][0-9]){2}")
_NUMERIC_DATE = re.compile(r"([0-9]{1,2})([/.-])([0-9]{1,2})\2[0-9]{2}")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[-0-9:.+Z]+")
_BARE_DATE = re.compile(r"[0-9]{4}(-[0-9]{2}){2}|([0-9]{1,2}[/.-]){2}[0-9]{4}")
_EPOCH = re.compile(r"[0-9]{9,10}(\.[0-9]*)?|[0-9]{12,13}")


def iso_times(cells: Objects) -> Objects:
    """Spell times as ISO does. A blank, no time, or an unclear date such as 01/02 gives None."""
    try:
        return _in_mturk_spelling(cells)
    except (ValueError, KeyError, TypeError, OverflowError):
        pass
    codes, texts = factorize(cells)
    dates = [match for text in texts if (match := _NUMERIC_DATE.match(text or ""))]
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    in_doubt = {date.string for date in dates if day_first == month_first and date[1] != date[3]}
    return np.asarray(
        objects(None if t in in_doubt else _parse(t, day_first) for t in texts)[codes]
    )


def both_readings(text: str) -> list[str] | None:
    """Day first and month first, where a date can be either."""
    first = _parse(text, True)
    second = _parse(text, False)
    return [first, second] if first and second else None


def _in_mturk_spelling(cells: Objects) -> Objects:
    """`Sat Nov 23 09:34:36 PST 2019`. Zones differ by whole hours, so each hour is parsed once."""
    texts = cells.tolist()
    rest, rests = factorize([text[13:19] for text in texts])
    if not all(map(_MINUTE_AND_SECOND.fullmatch, rests)):
        raise ValueError
    hour, hours = factorize([text[3:13] + text[19:] for text in texts])
    utc_hours = objects(map(_utc_hour, hours))
    return np.asarray(utc_hours[hour] + objects(f"{text}Z" for text in rests)[rest])


def _utc_hour(text: str) -> str:
    month, day, hour, zone, year = text.split()
    local = datetime.strptime(f"{year} {month} {day} {hour}", "%Y %b %d %H")
    return (local - timedelta(hours=_ZONES[zone])).isoformat(timespec="hours")


def _parse(text: str | None, day_first: bool) -> str | None:
    if not text:
        return None
    try:
        if _ISO.fullmatch(text):
            moment = datetime.fromisoformat(text)
        elif _EPOCH.fullmatch(text):
            moment = datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
        elif not _BARE_DATE.fullmatch(text) and (
            not re.search("[0-9]:[0-9]", text) or len(text) < 11
        ):
            return None
        else:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                zones = {name: hours * 3600 for name, hours in _ZONES.items()}
                day_first = day_first and bool(_NUMERIC_DATE.match(text))
                moment = parser.parse(text, dayfirst=day_first, tzinfos=zones)
        if moment.tzinfo is None:
            return moment.isoformat(timespec="seconds")
        return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
    except (ValueError, ArithmeticError, Warning):
        return None
