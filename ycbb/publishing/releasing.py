"""Releasing a benchmark."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

from ycbb.core.benchmark import Benchmark, vocabulary_of
from ycbb.core.dataset import Counts, Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, option
from ycbb.core.names import Key, Place, as_places
from ycbb.core.options import Help, check_keywords
from ycbb.core.storage.locks import one_writer
from ycbb.core.tables import DOUBTFUL
from ycbb.core.warnings import on_result
from ycbb.formats import options as opt
from ycbb.formats.inputs import StrPath, captioned, paths_in
from ycbb.publishing.details import QUESTIONS, Form, form_for
from ycbb.publishing.fitness import refuse_unfit
from ycbb.publishing.history import (
    History,
    is_release,
    published_segments,
    refuse_moved_videos,
    refuse_within_release,
)
from ycbb.publishing.leaving_out import Releasable
from ycbb.publishing.private_paths import TEST_REFERENCE, private_beside
from ycbb.publishing.public_copy import in_order_of_id
from ycbb.publishing.release import make_release
from ycbb.publishing.splits import Splits, choose_splits, parse_shares
from ycbb.report.results import Result, data_frame, not_in_json, result
from ycbb.report.tables import Block, Table
from ycbb.scoring.protocols import ProtocolName, Threshold, protocol_for
from ycbb.stats.checking import Checked, check
from ycbb.stats.lint import Finding

if TYPE_CHECKING:
    import pandas as pd


class ReleaseOptions(TypedDict, total=False):
    captions: opt.Captions
    splits: Annotated[
        str | Sequence[float] | None,
        Help(
            "Shares of training, validation and testing. Default: the data's own subsets, else "
            "70,15,15."
        ),
    ]
    seed: Annotated[int, Help("The seed by which videos are dealt to the splits. Default: 0.")]
    previous: Annotated[
        StrPath | Sequence[StrPath] | None,
        Help("The earlier release, whose splits and details.yaml are to be kept."),
    ]
    private: Annotated[StrPath | None, Help("Where the test boxes go. Default: OUT-private.")]
    details: Annotated[
        StrPath | None,
        Help(
            "Your answers on licence, pay and so on. Default: details.yaml in the private folder."
        ),
    ]
    keep_doubtful: Annotated[
        bool, Help("Publish doubtful segments, marked. By default they are left out.")
    ]
    vocabulary: opt.Vocabulary
    protocol: ProtocolName
    iou: Threshold


@dataclass(frozen=True)
class ReleaseKeeper:
    """What a campaign knows of its earlier releases, and how it keeps this one."""

    home: Path | None = None
    published: Set[Key] = frozenset()
    splits: Mapping[str, str] = field(default_factory=dict)
    split_method: str = ""
    way_to_accept: str = ""
    """The step by which a person can vouch for the doubtful work."""
    gold_in_use: Set[Key] = frozenset()
    """The gold of batches that still wait for workers, who could copy it from a release."""
    files_for: Callable[[Dataset, Splits, History], list[tuple[Path, bytes]]] = lambda *_: []


@result
class Released(Result):
    """If the check finds an error, nothing is written, and only the first three fields are set."""

    written: bool
    errors: int
    findings: list[Finding]
    folder: Path | None = None
    private: Path | None = None
    test_reference: Path | None = None
    files: list[str] = field(default_factory=list)
    splits: dict[str, Counts] = field(default_factory=dict)
    """The size of each, private boxes included."""
    gaps: list[str] = field(default_factory=list)
    """The card's questions that have no answer."""
    segments_doubtful: int = 0
    """Those that were published with that mark."""
    left_out: dict[str, list[Place]] = field(default_factory=dict)
    """The segments that were `doubtful`, `unseen`, `shown_gold` or `gold_in_use`."""
    checked: Checked = not_in_json()
    split_method: str = not_in_json(default="")

    @property
    def ok(self) -> bool:
        return self.written

    def _blocks(self) -> Iterator[Block]:
        if not self.written:
            yield from self.checked._blocks()
            yield "Nothing was written: correct the errors first."
            return
        rows = [
            [
                name,
                *(f"{n:,}" for n in (own["videos"], own["segments"], own["tracks"], own["boxes"])),
            ]
            for name, own in self.splits.items()
        ]
        yield Table("Splits", ["Split", "Videos", "Segments", "Objects", "Boxes"], rows)
        yield self.split_method
        yield (
            f"Doubtful segments: {len(self.left_out['doubtful']):,} left out, and "
            f"{self.segments_doubtful:,} published with a mark."
        )
        yield f"Wrote {counted(len(self.files), 'file')} to upload to {self.folder}."
        if path := self.test_reference:
            yield f"The test boxes are in {path}. Back that folder up; never publish it."

    def to_pandas(self) -> "pd.DataFrame":
        if not self.written:
            return self.checked.to_pandas()
        return data_frame({"split": name, **size} for name, size in self.splits.items())


