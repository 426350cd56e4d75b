"""What `datasets.load_dataset` needs: the tables by split, and the card's front matter."""

import gzip
import re
from collections.abc import Mapping

import msgspec
import yaml

from ycbb.core.splits import TESTING, TRAINING, VALIDATION
from ycbb.publishing.flat_tables import Columns

FOLDER = "splits"
_SPLITS = {TRAINING: "train", VALIDATION: "validation", TESTING: "test"}
_TYPES = {
    "string": "video label sentence",
    "int64": "segment object frame frames outside occluded doubtful",
}
_CREATIVE_COMMONS = {
    "by": ("2.0", "2.5", "3.0", "4.0"),
    "by-sa": ("3.0", "4.0"),
    "by-nd": ("4.0",),
    "by-nc": ("2.0", "3.0", "4.0"),
    "by-nc-sa": ("2.0", "3.0", "4.0"),
    "by-nc-nd": ("3.0", "4.0"),
}
"""The versions of each that the Hub lists."""
_TERMS = {
    "by": r"\bby\b|attribution",
    "nc": r"\bnc\b|non ?commercial",
    "sa": r"\bsa\b|share ?alike",
    "nd": r"\bnd\b|no ?deriv",
}
_OTHERS = {
    "cc0-1.0": r"\bcc ?0\b|publicdomain zero|\bcc zero",
    "mit": r"^(the )?mit( licen[cs]e)?$|org licenses? mit\b",
    "apache-2.0": r"\bapache\b.*\b2(\.0)?\b",
    "bsd-3-clause": r"\bbsd 3\b",
    "bsd-2-clause": r"\bbsd 2\b",
    "gpl-3.0": r"\bgpl ?v?3",
    "odc-by": r"\bodc by\b|opendatacommons.org licenses by\b",
    "odbl": r"\bodbl\b",
    "pddl": r"\bpddl\b",
    "cdla-permissive-2.0": r"\bcdla\b.*permissive 2",
    "cdla-sharing-1.0": r"\bcdla\b.*sharing 1",
}
_LONGEST_NAME = 120
"""A longer text has terms of its own, whatever licence it mentions."""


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


def licence_keys(text: str) -> dict[str, str]:
    """One that the Hub does not list, or a text that names several, is `other`."""
    words = " ".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", text.lower()))
    found = [name for name, pattern in _OTHERS.items() if re.search(pattern, words)]
    if re.search(r"\bcc\b|creative ?commons", words) and re.search(_TERMS["by"], words):
        terms = "-".join(term for term, pattern in _TERMS.items() if re.search(pattern, words))
        versions = re.findall(r"\b[1-4]\.[05]\b", words)
        is_listed = len(versions) == 1 and versions[0] in _CREATIVE_COMMONS.get(terms, ())
        found.append(f"cc-{terms}-{versions[0]}" if is_listed else "other")
    if len(found) == 1 and len(text) <= _LONGEST_NAME:
        return {"license": found[0]}
    return {"license": "other"}
