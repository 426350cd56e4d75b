"""Describe a release's files and tables in MLCommons' Croissant 1.0."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from ycbb.publishing.details import QUESTIONS, Details
from ycbb.publishing.flat_tables import Columns

_OWN_TERMS = (
    "citeAs column extract field fileObject fileProperty fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate "
    "separator source subField transform equivalentProperty"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _OWN_TERMS.split()},
}
_MEDIA = {".csv": "text/csv", ".json": "application/json"}
_RECORDS = {
    "videos": ("Each video, and its split.", "video"),
    "segments": ("Each step of a video.", "video segment"),
    "objects": ("Each thing to box, in every split.", "video segment object"),
    "boxes": ("Each box, except in the test split.", "video segment object frame"),
}
"""What a row is, and the columns that tell it from the others."""
_FIELDS = {
    "video": ("Text", "The video's id."),
    "split": ("Text", "training, validation or testing."),
    "width": ("Float", "Of the frame that the boxes are drawn in, in pixels."),
    "height": ("Float", "Of the frame that the boxes are drawn in, in pixels."),
    "segment": ("Integer", "The segment's number within its video."),
    "start_s": ("Float", "Where the segment starts, in seconds into the video."),
    "end_s": ("Float", "Where the segment ends, in seconds into the video."),
    "sentence": ("Text", "What happens in the segment."),
    "doubtful": ("Boolean", "Its boxes are by annotators who failed a check, and unverified."),
    "object": ("Integer", "The object's position within its segment, from 0."),
    "label": ("Text", "The word that names the object."),
    "frames": ("Integer", "How many frames the object is to be boxed in."),
    "frame": ("Integer", "The frame within the segment, from 0."),
    "xtl": ("Float", "The left edge, in pixels."),
    "ytl": ("Float", "The top edge, in pixels."),
    "xbr": ("Float", "The right edge, in pixels."),
    "ybr": ("Float", "The bottom edge, in pixels."),
    "outside": ("Boolean", "The object is out of view, so the box is not scored."),
    "occluded": ("Boolean", "The object is hidden, so the box is not scored."),
}


def table_path(name: str) -> str:
    return f"tables/{name}.csv"


def croissant(
    files: Mapping[str, bytes], tables: Mapping[str, Columns], details: Details, summary: str
) -> bytes:
    """A property with no answer is left out: a placeholder would pass for a licence."""
    answers: dict[str, Any] = {
        each.croissant: details[each.key]
        for each in QUESTIONS
        if each.croissant and each.key in details
    }
    if "creator" in answers:
        names = filter(None, map(str.strip, answers["creator"].replace("\n", ";").split(";")))
        answers["creator"] = [{"@type": "sc:Person", "name": name} for name in names]
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": "untitled",
        "description": summary,
        **answers,
        "distribution": [_file(name, content) for name, content in files.items()],
        "recordSet": [_record_set(name, columns) for name, columns in tables.items()],
    }
    return json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n"


def _file(name: str, content: bytes) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": name,
        "contentSize": f"{len(content)} B",
        "encodingFormat": _MEDIA[PurePosixPath(name).suffix],
        "sha256": hashlib.sha256(content).hexdigest(),
    }


def _record_set(name: str, columns: Columns) -> dict[str, Any]:
    description, key = _RECORDS[name]
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{column}",
            "name": column,
            "description": _FIELDS[column][1],
            "dataType": f"sc:{_FIELDS[column][0]}",
            "source": {"fileObject": {"@id": table_path(name)}, "extract": {"column": column}},
        }
        for column in columns
    ]
    return {
        "@type": "cr:RecordSet",
        "@id": name,
        "name": name,
        "description": description,
        "key": [{"@id": f"{name}/{column}"} for column in key.split()],
        "field": fields,
    }
