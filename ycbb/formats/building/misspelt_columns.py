"""Name the columns and keys that ycbb does not use, but that look like ones that it does."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

from ycbb.core.errors import quoted
from ycbb.core.messages import Message
from ycbb.core.storage.files import decode
from ycbb.core.warnings import on_file
from ycbb.formats.parsing.headers import column_key
from ycbb.formats.parsing.source import Source

_SOUNDS_LIKE = {
    "video": "vid|movie|youtube",
    "segment": "^seg|^clip|^step|^shot",
    "frame": "frame(?!s$|rate|width|height|size|count|step)|^(t|ts|time|timestamp|seconds?|idx)$",
    "label": "label|class|categ|^(name|tag|noun|word|query|cls)$",
    "object": "track|instance|obj|^id$",
    "worker": "worker|annotator|user|rater|labell?er|author|coder|completedby",
    "batch": "batch",
    "status": "status|state$|reject|approv|verdict|decision",
    "outside": "outside|lost|absent|outof|offscreen|inview|present",
    "occluded": "occlu|visib|hidden|ignore|difficult",
    "score": "score|^conf|prob",
    "sentence": "sentence|caption|^text$|descr",
    "subset": "subset|split",
    "width": "width|^w$",
    "height": "height|^h$",
    "submitted_at": "submit|created|updated|^date",
    "work_time_s": "worktime|leadtime|elapsed",
    "rotation": "rotat|angle",
}


def lookalike_warnings(
    file: str,
    noun: str,
    unused: Iterable[str],
    absent: Collection[str],
    spelt: Mapping[str, str] | None = None,
) -> list[Message]:
    """`absent` are the names, keys of `_SOUNDS_LIKE`, that the file could have had and has not.

    `spelt` has those that this format calls otherwise.
    """
    warnings = list[Message]()
    for name in dict.fromkeys(unused):
        key = column_key(name)
        alike = [each for each in absent if re.search(_SOUNDS_LIKE[each], key)]
        if alike := alike or get_close_matches(key, absent, 1, 0.8):
            meant = (spelt or {}).get(alike[0], alike[0])
            warnings.append(
                on_file(
                    file,
                    "unused name",
                    f"the {noun} {quoted(name)} has no effect. If it means {meant}, rename it.",
                    bears_on_result=True,
                    variety=(noun, name),
                )
            )
    return warnings


def lookalike_keys(
    source: Source, start: int, wanted: Collection[str], known: Collection[str]
) -> list[Message]:
    """Among the JSON keys in the next few records, for a decoder that skips those it lacks."""
    found = re.findall(rb'"([A-Za-z_ -]{1,40})"\s*:', source.data[start : start + 4096])
    keys = [decode(key, source.file) for key in found]
    absent = [name for name in wanted if name not in keys]
    return lookalike_warnings(source.file, "key", (k for k in keys if k not in known), absent)
