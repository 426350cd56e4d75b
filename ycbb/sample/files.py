"""The files of `ycbb sample`."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ycbb.core.dataset import Dataset
from ycbb.core.messages import Message
from ycbb.core.names import clip_name
from ycbb.core.storage.guard import (
    write_editable_folder,
)
from ycbb.formats.inputs import StrPath
from ycbb.formats.saving import clip_files
from ycbb.formats.vatic import text as vatic_text
from ycbb.formats.yc2bb.writer import encode
from ycbb.report.results import Result, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.sample import clips, toy_server
from ycbb.sample.campaign import simulate
from ycbb.sample.scenes import generated_predictions, generated_reference, jittered

_README = b"`ycbb sample` generated everything here. None of it is real data.\n"
CONTENTS = {
    "reference.json": "true boxes, in the layout of YC2-BB's validation file",
    "public.json": "the same without boxes, as in its public test file",
    "captions.json": "sentences and times, in YouCook2's layout",
    "predictions.json": "a model's boxes",
    "baseline.json": "a weaker model's boxes, to compare with",
    "dumps": "the true boxes again, as the annotation tool VATIC exports them",
    "gold.txt": "a gold clip: one whose right boxes are known",
    "attempt.txt": "a worker's attempt at it, with one miss",
    "campaign": "eight simulated workers' dumps, their manifest and the gold",
}
_WITH_VIDEO = {
    "clips": "ten drawn videos, with captions, true boxes and three workers' answers",
    "toy_server.py": "a chat server that finds the objects of those videos by their colour",
}


@result
class Sample(Result):
    files: dict[str, str]
    """What each file holds."""
    folder: Path = not_in_json()

    def _blocks(self) -> list[Block]:
        lines = [f"  {name:18} {what}" for name, what in self.files.items()]
        return [f"Wrote generated files to {self.folder}:", *lines]


@public_call
def write_sample(folder: StrPath) -> Sample:
    """Write a small generated dataset, predictions, a campaign and a few drawn clips."""
    path = Path(folder)
    reference = generated_reference(videos=36, seed=1)
    work, gold = simulate(
        reference.select(segments=reference.segments.video < 6),
        {"careful": 5, "sloppy": 1, "lazy": 1, "copying": 1},
        batches=2,
        seed=2,
    )
    clip = gold.one_answer(0)
    drawn = jittered(clip.boxes.xyxy, 0.02, np.random.default_rng(0))
    drawn[2] += np.tile(drawn[2, 2:] - drawn[2, :2], 2) * 0.3
    files = {
        "README.txt": _README,
        "reference.json": encode(reference),
        "public.json": encode(reference.in_official_layout()),
        "captions.json": _captions(reference),
        "predictions.json": encode(generated_predictions(reference, 0.2, seed=3), versioned=False),
        "baseline.json": encode(generated_predictions(reference, 0.23, seed=4), versioned=False),
        "gold.txt": vatic_text.encode(clip),
        "attempt.txt": vatic_text.encode(clip.replace(boxes=clip.boxes.replace(xyxy=drawn))),
        "campaign/gold.json": encode(gold),
    }
    for answer, key in enumerate(reference.segment_keys):
        files[f"dumps/{clip_name(*key)}.txt"] = vatic_text.encode(reference.one_answer(answer))
    dumps = clip_files(work, "vatic")
    files |= {f"campaign/dumps/{name}": content for name, content in dumps.items()}
    if has_video := find_spec("av") is not None:
        files |= {f"clips/{name}": content for name, content in clips.clip_files().items()}
        files["toy_server.py"] = Path(toy_server.__file__).read_bytes()
    write_editable_folder(path, files)
    note = (
        "The drawn clips are left out, since they need `pip install '.[video]'` in ycbb's folder."
    )
    if not has_video:
        return Sample(files=CONTENTS, folder=path, messages=[Message("no video extra", note)])
    return Sample(files=CONTENTS | _WITH_VIDEO, folder=path)


def _captions(reference: Dataset) -> bytes:
    videos = reference.videos
    segments = reference.segments
    database = {
        name: {"subset": subset, "recipe_type": recipe, "annotations": []}
        for name, subset, recipe in zip(videos.id, videos.subset, videos.recipe, strict=True)
    }
    for row, (video, number) in enumerate(reference.segment_keys):
        span = [int(segments.start_s[row]), int(segments.end_s[row])]
        database[video]["annotations"].append(
            {"id": number, "segment": span, "sentence": segments.sentence[row]}
        )
    return json.dumps({"database": database}).encode()