def release_dataset(
    dataset: Dataset, out: Path, options: ReleaseOptions, keeper: ReleaseKeeper
) -> Released:
    """Check a dataset, and write it as a folder to upload, with its test boxes in another."""
    check_keywords(options, ReleaseOptions)
    check_range(0, seed=options.get("seed"))
    private = _private_folder(out, options.get("private"))
    # The folder above is held too, since releases that lie side by side must agree.
    with one_writer(out, private, out.resolve().parent):
        return _release(captioned(dataset, options.get("captions")), out, private, options, keeper)


def _release(
    dataset: Dataset, out: Path, private: Path, options: ReleaseOptions, keeper: ReleaseKeeper
) -> Released:
    earlier = paths_in(options.get("previous") or None)
    details = options.get("details")
    earlier_private = private_beside(earlier[-1]) if earlier else None
    form = form_for(private, Path(details) if details else None, earlier_private, keeper.home)
    benchmark = _benchmark(dataset, options)
    refuse_unfit(dataset)
    keep_doubtful = options.get("keep_doubtful", False)
    kept = Releasable.of(in_order_of_id(dataset), keep_doubtful, keeper.way_to_accept)
    published = {key for folder in (out, *earlier) for key in published_segments(folder)}
    kept.refuse_dropping(published | set(keeper.published), keeper.published, keep_doubtful)
    checked = check(kept.dataset, vocabulary=options.get("vocabulary"), limit=3)
    found = Released(
        written=False,
        errors=checked.errors,
        findings=checked.findings,
        checked=checked,
        messages=checked.messages,
    )
    if not checked.ok:
        return found

    chosen, history = _deal(kept.dataset, out, earlier, options, keeper)
    kept = kept.without_known_gold(chosen.by_video, keeper.gold_in_use)
    answers = {"name": benchmark.name, **form.answers} if benchmark.name else form.answers
    made = make_release(kept, chosen, history, benchmark, answers)
    others = [*form.copies.items(), *keeper.files_for(kept.dataset, chosen, history)]
    made.write(out, private, others)
    found = replace(
        found,
        written=True,
        folder=out,
        private=private,
        test_reference=private / TEST_REFERENCE if made.private else None,
        files=sorted(made.public),
        splits=made.counts,
        gaps=[question.key for question in QUESTIONS if question.key not in answers],
        segments_doubtful=int(kept.dataset.segments.cells(DOUBTFUL).astype(bool).sum()),
        left_out={
            "doubtful": as_places(kept.doubtful),
            "unseen": as_places(kept.unseen),
            "shown_gold": as_places(kept.shown_gold),
            "gold_in_use": as_places(kept.gold_in_use),
        },
        split_method=chosen.method,
    )
    return found.with_warnings([*made.warnings, *form.warnings, *_things_to_do(found, form)])


def _private_folder(out: Path, given: StrPath | None) -> Path:
    private = Path(given or private_beside(out))
    public = out.resolve()
    secret = private.resolve()
    if secret.is_relative_to(public) or public.is_relative_to(secret):
        cause = "the private folder and the release must lie outside each other"
        raise InputError(cause, file=private, remedy="Name another with " + option("private") + ".")
    refuse_within_release(private, "the private folder")
    return private


def _benchmark(dataset: Dataset, options: ReleaseOptions) -> Benchmark:
    own = Benchmark.of(dataset)
    rules = protocol_for(dataset, options.get("protocol"), options.get("iou"))
    vocabulary = options.get("vocabulary")
    classes = vocabulary_of(dataset, vocabulary) if vocabulary or own.vocabulary else None
    return Benchmark(own.name, rules.name, rules.hit.threshold, classes)


def _deal(
    dataset: Dataset,
    out: Path,
    earlier: Sequence[Path],
    options: ReleaseOptions,
    keeper: ReleaseKeeper,
) -> tuple[Splits, History]:
    """Choose each video's split, and return the history that the release passes on."""
    named = [History.read(folder).splits for folder in reversed(earlier)]
    history = History.of(*named, keeper.splits)
    inherited = history.of_videos(dataset.videos.id)
    is_all_here = len(inherited) == len(history.splits)
    method = keeper.split_method if is_all_here and not named else ""
    splits = options.get("splits")
    shares = None if splits is None else parse_shares(splits)
    chosen = choose_splits(dataset, shares, options.get("seed", 0), inherited, method)
    refuse_moved_videos(out, chosen.by_video, inherited, earlier)
    if is_release(out):
        history = History.of(history.splits, History.read(out).splits)
    return chosen, history.with_videos(chosen.by_video)


def _things_to_do(released: Released, form: Form) -> Iterator[Message]:
    if kinds := [f"{finding.kind} ({finding.count:,})" for finding in released.findings]:
        yield Message("findings", f"`ycbb check` warns of: {'; '.join(kinds)}.")
    if gaps := released.gaps:
        text = (
            f"README.md has {counted(len(gaps), 'gap')} marked TODO: {', '.join(gaps)}. "
            f"Answer them in {form.path}, and release again."
        )
        yield Message("gaps in the card", text)
    if released.segments_doubtful:
        text = (
            f"The release marks {counted(released.segments_doubtful, 'segment')} as doubtful, "
            "since no trusted answer vouches for their boxes. Have them annotated again or "
            "verified, and release again."
        )
        yield on_result("doubtful", text)
