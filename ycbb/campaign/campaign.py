"""An annotation campaign, from its first answers to a merged dataset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ycbb.campaign import judging, merging
from ycbb.campaign.bundles.bundle import NewRound
from ycbb.campaign.folder import Folder
from ycbb.campaign.loading import Choices, Sources, open_state
from ycbb.campaign.options import (
    Copies,
    DecisionFiles,
    Gold,
    PictureOptions,
    RoundOptions,
    RuleOptions,
    SkipContested,
    Top,
    Verified,
)
from ycbb.campaign.rounds import RoundRequest, WithdrawnRound, next_round, withdraw_round
from ycbb.campaign.state import State
from ycbb.campaign.status import Progress, status_of
from ycbb.core.errors import InputError
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.options import Help, Section, check_keywords, output
from ycbb.core.storage.files import note_input, protecting_inputs
from ycbb.core.storage.locks import one_writer
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath, items_of, name_of, paths_in
from ycbb.report.results import public_call

if TYPE_CHECKING:
    from ycbb.campaign.label_studio.sync import Synced
    from ycbb.campaign.review.server import Reviewing


class Campaign:
    """Workers' answers, with the gold and what it takes to pass.

    `answers` is a campaign's folder, which knows the rest and is read anew by each call, or else
    loose files. A setting that is None is the one that was stored, or else the default.
    """

    def __init__(
        self,
        answers: Data,
        *,
        gold: Gold = None,
        vocabulary: opt.Vocabulary = None,
        start_from: Annotated[
            Data | None, Help("The boxes that workers were given to correct.", Section.GOLD)
        ] = None,
        **rule: Unpack[RuleOptions],
    ) -> None:
        check_keywords(rule, RuleOptions)
        self._sources = Sources(answers, gold, vocabulary, start_from, rule)
        self._inputs: set[Path] = set()
        with protecting_inputs(self._inputs):
            self._sources.open_given()

    def _state(self, choices: Choices | None = None) -> State:
        for path in self._inputs:
            note_input(path)
        return open_state(self._sources, choices)

    def _home(self) -> Path:
        if self._sources.folder is None:
            raise InputError(
                "this is not a campaign's folder",
                file=name_of(self._sources.answers, "the answers"),
                remedy="`ycbb tasks` makes one from captions and videos.",
            )
        return self._sources.folder

    @contextmanager
    def _changing_folder(self) -> Iterator[tuple[State, Folder]]:
        with one_writer(self._home()):
            state = self._state()
            assert state.folder
            yield state, state.folder

    @public_call
    def sync(
        self,
        *,
        url: Annotated[
            str | None, Help("Label Studio's address. Default: $LABEL_STUDIO_URL.")
        ] = None,
    ) -> "Synced":
        """Send new tasks and their clips to Label Studio, and fetch the workers' answers.

        The token is read from LABEL_STUDIO_API_KEY.
        """
        from ycbb.campaign.label_studio.sync import sync

        with one_writer(self._home()):
            return sync(Folder(self._home()), url)

    @public_call
    def status(self) -> Progress:
        """Say who has done what, which segments need more answers, and what to run next."""
        self._home()
        state = self._state()
        assert state.folder
        return status_of(state, state.folder)

    @public_call
    def tasks(
        self,
        captions: Data | None = None,
        *,
        videos: StrPath | None = None,
        **options: Unpack[RoundOptions],
    ) -> NewRound:
        """Make the next round: what lacks answers and any new `captions`, or else a `queue`.

        `gold` adds to the campaign's own. A caption for a segment that it has corrects that
        segment's sentence.
        """
        check_keywords(options, RoundOptions)
        request = RoundRequest(captions, videos, options)
        with self._changing_folder() as (state, folder):
            return next_round(state, folder, request)

    @public_call
    def withdraw_round(self) -> WithdrawnRound:
        """Stop waiting for the latest round, if nobody has answered it."""
        with self._changing_folder() as (state, folder):
            return withdraw_round(state, folder)

    @public_call
    def check_gold(
        self,
        *,
        out: Annotated[StrPath | None, output("Write an HTML page that draws each miss.")] = None,
        skip_contested: SkipContested = None,
        **pictures: Unpack[PictureOptions],
    ) -> judging.GoldChecked:
        """Judge each attempt at the gold, and each worker."""
        check_keywords(pictures, PictureOptions)
        state = self._state(Choices(skip_contested=skip_contested))
        return judging.check_gold(state, out, pictures)

    @public_call
    def workers(
        self,
        *,
        out: Annotated[
            StrPath | None,
            output(
                "A folder for workers.csv, decisions.csv and the pages. Your edits stay. Default "
                "for a campaign: its folder workers."
            ),
        ] = None,
        worker_pages: Annotated[
            bool, Help("Also write a page for each worker. These show the gold.")
        ] = False,
        decisions: DecisionFiles = None,
        accept: Annotated[
            str | Sequence[str], Help("Accept all of this worker's answers.", metavar="NAME")
        ] = (),
        reject: Annotated[
            str | Sequence[str], Help("Reject all of this worker's answers.", metavar="NAME")
        ] = (),
        top: Top = 0,
        verified: Verified = None,
        skip_contested: SkipContested = None,
        **pictures: Unpack[PictureOptions],
    ) -> judging.WorkersRated:
        """Give each worker's record, and a decision on each answer.

        A person's decisions stand: those in `out`'s decisions.csv, then those in `decisions`, and
        then `accept` and `reject`. Later commands use the gold and the rule that this one did.
        """
        check_keywords(pictures, PictureOptions)
        check_range(0, top=top)
        folder = Path(out) if out else None
        choices = Choices(
            skip_contested=skip_contested,
            verified=verified,
            decisions=paths_in(decisions or None),
            accept=items_of(accept),
            reject=items_of(reject),
            workers_folder=folder,
        )
        owner = self._sources.owner
        with one_writer(owner, folder):
            return judging.workers(self._state(choices), top, folder, worker_pages, pictures, owner)

    @public_call
    def review(
        self,
        *,
        out: Annotated[
            StrPath | None,
            output(
                "The folder for the decisions on loose files. Default: the one that `ycbb workers` "
                "wrote, or else workers, beside the answers."
            ),
        ] = None,
        port: Annotated[int | None, Help("The port to serve on. Default: a free one.")] = None,
        decisions: DecisionFiles = None,
        copies: Copies = None,
        verified: Verified = None,
        skip_contested: SkipContested = None,
        **pictures: Unpack[PictureOptions],
    ) -> "Reviewing":
        """Serve a page on which to decide answers and correct boxes, until the result is closed."""
        from ycbb.campaign.review.desk import usual_folder
        from ycbb.campaign.review.server import serve

        check_keywords(pictures, PictureOptions)
        check_range(0, 65535, port=port)
        check_range(1, 100, copies=copies)
        if out and self._sources.folder:
            cause = "a campaign keeps its decisions in its own folder"
            raise InputError(cause, remedy="Leave out " + option("out") + ".")
        choices = Choices(
            skip_contested=skip_contested,
            copies=copies,
            verified=verified,
            decisions=paths_in(decisions or None),
            workers_folder=Path(out) if out else usual_folder(self._sources),
        )
        return serve(self._sources, choices, pictures, port or 0)

    @public_call
    def merge(
        self,
        *,
        out: Annotated[
            StrPath | None,
            output("The reference to write, as JSON. Default for a campaign: its dataset.json."),
        ] = None,
        public: Annotated[StrPath | None, output("Also write the copy with boxes removed.")] = None,
        decisions: DecisionFiles = None,
        worker_ids: Annotated[
            bool, Help("Keep workers' names in the output. By default they become numbers.")
        ] = False,
        copies: Copies = None,
        queue: Annotated[
            StrPath | None,
            Help(
                "Where to write the list of segments for a person to check. Default: OUT's name "
                "with .review.csv.",
                Section.VERIFYING,
                is_output=True,
            ),
        ] = None,
        verifier: Annotated[
            str | Sequence[str],
            Help("Share the queue with this verifier, whose answers count.", Section.VERIFYING),
        ] = (),
        top: Top = 0,
        verified: Verified = None,
        skip_contested: SkipContested = None,
    ) -> merging.Merged:
        """Fuse the answers into one reference, with a queue of segments to review."""
        check_range(0, top=top)
        check_range(1, 100, copies=copies)
        outputs = merging.Outputs.of(self._sources.folder, out=out, public=public, queue=queue)
        choices = Choices(
            skip_contested=skip_contested,
            copies=copies,
            verified=verified,
            verifiers=items_of(verifier),
            decisions=paths_in(decisions or None),
            merged=outputs.dataset,
        )
        with one_writer(self._sources.folder):
            state = self._state(choices)
            return merging.merge(state, outputs, choices.verifiers, top=top, worker_ids=worker_ids)
