"""Verdicts and consensus on real crowds, and on a video campaign that errs as one of them does."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.core.dataset import assemble
from ycbb.core.geometry import CORNERS, has_area, iou
from ycbb.core.tables import Answers, Tracks
from ycbb.core.vocabulary import load_vocabulary
from ycbb.quality.clustering import SAME_OBJECT_IOU
from ycbb.quality.gold import check_against_gold
from ycbb.quality.matching import Matching
from ycbb.quality.track_comparison import Rule

NEEDS_DATA = True
GOOD_F1, POOR_F1, LEAST_ANSWERS = 0.75, 0.45, 5
_BATCHES, _TRIES, _KEYFRAME_STEP = 4, 3, 5


def corners(boxes: pd.DataFrame) -> np.ndarray:
    return boxes[list(CORNERS)].to_numpy(float)


def f1(found: pd.DataFrame, gold: pd.DataFrame, labels: bool = True) -> float:
    hit = iou(corners(gold)[:, None], corners(found)[None]) >= 0.5
    if labels:
        hit &= gold.label.to_numpy(object)[:, None] == found.label.to_numpy(object)
    return 2 * hit[linear_sum_assignment(hit, maximize=True)].sum() / sum(hit.shape)


def mean_f1(merged: ycbb.Result, gold: pd.DataFrame, labels: bool = True) -> float:
    found = merged.to_pandas()
    scores = [f1(found[found.video == name], own, labels) for name, own in gold.groupby("video")]
    return float(np.mean(scores))


def worker_f1(answers: pd.DataFrame, gold: pd.DataFrame) -> pd.Series:
    """Each worker's mean, among those with enough answers."""
    scores = answers.groupby(["worker", "video"]).apply(
        lambda own: f1(own, gold[gold.video == own.name[1]])
    )
    by_worker = scores.groupby("worker")
    return by_worker.mean()[by_worker.size() >= LEAST_ANSWERS]


def with_a_fifth_as_gold(
    answers: pd.DataFrame, gold: pd.DataFrame, offset: int
) -> tuple[float, float, int]:
    """F1 on the other images with that gold and with none, and how many images were dropped."""
    is_given = gold.video.isin(gold.video.unique()[offset::5])
    taught = ycbb.Campaign(answers, gold=gold[is_given]).merge()
    scores = (mean_f1(each, gold[~is_given]) for each in (taught, ycbb.Campaign(answers).merge()))
    return *scores, answers.video.nunique() - taught.segments


def doubtful_share(answers: pd.DataFrame, gold: pd.DataFrame, most_answers: int) -> float:
    """Of the other images, with each fifth as gold and only the first answers to the rest."""
    turn = answers.groupby("video").worker.transform(lambda own: pd.factorize(own)[0])
    marked = published = 0
    for offset in range(5):
        given = gold.video.unique()[offset::5]
        kept = answers[answers.video.isin(given) | (turn < most_answers)]
        merged = ycbb.Campaign(kept, gold=gold[gold.video.isin(given)]).merge()
        marked += sum(each["video"] not in given for each in merged.to_dict()["doubtful"])
        published += sum(video not in given for video in merged.dataset.videos.id)
    return marked / published


def verdict_shares(answers: pd.DataFrame, gold: pd.DataFrame) -> tuple[float, float, float]:
    """Of good workers' answers rejected, of poor workers' accepted, and of all sent to review."""
    decisions = pd.DataFrame(ycbb.Campaign(answers, gold=gold).workers().to_dict()["decisions"])
    skill, decision = decisions.worker.map(worker_f1(answers, gold)), decisions.decision
    return (
        (decision[skill >= GOOD_F1] == "reject").mean(),
        (decision[skill < POOR_F1] == "accept").mean(),
        (decision == "review").mean(),
    )


@dataclass(frozen=True)
class Habits:
    finds: float
    invents: float
    """For each real object."""
    errors: np.ndarray
    """Of each corner of each box, as a share of the true box's side."""


def habits_of(answers: pd.DataFrame, gold: pd.DataFrame) -> Habits:
    errors, objects = [], 0
    for video, own in answers.groupby("video"):
        true, drawn = corners(gold[gold.video == video]), corners(own)
        overlap = iou(true[:, None], drawn[None])
        objects += len(true)
        for t, d in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
            if overlap[t, d] >= SAME_OBJECT_IOU / 2:
                errors.append((drawn[d] - true[t]) / np.tile(true[t, 2:] - true[t, :2], 2))
    return Habits(len(errors) / objects, (len(answers) - len(errors)) / objects, np.array(errors))


