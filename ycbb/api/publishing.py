"""Releasing a benchmark, and saying what changed between two versions of one."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from ycbb.api import inputs
from ycbb.api.datasets import check
from ycbb.api.inputs import Data, StrPath, opened
from ycbb.api.methods import takes_reading
from ycbb.api.results import Result
from ycbb.api.scoring import Score, score
from ycbb.core.benchmark import Benchmark, vocabulary_of
from ycbb.core.combine import as_same_clip
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted
from ycbb.core.files import protecting_inputs, write_file
from ycbb.core.suffixes import suffix_of
from ycbb.core.tables import DOUBTFUL
from ycbb.core.warnings import on_result, reworded, without_effect
from ycbb.publishing import flat_tables
from ycbb.publishing.change_lines import caveats, change_blocks
from ycbb.publishing.changes import TOLERANCE_PX, Changes
from ycbb.publishing.places import TEST_REFERENCE, private_beside
from ycbb.publishing.public_copy import in_order_of_id
from ycbb.publishing.splits import choose_splits, parse_shares
from ycbb.report.score_tables import score_movement
from ycbb.report.tables import Block, Table
from ycbb.scoring.protocols import OWN_IOU, OWN_PROTOCOL, protocol_for, stated
from ycbb.scoring.reading.options import Reading, ReadingOptions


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
) -> Result:
    """Check a dataset, and write it as a folder to upload. Test boxes go to `private`, beside it.

    `splits` deals the videos in these shares of training, validation and testing, even where they
    have subsets. Every video that a release in `previous` has ever dealt keeps its split.
    Its files state the
    benchmark's name, vocabulary and protocol, so that users need not.

    A campaign's folder is merged afresh. Its `out` is its own `release` unless another is named,
    and it remembers each video's split.
    """
    from ycbb.api.campaign_release import campaign_in, keep_merged, merged_for_release
    from ycbb.campaign.folder import RELEASE
    from ycbb.campaign.status import checksum
    from ycbb.publishing.details import QUESTIONS, form_for
    from ycbb.publishing.history import History, is_release, refuse_moved_videos
    from ycbb.publishing.release import make_release

    inputs.check_range(0, seed=seed)
    shares = None if splits is None else parse_shares(splits)
    earlier_releases = inputs.paths_in(previous or None)
    campaign = campaign_in(data)
    if not out and campaign:
        out = campaign.path / RELEASE
    if not out:
        raise InputError("the release needs a folder", remedy="Name it with `out=`.")
    private = _private_folder(out := Path(out), private)
    form = form_for(
        private,
        Path(details) if details else None,
        private_beside(earlier_releases[-1]) if earlier_releases else None,
        campaign.path if campaign else None,
    )
    merged, notes = merged_for_release(campaign) if campaign else (None, [])
    dataset, answers = (
        inputs.captioned(merged or inputs.with_releases_opened(data), captions),
        form.answers,
    )
    rules = protocol_for(dataset, protocol, iou)
    classes = vocabulary_of(dataset, vocabulary)
    own = Benchmark.of(dataset)
    answers = {"name": own.name, **answers} if own.name else answers
    listed = classes if vocabulary or own.vocabulary else None
    benchmark = Benchmark(own.name, rules.name, rules.hit.threshold, listed)
    dataset.require_one_answer("a release")
    if not len(dataset.boxes):
        raise InputError("there are no boxes to release", file=dataset.origin.file)
    checked = check(dataset, vocabulary=vocabulary, limit=3)
    facts = {"written": checked.ok, "errors": checked.errors, "findings": checked.findings}
    if not checked.ok:
        lines = [*checked.blocks, "Nothing was written: correct the errors first."]
        return Result(facts | {"warnings": checked.notices}, lines, False, table=checked.rows)

    dataset = in_order_of_id(dataset)
    remembered: Mapping[str, str] = campaign.record.splits if campaign else {}
    named = [History.read(folder).splits for folder in reversed(earlier_releases)]
    history = History.of(*named, remembered)
    inherited = history.of_videos(dataset.videos.id)
    is_all_here = len(inherited) == len(history.splits)
    how = campaign.record.split_method if campaign and is_all_here and not named else ""
    chosen = choose_splits(dataset, shares, seed, inherited, how)
    refuse_moved_videos(out, chosen.by_video, inherited, earlier_releases)
    if is_release(out):
        history = History.of(history.splits, History.read(out).splits)
    history = history.with_videos(chosen.by_video)
    made = make_release(dataset, chosen, history, benchmark, answers)
    made.write(out, private, form.copies)
    if campaign and merged:
        keep_merged(campaign, merged)
        campaign.update(
            splits=history.without(chosen.by_video) | chosen.by_video,
            split_method=chosen.method,
            released=checksum(merged),
        )

    warnings = [*notes, *checked.notices, *made.warnings, *form.warnings]
    if kinds := [f"{finding.kind} ({finding.count:,})" for finding in checked.findings]:
        warnings.append(f"`ycbb check` warns of: {'; '.join(kinds)}.")
    if gaps := [question.key for question in QUESTIONS if question.key not in answers]:
        warnings.append(
            f"README.md has {counted(len(gaps), 'gap')} marked TODO: {', '.join(gaps)}. "
            f"Answer them in {form.path}, and release again."
        )
    doubtful = int(dataset.segments.cells(DOUBTFUL).astype(bool).sum())
    if doubtful:
        text = (
            f"The release marks {counted(doubtful, 'segment')} as doubtful, since no sound answer "
            "vouches for their boxes. Have them annotated again or verified, and release again."
        )
        warnings.append(on_result("doubtful", text))
    columns = {"videos": "Videos", "segments": "Segments", "tracks": "Objects", "boxes": "Boxes"}
    rows = [[name, *(f"{size[k]:,}" for k in columns)] for name, size in made.counts.items()]
    blocks: list[Block] = [
        Table("Splits", ["Split", *columns.values()], rows),
        chosen.method,
        f"Doubtful segments, which have no sound answer: {doubtful:,}.",
        f"Wrote {counted(len(made.public), 'file')} to upload to {out}.",
    ]
    reference = private / TEST_REFERENCE if made.private else None
    if reference:
        blocks.append(f"The test boxes are in {reference}. Back that folder up; never publish it.")
    places = {"folder": out, "private": private, "test_reference": reference}
    contents = {"files": sorted(made.public), "splits": made.counts, "gaps": gaps}
    return Result(
        facts | places | contents | {"segments_doubtful": doubtful, "warnings": warnings},
        blocks,
        table=[{"split": name} | size for name, size in made.counts.items()],
    )


def _private_folder(out: Path, given: StrPath | None) -> Path:
    private = Path(given or private_beside(out))
    public, secret = out.resolve(), private.resolve()
    if secret.is_relative_to(public) or public.is_relative_to(secret):
        cause = "the private folder and the release must lie outside each other"
        raise InputError(cause, file=private, remedy="Name another with `private=`.")
    return private


@takes_reading()
@protecting_inputs()
def diff(
    old: Data,
    new: Data,
    *,
    predictions: Data | None = None,
    protocol: str = OWN_PROTOCOL,
    iou: float = OWN_IOU,
    vocabulary: StrPath | None = None,
    captions: Data | None = None,
    tolerance: float = TOLERANCE_PX,
    limit: int = 20,
    out: StrPath | None = None,
    **reading: Unpack[ReadingOptions],
) -> Result:
    """What was added, removed and changed, and how the score of `predictions` moves.

    A corner may move by `tolerance` pixels. `out` is a CSV of the boxes that differ.
    """
    inputs.check_range(0, limit=limit)
    if not tolerance >= 0:
        raise InputError(f"`tolerance=` must be 0 or more, not {tolerance:g}")
    if out:
        suffix_of(out, [".csv"], "the table of changed boxes")
    protocol_for(None, protocol, iou)
    settings = Reading.parse(**reading).settings
    before, after = _version(old), _version(new)
    for side in (before, after):
        side.require_one_answer("a version to compare")
    after = as_same_clip(after, before)
    changes = Changes(before, after, vocabulary_of(after, vocabulary), tolerance)
    blocks, counts = change_blocks(changes, limit), changes.counts
    warnings = [*before.notices, *after.notices, *caveats(changes)]
    facts: dict[str, Any] = {
        "differ": bool(changes.listed),
        **counts.pop("boxes"),
        **counts,
        "reordered_segments": len(changes.reordered_segments),
        "changes": changes.listed,
    }
    moves = None
    if predictions is None:
        rules, threshold = stated(protocol, iou)
        given = {"protocol": rules, "iou": threshold is not None, "captions": captions is not None}
        warnings += without_effect("without `predictions=`", **given, **settings)
    else:
        was, now = (
            score(
                side,
                predictions,
                protocol=protocol,
                iou=iou,
                vocabulary=vocabulary,
                captions=captions,
                **reading,
            )
            for side in (before, after)
        )
        facts["score"], moves, shown = score_movement(was, now)
        blocks.append(shown)
        warnings += [*_of_version("old", was, now), *_of_version("new", now, was)]
    if out:
        write_file(Path(out), flat_tables.as_csv(flat_tables.changed_boxes(changes)))
        blocks.append(f"Wrote {counted(sum(changes.box_counts.values()), 'box')} to {out}.")

    table = partial(flat_tables.changed_frame, changes)
    facts["warnings"] = warnings
    return Result(facts, blocks, not changes.listed, table=table, csv=moves)


def _version(data: Data) -> Dataset:
    """A release's folder stands for its public annotations."""
    return opened(inputs.with_releases_opened(data, with_test_boxes=False))


def _of_version(name: str, own: Score, other: Score) -> Iterator[str]:
    for text in own.notices:
        is_shared = text in other.warnings
        yield text if is_shared else reworded(text, f"On the {name} version: {text}", group=name)
