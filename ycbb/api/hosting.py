"""Hosting a leaderboard."""

from datetime import date
from pathlib import Path

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath, opened
from ycbb.api.results import Result, TableResult
from ycbb.core.files import protecting_inputs, write_file, write_folder
from ycbb.core.vocabulary import load_vocabulary
from ycbb.leaderboard import server
from ycbb.leaderboard.board import Board
from ycbb.scoring.protocols import protocol_named
from ycbb.scoring.targets import Targets
from ycbb.version import __version__


class Leaderboard:
    """A leaderboard in a plain folder."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)

    @protecting_inputs()
    def init(
        self,
        reference: Data,
        *,
        title: str = "YouCook2-BoundingBox",
        protocol: str = "standard",
        iou: float = 0.5,
        vocabulary: StrPath | None = None,
    ) -> Result:
        """Start it, with a private copy of the reference."""
        rules, classes = protocol_named(protocol, iou), load_vocabulary(vocabulary)
        targets = Targets.of(opened(reference), rules, classes)
        Board.create(self.folder, title, targets)
        line = (
            f"Started {self.folder}. Back up {self.folder / 'private'} yourself, and never "
            "publish it: git ignores it."
        )
        return Result({"signature": targets.signature}, [line])

    @protecting_inputs()
    def add(self, submission: StrPath, **method: str | None) -> Result:
        """Score a zip and record it. The keywords of `ycbb.submit` amend its description."""
        entry = Board(self.folder).add(Path(submission), **method)
        line = (
            f"Added {entry.method.name} as {entry.id}: box accuracy "
            f"{entry.scores['box_accuracy']:.2%} ({entry.interval[0]:.2%} to "
            f"{entry.interval[1]:.2%})."
        )
        facts = entry.model_dump(exclude={"resampled", "scores", "format_version"})
        return Result(entry.scores | facts, [line])

    @protecting_inputs()
    def build(self, *, out: StrPath | None = None, published: bool = False) -> TableResult:
        """Write the standings as a site. `published` adds results from the literature."""
        from ycbb.leaderboard.standings import site_files, standings, standings_table

        board, out = Board(self.folder), Path(out or self.folder / "site")
        ranked = standings(board.entries())
        write_folder(out, site_files(board, ranked, published))
        entries = [each.to_dict() for each in ranked]
        line = f"Wrote index.html, standings.md and standings.json to {out}."
        return TableResult({"entries": entries}, [standings_table(ranked), line], table=entries)

    @protecting_inputs()
    def bundle(self, out: StrPath, *, image: str | None = None, per_day: int = 2) -> Result:
        """Write a Codabench competition, with the Dockerfile for its `image`."""
        from ycbb.leaderboard.bundle import bundle

        inputs.check_range(1, per_day=per_day)
        image = image or f"ycbb-scorer:{__version__}"
        write_file(Path(out), bundle(Board(self.folder), image, date.today(), per_day))
        lines = [
            f"Wrote {out}. It holds the private reference, so give it only to Codabench.",
            f"Build its Dockerfile and push the image as {image} before you upload it.",
        ]
        return Result({"image": image}, lines)


@protecting_inputs()
def score_folders(
    inputs: StrPath, outputs: StrPath, *, protocol: str = "standard", iou: float = 0.5
) -> Result:
    """Score one submission in the folders that the official script uses."""
    scores = server.run(Path(inputs), Path(outputs), protocol, iou)
    return Result(scores, [f"box_accuracy: {scores['box_accuracy']:.4f}"])