def simulated(
    truth: ycbb.Dataset, crew: dict[str, Habits], answers_each: int, seed: int
) -> tuple[ycbb.Dataset, ycbb.Dataset]:
    """The answers, in which a track's id is its row in the truth, and the gold clips.

    A worker makes one of their real errors at each keyframe, and the tool interpolates. What they
    invent is a track from another segment.
    """
    rng, rows, xyxy, tracks, answers = np.random.default_rng(seed), [], [], [], []
    is_short = (truth.segments.frames <= np.median(truth.segments.frames)) & (
        np.diff(truth.answer_tracks) >= 2
    )
    clips = rng.choice(np.flatnonzero(is_short), _BATCHES, replace=False)
    jobs = [(name, clip, k) for k, clip in enumerate(clips) for name in crew for _ in range(_TRIES)]
    for segment in np.setdiff1d(np.arange(len(truth.segments)), clips):
        jobs += [
            (str(name), segment, segment % _BATCHES)
            for name in rng.choice(list(crew), answers_each, replace=False)
        ]
    for name, segment, batch in jobs:
        habits, real = crew[name], np.arange(*truth.answer_tracks[segment : segment + 2])
        invented = rng.integers(len(truth.tracks), size=rng.poisson(habits.invents * len(real)))
        for track in (*real[rng.random(len(real)) < habits.finds], *invented):
            own = np.arange(*truth.track_boxes[track : track + 2])
            own = own[
                truth.in_view[own] & (truth.boxes.frame[own] < truth.segments.frames[segment])
            ]
            frames, true = truth.boxes.frame[own], truth.boxes.xyxy[own]
            keyframes = np.arange(
                0, truth.segments.frames[segment] + _KEYFRAME_STEP, _KEYFRAME_STEP
            )
            errors = rng.choice(habits.errors, len(keyframes))
            error = np.stack([np.interp(frames, keyframes, each) for each in errors.T], axis=1)
            xyxy.append((true + error * np.tile(true[:, 2:] - true[:, :2], 2)).round())
            rows.append(own)
            tracks.append(
                {
                    "answer": len(answers),
                    "label": truth.tracks.label[track],
                    "id": str(track) if track in real else None,
                }
            )
        answers.append({"segment": segment, "worker": name, "batch": f"batch{batch}"})
    track = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    boxes = truth.boxes.take(np.concatenate(rows)).replace(track=track, xyxy=np.concatenate(xyxy))
    work = assemble(
        truth.videos, truth.segments, Answers.from_rows(answers), Tracks.from_rows(tracks), boxes
    )
    return work, truth.select(segments=np.isin(np.arange(len(truth.segments)), clips))


def video_f1(found: ycbb.Dataset, truth: ycbb.Dataset) -> float:
    """The mean over answers; a segment with none scores 0."""
    attempts = check_against_gold(found, truth, Rule(), load_vocabulary()).attempts
    return sum(each.score for each in attempts) / max(len(attempts), len(truth.segments))


def fused_objects(work: ycbb.Dataset, truth: ycbb.Dataset) -> tuple[int, int]:
    """Objects made of tracks of two real objects: with different labels, and with the same."""
    matching = Matching(work, load_vocabulary())
    members = pd.DataFrame(
        {"cluster": matching.cluster, "real": work.tracks.id, "label": matching.track_class}
    )
    counts = members.dropna().groupby("cluster").nunique()
    return int((counts.label > 1).sum()), int(((counts.real > 1) & (counts.label == 1)).sum())


def video_campaign(context: Context) -> tuple[ycbb.Dataset, ycbb.Dataset, ycbb.Dataset, pd.Series]:
    answers, gold = (pd.read_csv(context.data / f"real/crowd/{n}.csv") for n in ("answers", "gold"))
    skill = worker_f1(answers, gold)
    crew = {name: habits_of(answers[answers.worker == name], gold) for name in skill.index}
    truth = ycbb.load(context.validation_boxes)
    shows = truth.in_view & has_area(truth.boxes.xyxy)
    truth = truth.select(tracks=np.bincount(truth.boxes.track, shows, len(truth.tracks)) > 0)
    truth = truth.select(segments=np.diff(truth.answer_tracks) > 0)
    return *simulated(truth, crew, answers_each=5, seed=1), truth, skill


