from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageOps

import ycbb
from tests.baselines.detectors import write_tiny_detector
from tests.builders import HERE, captions, layout, read_json, write
from tests.formats.test_flickr30k import CAPTION, annotation
from tests.running import as_json, on_two_ranks, refusal, snapshot, succeeds
from ycbb.baselines.features.detectors.base import DEFAULT, load_detector, logits
from ycbb.baselines.features.detectors.eight_bit import EightBitLinear
from ycbb.baselines.features.store import Split, Store
from ycbb.baselines.hardware import Hardware

CPU = Hardware(torch.device("cpu"))


def agrees_with_transformers(name, picture, labels, processor, padded=None):
    """Our boxes in pixels and our logits, each beside the library's own."""
    detector = load_detector(str(name), CPU)
    with torch.inference_mode():
        sizes = torch.tensor([picture.size]).float()
        found = detector.detect(detector.prepare(picture)[None], sizes, "float32")
        ours = logits(found.features, found.calibration, detector.embed(labels))
        tokens = detector.tokenizer(
            [f"a photo of a {each}" for each in labels], padding=True, return_tensors="pt"
        )
        outputs = detector.model(
            **tokens, **processor(images=padded or picture, return_tensors="pt")
        )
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


def test_a_smaller_input_is_the_square_with_its_padding_masked(tiny):
    detector, picture = load_detector(str(tiny), CPU), gradient().resize((64, 32))
    detector.use_resolution(64)
    square = ImageOps.expand(picture, (0, 0, 32, 64), "grey")
    inputs = transformers.OwlViTImageProcessor(size={"height": 96, "width": 96})(
        images=square, return_tensors="pt"
    )
    kept = [0, *(1 + 6 * row + column for row in range(2) for column in range(4))]
    mask = torch.full((1, 1, 37, 37), -torch.inf).index_fill(3, torch.tensor(kept), 0)
    with torch.inference_mode():
        found = detector.detect(detector.prepare(picture)[None], torch.ones(1, 2), "float32")
        detector.model.owlvit.vision_model.encoder.register_forward_pre_hook(
            lambda _, args, options: (args, options | {"attention_mask": mask}), with_kwargs=True
        )
        grid, _ = detector.model.image_embedder(inputs["pixel_values"])
        shapes = detector.model.box_predictor(grid.flatten(1, 2), grid)[0, np.array(kept[1:]) - 1]
    centre, size = (shapes * torch.tensor([96 / 64, 96 / 32] * 2)).chunk(2, dim=1)
    expected = torch.cat([centre - size / 2, centre + size / 2], dim=1).clamp(0, 1)
    assert ((expected > 0) & (expected < 1)).sum() > 16
    torch.testing.assert_close(found.boxes[0], expected, atol=1e-4, rtol=0)


def test_eight_bits_keep_small_tokens_beside_large_ones():
    torch.manual_seed(0)
    layer, tokens = torch.nn.Linear(64, 32), torch.randn(2, 3, 64)
    tokens *= torch.tensor([1000, 1, 0])[:, None]
    with torch.no_grad():
        exact, rounded = layer(tokens), EightBitLinear(layer)(tokens)
    assert ((rounded - exact).norm(dim=-1) < 0.03 * exact.norm(dim=-1)).all()


def test_the_store_records_and_keeps_the_quick_setting(extract):
    quick = "--precision", "int8", "--resolution", 96, "--device", "cpu"
    succeeds(*extract, *quick, "-o", "whole")
    manifest = Store(Path("whole")).manifest
    assert (manifest.precision, manifest.resolution) == ("int8", 96)
    Path("videos/b.mp4").rename("b.mp4")
    succeeds(*extract, *quick, "-o", "store")
    Path("b.mp4").rename("videos/b.mp4")
    succeeds(*extract, "--device", "cpu", "-o", "store")
    assert snapshot("store") == snapshot("whole")
    assert "resolution 96, not 80" in refusal(*extract, "--resolution", 80, "-o", "store")
    assert "multiple of 16 from 32 to 96" in refusal(*extract, "--resolution", 90, "-o", "new")


def test_a_store_of_the_first_version_goes_on(extract):
    Path("videos/b.mp4").rename("b.mp4")
    succeeds(*extract, "-o", "store")
    first = read_json("store/manifest.json") | {"format_version": 1}
    del first["resolution"]
    write("store/manifest.json", first)
    Path("b.mp4").rename("videos/b.mp4")
    assert as_json(*extract, "-o", "store")["coverage"] == 1
    assert read_json("store/manifest.json") == first


def test_several_workers_give_the_same_store_as_one(extract):
    write("videos/c.mp4", b"not a video")
    one, three = (as_json(*extract, "--workers", n, "-o", n) for n in (1, 3))
    assert (three["frames"], len(three["broken"])) == (10, 1)
    assert (one, snapshot("1")) == (three, snapshot("3"))


def test_owlv2_pads_and_ranks_by_objectness(extract):
    folder = write_tiny_detector("v2", "Owlv2")
    processor = transformers.Owlv2ImageProcessor(size={"height": 96, "width": 96})
    # The library's padding colour differs between its versions, so it gets a square.
    square = ImageOps.expand(gradient(), (0, 0, 0, 140), "black")
    found, outputs = agrees_with_transformers(folder, gradient(), ["pan"], processor, square)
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
    assert "No features for 5 object frames" in result["warnings"][0]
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
