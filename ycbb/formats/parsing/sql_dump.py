"""The rows of a `mysqldump` file. It is tokenised and never executed."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

from sqlglot.dialects.mysql import MySQL
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, TokenType  # type: ignore[attr-defined]

from ycbb.core.progress import steps
from ycbb.core.storage.files import decode
from ycbb.formats.parsing.source import Source

Row = dict[str, Any]
_NOT_COLUMNS = frozenset({"PRIMARY", "KEY", "UNIQUE", "CONSTRAINT", "INDEX", "FOREIGN", "CHECK"})
_WORDS = {TokenType.NULL: None, TokenType.TRUE: "1", TokenType.FALSE: "0"}


def read_tables(source: Source, wanted: Collection[str]) -> dict[str, list[Row]]:
    """Each row maps column names to text or None, and `line` to where its statement starts."""
    columns: dict[str, list[str]] = {}
    tables: dict[str, list[Row]] = {}
    for line, tokens in _statements(source):
        is_create = tokens[0].token_type == TokenType.CREATE
        if not is_create and tokens[0].text.upper() not in ("INSERT", "REPLACE"):
            continue
        stops = (
            k for k, t in enumerate(tokens) if t.token_type in (TokenType.L_PAREN, TokenType.VALUES)
        )
        body = next(stops, 0)
        name = tokens[body - 1].text.lower()
        if name not in wanted:
            continue
        place = f"line {line}, table {name}"
        groups = _groups(source, tokens[body:], place)
        rows = tables.setdefault(name, [])
        if is_create:
            columns[name] = [cell[0].text.lower() for cell in groups[0] if _names_column(cell)]
            continue
        names = columns.get(name)
        if tokens[body].token_type == TokenType.L_PAREN:
            names = [token.text.lower() for cell in groups.pop(0) for token in cell]
        if names is None:
            remedy = "Dump the database without --no-create-info."
            raise source.error("no CREATE TABLE names its columns", place, remedy)
        for cells in groups:
            if len(cells) != len(names) or not all(cells):
                raise source.error(f"a row does not have the table's {len(names)} values", place)
            rows.append(dict(zip(names, map(_value, cells), strict=True), line=line))
    return tables


def _statements(source: Source) -> Iterator[tuple[int, list[Token]]]:
    # Blobs are not text, and mysqldump escapes line breaks in values, so ";\n" ends a statement.
    chunks = re.split(r"(?<=;)[ \t\r]*\n", decode(source.data, source.file, has_blobs=True))
    line = 1
    dialect = MySQL()
    for chunk in steps(chunks, "Reading statements"):
        try:
            tokens = dialect.tokenize(chunk)
        except TokenError:
            remedy = "Check that the dump is complete."
            raise source.error(
                "a quote or comment is never closed", f"line {line}", remedy
            ) from None
        for is_end, group in groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON):
            if not is_end:
                statement = list(group)
                yield line + statement[0].line - 1, statement
        if tokens and tokens[-1].token_type != TokenType.SEMICOLON:
            remedy = "The dump is cut short: make it again."
            raise source.error("the last statement has no end", f"line {line}", remedy)
        line += chunk.count("\n") + 1


def _groups(source: Source, tokens: Sequence[Token], place: str) -> list[list[list[Token]]]:
    """Each outermost bracket, as its comma-separated cells."""
    groups: list[list[list[Token]]] = []
    depth = 0
    for token in tokens:
        kind = token.token_type
        depth += (kind == TokenType.L_PAREN) - (kind == TokenType.R_PAREN)
        if depth == 1 and kind == TokenType.L_PAREN:
            groups.append([[]])
        elif depth == 1 and kind == TokenType.COMMA:
            groups[-1].append([])
        elif depth > 0:
            groups[-1][-1].append(token)
        elif depth < 0:
            break
    if depth or not groups:
        raise source.error("the brackets do not match", place, "Check that the dump is complete.")
    return groups


def _names_column(cell: list[Token]) -> bool:
    if not cell:
        return False
    first_word = cell[0].text.upper().partition(" ")[0]
    return cell[0].token_type == TokenType.IDENTIFIER or first_word not in _NOT_COLUMNS


def _value(cell: list[Token]) -> str | None:
    if cell[0].token_type == TokenType.DASH:
        return "".join(token.text for token in cell)
    return _WORDS.get(cell[-1].token_type, cell[-1].text)
