import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import ycbb
from tests.builders import ELSEWHERE, HERE, HIDDEN, captions, layout, write
from tests.running import DATA
from ycbb.core.geometry import to_xywh
from ycbb.video.encoding import write_mp4

CORNERS = ["xtl", "ytl", "xbr", "ybr"]
FIGURES = "box_accuracy", "micro_query_accuracy", "pointing_accuracy", "coverage", "per_class"
ON_EACH_RANK = """
import json, sys, numpy as np, torch, ycbb
from torch.utils.data import DataLoader, DistributedSampler
torch.distributed.init_process_group("gloo")
boxes, metric = torch.from_numpy(np.load("boxes.npy")), ycbb.Metric(sys.argv[1])
rows = range(len(boxes))
for batch in DataLoader(rows, 4096, sampler=DistributedSampler(rows)):
    metric.update(batch, boxes[batch])
with open(f"rank{torch.distributed.get_rank()}.json", "w") as file:
    json.dump(metric.compute().to_dict(), file)
torch.distributed.destroy_process_group()
"""


@pytest.fixture(params=["small", "real"])
def reference(request):
    """Each has an odd number of rows, so that a sampler for two processes pads."""
    if request.param == "real":
        return request.getfixturevalue("shared") / "youcook2/yc2_bb_val_annotations.json"
    objects = [("pan", [HERE, HIDDEN, HERE]), ("egg", [ELSEWHERE] * 3), ("pan", [HERE] * 3)]
    return write("reference.json", layout({v: {0: objects} for v in "abcde"}))


def test_the_metric_equals_score_with_one_process_and_with_two(reference):
    scorer, rng = ycbb.Scorer(reference), np.random.default_rng(0)
    asked, keys = scorer.queries(), ["video", "segment", "object", "frame"]
    truth = asked[keys].merge(ycbb.load(reference).to_pandas(), "left", on=keys)[CORNERS]
    boxes = (truth.to_numpy() + rng.normal(0, 25, truth.shape)).astype(np.float32)
    asked[CORNERS] = boxes
    expected = {
        key: value for key, value in scorer.score(asked).to_dict().items() if key in FIGURES
    }
    assert len(boxes) % 2
    assert 0.1 < expected["box_accuracy"] < 0.9

    metric = ycbb.Metric(scorer)
    for rows in np.array_split(np.append(rng.permutation(len(boxes)), [0, -1]), 7):
        metric.update(torch.from_numpy(rows), torch.tensor(boxes[rows], requires_grad=True))
    assert {key: getattr(metric.compute(), key) for key in FIGURES} == expected
    metric.reset()
    assert "No prediction for" in metric.compute().warnings[0]

    if len(boxes) > 1000:
        return
    np.save("boxes.npy", boxes)
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    script = write("loop.py", ON_EACH_RANK)
    command = [sys.executable, *launcher, "--nproc-per-node", "2", script, reference]
    subprocess.run(command, check=True, capture_output=True, timeout=200)
    for rank in (0, 1):
        with open(f"rank{rank}.json") as file:  # noqa: PTH123
            assert {k: v for k, v in json.load(file).items() if k in FIGURES} == expected


@pytest.mark.parametrize(("rows", "shape"), [([0, 3], (2, 4)), ([0], (2, 4)), ([0.5], (1, 4))])
def test_rows_that_do_not_fit_are_refused(rows, shape):
    with pytest.raises(ycbb.InputError):
        ycbb.Metric(DATA / "cases/predictions/ref.json").update(rows, np.zeros(shape))


def test_items_from_frames():
    objects = [("pan", [HERE, HIDDEN]), ("egg", [ELSEWHERE] * 2)]
    reference = write("reference.json", layout({v: {0: objects} for v in "abc"}))
    for video in "bc":
        for frame in (0, 1):
            picture = Image.new("RGB", (1440, 810), (100 * frame, 0, 200))
            picture.save(write(f"frames/{video}_00_{frame + 1:04}.png", b""))
    dataset, metric = ycbb.TorchDataset("frames", reference), ycbb.Metric(reference)
    assert "Left out 1 of 3 segments" in dataset.warnings[0]
    for item in torch.utils.data.DataLoader(dataset, batch_size=None, shuffle=True):
        assert (item["words"], item["frames"].shape) == (["pan", "egg"], (2, 3, 405, 720))
        assert item["frames"][:, :, 0, 0].tolist() == [[0, 0, 200], [100, 0, 200]]
        assert item["visible"].tolist() == [[True, False], [True, True]]
        metric.update(item["rows"], item["boxes"])
    assert metric.compute().box_accuracy == pytest.approx(2 / 3)


def test_items_from_a_store(store):
    dataset = ycbb.TorchDataset(store, split="validation")
    metric = ycbb.Metric(dataset.annotations)
    for item in dataset:
        assert item["features"].shape[:2] == item["proposals"].shape[:2]
        metric.update(item["rows"], item["proposals"][:, 0].expand(len(item["words"]), -1, -1))
    first = metric.compute()
    assert 0 < first.box_accuracy < first.coverage == 1


@pytest.mark.parametrize("protocol", ["standard", "official", "nafae", "pointing"])
def test_the_metric_reads_and_stops_as_score_does(sample, protocol):
    scorer = ycbb.Scorer(sample / "reference.json", protocol=protocol)
    asked, keys = scorer.queries(), ["video", "segment", "object", "frame"]
    truth = ycbb.load(sample / "reference.json").to_pandas()
    xyxy = asked[keys].merge(truth, "left", on=keys)[CORNERS].to_numpy()
    told, untold = ycbb.Metric(scorer, coordinates="xywh"), ycbb.Metric(scorer)
    for metric in (told, untold):
        metric.update(np.arange(len(xyxy)), to_xywh(xyxy))
    assert told.compute().box_accuracy == scorer.score_boxes(xyxy).box_accuracy
    if protocol != "pointing":
        with pytest.raises(ycbb.InputError, match='`coordinates="xywh"`'):
            untold.compute()


def test_a_loader_process_reads_sentences_and_videos_after_its_parent_has():
    Path("videos").mkdir()
    pictures = (Image.new("RGB", (1280, 720), (40 * k, 0, 0)) for k in range(6))
    write_mp4(Path("videos/soup.mp4"), pictures, (1280, 720), 1)
    steps = [(0, 2, "add Eggs to the pan"), (2, 3, "wait"), (3, 6, "stir the oil")]
    dataset = ycbb.TorchDataset(
        "videos",
        write("training.json", captions({"soup": steps}, "training")),
        transform=lambda item: item | {"frames": item["frames"][..., :4, :6] / 255},
    )
    assert (len(dataset), dataset[0]["words"]) == (2, ["Eggs", "pan"])
    loader = torch.utils.data.DataLoader(
        dataset, 2, num_workers=1, collate_fn=dataset.collate, timeout=30
    )
    (batch,) = loader
    assert (batch["frames"].shape, batch["boxes"].shape) == ((2, 3, 3, 4, 6), (2, 2, 3, 4))
    assert batch["word_mask"].tolist() == [[True, True], [True, False]]
    assert batch["frame_mask"].tolist() == [[True, True, False], [True] * 3]
    assert (batch["rows"] == -1).all() and not batch["visible"].any()
