"""Change an entry's description, or take the entry off the board. No figure changes."""

from pathlib import Path

from ycbb.core.errors import InputError, listed, quoted
from ycbb.core.names import hash_of
from ycbb.core.storage.files import read_bytes
from ycbb.leaderboard.board import Board
from ycbb.leaderboard.method import describe
from ycbb.leaderboard.records import Entry
from ycbb.leaderboard.transaction import PRIVATE, commit

WITHDRAWN = f"{PRIVATE}/withdrawn"


def amend(board: Board, wanted: str, **described: str | None) -> Entry:
    """Replace the parts of its description that are given."""
    if all(value is None for value in described.values()):
        remedy = "Give a new name, authors, link, supervision or proposals."
        raise InputError("there is nothing to amend", remedy=remedy)
    path, entry = _found(board, wanted)
    method = describe(entry.method, entry.method.name, **described)
    entry = entry.model_copy(update={"method": method})
    commit(board.folder, {f"submissions/{path.name}": entry.encode()})
    return entry


def withdraw(board: Board, wanted: str) -> tuple[Entry, Path]:
    """Move its record to the private folder, where its zip stays too. Returns the new place."""
    path, entry = _found(board, wanted)
    record = read_bytes(path, protect=False)
    name = f"{WITHDRAWN}/{path.name}"
    if (board.folder / name).exists():  # It was added again, and is withdrawn again.
        name = f"{WITHDRAWN}/{path.stem}-{hash_of(record)[:8]}.json"
    commit(board.folder, {name: record})
    path.unlink()
    return entry, board.folder / name


def _found(board: Board, wanted: str) -> tuple[Path, Entry]:
    """The entry that has this id, or else this name."""
    board.require_private_folder()
    records = board.records()
    found = [path for path, entry in records.items() if entry.id == wanted]
    found = found or [path for path, entry in records.items() if entry.method.name == wanted]
    if len(found) == 1:
        return found[0], records[found[0]]
    choices = (
        f"{records[path].id} ({quoted(records[path].method.name)})" for path in found or records
    )
    cause = "several entries are named" if found else "no entry has the id or name"
    raise InputError(
        f"{cause} {quoted(wanted)}",
        file=board.folder,
        remedy=f"Give one of these ids: {listed(choices, 10)}."
        if records
        else "It has no entries.",
    )
