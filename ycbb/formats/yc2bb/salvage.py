"""Read what is sound in a faulty YC2-BB file, so that `ycbb check` can go on past its errors."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.core.storage.files import read_bytes
from ycbb.formats.parsing.json_documents import parse_json
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb import reader as yc2bb_reader, schema
from ycbb.formats.yc2bb.layouts import NO_BOX


def salvage(path: Path) -> Dataset | None:
    with suppress(InputError):
        source = Source(str(path), read_bytes(path))
        content = parse_json(source)
        try:
            schema.DatasetFile.model_validate(content)
        except ValidationError as invalid:
            for fault in invalid.errors():
                with suppress(LookupError, TypeError):  # An earlier repair removed its parent.
                    _repair(content, list(fault["loc"]), is_missing=fault["type"] == "missing")
        dataset = yc2bb_reader.read(Source(source.file, json.dumps(content).encode()))
        return dataset if len(dataset.videos) else None
    return None


def _repair(content: Any, path: list[Any], is_missing: bool) -> None:
    """A bad box becomes no box and a bad object an empty one; anything else is removed."""
    if "boxes" in path[5:-1]:
        path = path[: path.index("boxes", 5) + 2]
    elif is_missing or path[-1] in ("boxes", "segments", "[key]"):
        path = path[:-1]
    for step in path[:-1]:
        content = content[step]
    if isinstance(content, list):
        content[path[-1]] = {"boxes": NO_BOX, "segment": 0}.get(path[-2], {"boxes": []})
    else:
        del content[path[-1]]
