"""An annotation campaign, from its first answers to a merged dataset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from ycbb.campaign import judging, merging
from ycbb.campaign.folder import Folder, is_campaign as is_campaign
from ycbb.campaign.loading import Choices, Sources, open_state
from ycbb.campaign.rounds import Request, next_round, withdraw_round
from ycbb.campaign.state import State
from ycbb.campaign.status import status_of
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.storage.files import protecting_inputs
from ycbb.core.storage.locks import one_writer
from ycbb.core.storage.suffixes import suffix_of
from ycbb.formats.inputs import Data, StrPath, json_path, name_of, paths_in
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
    loose files. `iou` to `tolerance` are the rule for a gold clip. A score on gold images must be
    over `bar` with this `confidence`. `start_from` has the boxes that workers had to correct.
    A setting that is None is the one that was stored, or else the default.
    """

    def __init__(
        self,
        answers: Data,
        *,
        gold: Data | None = None,
        iou: float | None = None,
        allowed_misses: int | None = None,
        miss_unit: str | None = None,
        tolerance: float | None = None,
        vocabulary: StrPath | None = None,
        bar: float | None = None,
        confidence: float | None = None,
        start_from: Data | None = None,
    ) -> None:
        rule = {
            "iou": iou,
            "allowed_misses": allowed_misses,
            "miss_unit": miss_unit,
            "tolerance": tolerance,
            "bar": bar,
            "confidence": confidence,
        }
        self._sources = Sources(answers, gold, vocabulary, start_from, rule)
        self._read: set[Path] = set()
        with protecting_inputs(self._read):
            _ = self._sources.given_gold, self._sources.given_start
            if not self._sources.folder:
                _ = self._sources.loose_work

    @contextmanager
    def _opened(self, choices: Choices | None = None) -> Iterator[State]:
        # A campaign's own files are its calls' to update, so a later call must not protect them.
        with protecting_inputs(set(self._read)):
            yield open_state(self._sources, choices)

    def _folder(self) -> Path:
        if self._sources.folder is None:
            raise InputError(
                "this is not a campaign's folder",
                file=name_of(self._sources.answers, "the answers"),
                remedy="`ycbb tasks` makes one from captions and videos.",
            )
        return self._sources.folder

    def sync(self, *, url: str | None = None) -> Result:
        """Send new tasks and their clips to Label Studio, and fetch the workers' answers.

        The token is read from LABEL_STUDIO_API_KEY, and the usual `url` from LABEL_STUDIO_URL.
        """
        from ycbb.campaign.label_studio.sync import sync

        with one_writer(self._folder()):
            folder = Folder(self._folder())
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
        """Who has done what, which segments need more answers, and the next command to run."""
        self._folder()
        with self._opened() as state:
            assert state.folder
            return status_of(state, state.folder)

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
        """Make the next round: what lacks answers and any new `captions`, or else a `queue`.

        The options are those of `bundle_tasks`. The campaign remembers them, and `gold` adds to
        its own. A caption for a segment that it has corrects that segment's sentence.
        """
        request = Request(
            captions=captions,
            videos=videos,
            gold=gold,
            copies=copies,
            start_from=start_from,
            queue=queue,
            batch_size=batch_size,
            split=split,
            vocabulary=vocabulary,
            seed=seed,
            name=name,
            reading=Reading.parse(**reading),
        )
        with one_writer(self._folder()), self._opened() as state:
            assert state.folder
            return next_round(state, state.folder, request)

    def withdraw_round(self) -> Result:
        """Stop waiting for the latest round, if nobody has answered it."""
        with one_writer(self._folder()), self._opened() as state:
            assert state.folder
            return withdraw_round(state, state.folder)

    def check_gold(
        self,
        *,
        skip_contested: bool | None = None,
        out: StrPath | None = None,
        frames: StrPath | None = None,
        videos: StrPath | None = None,
        captions: Data | None = None,
    ) -> Result:
        """Judge each attempt and each worker. `out` is a page with the misses, on `frames`."""
        with self._opened(Choices(skip_contested=skip_contested)) as state:
            return judging.check_gold(state, out, judging.Backdrop(frames, videos, captions))

    def workers(
        self,
        *,
        top: int = 0,
        skip_contested: bool | None = None,
        out: StrPath | None = None,
        decisions: StrPath | Sequence[StrPath] | None = None,
        accept: str | Sequence[str] = (),
        reject: str | Sequence[str] = (),
        verified: Data | None = None,
        worker_pages: bool = False,
        frames: StrPath | None = None,
        videos: StrPath | None = None,
        captions: Data | None = None,
    ) -> Result:
        """Each worker's record, a decision on each answer, and the `top` verifiers.

        A person's decisions stand: those in `out`'s decisions.csv, then those in `decisions`, and
        then `accept` and `reject`, which name workers. For a campaign's folder, `out` is its
        `workers` unless another is named. Later commands use the gold and the rule that this did.
        """
        check_range(0, top=top)
        folder = Path(out) if out else None
        choices = Choices(
            skip_contested=skip_contested,
            verified=verified,
            decisions=paths_in(decisions or None),
            accept=_names(accept),
            reject=_names(reject),
            workers_folder=folder,
        )
        owner, backdrop = self._sources.owner, judging.Backdrop(frames, videos, captions)
        with one_writer(owner, folder), self._opened(choices) as state:
            return judging.workers(state, top, folder, worker_pages, backdrop, owner)

    def merge(
        self,
        *,
        out: StrPath | None = None,
        decisions: StrPath | Sequence[StrPath] | None = None,
        verified: Data | None = None,
        public: StrPath | None = None,
        queue: StrPath | None = None,
        top: int = 0,
        verifier: str | Sequence[str] = (),
        worker_ids: bool = False,
        skip_contested: bool | None = None,
        copies: int | None = None,
    ) -> Result:
        """Fuse the answers into one reference, with a `queue` of segments to review.

        `out`, `public` and `queue` name the files to write. The queue goes beside `out` by default,
        and for a campaign's folder `out` is its dataset.json. Segments that have fewer answers
        that count than `copies` are listed.
        """
        check_range(0, top=top)
        check_range(1, 100, copies=copies)
        if queue:
            suffix_of(queue, (".csv", ".txt"), "a review queue")
        outputs = merging.Outputs.of(
            self._sources.folder,
            out=json_path(out) if out else None,
            public=json_path(public) if public else None,
            queue=Path(queue) if queue else None,
        )
        choices = Choices(
            skip_contested=skip_contested,
            verified=verified,
            verifiers=_names(verifier),
            decisions=paths_in(decisions or None),
            near=[outputs.dataset.parent] if outputs.dataset else [],
        )
        with one_writer(self._sources.folder), self._opened(choices) as state:
            return merging.merge(state, outputs, top, choices.verifiers, copies, worker_ids)


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
