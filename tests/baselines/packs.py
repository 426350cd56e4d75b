"""A tiny download in the official layout, in which each class has a direction."""

from pathlib import Path

import numpy as np
import torch

from tests.builders import box, layout, write

WORDS = {"pan": 0, "bowl": 1, "pot": 2, "chicken": 3, "oil": 4, "onion": 5, "egg": 6, "salt": 7}
PROPOSALS, CHANNELS = 8, 16
BOXES = np.array([[80 * k + 5, 10, 80 * k + 75, 200] for k in range(PROPOSALS)], np.float32)
ANNOTATIONS = {
    "training": "yc2_training_vid.json",
    "validation": "yc2_bb_val_annotations.json",
    "testing": "yc2_bb_public_test_annotations.json",
}


def write_pack(folder, segments=(96, 12, 4)):
    """One proposal of each frame carries the direction of each object that the sentence names."""
    rng, folder = np.random.default_rng(0), Path(folder)
    for (split, name), count in zip(ANNOTATIONS.items(), segments, strict=True):
        videos, names = {}, []
        (folder / "roi_pooled_feat" / split).mkdir(parents=True)
        for k in range(count):
            video, frames = f"-{split[:2]}_{k}", int(rng.integers(2, 7))
            words = rng.choice(list(WORDS), rng.integers(1, 4), replace=False).tolist()
            features = rng.random((frames, PROPOSALS, CHANNELS), np.float32) * 0.3
            places = rng.random((frames, PROPOSALS)).argsort(1)
            for slot, word in enumerate(words):
                features[range(frames), places[:, slot], WORDS[word]] += 3
            torch.save(
                torch.from_numpy(features), folder / f"roi_pooled_feat/{split}/{video}_03.pth"
            )
            names += [f"{video}_03_{frame + 1:04d}.jpg" for frame in range(frames)]
            drawn = {
                word: [box(*BOXES[p].tolist()) for p in places[:, s]]
                for s, word in enumerate(words)
            }
            videos[video] = {
                3: [(w, b if split != "testing" else [{}] * frames) for w, b in drawn.items()]
            }
        content = layout(videos)
        if split == "training":
            for video in content["database"].values():
                labels = [each["label"] for each in video["segments"]["3"]["objects"]]
                video["segments"]["3"] = {"sentence": "add the " + " and ".join(labels)}
        write(folder / "annotations" / name, content)
        write(folder / f"roi_box/{split}-box-100.txt", ", ".join(rng.permutation(names)))
        boxes = torch.from_numpy(BOXES + 1).repeat(len(names), 1, 1)
        torch.save(boxes, folder / f"roi_box/{split}-box-100.pth")
    return folder