def _to_review(campaign: ycbb.Campaign) -> float:
    counts = campaign.workers().decision_counts
    return counts["review"] / sum(counts.values())


def run(context: Context) -> Iterator[Row]:
    answers, gold = (pd.read_csv(context.data / f"real/crowd/{n}.csv") for n in ("answers", "gold"))
    fifths = np.array([with_a_fifth_as_gold(answers, gold, offset) for offset in range(5)])
    gains = fifths[:, 0] - fifths[:, 1]
    yield Row("crowd, with no gold: F1", fifths[:, 1].mean())
    yield Row(
        "crowd, a fifth as gold: the least gain in F1 on the rest",
        gains.min(),
        f"each fifth: {gains.round(4)}",
        at_least=-0.005,
    )
    yield Row("crowd: images dropped", fifths[:, 2].sum(), at_most=0)
    good, poor, reviewed = verdict_shares(answers, gold)
    yield Row("crowd, all the gold: good workers' answers rejected", good, at_most=0.05)
    yield Row("crowd, all the gold: poor workers' answers accepted", poor, at_most=0.05)
    yield Row("crowd, all the gold: answers to review", reviewed)
    a_fifth = gold[gold.video.isin(gold.video.unique()[::5])]
    yield Row(
        "crowd, a fifth as gold: answers to review",
        _to_review(ycbb.Campaign(answers, gold=a_fifth)),
    )
    doubtful = doubtful_share(answers, gold, len(answers))
    yield Row("crowd, a fifth as gold: images that are doubtful", doubtful, at_most=0.1)
    yield Row("the same with one answer to each", doubtful_share(answers, gold, 1))

    answers, gold = (
        pd.read_csv(context.data / f"real/experts/{n}.csv") for n in ("answers", "gold")
    )
    merged = ycbb.Campaign(answers).merge()
    yield Row(
        "experts: F1 with labels",
        mean_f1(merged, gold),
        f"{merged.boxes} boxes for {len(gold)}",
        at_least=0.63,
    )
    yield Row("experts: F1 without", mean_f1(merged, gold, labels=False), at_least=0.82)
    yield Row("experts: share marked doubtful", doubtful_share(answers, gold, len(answers)))

    work, clips, truth, skill = video_campaign(context)
    is_task = truth.segments_in(clips) < 0
    tasks, truth = work.select(segments=is_task), truth.select(segments=is_task)
    campaign, one_worker = ycbb.Campaign(work, gold=clips), video_f1(tasks, truth)
    plain = video_f1(ycbb.Campaign(work).merge().dataset, truth)
    detail = "the target is the mean worker"
    yield Row("video: consensus F1 without gold", plain, detail, at_least=one_worker)
    merged = campaign.merge()
    yield Row(
        "video: consensus F1 with gold",
        video_f1(merged.dataset, truth),
        detail,
        at_least=one_worker,
    )
    yield Row("video: segments that are doubtful", merged.segments_doubtful / merged.segments)
    yield Row("video: answers to review", _to_review(campaign))
    across, within = fused_objects(tasks, truth)
    yield Row("video: objects fused across labels", across, f"of {len(truth.tracks):,}", at_most=0)
    yield Row("video: objects fused within a label", within, "two objects of one name in one place")
    careful = skill.index[skill >= GOOD_F1]
    attempts = campaign.check_gold().to_pandas().query("worker in @careful")
    passed = attempts.groupby(["worker", "batch"]).passed.any()
    yield Row(
        "video: careful workers whom the rule fails in a batch",
        (~passed).groupby("worker").any().sum(),
        f"of {len(careful)}; {(~passed).sum()} of {len(passed)} batches, {_TRIES} tries each",
    )
    decisions = pd.DataFrame(campaign.workers().to_dict()["decisions"]).query("worker in @careful")
    yield Row(
        "video: careful workers' answers rejected",
        (decisions.decision == "reject").mean(),
        f"{(decisions.decision == 'review').mean():.0%} go to review",
    )
