"""The files that a benchmark keeps beside its annotations."""

from pathlib import Path

from ycbb.formats.parsing.source import Source


def optional_companion(source: Source, name: str) -> Source | None:
    data = source.beside(name)
    return None if data is None else Source(str(Path(source.file).with_name(name)), data)


def companion(source: Source, name: str) -> Source:
    if found := optional_companion(source, name):
        return found
    raise source.error(f"it cannot be read without {name}", remedy="Put that file beside it.")
