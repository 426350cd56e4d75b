"""What `datasets.load_dataset` needs: the tables by split, and the card's front matter."""

import gzip
from collections.abc import Mapping

import msgspec
import yaml

from ycbb.core.splits import TESTING, TRAINING, VALIDATION
from ycbb.publishing.flat_tables import Columns
from ycbb.publishing.licences import licence_keys

FOLDER = "splits"
_SPLITS = {TRAINING: "train", VALIDATION: "validation", TESTING: "test"}
_TYPES = {
    "string": "video label sentence",
    "int64": "segment object frame frames outside occluded doubtful",
}


def hub_files(
    tables: Mapping[str, Columns], title: str | None, licence: str | None
) -> tuple[dict[str, bytes], str]:
    """Types are stated, or an id such as 007 and a column of blanks would be guessed at."""
    files = {}
    configs: list[object] = []
    features = []
    for name, columns in reversed(list(tables.items())):
        own = {key: cells for key, cells in columns.items() if key != "split"}
        paths = []
        for split, short in _SPLITS.items():
            if (rows := columns["split"] == split).any():
                cells = zip(*(each[rows].tolist() for each in own.values()), strict=True)
                lines = msgspec.json.Encoder().encode_lines(
                    dict(zip(own, r, strict=True)) for r in cells
                )
                paths.append({"split": short, "path": f"{FOLDER}/{short}/{name}.jsonl.gz"})
                files[paths[-1]["path"]] = gzip.compress(lines, 6, mtime=0)
        configs.append({"config_name": name, "data_files": paths, "default": not configs})
        features.append(
            {"config_name": name, "features": [{"name": k, "dtype": _type(k)} for k in own]}
        )
    facts = {"pretty_name": title} if title else {}
    front = {
        **facts,
        **(licence_keys(licence) if licence else {}),
        "task_categories": ["object-detection"],
        "configs": configs,
        "dataset_info": features,
    }
    return files, f"---\n{yaml.safe_dump(front, sort_keys=False, width=10**6)}---"


def _type(column: str) -> str:
    return next((kind for kind, names in _TYPES.items() if column in names.split()), "float64")
