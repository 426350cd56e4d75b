"""Hosting a leaderboard."""

from datetime import date
from pathlib import Path
from typing import Any

from ycbb.core.arrays import present
from ycbb.core.benchmark import name_of_benchmark, vocabulary_of
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, option
from ycbb.core.storage.files import protecting_inputs, write_file, write_folder
from ycbb.core.storage.locks import one_writer
from ycbb.core.storage.suffixes import suffix_of
from ycbb.formats.inputs import Data, StrPath, captioned
from ycbb.leaderboard import amendments, scoring_program
from ycbb.leaderboard.board import create, open_board, other_rules_warning
from ycbb.leaderboard.corrections import rescore
from ycbb.leaderboard.records import UNTITLED
from ycbb.leaderboard.split import held_out
from ycbb.leaderboard.standings import figure_of, remarks, stale_warning, standings, standings_table
from ycbb.leaderboard.transaction import PRIVATE
from ycbb.publishing.fitness import refuse_unfit
from ycbb.publishing.history import refuse_within_release
from ycbb.publishing.public_copy import has_captions
from ycbb.report.results import Result
from ycbb.report.tables import Block, Table, percent, points
from ycbb.scoring.analysis.intervals import few_videos_warning
from ycbb.scoring.protocols import OWN_IOU, OWN_PROTOCOL, protocol_for
from ycbb.scoring.targets import Targets
from ycbb.version import __version__

_BUILD_AGAIN = "Run `ycbb leaderboard build` to update the site."


