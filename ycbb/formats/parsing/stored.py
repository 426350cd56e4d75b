"""ycbb's own small JSON files: settings and manifests, each with a format version."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict

from ycbb.core.files import read_bytes, write_file
from ycbb.core.limits import check_version
from ycbb.formats.parsing.json_documents import parse_json
from ycbb.formats.parsing.source import Source
from ycbb.formats.parsing.validation import validated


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
