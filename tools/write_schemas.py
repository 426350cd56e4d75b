"""Regenerate schemas/ from the pydantic models."""

import json
from pathlib import Path

from ycbb.formats.yc2bb.schema import PUBLISHED

FOLDER = Path(__file__).resolve().parents[1] / "schemas"
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schemas() -> dict[str, dict[str, object]]:
    return {
        f"{name}.schema.json": _DIALECT | model.model_json_schema()
        for name, model in PUBLISHED.items()
    }


if __name__ == "__main__":
    for name, schema in schemas().items():
        (FOLDER / name).write_text(json.dumps(schema, indent=2) + "\n")
