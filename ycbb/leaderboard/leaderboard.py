"""Hosting a leaderboard."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Unpack

from ycbb.core.arrays import present
from ycbb.core.benchmark import name_of_benchmark, vocabulary_of
from ycbb.core.errors import InputError
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, option
from ycbb.core.options import Help, Section, output
from ycbb.core.storage.files import write_file, write_folder
from ycbb.core.storage.locks import one_writer
from ycbb.core.storage.suffixes import suffix_of
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath, captioned
from ycbb.leaderboard import amendments, scoring_program
from ycbb.leaderboard.board import create, open_board, other_rules_warning
from ycbb.leaderboard.corrections import rescore
from ycbb.leaderboard.records import UNTITLED, Entry
from ycbb.leaderboard.results import (
    Added,
    Amended,
    Built,
    Competition,
    Figures,
    Rescored,
    Started,
    Withdrawn,
)
from ycbb.leaderboard.split import held_out
from ycbb.leaderboard.standings import figure_of, stale_warning, standings
from ycbb.leaderboard.submitting import MethodOptions
from ycbb.leaderboard.transaction import PRIVATE
from ycbb.publishing.fitness import refuse_unfit
from ycbb.publishing.history import refuse_within_release
from ycbb.publishing.public_copy import has_captions
from ycbb.report.results import public_call
from ycbb.scoring.analysis.intervals import few_videos_warning
from ycbb.scoring.protocols import ProtocolName, Threshold, protocol_for
from ycbb.scoring.targets import Targets
from ycbb.version import __version__

AsGiven = Annotated[bool, Help("Take the submission as it is written, whatever looks wrong.")]


class Leaderboard:
    """A leaderboard in a plain folder."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)

    @public_call
    def init(
        self,
        reference: Annotated[Data, Help("The private boxes; a copy is kept out of git.")],
        *,
        title: Annotated[
            str | None, Help("The site's heading. Default: the benchmark's name.")
        ] = None,
        split: Annotated[
            str | None, Help("The subset to score. Default: testing, in a file that has several.")
        ] = None,
        captions: opt.Captions = None,
        protocol: ProtocolName = None,
        iou: Threshold = None,
        vocabulary: opt.Vocabulary = None,
        about: Annotated[str, Help("A paragraph about the benchmark.", Section.SITE)] = "",
        data_link: Annotated[
            str, Help("The http or https address of the videos and data.", Section.SITE)
        ] = "",
        submit_to: Annotated[
            str, Help("Where participants are told to send their zips.", Section.SITE)
        ] = "",
    ) -> Started:
        """Start the board, with a private copy of the reference."""
        refuse_within_release(self.folder, "the board, with its private boxes,")
        part, split, guessed = held_out(captioned(reference, captions), split)
        refuse_unfit(part, "a leaderboard")
        classes = vocabulary_of(part, vocabulary)
        targets = Targets.of(part, protocol_for(part, protocol, iou), classes)
        title = title or name_of_benchmark(part, classes)
        texts = {"about": about, "data_link": data_link, "submit_to": submit_to}
        with one_writer(self.folder if self.folder.is_dir() else None):
            create(self.folder, targets, split, title=(title or UNTITLED)[:500], **texts)
        warnings = [*part.messages, *guessed, *few_videos_warning(len(targets.video_ids))]
        if not has_captions(part):
            text = "public.json has no sentences or times, since the reference has none. "
            warnings.append(Message("no sentences", text + option("captions") + " adds them."))
        return Started(
            signature=targets.signature(),
            split=split,
            videos=len(part.videos),
            folder=self.folder,
            has_title=bool(title),
            messages=warnings,
        )

    @public_call
    def add(
        self, submission: StrPath, *, as_given: AsGiven = False, **method: Unpack[MethodOptions]
    ) -> Added:
        """Score a zip and record it. The other keywords amend its description.

        One that public.json shows to be wrong is refused, unless `as_given` is set.
        """
        with open_board(self.folder) as board:
            entry, warnings = board.add(Path(submission), as_given, **method)
            return Added.of(entry, board.targets.figure_name).with_warnings(warnings)

    def amend(self, entry: str, **method: Unpack[MethodOptions]) -> Amended:
        """Change the description of the entry with this id or name."""
        with open_board(self.folder) as board:
            amended = amendments.amend(board, entry, **method)
        return Amended(id=amended.id, **amended.method.model_dump(exclude={"format_version"}))

    def withdraw(self, entry: str) -> Withdrawn:
        """Take the entry with this id or name off the board. Its files stay in `private`."""
        with open_board(self.folder) as board:
            gone, kept_at = amendments.withdraw(board, entry)
        return Withdrawn(id=gone.id, name=gone.method.name, record=kept_at)

    @public_call
    def rescore(
        self,
        reference: Annotated[Data, Help("The corrected boxes.")],
        *,
        split: Annotated[str | None, Help("The subset to score. Default: the board's.")] = None,
        captions: opt.Captions = None,
        note: Annotated[str, Help("What was corrected, for the site.")] = "",
    ) -> Rescored:
        """Score every kept zip on a corrected reference."""
        with open_board(self.folder) as board:
            whole = captioned(reference, captions)
            if split is None and present(whole.videos.subset).any():
                split = board.settings.split
            part, split, guessed = held_out(whole, split)
            refuse_unfit(part, "a leaderboard")
            done = rescore(board, part, split or board.settings.split, note)
            notes = other_rules_warning(part, board.settings)
            if not done.is_new:
                notes += board.upgrade()
        rows = list(map(_moved, done.before, done.after))
        return Rescored(
            reference_version=done.version.number,
            rescored=done.is_new,
            signature=done.version.signature,
            boxes=done.changes.box_counts if done.changes else None,
            entries=sorted(rows, key=lambda row: -row["score"]),
            figure=done.figure,
            messages=[*part.messages, *guessed, *done.warnings, *notes],
        )

    @public_call
    def build(
        self,
        *,
        out: Annotated[StrPath | None, output("Where the site goes. Default: FOLDER/site.")] = None,
        published: Annotated[
            bool, Help("Also list results from the literature, unranked.")
        ] = False,
    ) -> Built:
        """Write the standings as a site."""
        from ycbb.leaderboard.site import site_files

        site = Path(out or self.folder / "site")
        if (self.folder / PRIVATE).resolve().is_relative_to(site.resolve()):
            cause = "the site would share its folder with the private boxes, and publish them"
            raise InputError(cause, file=site, remedy="Name a folder of its own.")
        with open_board(self.folder) as board:
            board.entries()  # A faulty entry is refused before any file changes.
            warnings = board.upgrade()
            ranked = standings(board.entries())
            write_folder(site, site_files(board, ranked, published))
        warnings += stale_warning(ranked)
        if not board.settings.submit_to:
            text = 'The site cannot say where to send a zip. Set "submit_to" in leaderboard.json.'
            warnings.append(Message("no address", text))
        figure, _ = figure_of(ranked, protocol_for(None, board.settings.protocol))
        return Built(
            reference_version=board.version,
            entries=[each.to_dict() for each in ranked],
            standings=ranked,
            figure=figure,
            folder=site,
            messages=warnings,
        )

    @public_call
    def bundle(
        self,
        out: Annotated[StrPath, output("The zip to upload to Codabench.")],
        *,
        image: Annotated[
            str | None,
            Help(
                "The name under which you will push the Docker image. Default: ycbb-scorer:VERSION."
            ),
        ] = None,
        per_day: Annotated[int, Help("The most submissions from one person in a day.")] = 2,
    ) -> Competition:
        """Write a Codabench competition, with the Dockerfile for its `image`."""
        from ycbb.leaderboard.codabench import bundle

        check_range(1, per_day=per_day)
        suffix_of(out, [".zip"], "a competition")
        image = image or f"ycbb-scorer:{__version__}"
        with open_board(self.folder) as board:
            write_file(Path(out), bundle(board, image, date.today(), per_day))
        return Competition(image=image, out=Path(out))


def _moved(old: Entry, new: Entry) -> dict[str, Any]:
    return {
        "id": new.id,
        "name": new.method.name,
        "metric": new.metric,
        "score_before": old.scores[new.metric],
        "score": new.score,
        "difference": new.score - old.scores[new.metric],
        "box_accuracy_before": old.scores["box_accuracy"],
        "box_accuracy": new.scores["box_accuracy"],
    }


@public_call
def score_folders(
    inputs: StrPath,
    outputs: StrPath,
    *,
    protocol: ProtocolName = None,
    iou: Threshold = None,
    require_all: Annotated[
        bool, Help("Refuse a submission that omits segments which the protocol skips.")
    ] = False,
    as_given: AsGiven = False,
) -> Figures:
    """Score one submission in the folders that the official script uses."""
    scores, warnings = scoring_program.run(
        Path(inputs), Path(outputs), protocol, iou, require_all, as_given
    )
    figures: dict[str, Any] = scores
    return Figures(**figures, messages=warnings)
