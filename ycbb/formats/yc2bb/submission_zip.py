"""The zip that a leaderboard takes."""

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, listed, quoted
from ycbb.formats.parsing.archives import encode_zip as encode_zip, read_zip
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import reader

SUBMISSION = "submission_yc2_bb.json"
DESCRIPTION = "method.json"
_MOST_ENTRIES = 1000


def read(source: Source) -> Dataset:
    return reader.read(members(source)[SUBMISSION])


def members(source: Source) -> dict[str, Source]:
    """The submission, and the description where there is one."""
    files = read_zip(source, lambda path: path.name in (SUBMISSION, DESCRIPTION), _MOST_ENTRIES)
    found = {}
    for path, data in files:
        if path.name in found:
            raise source.error(f"the zip holds {path.name} more than once", remedy="Keep one.")
        if data is not None:
            found[path.name] = Source(f"{source.file}: {path.name}", data)
    if SUBMISSION not in found:
        names = listed(quoted(str(path)) for path, _ in files) or "nothing"
        cause = f"the zip holds {names}, and no {SUBMISSION}"
        raise InputError(cause, file=source.file, remedy="Make it with `ycbb submit`.")
    return found
