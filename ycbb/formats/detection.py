"""Tell formats apart by content, never by file name, and name those that ycbb does not read."""

from ycbb.core.errors import InputError
from ycbb.formats.format import Format, formats
from ycbb.formats.parsing.json_documents import outline_of, parse_json, parse_json_sequence
from ycbb.formats.parsing.other_kinds import known_by_sight
from ycbb.formats.parsing.source import Source


def matching_format(source: Source) -> Format | None:
    if source.syntax in ("text", "xml", "pickle", "zip") and known_by_sight(source):
        return None
    found = _first(source, "recognises")
    if not found and source.syntax == "json" and source.is_long:
        # A long value may stand before the keys that tell.
        outline = Source(source.file, outline_of(source), source.hints, source.beside)
        found = _first(outline, "recognises") or _first(outline, "resembles")
    return found or _first(source, "resembles")


def _first(source: Source, test: str) -> Format | None:
    return next(
        (f for f in formats() if f.syntax == source.syntax and getattr(f, test)(source)), None
    )


def detect(source: Source) -> Format:
    if not source.head and source.syntax == "text" and not source.data.strip():
        raise source.error("the file is empty", remedy="Export it again, or leave it out.")
    if found := matching_format(source):
        return found
    if seen := known_by_sight(source):
        raise InputError(
            f"this is {seen[0]}. ycbb does not read it", file=source.file, remedy=seen[1]
        )
    if source.syntax in ("compressed", "workbook", "zip"):
        raise source.error("it is packed within another archive", remedy="Unpack it first.")
    names = ", ".join(each.name for each in formats() if each.syntax == source.syntax)
    remedy = f"The {source.syntax} formats that it reads are {names}."
    kind = ""
    if source.syntax == "json":
        if not (documents := parse_json_sequence(source)):
            parse_json(source)
        kind = "valid JSON Lines, but " if len(documents) > 1 else ""
        remedy += ' A YC2-BB file has its videos under "database".'
    if source.syntax == "text":
        remedy += " A table has the columns video, label, xtl, ytl, xbr and ybr."
    start = source.opening[:40].splitlines()[0]
    cause = f"{kind}not a format that ycbb knows (it starts {start!r})"
    raise InputError(cause, file=source.file, place="line 1", remedy=remedy)
