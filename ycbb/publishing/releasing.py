"""Releasing a benchmark."""

from collections.abc import Sequence
from pathlib import Path

from ycbb.campaign.folder import RELEASE, Folder
from ycbb.campaign.releasing import campaign_files, campaign_in, merged_for_release
from ycbb.core.arrays import Floats
from ycbb.core.benchmark import Benchmark, vocabulary_of
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.limits import check_range
from ycbb.core.messages import Message, option
from ycbb.core.names import as_places
from ycbb.core.storage.files import protecting_inputs
from ycbb.core.storage.locks import one_writer
from ycbb.core.tables import DOUBTFUL
from ycbb.core.warnings import on_result
from ycbb.formats.inputs import Data, StrPath, captioned, paths_in
from ycbb.publishing.details import QUESTIONS, Form, form_for
from ycbb.publishing.fitness import refuse_unfit
from ycbb.publishing.history import (
    History,
    is_release,
    published_segments,
    refuse_moved_videos,
    refuse_within_release,
)
from ycbb.publishing.leaving_out import Kept
from ycbb.publishing.opening import with_releases_opened
from ycbb.publishing.private_paths import TEST_REFERENCE, private_beside
from ycbb.publishing.public_copy import in_order_of_id
from ycbb.publishing.release import Release, make_release
from ycbb.publishing.splits import Splits, choose_splits, parse_shares
from ycbb.report.results import Result
from ycbb.report.tables import Block, Table
from ycbb.scoring.protocols import OWN_IOU, OWN_PROTOCOL, protocol_for
from ycbb.stats.checking import check


@protecting_inputs()
def release(
    data: Data,
    out: StrPath | None = None,
    *,
    captions: Data | None = None,
    vocabulary: StrPath | None = None,
    splits: str | Sequence[float] | None = None,
    seed: int = 0,
    previous: StrPath | Sequence[StrPath] | None = None,
    private: StrPath | None = None,
    details: StrPath | None = None,
    protocol: str = OWN_PROTOCOL,
    iou: float = OWN_IOU,
    keep_doubtful: bool = False,
) -> Result:
    """Check a dataset, and write it as a folder to upload. Test boxes go to `private`, beside it.

    `splits` deals the videos in these shares of training, validation and testing, even where they
    have subsets. Every video that a release in `previous` has ever dealt keeps its split. The
    files state the benchmark's name, vocabulary and protocol, so that users need not.
    Doubtful segments are left out, unless `keep_doubtful` publishes them, marked.

    A campaign's folder is merged afresh. Its `out` is its own `release` unless another is named,
    and it remembers each video's split.
    """
    check_range(0, seed=seed)
    shares = None if splits is None else parse_shares(splits)
    earlier = paths_in(previous or None)
    home = campaign_in(data)
    public_folder = _public_folder(out, home)
    private_folder = _private_folder(public_folder, private)

    # The folder above is held too, since releases that lie side by side must agree.
    with one_writer(home, public_folder, private_folder, public_folder.resolve().parent):
        campaign = Folder(home) if home else None
        earlier_private = private_beside(earlier[-1]) if earlier else None
        form = form_for(private_folder, Path(details) if details else None, earlier_private, home)
        merged, notes, way_to_accept = merged_for_release(campaign) if campaign else (None, [], "")
        dataset = captioned(merged or with_releases_opened(data), captions)
        benchmark = _benchmark(dataset, protocol, iou, vocabulary)
        refuse_unfit(dataset)
        kept = Kept.of(in_order_of_id(dataset), keep_doubtful, way_to_accept)
        published = {key for each in (public_folder, *earlier) for key in published_segments(each)}
        expected = campaign.published if campaign else set()
        kept.refuse_dropping(published | expected, expected, keep_doubtful)
        checked = check(kept.dataset, vocabulary=vocabulary, limit=3)
        if not checked.ok:
            return _unwritten(checked)

        chosen, history = _deal(kept.dataset, shares, seed, earlier, campaign, public_folder)
        kept = kept.without_shown_gold(chosen.by_video)
        answers = {"name": benchmark.name, **form.answers} if benchmark.name else form.answers
        made = make_release(kept, chosen, history, benchmark, answers)
        others = list(form.copies.items())
        if campaign and merged:
            others += campaign_files(campaign, merged, kept.dataset, chosen, history)
        made.write(public_folder, private_folder, others)

    gaps = [question.key for question in QUESTIONS if question.key not in answers]
    doubtful = int(kept.dataset.segments.cells(DOUBTFUL).astype(bool).sum())
    reference = private_folder / TEST_REFERENCE if made.private else None
    warnings = [*notes, *checked.messages, *made.warnings, *form.warnings]
    facts = {
        "written": True,
        "errors": checked.errors,
        "findings": checked.findings,
        "folder": public_folder,
        "private": private_folder,
        "test_reference": reference,
        "files": sorted(made.public),
        "splits": made.counts,
        "gaps": gaps,
        "segments_doubtful": doubtful,
        "left_out": {
            "doubtful": as_places(kept.doubtful),
            "unseen": as_places(kept.unseen),
            "shown_gold": as_places(kept.shown_gold),
        },
        "warnings": [*warnings, *_things_to_do(checked, form, gaps, doubtful)],
    }
    blocks = _blocks(made, chosen, len(kept.doubtful), doubtful, public_folder, reference)
    rows = [{"split": name} | size for name, size in made.counts.items()]
    return Result(facts, blocks, table=rows)


