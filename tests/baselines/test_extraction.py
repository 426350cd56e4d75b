from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import ycbb
from tests.builders import HERE, captions, layout, write
from tests.formats.test_flickr30k import CAPTION, annotation
from tests.running import as_json, on_two_ranks, refusal, snapshot, succeeds
from tests.video.clocks import write_clock
from ycbb.baselines.features.detectors.base import DEFAULT, load_detector, logits
from ycbb.baselines.features.store import Split, Store
from ycbb.baselines.hardware import Hardware

CPU = Hardware(torch.device("cpu"))


def write_tiny_detector(folder, family, seed=0):
    """The real architecture with random weights, and a tokenizer of single letters."""
    torch.manual_seed(seed)
    letters = [c + end for c in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    tokens = {
        token: k for k, token in enumerate(["!", *letters, "<|startoftext|>", "<|endoftext|>"])
    }
    transformers.CLIPTokenizer(vocab=tokens, merges=[], pad_token="!").save_pretrained(folder)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = getattr(transformers, f"{family}Config")(
        text_config=sizes | {"vocab_size": len(tokens), "max_position_embeddings": 32},
        vision_config=sizes | {"image_size": 96, "patch_size": 16},
        projection_dim=16,
    )
    model = getattr(transformers, f"{family}ForObjectDetection")(config)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_tiny_detector(tmp_path_factory.mktemp("detector"), "OwlViT")


@pytest.fixture
def extract(tiny):
    words = {"a": "pan", "b": "egg", "c": "oil"}
    for k, video in enumerate(words):
        write_clock(f"videos/{video}.mp4", range(0, 9000, 300 + 70 * k))
    write("a.json", layout({v: {0: [(word, [HERE] * 5)]} for v, word in words.items()}))
    write("c.json", captions({v: [(2, 7, f"take the {word}")] for v, word in words.items()}))
    return (
        "extract",
        "videos",
        "--annotations",
        "a.json",
        "--captions",
        "c.json",
        "--detector",
        tiny,
    )


def agrees_with_transformers(name, picture, labels, processor):
    """Our boxes in pixels and our logits, each beside the library's own."""
    detector = load_detector(str(name), CPU)
    with torch.inference_mode():
        sizes = torch.tensor([picture.size]).float()
        found = detector.detect(detector.prepare(picture)[None], sizes, "float32")
        ours = logits(found.features, found.calibration, detector.embed(labels))
        tokens = detector.tokenizer(
            [f"a photo of a {each}" for each in labels], padding=True, return_tensors="pt"
        )
        outputs = detector.model(**tokens, **processor(images=picture, return_tensors="pt"))
    (theirs,) = processor.post_process_object_detection(outputs, -1, [picture.size[::-1]])
    limit = sizes.repeat(1, 2)
    assert (found.boxes[0] * limit - theirs["boxes"].clamp(min=0).minimum(limit)).abs().max() < 1
    assert (ours - outputs.logits).abs().max() < 0.02
    return found, outputs


def gradient():
    x, y = np.meshgrid(np.linspace(0, 255, 320), np.linspace(255, 0, 180))
    return Image.fromarray(np.stack([x, y, (x + y) / 2], axis=-1).astype(np.uint8))


def test_the_real_model_gives_the_librarys_own_boxes_and_scores():
    try:
        processor = transformers.AutoProcessor.from_pretrained(DEFAULT).image_processor
    except OSError:
        pytest.skip(f"{DEFAULT} cannot be downloaded here")
    found, _ = agrees_with_transformers(DEFAULT, gradient(), ["pan", "red bowl"], processor)
    assert found.features.shape == (1, 576, 512)


def test_owlv2_pads_and_ranks_by_objectness(extract):
    folder = write_tiny_detector("v2", "Owlv2")
    processor = transformers.Owlv2ImageProcessor(size={"height": 96, "width": 96})
    found, outputs = agrees_with_transformers(folder, gradient(), ["pan"], processor)
    assert torch.allclose(found.objectness, outputs.objectness_logits, atol=0.02)
    succeeds(*extract[:-1], folder, "--proposals", 5, "-o", "store")
    assert Store(Path("store")).manifest.ranked_by == []


def test_from_videos_to_predictions_without_a_second_pass(extract):
    assert as_json(*extract, "-o", "store")["frames"] == 15
    boxes = Store(Path("store")).split("validation").array("boxes")
    assert boxes.shape == (15, 20, 4)
    assert 400 < boxes[..., 2].max() <= 720 and 300 < boxes[..., 3].max() <= 405
    Path("videos").rename("gone")
    succeeds("train", "store", "--model", "full", "--epochs", 1, "-o", "run")
    for model in (["zero-shot"], ["zero-shot", "--smooth"], ["run"]):
        succeeds("predict", "store", "-o", "p.json", "--model", *model)
        assert ycbb.score("a.json", "p.json").coverage == 1


def test_proposals_do_not_depend_on_a_segments_labels_or_boxes(extract):
    succeeds(*extract, "-o", "first")
    write("a.json", layout({video: {0: [("salt", [{}] * 5)]} for video in "abc"}))
    succeeds(*extract, "-o", "second")
    for name in ("validation/boxes.npy", "validation/features.npy"):
        assert snapshot("first")[name] == snapshot("second")[name]


def test_two_ranks_give_the_same_store_as_one(extract):
    assert on_two_ranks(*extract, "--device", "cpu", "-o", "two")["coverage"] == 1
    succeeds(*extract, "--device", "cpu", "-o", "one")
    assert snapshot("two") == snapshot("one")


def test_an_interrupted_run_does_only_what_is_left(extract, monkeypatch):
    succeeds(*extract, "-o", "whole")
    write_rows, written = Split.write, []

    def counting(split, rows, values):
        written.extend(rows.tolist())
        write_rows(split, rows, values)
        if len(written) == 9:
            raise MemoryError

    monkeypatch.setattr(Split, "write", counting)
    with pytest.raises(AssertionError, match="out of memory"):
        succeeds(*extract, "-o", "store")
    succeeds(*extract, "-o", "store")
    assert written == list(range(15))
    assert snapshot("store") == snapshot("whole")


def test_a_video_that_turns_up_later_is_added(extract):
    Path("videos/b.mp4").rename("b.mp4")
    write("a.json", Path("c.json").read_bytes())
    assert as_json(*extract, "-o", "store")["missing"] == ["b"]
    result = as_json("predict", "store", "--model", "zero-shot", "-o", "p.json")
    assert "No features for 5 slots" in result["warnings"][0]
    result = as_json("train", "store", "--model", "dvsa", "--epochs", 1, "-o", "run")
    assert "missing in 1 of 3 segments" in result["warnings"][1]
    Path("b.mp4").rename("videos/b.mp4")
    succeeds(*extract, "-o", "store")
    succeeds(*extract, "-o", "whole")
    assert snapshot("store") == snapshot("whole")


def test_the_store_remembers_its_vocabulary(extract):
    write("a.json", write("c.json", captions({"a": [(2, 4, "take the ladle")]})).read_bytes())
    succeeds(*extract, "--vocabulary", write("classes.txt", "ladle\nsieve"), "-o", "store")
    assert Store(Path("store")).manifest.ranked_by == ["ladle", "sieve"]
    assert as_json("predict", "store", "--model", "random", "-o", "p.json")["boxes"] == 2


def test_boxes_of_no_stated_size_are_in_the_videos_own_pixels(extract):
    write("a.json", layout({"a": {0: [("pan", [HERE] * 5)]}}, size=None))
    assert "its own 128x72 pixels" in as_json(*extract, "-o", "store")["warnings"][0]
    assert Store(Path("store")).split("validation").array("boxes").max() <= 128


def test_detectors_are_never_mixed(extract, store):
    succeeds(*extract, "-o", "store")
    other = write_tiny_detector("other", "OwlViT", seed=1)
    assert "cannot be mixed" in refusal(*extract[:-1], other, "-o", "store")
    succeeds("train", store, "--model", "dvsa", "--epochs", 1, "-o", "run")
    assert "other features" in refusal("predict", "store", "--model", "run", "-o", "p.json")


def test_a_still_image_is_computed_once_for_all_its_captions(tiny):
    for image, split in ((1, "train"), (2, "val")):
        write(f"f/Sentences/{image}.txt", CAPTION * 5)
        write(f"f/Annotations/{image}.xml", annotation((2, (1, 1, 200, 200))))
        write(f"f/{split}.txt", str(image))
        gradient().resize((500, 375)).save(f"{image}.jpg")
    command = "extract", ".", "--annotations", "f", "--detector", tiny, "-o", "store"
    Path("2.jpg").rename("late.jpg")
    assert as_json(*command)["missing"] == ["2"]
    Path("late.jpg").rename("2.jpg")
    assert as_json(*command)["frames"] == 2
    succeeds("train", "store", "--model", "grounder", "--epochs", 1, "-o", "run")
    result = as_json("predict", "store", "--model", "run", "--sentence-constraint", "-o", "p.json")
    assert result["boxes"] == 15
    assert as_json("score", "p.json", "--reference", "f", "--split", "val")["coverage"] == 1
