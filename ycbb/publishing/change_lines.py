"""Changes as a person reads them."""

from ycbb.core.errors import counted, quoted, runs
from ycbb.core.messages import Message, option
from ycbb.publishing.changes import CHANGED, KINDS, Change, Changes
from ycbb.report.tables import Block, Table

_WORDS = {"start_s": "start", "end_s": "end", "duration_s": "duration", "length": "frame count"}


def change_blocks(changes: Changes, most: int) -> list[Block]:
    # What lies in an added or removed video or segment goes without saying.
    whole = {
        (c.video, c.segment) for c in changes.listed if c.change != CHANGED and c.level != "objects"
    }
    shown = [
        each
        for each in changes.listed
        if each.level == "videos" or (each.video, None) not in whole
        if each.level != "objects" or (each.video, each.segment) not in whole
    ]
    if not shown:
        return [f"No differences, in {counted(len(changes.new.boxes), 'box')}."]
    rows = [
        [level.capitalize(), *(f"{own[kind]:,}" for kind in KINDS)]
        for level, own in changes.counts.items()
    ]
    more = (
        [f"and {len(shown) - most:,} more; " + option("limit") + " shows them"]
        if len(shown) > most
        else []
    )
    table = Table("Changes", ["", *map(str.capitalize, KINDS)], rows)
    return [*map(_line, shown[:most]), *more, table]


def caveats(changes: Changes) -> list[Message]:
    found = []
    if len(reordered := changes.reordered_segments):
        found.append(
            Message(
                "objects reordered",
                f"The objects of {counted(len(reordered), 'segment')} are in another order, such "
                f"as {changes.old.segment_place(reordered[0])}. That changes no box, but "
                "predictions pair by position under the official protocol, and in order within a "
                "class under the standard one.",
            )
        )
    facts = [_WORDS.get(n, n) for n in changes.uncompared if n not in ("outside", "length")]
    if facts:
        found.append(
            Message(
                "not compared",
                f"Not compared, since only one version states it: {', '.join(facts)}.",
            )
        )
    if "outside" in changes.uncompared:
        found.append(
            Message(
                "outside not compared",
                "Only one of the two formats has boxes marked outside, so such a box is taken to "
                "be the same as none.",
            )
        )
    return found


def _line(change: Change) -> str:
    place = f"video {change.video}"
    place += "" if change.segment is None else f", segment {change.segment}"
    if change.level == "objects":
        position = change.new_object if change.old_object is None else change.old_object
        place += f", object {position}" + (f" ({change.label})" if change.label else "")
    parts = [
        f"{_WORDS.get(name, name)} was {_value(old)}, is {_value(new)}"
        for name, (old, new) in change.values.items()
    ]
    for kind, frames in change.frames.items():
        noun = "frames" if len(frames) > 1 else "frame"
        where = f" {kind} in {noun} {runs(frames)}"
        parts.append(counted(len(frames), "box") + where * (change.change == CHANGED))
    return f"{change.change:8}{place}" + (f": {'; '.join(parts)}" if parts else "")


def _value(value: object) -> str:
    return "unknown" if value is None else quoted(value)