def _public_folder(out: StrPath | None, campaign: Path | None) -> Path:
    if out:
        return Path(out)
    if campaign:
        return campaign / RELEASE
    raise InputError("the release needs a folder", remedy="Name it with " + option("out") + ".")


def _private_folder(out: Path, given: StrPath | None) -> Path:
    private = Path(given or private_beside(out))
    public, secret = out.resolve(), private.resolve()
    if secret.is_relative_to(public) or public.is_relative_to(secret):
        cause = "the private folder and the release must lie outside each other"
        raise InputError(cause, file=private, remedy="Name another with " + option("private") + ".")
    refuse_within_release(private, "the private folder")
    return private


def _benchmark(
    dataset: Dataset, protocol: str, iou: float, vocabulary: StrPath | None
) -> Benchmark:
    own = Benchmark.of(dataset)
    rules = protocol_for(dataset, protocol, iou)
    classes = vocabulary_of(dataset, vocabulary) if vocabulary or own.vocabulary else None
    return Benchmark(own.name, rules.name, rules.hit.threshold, classes)


def _unwritten(checked: Result) -> Result:
    facts = {
        "written": False,
        "errors": checked.errors,
        "findings": checked.findings,
        "warnings": checked.messages,
    }
    lines = [*checked.blocks, "Nothing was written: correct the errors first."]
    return Result(facts, lines, False, table=checked.rows)


def _deal(
    dataset: Dataset,
    shares: Floats | None,
    seed: int,
    earlier: Sequence[Path],
    campaign: Folder | None,
    out: Path,
) -> tuple[Splits, History]:
    """Choose each video's split, and return the history that the release passes on."""
    named = [History.read(folder).splits for folder in reversed(earlier)]
    history = History.of(*named, campaign.record.splits if campaign else {})
    inherited = history.of_videos(dataset.videos.id)
    is_all_here = len(inherited) == len(history.splits)
    method = campaign.record.split_method if campaign and is_all_here and not named else ""
    chosen = choose_splits(dataset, shares, seed, inherited, method)
    refuse_moved_videos(out, chosen.by_video, inherited, earlier)
    if is_release(out):
        history = History.of(history.splits, History.read(out).splits)
    return chosen, history.with_videos(chosen.by_video)


def _things_to_do(checked: Result, form: Form, gaps: Sequence[str], doubtful: int) -> list[Message]:
    warnings = []
    if kinds := [f"{finding.kind} ({finding.count:,})" for finding in checked.findings]:
        warnings.append(Message("findings", f"`ycbb check` warns of: {'; '.join(kinds)}."))
    if gaps:
        warnings.append(
            Message(
                "gaps in the card",
                f"README.md has {counted(len(gaps), 'gap')} marked TODO: {', '.join(gaps)}. "
                f"Answer them in {form.path}, and release again.",
            )
        )
    if doubtful:
        text = (
            f"The release marks {counted(doubtful, 'segment')} as doubtful, since no trusted "
            "answer vouches for their boxes. Have them annotated again or verified, and "
            "release again."
        )
        warnings.append(on_result("doubtful", text))
    return warnings


def _blocks(
    made: Release, splits: Splits, left_out: int, marked: int, out: Path, reference: Path | None
) -> list[Block]:
    columns = {"videos": "Videos", "segments": "Segments", "tracks": "Objects", "boxes": "Boxes"}
    rows = [[name, *(f"{size[k]:,}" for k in columns)] for name, size in made.counts.items()]
    blocks: list[Block] = [
        Table("Splits", ["Split", *columns.values()], rows),
        splits.method,
        f"Doubtful segments: {left_out:,} left out, and {marked:,} published with a mark.",
        f"Wrote {counted(len(made.public), 'file')} to upload to {out}.",
    ]
    if reference:
        blocks.append(f"The test boxes are in {reference}. Back that folder up; never publish it.")
    return blocks
