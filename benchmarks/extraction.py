"""From real clips to a score with OWL-ViT B/32, against a plain float32 loop over their frames."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.decoding import write_videos
from benchmarks.measuring import YCBB, Context, Row, process_costs, ycbb_json
from ycbb.baselines.hardware import Hardware

NEEDS_DATA = True
_PLAIN_LOOP = """
import json, pathlib, sys, av, numpy, torch, transformers
folder, device, name = pathlib.Path(sys.argv[1]), sys.argv[2], "google/owlvit-base-patch32"
model = transformers.OwlViTForObjectDetection.from_pretrained(name).eval().to(device)
processor = transformers.AutoProcessor.from_pretrained(name)
for video, entry in json.loads((folder / "reference.json").read_text())["database"].items():
    objects = entry["segments"]["0"]["objects"]
    prompts = [[f"a photo of a {each['label']}" for each in objects]]
    frames = list(av.open(str(folder / "videos" / f"{video}.mp4")).decode(video=0))
    for frame in frames[1::3][: len(objects[0]["boxes"])]:
        inputs = processor(text=prompts, images=frame.to_image(), return_tensors="pt")
        with torch.no_grad():
            model(**inputs.to(device)).logits.argmax(1).cpu()
"""


def _long_video(folder: Path, seconds: int) -> list[object]:
    """The arguments that extract every second of a generated 720p video."""
    captions = write_videos(folder, 1, seconds, fps=2)
    return ["extract", folder, "--annotations", captions, "-o", folder / "store"]


def run(context: Context) -> Iterator[Row]:
    clips, store = context.data / "clips", context.work / "clip-store"
    has_bfloat16 = Hardware(torch.device("cpu")).precision("auto") == "bfloat16"
    for device in ("cpu", "cuda")[: 1 + torch.cuda.is_available()]:
        shutil.rmtree(store, ignore_errors=True)
        extract = [
            "extract",
            clips / "videos",
            "--annotations",
            clips / "reference.json",
            "--captions",
            clips / "captions.json",
            "-o",
            store,
            "--device",
            device,
        ]
        ours, plain = process_costs(
            [*YCBB, *extract], [sys.executable, "-c", _PLAIN_LOOP, clips, device]
        )
        frames = ycbb_json(*extract)["frames"]
        rates = f"{frames / ours.seconds:.2f} against {frames / plain.seconds:.2f} a second"
        yield Row(
            f"{device}: frames a second / the plain loop",
            plain.seconds / ours.seconds,
            rates,
            at_least=3.5 if has_bfloat16 else 1.7,
        )
    for options, least in (
        (["whole-frame"], None),
        (["zero-shot-plain"], 0.68),
        (["zero-shot"], 0.70),
        (["zero-shot", "--smooth"], None),
        (["oracle"], None),
    ):
        ycbb_json("predict", store, "--model", *options, "-o", context.work / "predictions.json")
        score = ycbb_json(
            "score",
            context.work / "predictions.json",
            "--reference",
            clips / "reference.json",
            "--ci",
        )
        interval = f"95% interval {score['interval']['low']:.3f} to {score['interval']['high']:.3f}"
        yield Row(
            f"box accuracy: {' '.join(options)}", score["box_accuracy"], interval, at_least=least
        )
    short, long = (
        process_costs([*YCBB, *_long_video(context.work / "long", n)])[0] for n in (20, 200)
    )
    yield Row(
        "peak memory for a video ten times as long",
        long.mib / short.mib,
        f"{long.mib:.0f} against {short.mib:.0f} MiB",
        1.1,
    )
