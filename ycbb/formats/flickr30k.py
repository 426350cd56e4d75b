"""Flickr30k Entities. A caption is a one-frame segment of its image, and a phrase is an object."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ycbb.core.arrays import Floats
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.errors import ContentError, InputError, quoted
from ycbb.core.origin import Origin
from ycbb.core.progress import steps
from ycbb.core.splits import TESTING, TRAINING, VALIDATION
from ycbb.core.storage.files import read_bytes, read_text
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos
from ycbb.formats.format import Format
from ycbb.formats.parsing.source import Source
from ycbb.formats.parsing.xml_documents import parse_xml

_SPLITS = {"train.txt": TRAINING, "val.txt": VALIDATION, "test.txt": TESTING}
_PHRASE = re.compile(r"\[/EN#([0-9]+)((?:/[^/\s\[\]]+)+) +([^\[\]\s][^\[\]]*)\]")
_NOT_VISUAL = "0"


def _is_flickr30k(source: Source) -> bool:
    return all(Path(source.file, name).is_dir() for name in ("Sentences", "Annotations"))


def read(source: Source) -> Dataset:
    folder = Path(source.file)
    subsets = _subsets(folder)
    videos: list[dict[str, Any]] = []
    segments: list[dict[str, Any]] = []
    tracks: list[dict[str, Any]] = []
    boxes = {}
    not_visual = 0
    for path in steps(sorted((folder / "Sentences").glob("[!.]*.txt")), "Reading images"):
        size, chains = _annotations(folder / "Annotations" / f"{path.stem}.xml")
        lines = [(n, text.strip()) for n, text in enumerate(read_text(path).split("\n"), 1)]
        for number, (line, caption) in enumerate(entry for entry in lines if entry[1]):
            sentence = _PHRASE.sub(lambda match: match[3].strip(), caption)
            if "/EN#" in sentence or "[" in sentence or "]" in sentence:
                cause = f"a phrase is malformed in {quoted(sentence, 100)}"
                remedy = "Write each as [/EN#CHAIN/TYPE words]."
                raise ContentError(cause, file=path, place=f"line {line}", remedy=remedy)
            for chain, types, words in _PHRASE.findall(caption):
                if chain == _NOT_VISUAL:
                    not_visual += 1
                    continue
                if chain in chains:
                    boxes[len(tracks)] = chains[chain]
                extra = {"phrase_types": types.strip("/").split("/"), "chain": chain}
                tracks.append(
                    {"answer": len(segments), "label": words.strip(), "length": 1, "extra": extra}
                )
            segments.append(
                {"video": len(videos), "number": number, "frames": 1, "sentence": sentence}
            )
        videos.append({"id": path.stem, "subset": subsets.pop(path.stem, (None,))[0], **size})
    for image, (_, path, line) in subsets.items():
        raise ContentError(
            f"image {quoted(image)} has no file in Sentences", file=path, place=f"line {line}"
        )
    if not videos:
        raise InputError("Sentences holds no captions", file=folder)
    return assemble(
        Videos.from_rows(videos),
        Segments.from_rows(segments),
        Answers.of(segment=np.arange(len(segments))),
        Tracks.from_rows(tracks),
        Boxes.of(track=list(boxes), xyxy=list(boxes.values())),
        origin=Origin(source.file, set_aside={"phrases_not_visual": not_visual}),
    )


def _subsets(folder: Path) -> dict[str, tuple[str, Path, int]]:
    """Each listed image's subset, and where it is listed."""
    subsets: dict[str, tuple[str, Path, int]] = {}
    for name, subset in _SPLITS.items():
        path = folder / name
        for line, text in enumerate(read_text(path).split("\n") if path.exists() else [], start=1):
            image = text.strip().removesuffix(".jpg")
            if image and subsets.setdefault(image, (subset, path, line))[0] != subset:
                cause = f"image {quoted(image)} is also in {subsets[image][1].name}"
                raise ContentError(cause, file=path, place=f"line {line}", remedy="Keep it in one.")
    return subsets


def _annotations(path: Path) -> tuple[dict[str, float], dict[str, Floats]]:
    """The image's size, and for each chain the box that encloses all its boxes."""
    source = Source(str(path), read_bytes(path))
    root = parse_xml(source)
    chains = defaultdict(list)
    for number, element in enumerate(root.findall("object")):
        if (box := element.find("bndbox")) is None:
            continue

        def place(_: int, number: int = number) -> str:
            starts = [match.start() for match in re.finditer(rb"<object[\s>]", source.data)]
            line = source.data.count(b"\n", 0, starts[number]) + 1
            return f"line {line}, object {number}"

        values = [box.findtext(name) for name in ("xmin", "ymin", "xmax", "ymax")]
        corners = source.numbers(values, "each of xmin, ymin, xmax and ymax", place) - 1
        if (corners[2:] < corners[:2]).any():
            raise source.error("the box is inverted", place(0), "Correct its corners.")
        for name in element.findall("name"):
            chains[(name.text or "").strip()].append(corners)
    enclosing = {
        k: np.append(np.min(v, axis=0)[:2], np.max(v, axis=0)[2:]) for k, v in chains.items()
    }
    return source.size(root.findtext("size/width"), root.findtext("size/height"), "size"), enclosing


FORMATS = (Format("flickr30k", "folder", read, _is_flickr30k),)
