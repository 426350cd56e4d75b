from pathlib import Path

from PIL import Image

import ycbb
from tests.baselines.test_extraction import write_tiny_detector
from tests.formats.test_refer import ref, toolkit
from tests.running import succeeds


def test_from_the_toolkits_files_to_a_score():
    refs = toolkit(ref(7, "train", "the sky", "top sky"), ref(8, "val", "a cloud", "the sky"))
    Path("pictures/19/images").mkdir(parents=True)
    for name in (7, 8):
        Image.new("RGB", (480, 360), (30 * name, 0, 0)).save(f"pictures/19/images/{name}.jpg")
    detector = write_tiny_detector(Path("detector"), "OwlViT")
    ycbb.extract("pictures", refs, out="store", detector=str(detector), proposals=5)
    succeeds("train", "store", "--model", "grounder", "--epochs", 1, "-o", "run")
    succeeds("predict", "store", "--model", "run", "-o", "p.json")
    score = ycbb.score(refs, "p.json", split="val")
    assert (score.trials, score.coverage) == (2, 1)
