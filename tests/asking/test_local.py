"""`ask --local`, with each family's real architecture and random weights."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import ycbb
from tests.baselines.detectors import write_tiny_detector, write_tiny_grounding_dino
from tests.builders import HERE, layout, write
from tests.running import as_json, on_two_ranks, refusal, succeeds

pytestmark = [pytest.mark.slow, pytest.mark.newest]
SIZE = 128, 80


@pytest.fixture
def ask():
    rng = np.random.default_rng(0)
    objects = [("pan", [HERE] * 3), ("egg", [HERE] * 3)]
    write("r.json", layout({"a": {0: objects}, "b": {0: objects[:1]}}, SIZE))
    Path("frames").mkdir()
    for name in (f"{video}_00_000{n}.png" for video in "ab" for n in (1, 2, 3)):
        noise = Image.fromarray(rng.integers(0, 255, (5, 8, 3), np.uint8))
        noise.resize(SIZE).save(f"frames/{name}")
    return "ask", "--local", "--videos", "frames", "--reference", "r.json", "--model"


def rows(file="replies.jsonl"):
    return list(map(json.loads, Path(file).read_text().splitlines()))


def own_best_box(folder, picture, text):
    """Follow the model's card, for one picture and one text."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(folder).eval()
    with torch.no_grad():
        outputs = model(**processor(images=picture, text=text, return_tensors="pt"))
    (found,) = processor.post_process_grounded_object_detection(
        outputs, threshold=0, target_sizes=[SIZE[::-1]]
    )
    boxes = (found["boxes"].numpy() / np.tile(SIZE, 2)).clip(0, 1)
    scores = found["scores"].numpy() * (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    return boxes[scores.argmax()], scores.max()


@pytest.mark.parametrize(
    ("make", "family", "text"),
    [
        (write_tiny_detector, "Owlv2", "a photo of a {}"),
        (write_tiny_grounding_dino, "GroundingDino", "{}."),
        (write_tiny_grounding_dino, "MMGroundingDino", "{}."),
    ],
)
def test_a_family_gives_the_boxes_of_its_own_post_processing(ask, make, family, text):
    make("model", family)
    assert as_json(*ask, "model", "--batch-size", 4)["answered"] == 9
    for row in rows():
        picture = Image.open(f"frames/{row['video']}_00_000{row['frame'] + 1}.png")
        box, score = own_best_box("model", picture, text.format(row["label"]))
        (ours,) = json.loads(row["reply"])
        assert ours["box"] == pytest.approx(box, abs=1e-4)
        assert ours["score"] == pytest.approx(score, rel=1e-3)
    assert len({row["reply"] for row in rows()}) == 9


def test_scores_are_kept_and_other_weights_do_not_mix_in(ask):
    write_tiny_detector("model", "OwlViT")
    assert [as_json(*ask, "model")["asked"] for _ in range(2)] == [9, 0]
    boxes = ycbb.load("replies.jsonl").to_pandas()
    assert sorted(boxes.score) == sorted(json.loads(row["reply"])[0]["score"] for row in rows())
    assert "COCO AP" in succeeds("score", "replies.jsonl", "--reference", "r.json", "--ap")
    write_tiny_detector("model", "OwlViT", seed=1)
    assert "other weights" in refusal(*ask, "model")
    assert "cannot be loaded" in refusal(*ask, "frames")


def test_two_processes_share_the_videos(ask):
    write_tiny_detector("model", "OwlViT")
    as_json(*ask, "model", "-o", "alone.jsonl", "--batch-size", 1)
    assert on_two_ranks(*ask, "model", "--batch-size", 1)["answered"] == 9
    assert sorted(map(str, rows())) == sorted(map(str, rows("alone.jsonl")))
