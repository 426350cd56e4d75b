"""Seeded boxes for ActivityNet-Entities, with the awkward cases that its script decides."""

import random


def _box(rng):
    x, y = rng.randrange(500), rng.randrange(300)
    is_pixel = rng.random() < 0.02
    return [x, y, x, y] if is_pixel else [x, y, x + rng.randrange(200), y + rng.randrange(100)]


def _near(rng, box):
    x0, y0, x1, y1 = box
    at_threshold = [x0, y0, x1, y0 + (y1 - y0 + 1) / 2 - 1]
    moved = [value + rng.uniform(-1, 1) * (y1 - y0) / 3 for value in box]
    return rng.choice([box, at_threshold, moved, moved, [x1, y1, x0, y0]])


def planted(skeleton, seed):
    """A reference with the skeleton's sentences, and a submission with gaps and repeats."""
    rng, annotations, results = random.Random(seed), {}, {}
    for name, video in skeleton["annotations"].items():
        segments, answers = {}, {}
        for key, sentence in video["segments"].items():
            words = sentence["process_idx"] * (rng.random() > 0.03)
            frames, boxes = [rng.randrange(10) for _ in words], [_box(rng) for _ in words]
            segments[key] = sentence | {"frame_ind": frames, "process_bnd_box": boxes}
            entries = []
            for own, frame, box in zip(words, frames, boxes, strict=True):
                for word in own:
                    tube = [_box(rng)] * 10
                    tube[frame if rng.random() < 0.9 else 0] = _near(rng, box)
                    tube = [[*each, 0.9] for each in tube] if rng.random() < 0.1 else tube
                    entries += [(word, rng.choice(["man", "dog"]), tube)] * (rng.random() > 0.05)
            rng.shuffle(entries)
            if rng.random() > 0.05:
                keys = "idx_in_sent", "clss", "bbox_for_all_frames"
                answers[key] = {k: [entry[n] for entry in entries] for n, k in enumerate(keys)}
        annotations[name] = video | {"segments": segments}
        if rng.random() > 0.05:
            results[name] = answers
    return {"annotations": annotations}, {"results": results, "eval_mode": "GT"}


def own_skeleton():
    rng, nouns = random.Random(0), ["man", "dog", "ball", "he", "table", "water"]

    def sentence():
        tokens = rng.choices(nouns, k=5)
        words = [rng.sample(range(5), rng.randint(1, 2)) for _ in range(rng.randint(1, 8))]
        classes = [[tokens[word] for word in own] for own in words]
        return {"tokens": tokens, "process_idx": words, "process_clss": classes}

    videos = ({"segments": {str(k): sentence() for k in range(3)}} for _ in range(40))
    return {"annotations": {f"v_{k}": video for k, video in enumerate(videos)}}
