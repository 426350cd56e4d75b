"""The tracker on 13 real clips, on which its few constants were chosen."""

import shutil
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers

import ycbb
from benchmarks.measuring import YCBB, Context, Row, process_costs
from ycbb.baselines.hardware import Hardware
from ycbb.core.geometry import CORNERS
from ycbb.core.names import frame_name
from ycbb.tracking.following import Following
from ycbb.tracking.sam import DEFAULT, Tracker
from ycbb.video.images import open_image

NEEDS_DATA = True
_OBJECT, _TIMED_FRAMES = ["video", "object"], 8
Cut = dict[str, list[tuple[str, int]]]
"""For each new clip, the clip and frame that each of its frames is taken from."""


def _recut(frames: Path, folder: Path, cut: Cut) -> Path:
    shutil.rmtree(folder, ignore_errors=True), folder.mkdir()
    for video, own in cut.items():
        for k, (source, frame) in enumerate(own):
            (folder / frame_name(video, 0, k)).symlink_to(frames / frame_name(source, 0, frame))
    return folder


def _in_cut(boxes: pd.DataFrame, cut: Cut) -> pd.DataFrame:
    places = [
        (v, f, k) for v, own in cut.items() for k, (source, f) in enumerate(own) if source == v
    ]
    moved = boxes.merge(pd.DataFrame(places, columns=["video", "frame", "place"]))
    return moved.assign(frame=moved.place).drop(columns="place")


def _hits(name: str, truth: pd.DataFrame, found: object, least: float | None = None) -> Row:
    score = ycbb.score(truth, found, ci=True)
    ends = "95% interval {micro_low:.3f} to {micro_high:.3f}".format(**score.interval)
    return Row(name, score.micro_box_accuracy, f"of {score.trials}; {ends}", at_least=least)


def _from_first(truth: pd.DataFrame, frames: Path) -> tuple[pd.DataFrame, ycbb.Result]:
    """The later true boxes, and the tracker's."""
    first = truth.groupby(_OBJECT).head(1)
    return truth.drop(first.index), ycbb.track(first, frames)


def _plain_rate(pictures: list, box: np.ndarray, name: str, device: torch.device) -> float:
    model = transformers.Sam2VideoModel.from_pretrained(name).eval().to(device)
    started, side = time.perf_counter(), model.config.image_size
    pixels = torch.tensor(np.stack([each.resize((side, side)) for each in pictures])) / 255
    video = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    session = transformers.Sam2VideoInferenceSession(
        video.permute(0, 3, 1, 2), side, side, device, device, device, torch.float32
    )
    corners = torch.tensor(box * side, dtype=torch.float32).view(1, 1, 2, 2)
    prompt = {"point_coords": corners, "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(0), 0, prompt)
    session.obj_with_new_inputs = [0]
    for each in model.propagate_in_video_iterator(session, start_frame_idx=0):
        each.pred_masks.cpu()
    return len(pictures) / (time.perf_counter() - started)


def speed(pictures: list, box: np.ndarray, device: torch.device, name: str = DEFAULT) -> Row:
    """For one object, with loading left out. More objects or frames favour ycbb's short memory."""
    tracker, count, rates = Tracker(name, None, "auto", Hardware(device)), len(pictures), []
    for _ in range(2):
        started = time.perf_counter()
        following = Following(
            tracker, lambda own: ((k, pictures[k]) for k in own), np.arange(count), np.zeros(count)
        )
        list(following.boxes([{0: box}]))
        rates.append(count / (time.perf_counter() - started))
    plain = _plain_rate(pictures, box, name, device)
    detail = f"{rates[1]:.2f} against {plain:.2f} a second"
    return Row("tracking: frames a second / the plain loop", rates[1] / plain, detail, at_least=3)


def _memory(work: Path, frames: Path, first: pd.Series, length: int) -> Row:
    """One clip, played forwards and backwards for 30 frames and for 300."""
    costs, there_and_back = [], [*range(length), *range(length - 2, 0, -1)]
    for count in (30, 300):
        order = [(first.video, k) for k in islice(cycle(there_and_back), count)]
        folder = _recut(frames, work / f"looped-{count}", {first.video: order})
        given, out = work / "first-box.csv", work / f"looped-{count}.json"
        first[["video", "label", "frame", *CORNERS]].to_frame().T.to_csv(given, index=False)
        out.unlink(missing_ok=True)
        costs += process_costs([*YCBB, "track", given, "--videos", folder, "-o", out])
        assert len(ycbb.load(out).boxes) == count
    detail = f"{costs[1].mib:.0f} against {costs[0].mib:.0f} MiB"
    return Row("peak memory for a clip ten times as long", costs[1].mib / costs[0].mib, detail, 1.1)


def run(context: Context) -> Iterator[Row]:
    clips, frames = context.data / "clips", (context.work / "clip-frames").absolute()
    reference = ycbb.load(clips / "reference.json", captions=clips / "captions.json")
    ycbb.write_frames(clips / "videos", reference, frames)
    sizes = pd.DataFrame(reference.videos.size, reference.videos.id, ["width", "height"])
    truth = reference.to_pandas()[reference.visible].join(sizes, "video")
    lengths = dict(zip(reference.videos.id, reference.segments.frames.tolist(), strict=True))

    store = ycbb.extract(clips / "videos", reference, context.work / "tracking-store")
    detected = ycbb.predict(store, model="zero-shot")
    yield _hits("zero-shot alone", truth, detected)
    tracked = ycbb.track(detected, frames, from_best=True)
    yield _hits("from zero-shot's best boxes", truth, tracked, 0.85)
    yield _hits("from each first box: the later boxes", *_from_first(truth, frames), 0.97)

    thirds = {video: [(video, k) for k in range(0, n, 3)] for video, n in lengths.items()}
    folder, fewer = _recut(frames, context.work / "thirds", thirds), _in_cut(truth, thirds)
    yield _hits("every third frame, from each first box", *_from_first(fewer, folder))
    scored = _in_cut(detected.to_pandas().join(sizes, "video"), thirds)
    yield _hits(
        "every third frame, from zero-shot", fewer, ycbb.track(scored, folder, from_best=True)
    )

    names = list(lengths)
    cuts = {
        video: [(video, 2), (video, 3), (other, 2), (other, 5), (video, 5), (video, 6)]
        for video, other in zip(names, names[2:] + names[:2], strict=True)
    }
    own, folder = _in_cut(truth, cuts), _recut(frames, context.work / "cuts", cuts)
    own = own[own.groupby(_OBJECT).frame.transform("min") < 2]
    later, tracked = _from_first(own, folder)
    yield _hits("after a cut away and back, from each first box", later[later.frame > 3], tracked)
    # Each clip has a hand, and following one to another is no mistake.
    away = tracked.to_pandas().query("frame in (2, 3) and label != 'hand'")
    carried = f"{(~away.outside).sum()} of {len(away)} frames"
    yield Row("boxes carried into another clip", (~away.outside).mean(), carried)
    scored = _in_cut(detected.to_pandas().join(sizes, "video"), cuts)
    yield _hits("with cuts, from zero-shot", own, ycbb.track(scored, folder, from_best=True))

    first = truth[truth.video == names[0]].iloc[0]
    pictures = [open_image(frames / frame_name(names[0], 0, k)) for k in range(_TIMED_FRAMES)]
    box = first[list(CORNERS)].to_numpy(float) / np.tile(sizes.loc[names[0]], 2)
    yield speed(pictures, box, torch.device("cpu"))
    yield _memory(context.work, frames, first, lengths[names[0]])
