"""Open files as a Dataset, save one, or do both and give an account of it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Unpack

from ycbb.converting.imports import LoadOptions, imported
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.dataset import Counts, Dataset
from ycbb.core.errors import counted
from ycbb.core.options import Help, output
from ycbb.formats import saving
from ycbb.formats.inputs import Data, StrPath, opened
from ycbb.formats.parsing.source import Hints
from ycbb.report.results import WithBoxes, WithCounts, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.stats import lint

_NOUNS = {"videos": "video", "segments": "segment", "answers": "answer", "tracks": "track"}


@result
class Converted(WithBoxes, WithCounts):
    """Its counts are those of what was read."""

    format: str | None
    files: int
    in_input: Mapping[str, int]
    """What else the reader counted, such as rows or jobs."""
    kept: Counts
    """The counts of what was written."""
    set_aside: dict[str, int]
    lost: list[str]
    """A sentence for each thing that the new format cannot hold."""
    out: Path = not_in_json()

    def to_dict(self) -> dict[str, Any]:
        """The reader's own counts also stand beside the others."""
        return {**self.in_input, **super().to_dict()}

    def _blocks(self) -> Iterator[Block]:
        read = {name: getattr(self, name) for name in self.kept}
        yield f"Read {counted(self.files, 'file')} ({self.format}): {_in_words(read)}."
        for title, counts in (("In the input", self.in_input), ("Set aside", self.set_aside)):
            parts = [
                f"{key.replace('slots', 'rows').replace('_', ' ')}: {count:,}"
                for key, count in counts.items()
            ]
            if parts:
                yield f"{title}: {', '.join(parts)}."
        if read == self.kept:
            yield f"Wrote {self.out}."
        else:
            yield f"Wrote {self.out}: {_in_words(self.kept)}."


def _in_words(counts: Mapping[str, Any]) -> str:
    parts = [counted(counts[key], noun) for key, noun in (_NOUNS | {"boxes": "box"}).items()]
    return f"{', '.join(parts)} ({counts['visible_boxes']:,} visible)"


@public_call
def load(path: Data, **options: Unpack[LoadOptions]) -> Dataset:
    """Read files or folders in any format that ycbb knows, as one Dataset.

    The options are those of `ycbb convert`. Nothing is interpolated unless `fill` is given.
    """
    return imported(path, options)[0]


@public_call
def save(dataset: Data, path: StrPath, *, to: str | None = None) -> list[str]:
    """Write in the format `to`, or the one that the suffix implies. Returns what it cannot hold."""
    data = opened(dataset)
    lost = saving.save(data, Path(path), to, Hints(vocabulary=vocabulary_of(data, None)))
    return list(map(str, lost))


@public_call
def convert(
    files: Data,
    out: Annotated[
        StrPath, output("The file to write, or a folder for several CVAT, MOT or VATIC files.")
    ],
    *,
    to: Annotated[
        str | None,
        Help(
            "The format to write: yc2bb, table, coco, coco-results, cvat, label-studio, mot or "
            "vatic. By default the suffix decides (.json, .csv, .jsonl, .xml)."
        ),
    ] = None,
    **options: Unpack[LoadOptions],
) -> Converted:
    """`load` and `save`, with an account of what was read, set aside and lost.

    With a `reference` or an option for reading predictions, they come out in plain pixels.
    """
    dataset, read, hints = imported(files, options, out, fills_keyframes=True)
    lost = saving.save(dataset, Path(out), to, hints)
    origin = dataset.origin
    return Converted(
        format=origin.format,
        files=read["files"],
        videos=len(dataset.videos),
        segments=len(dataset.segments),
        answers=read["answers"],
        tracks=read["tracks"],
        boxes=read["boxes"],
        visible_boxes=read["visible_boxes"],
        in_input=origin.counts,
        kept=dataset.counts(),
        set_aside={name: count for name, count in origin.set_aside.items() if count},
        lost=list(map(str, lost)),
        dataset=dataset,
        out=Path(out),
        messages=[*origin.warnings, *lint.inverted_warning(dataset), *lost],
    )