class Leaderboard:
    """A leaderboard in a plain folder."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)

    @protecting_inputs()
    def init(
        self,
        reference: Data,
        *,
        title: str | None = None,
        protocol: str = OWN_PROTOCOL,
        iou: float = OWN_IOU,
        vocabulary: StrPath | None = None,
        split: str | None = None,
        captions: Data | None = None,
        about: str = "",
        data_link: str = "",
        submit_to: str = "",
    ) -> Result:
        """Start it, with a private copy of the reference. The last three are for the site.

        The title, protocol, threshold and vocabulary are by default the reference's own.
        """
        refuse_within_release(self.folder, "the board, with its private boxes,")
        part, split, guessed = held_out(captioned(reference, captions), split)
        refuse_unfit(part, "a leaderboard")
        rules, classes = protocol_for(part, protocol, iou), vocabulary_of(part, vocabulary)
        targets, warnings = Targets.of(part, rules, classes), [*part.messages, *guessed]
        named = title or name_of_benchmark(part, classes)
        texts = {"about": about, "data_link": data_link, "submit_to": submit_to}
        with one_writer(self.folder if self.folder.is_dir() else None):
            create(self.folder, targets, split, title=(named or UNTITLED)[:500], **texts)
        warnings += few_videos_warning(len(set(targets.video.tolist())))
        if not has_captions(part):
            warnings.append(
                Message(
                    "no sentences",
                    "public.json has no sentences or times, since the reference has none. "
                    + option("captions")
                    + " adds them.",
                )
            )
        line = (
            f"Started {self.folder}. Back up {self.folder / 'private'} yourself, and never "
            "publish it: git ignores it."
        )
        hint = 'The reference states no name for the site. Set "title" in leaderboard.json.'
        facts = {"signature": targets.signature(), "split": split, "videos": len(part.videos)}
        return Result(facts | {"warnings": warnings}, [line, *[hint] * (not named)])

    @protecting_inputs()
    def add(self, submission: StrPath, *, as_given: bool = False, **method: str | None) -> Result:
        """Score a zip and record it. The keywords of `ycbb.submit` amend its description.

        One that public.json shows to be wrong is refused, unless `as_given` is set.
        """
        with open_board(self.folder) as board:
            entry, warnings = board.add(Path(submission), as_given, **method)
            figure = board.targets.figure_name
        line = (
            f"Added {entry.method.name} as {entry.id}: {figure} "
            f"{entry.score:.2%} ({entry.interval[0]:.2%} to "
            f"{entry.interval[1]:.2%})."
        )
        facts = entry.model_dump(exclude={"resampled", "scores", "format_version", "id_now"})
        return Result(entry.scores | facts | {"warnings": warnings}, [line])

    def amend(self, entry: str, **method: str | None) -> Result:
        """Change the description of the entry with this id or name, by the keywords of `add`."""
        with open_board(self.folder) as board:
            amended = amendments.amend(board, entry, **method)
        facts = {"id": amended.id, **amended.method.model_dump(exclude={"format_version"})}
        return Result(facts, [f"Amended {amended.method.name} ({amended.id}). {_BUILD_AGAIN}"])

    def withdraw(self, entry: str) -> Result:
        """Take the entry with this id or name off the board. Its files stay in `private`."""
        with open_board(self.folder) as board:
            gone, kept_at = amendments.withdraw(board, entry)
        line = f"Withdrew {gone.method.name} ({gone.id}). Its record is now {kept_at}."
        facts = {"id": gone.id, "name": gone.method.name, "record": kept_at}
        return Result(facts, [f"{line} {_BUILD_AGAIN}"])

    @protecting_inputs()
    def rescore(
        self,
        reference: Data,
        *,
        split: str | None = None,
        captions: Data | None = None,
        note: str = "",
    ) -> Result:
        """Score every kept zip on a corrected reference. `note` tells visitors what changed."""
        with open_board(self.folder) as board:
            whole = captioned(reference, captions)
            if split is None and present(whole.videos.subset).any():
                split = board.settings.split
            part, split, guessed = held_out(whole, split)
            refuse_unfit(part, "a leaderboard")
            done = rescore(board, part, split or board.settings.split, note)
            notes = other_rules_warning(part, board.settings)
            notes += [] if done.is_new else board.upgrade()
        rows: list[dict[str, Any]] = [
            {
                "id": new.id,
                "name": new.method.name,
                "metric": new.metric,
                "score_before": old.scores[new.metric],
                "score": new.score,
                "difference": new.score - old.scores[new.metric],
                "box_accuracy_before": old.scores["box_accuracy"],
                "box_accuracy": new.scores["box_accuracy"],
            }
            for old, new in zip(done.before, done.after, strict=True)
        ]
        rows.sort(key=lambda row: -row["score"])
        number, boxes = done.version.number, done.changes.box_counts if done.changes else None
        blocks: list[Block] = [
            f"No box differs, so version {number} stands. public.json is up to date."
        ]
        if done.is_new:
            cells = [
                [
                    row["name"],
                    percent(row["score_before"]),
                    percent(row["score"]),
                    points(row["difference"]),
                ]
                for row in rows
            ]
            headings = ["Method", f"Version {number - 1}", f"Version {number}", "Points"]
            edits = ", ".join(f"{count:,} {kind}" for kind, count in (boxes or {}).items())
            blocks = [
                Table(done.figure.capitalize(), headings, cells),
                f"The figures are {done.figure}.",
                *([f"Boxes: {edits}."] if edits else []),
                f"Scored {counted(len(rows), 'zip')} on version {number}. Now run `ycbb "
                "leaderboard build`, and publish the new public.json.",
            ]
        facts = {
            "reference_version": number,
            "rescored": done.is_new,
            "signature": done.version.signature,
            "boxes": boxes,
            "entries": rows,
            "warnings": [*part.messages, *guessed, *done.warnings, *notes],
        }
        return Result(facts, blocks, table=rows)

    @protecting_inputs()
    def build(self, *, out: StrPath | None = None, published: bool = False) -> Result:
        """Write the standings as a site. `published` adds results from the literature."""
        from ycbb.leaderboard.site import site_files

        out = Path(out or self.folder / "site")
        if (self.folder / PRIVATE).resolve().is_relative_to(out.resolve()):
            cause = "the site would share its folder with the private boxes, and publish them"
            raise InputError(cause, file=out, remedy="Name a folder of its own.")
        with open_board(self.folder) as board:
            board.entries()  # A faulty entry is refused before any file changes.
            warnings = board.upgrade()
            ranked = standings(board.entries())
            write_folder(out, site_files(board, ranked, published))
        warnings += stale_warning(ranked)
        figure, _ = figure_of(ranked, protocol_for(None, board.settings.protocol))
        if not board.settings.submit_to:
            warnings.append(
                Message(
                    "no address",
                    'The site cannot say where to send a zip. Set "submit_to" in leaderboard.json.',
                )
            )
        entries = [each.to_dict() for each in ranked]
        lines = [
            *remarks(ranked),
            f"The figures are for version {board.version} of the reference.",
            f"Wrote index.html, standings.md, standings.json, the public data and ycbb's own "
            f"wheel to {out}.",
        ]
        facts = {"reference_version": board.version, "entries": entries, "warnings": warnings}
        return Result(facts, [standings_table(ranked, figure), *lines], table=entries)

    @protecting_inputs()
    def bundle(self, out: StrPath, *, image: str | None = None, per_day: int = 2) -> Result:
        """Write a Codabench competition, with the Dockerfile for its `image`."""
        from ycbb.leaderboard.codabench import bundle

        check_range(1, per_day=per_day)
        suffix_of(out, [".zip"], "a competition")
        image = image or f"ycbb-scorer:{__version__}"
        with open_board(self.folder) as board:
            write_file(Path(out), bundle(board, image, date.today(), per_day))
        lines = [
            f"Wrote {out}. It holds the private reference, so give it only to Codabench.",
            f"Build its Dockerfile and push the image as {image} before you upload it.",
        ]
        return Result({"image": image}, lines)


@protecting_inputs()
def score_folders(
    inputs: StrPath,
    outputs: StrPath,
    *,
    protocol: str = OWN_PROTOCOL,
    iou: float = OWN_IOU,
    require_all: bool = False,
    as_given: bool = False,
) -> Result:
    """Score one submission in the folders that the official script uses.

    `require_all` refuses one that omits segments which the protocol would skip.
    """
    scores, warnings = scoring_program.run(
        Path(inputs), Path(outputs), protocol, iou, require_all, as_given
    )
    return Result(
        scores | ({"warnings": warnings} if warnings else {}),
        [f"box_accuracy: {scores['box_accuracy']:.4f}"],
    )
