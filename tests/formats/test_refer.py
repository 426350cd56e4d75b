import pickle

import pytest

import ycbb
from tests.builders import rows_of, write
from tests.running import as_json, refusal, succeeds

INSTANCES = {
    "images": [
        {"id": k, "file_name": f"19/images/{k}.jpg", "width": 480, "height": 360} for k in (7, 8)
    ],
    "annotations": [
        {"id": f"{k}_1", "image_id": k, "category_id": 3, "bbox": [10, 20, 30, k]} for k in (7, 8)
    ],
    "categories": [{"id": 3, "name": "sky"}],
}


def ref(image, split, *texts):
    sentences = [{"sent_id": k, "sent": text, "raw": text.upper()} for k, text in enumerate(texts)]
    return {"image_id": image, "ann_id": f"{image}_1", "split": split, "sentences": sentences}


def toolkit(*refs, protocol=0, name="berkeley"):
    write("refclef/instances.json", INSTANCES)
    refs = refs or (ref(7, "train", "the sky", "top left"), ref(8, "testA", "a cloud"))
    return write(f"refclef/refs({name}).p", pickle.dumps(list(refs), protocol))


@pytest.mark.parametrize("protocol", [0, 1, 2, 5])
def test_an_expression_is_a_segment_of_its_image(protocol):
    for given in (toolkit(protocol=protocol), "refclef"):
        dataset = ycbb.load(given)
        assert rows_of(dataset, "video segment label xtl ytl xbr ybr") == [
            ("7", 0, "the sky", 10, 20, 40, 27),
            ("7", 1, "top left", 10, 20, 40, 27),
            ("8", 0, "a cloud", 10, 20, 40, 28),
        ]
        assert dataset.videos.size.tolist() == [[480, 360]] * 2


def test_a_split_is_scored_checked_and_converted():
    path = toolkit()
    guess = write("p.csv", "video,segment,label,xtl,ytl,xbr,ybr\n7,1,top left,10,20,40,27\n")
    score = as_json("score", guess, "--reference", path, "--split", "train", "--by", "phrase-type")
    assert (score["micro_box_accuracy"], score["trials"]) == (0.5, 2)
    assert score["slices"]["phrase-type"][0]["name"] == "sky"
    succeeds("check", path), succeeds("stats", path), succeeds("convert", path, "-o", "out.json")
    assert ycbb.score("out.json", path, split="testA").trials == 1


def test_an_image_in_two_splits_stays_in_both():
    dataset = ycbb.load(toolkit(ref(7, "train", "sky"), ref(7, "val", "blue")))
    assert dataset.videos.id.tolist() == ["7@training", "7@validation"]
    assert "more than one split" in dataset.warnings[0]


def test_what_is_missing_or_ambiguous_is_named():
    assert "instances.json has no image 9" in refusal("stats", toolkit(ref(9, "val", "sky")))
    path = toolkit(name="unc")
    assert "refs(berkeley).p, refs(unc).p" in refusal("stats", "refclef")
    path.with_name("instances.json").unlink()
    assert "without instances.json" in refusal("stats", path)
