"""An annotation campaign, from its first answers to a merged dataset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from ycbb.campaign import judging
from ycbb.campaign.folder import Folder, is_campaign as is_campaign
from ycbb.campaign.loading import CampaignInputs, Given
from ycbb.campaign.merging import Merge, outputs_of
from ycbb.core.errors import InputError, counted
from ycbb.core.files import protecting_inputs
from ycbb.core.limits import check_range
from ycbb.core.locks import one_writer
from ycbb.core.suffixes import suffix_of
from ycbb.formats.inputs import Data, StrPath, json_path, name_of, paths_in
from ycbb.quality.evidence import Bar
from ycbb.quality.track_comparison import Rule
from ycbb.report.results import Result
from ycbb.report.tables import Table
from ycbb.scoring.methods import takes_reading
from ycbb.scoring.reading.options import Reading, ReadingOptions


def campaign_folder(path: Path) -> Path:
    """Refuses any other folder before its files are taken for answers."""
    return Folder(path).path


class Campaign:
    """Workers' answers, with the gold and what it takes to pass.

    `answers` is a campaign's folder, which knows the rest and is read anew by each call, or else
    loose files. `iou` to `tolerance` are the rule for a gold clip. A score on pooled gold must be
    over `bar` with this `confidence`. `start_from` has the boxes that workers had to correct.
    """

    def __init__(
        self,
        answers: Data,
        *,
        gold: Data | None = None,
        iou: float = 0.5,
        allowed_misses: int = 1,
        miss_unit: str = "box",
        tolerance: float = 0.0,
        vocabulary: StrPath | None = None,
        bar: float = 0.5,
        confidence: float = 0.9,
        start_from: Data | None = None,
    ) -> None:
        rule = Rule(iou, allowed_misses, miss_unit, tolerance)
        self._given = Given(answers, gold, vocabulary, start_from, rule, Bar(bar, confidence))
        self._read = set[Path]()
        with protecting_inputs(self._read):
            self._loose = None if self._given.folder else CampaignInputs(self._given)

    @contextmanager
    def _opened(self) -> Iterator[CampaignInputs]:
        # A campaign's own files are its calls' to update, so a later call must not protect them.
        with protecting_inputs(self._read if self._loose else None):
            yield self._loose or CampaignInputs(self._given)

    def _folder(self) -> Folder:
        if self._given.folder is None:
            raise InputError(
                "this is not a campaign's folder",
                file=name_of(self._given.answers, "the answers"),
                remedy="`ycbb tasks` makes one from captions and videos.",
            )
        return Folder(self._given.folder)

    def sync(self, *, url: str | None = None) -> Result:
        """Send new tasks and their clips to Label Studio, and fetch the workers' answers.

        The token is read from LABEL_STUDIO_API_KEY, and the usual `url` from LABEL_STUDIO_URL.
        """
        from ycbb.campaign.label_studio.sync import sync

        with one_writer(self._given.folder):
            folder = self._folder()
            done = sync(folder, url)
        rows = [
            [p["title"], f"{p['tasks']:,}", f"{p['answers']:,}", p["url"]] for p in done.projects
        ]
        summary = (
            f"Sent {counted(done.sent, 'task')}, and received "
            f"{counted(done.received, 'new answer')}. "
            f"`{folder.command('status')}` says what to do next."
        )
        table = Table("Projects", ["Project", "Tasks", "Answers", "Address"], rows)
        return Result(vars(done), [table, summary], table=done.projects)

    def status(self) -> Result:
        """Who has done what, which segments lack sound answers, and the next command to run."""
        copies = self._folder().record.copies
        with self._opened() as campaign:
            merge = Merge(campaign)
            status = merge.status
            facts = {
                "name": status.folder.title,
                "rounds": len(status.folder.rounds),
                "copies": copies,
                "segments": len(status.segments),
                "segments_done": status.segments_done,
                "workers": status.workers,
                "lacking": [
                    {"video": video, "segment": number, "sound_answers": copies - need}
                    for (video, number), need in status.lacking.items()
                ],
                "to_verify": status.to_verify,
                "next": status.next_step[1],
                "warnings": merge.warnings if status.workers else campaign.work.messages,
            }
            return Result(facts, list(status.blocks()), table=status.workers)

    @takes_reading()
    def tasks(
        self,
        captions: Data | None = None,
        *,
        videos: StrPath | None = None,
        gold: Data | None = None,
        copies: int | None = None,
        start_from: Data | None = None,
        queue: StrPath | None = None,
        batch_size: int | None = None,
        split: str | None = None,
        vocabulary: StrPath | None = None,
        seed: int | None = None,
        name: str | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Result:
        """Make the next round: what lacks sound answers and any new `captions`, or else a `queue`.

        The options are those of `bundle_tasks`. The campaign remembers them, and `gold` adds to
        its own.
        """
        from ycbb.campaign.rounds import Request, next_round

        self._folder()
        request = Request(
            captions,
            videos,
            gold,
            copies,
            start_from,
            queue,
            batch_size,
            split,
            vocabulary,
            seed,
            name,
            Reading.parse(**reading),
        )
        with one_writer(self._given.folder), self._opened() as campaign:
            return next_round(campaign, request)

    def check_gold(
        self,
        *,
        skip_contested: bool = False,
        out: StrPath | None = None,
        frames: StrPath | None = None,
        videos: StrPath | None = None,
        captions: Data | None = None,
    ) -> Result:
        """Judge each attempt by the rule. `out` is a page that draws the misses, on `frames`."""
        with self._opened() as campaign:
            backdrop = judging.Backdrop(frames, videos, captions)
            return judging.check_gold(campaign, skip_contested, out, backdrop)

    def workers(
        self,
        *,
        top: int = 0,
        skip_contested: bool = True,
        out: StrPath | None = None,
        decisions: StrPath | Sequence[StrPath] | None = None,
        worker_pages: bool = False,
        frames: StrPath | None = None,
        videos: StrPath | None = None,
        captions: Data | None = None,
    ) -> Result:
        """Each worker's record, a decision on each answer, and the `top` verifiers.

        A person's decisions stand: those in `out`'s decisions.csv, and then those in `decisions`.
        For a campaign's folder, `out` is its `workers` unless another is named.
        """
        check_range(0, top=top)
        folder = Path(out) if out else None
        with one_writer(self._given.owner, folder), self._opened() as campaign:
            return judging.workers(
                campaign,
                top,
                skip_contested,
                folder,
                paths_in(decisions or None),
                worker_pages,
                judging.Backdrop(frames, videos, captions),
            )

    def merge(
        self,
        *,
        out: StrPath | None = None,
        decisions: StrPath | Sequence[StrPath] | None = None,
        verified: Data | None = None,
        public: StrPath | None = None,
        queue: StrPath | None = None,
        top: int = 0,
        verifier: Sequence[str] = (),
        worker_ids: bool = False,
        skip_contested: bool = True,
        copies: int | None = None,
    ) -> Result:
        """Fuse the answers into one reference, with a `queue` of segments to review.

        `out`, `public` and `queue` name the files to write. The queue goes beside `out` by default,
        and for a campaign's folder `out` is its dataset.json. Segments with fewer sound answers
        than `copies` are listed.
        """
        check_range(0, top=top)
        check_range(1, 100, copies=copies)
        files = [json_path(path) if path else None for path in (out, public)]
        if queue:
            suffix_of(queue, (".csv", ".txt"), "a review queue")
        with one_writer(self._given.folder), self._opened() as campaign:
            campaign.require_answers()
            outputs = outputs_of(
                campaign.folder, files[0], files[1], Path(queue) if queue else None
            )
            merge = Merge(
                campaign,
                decisions=paths_in(decisions or None),
                verified=verified,
                near=[outputs.dataset.parent] if outputs.dataset else [],
                copies=copies,
                worker_ids=worker_ids,
                skip_contested=skip_contested,
            )
            return merge.result(outputs, top, [verifier] if isinstance(verifier, str) else verifier)
