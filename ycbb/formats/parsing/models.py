"""Check a value against a pydantic model, as for ycbb's own small, versioned JSON files."""

from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ycbb.core.errors import named, quoted
from ycbb.core.limits import check_version
from ycbb.core.storage.files import read_bytes, write_file
from ycbb.formats.parsing.json_documents import parse_json
from ycbb.formats.parsing.source import Source

Checked = TypeVar("Checked", bound=BaseModel)
_LEVELS = {
    "database": "video",
    "segments": "segment",
    "annotations": "annotation",
    "answers": "answer",
    "objects": "object",
    "tracks": "object",
    "boxes": "frame",
}


def validated(
    model: type[Checked], value: Any, source: Source, within: tuple[str, ...] = ()
) -> Checked:
    """The model, or an error for the first fault that carries the others."""
    try:
        return model.model_validate(value)
    except ValidationError as invalid:
        details = invalid.errors(include_url=False)
        faults = dict(_describe((*within, *each["loc"]), each) for each in details)
        (place, key), cause = next(iter(faults.items()))
        more = (
            f" ({len(faults) - 1:,} more faults; `ycbb check` lists them)"
            if len(faults) > 1
            else ""
        )
        error = source.error(f"{key} {cause}".strip() + more, place, "Correct the value.")
        error.faults = tuple((at, f"{key} {why}".strip()) for (at, key), why in faults.items())
        raise error from None


def _describe(location: tuple[Any, ...], detail: Any) -> tuple[tuple[str, str], str]:
    """((place, key), cause), in the benchmark's words rather than as a JSON path."""
    steps = []
    rest = list(location)
    while len(rest) >= 2 and rest[0] in _LEVELS:
        steps.append(named(_LEVELS[rest[0]], rest[1]))
        rest = rest[2:]
    key = str(rest[0]) if rest else ""
    cause = detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if key == "[key]":
        key = "the key"
        cause = "should be a whole number under a million"
    elif detail["type"] == "missing":
        cause = "is missing"
    elif detail["type"] in ("model_type", "dict_type"):
        cause = f"should be a JSON object, but found {quoted(detail['input'])}"
    else:
        cause += f", but found {quoted(detail['input'])}"
    return (", ".join(steps), key), cause


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)

    KIND: ClassVar[str]
    VERSION: ClassVar[int] = 1
    format_version: int = 1

    @classmethod
    def parse(cls, source: Source) -> Self:
        content = parse_json(source)
        if isinstance(content, dict):
            check_version(content.get("format_version", 1), cls.VERSION, cls.KIND, source.file)
        return validated(cls, content, source)

    @classmethod
    def read(cls, path: Path) -> Self:
        """These files are ycbb's to update, so they are not protected as inputs."""
        return cls.parse(Source(str(path), read_bytes(path, protect=False)))

    def encode(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"

    def write(self, path: Path) -> None:
        write_file(path, self.encode())
