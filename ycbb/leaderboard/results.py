"""What the calls of a `Leaderboard` return."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ycbb.core.errors import counted
from ycbb.leaderboard.records import Entry
from ycbb.leaderboard.standings import Standing, remarks, standings_table
from ycbb.leaderboard.transaction import PRIVATE
from ycbb.report.results import Result, data_frame, not_in_json, result
from ycbb.report.tables import Block, Table, percent, points

if TYPE_CHECKING:
    import pandas as pd

_BUILD_AGAIN = "Run `ycbb leaderboard build` to update the site."


@result
class Started(Result):
    signature: str
    split: str | None
    videos: int
    folder: Path = not_in_json()
    has_title: bool = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        yield (
            f"Started {self.folder}. Back up {self.folder / PRIVATE} yourself, and never publish "
            "it: git ignores it."
        )
        if not self.has_title:
            yield 'The reference states no name for the site. Set "title" in leaderboard.json.'


@result
class Figures(Result):
    """The figures that a leaderboard keeps of a submission."""

    box_accuracy: float
    micro_box_accuracy: float
    query_accuracy: float
    pointing_accuracy: float

    def _blocks(self) -> Iterator[Block]:
        yield f"box_accuracy: {self.box_accuracy:.4f}"


@result
class Added(Figures):
    id: str
    sha256: str
    date: str
    signature: str
    reference_version: int
    method: dict[str, Any]
    metric: str
    """The figure that ranks it, and that the interval is of."""
    coverage: float | None
    skipped_segments: int
    interval: tuple[float, float]
    earlier: list[dict[str, Any]]
    per_class: dict[str, float]
    figure: str = not_in_json()

    @classmethod
    def of(cls, entry: Entry, figure: str) -> "Added":
        facts = entry.model_dump(exclude={"resampled", "scores", "format_version", "id_now"})
        facts.update(entry.scores)
        return cls(**facts, figure=figure)

    def _blocks(self) -> Iterator[Block]:
        score = getattr(self, self.metric)
        low, high = self.interval
        name = self.method["name"]
        yield f"Added {name} as {self.id}: {self.figure} {score:.2%} ({low:.2%} to {high:.2%})."


@result
class Amended(Result):
    id: str
    name: str
    authors: str
    link: str
    supervision: str
    proposals: str

    def _blocks(self) -> Iterator[Block]:
        yield f"Amended {self.name} ({self.id}). {_BUILD_AGAIN}"


@result
class Withdrawn(Result):
    id: str
    name: str
    record: Path
    """Where its record is now."""

    def _blocks(self) -> Iterator[Block]:
        yield f"Withdrew {self.name} ({self.id}). Its record is now {self.record}. {_BUILD_AGAIN}"


@result
class Rescored(Result):
    """Its table has a row for each entry."""

    reference_version: int
    rescored: bool
    """False where no box or object changed, so that the figures and the version stand."""
    signature: str
    boxes: dict[str, int] | None
    """How many were added, removed and changed. None where the old reference is lost."""
    entries: list[dict[str, Any]]
    """Each one's `name`, its `score_before`, its `score` and their `difference`."""
    figure: str = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        number = self.reference_version
        if not self.rescored:
            yield f"No box differs, so version {number} stands. public.json is up to date."
            return
        cells = [
            [
                row["name"],
                percent(row["score_before"]),
                percent(row["score"]),
                points(row["difference"]),
            ]
            for row in self.entries
        ]
        headings = ["Method", f"Version {number - 1}", f"Version {number}", "Points"]
        yield Table(self.figure.capitalize(), headings, cells)
        yield f"The figures are {self.figure}."
        if self.boxes:
            yield f"Boxes: {', '.join(f'{n:,} {kind}' for kind, n in self.boxes.items())}."
        yield (
            f"Scored {counted(len(self.entries), 'zip')} on version {number}. Now run `ycbb "
            "leaderboard build`, and publish the new public.json."
        )

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.entries)


@result
class Built(Result):
    """Its table has a row for each entry, in order of rank."""

    reference_version: int
    entries: list[dict[str, Any]]
    standings: list[Standing] = not_in_json()
    figure: str = not_in_json()
    folder: Path = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        yield standings_table(self.standings, self.figure)
        yield from remarks(self.standings)
        yield f"The figures are for version {self.reference_version} of the reference."
        yield (
            "Wrote index.html, standings.md, standings.json, the public data and ycbb's own wheel "
            f"to {self.folder}."
        )

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.entries)


@result
class Competition(Result):
    image: str
    out: Path = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        yield f"Wrote {self.out}. It holds the private reference, so give it only to Codabench."
        yield f"Build its Dockerfile and push the image as {self.image} before you upload it."
