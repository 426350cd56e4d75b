"""Work beside a plain score, at the real validation split's size."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import ycbb
from benchmarks.diagnosis import model, predicting
from benchmarks.large_campaigns import campaign_folder, crowded_gold
from benchmarks.measuring import YCBB, Context, Row, call_times, process_costs, time_ratio
from ycbb.core.combine import combine
from ycbb.core.names import clip_name

NEEDS_DATA = True


def repeated(dataset: ycbb.Dataset, copies: int) -> ycbb.Dataset:
    """Make so many copies of each video, under new ids."""
    videos = dataset.videos
    names = ([f"{name}{k or ''}" for name in videos.id] for k in range(copies))
    return combine([dataset.replace(videos=videos.replace(id=own)) for own in names])


def _folder_of(context: Context, reference: ycbb.Dataset, format_: str) -> Path:
    folder = context.work / f"each-{format_}"
    if not folder.exists() and format_ != "yc2bb":
        ycbb.save(reference, folder, to=format_)
        (folder / "manifest.csv").unlink()
    elif not folder.exists():
        folder.mkdir()
        for answer in range(len(reference.answers)):
            clip = reference.one_answer(answer)
            ycbb.save(clip, folder / f"{clip_name(*clip.segment_keys[0])}.json")
    return folder


def _folders(context: Context, reference: ycbb.Dataset) -> Iterator[Row]:
    table = context.work / "validation.csv"
    ycbb.save(reference, table)
    out = "-o", context.work / "imported.json"
    for format_ in ("vatic", "mot", "cvat", "yc2bb"):
        folder = _folder_of(context, reference, format_)
        name = "import-vatic" if format_ == "vatic" else "convert"
        commands = [*YCBB, name, folder, *out], [*YCBB, "convert", table, *out]
        ours, one = process_costs(*commands, repeats=3)
        target = 3 if format_ in ("vatic", "mot") else None
        yield time_ratio(f"a folder of {format_} / one CSV", ours.seconds, one.seconds, target)


def _average_precision(context: Context, reference: ycbb.Dataset) -> Iterator[Row]:
    predictions = predicting(reference, model(reference, 0.3, 0.1))
    scores = np.random.default_rng(0).random(len(predictions.boxes))
    path = context.work / "scored.json"
    ycbb.save(predictions.replace(boxes=predictions.boxes.replace(score=scores)), path)
    score = [*YCBB, "score", path, "--reference", context.validation_boxes]
    plain, with_ap, with_page = process_costs(
        score, [*score, "--ap"], [*score, "-o", context.work / "report.html"], repeats=3
    )
    yield time_ratio("score --ap / score", with_ap.seconds, plain.seconds, 3)
    yield time_ratio("score -o report.html / score", with_page.seconds, plain.seconds, 5)


def _written(dataset: ycbb.Dataset, out: Path, format_: str) -> None:
    shutil.rmtree(out, ignore_errors=True)
    ycbb.save(dataset, out, to=format_)


def _writers(context: Context, reference: ycbb.Dataset) -> Iterator[Row]:
    names = {"yc2bb": "w.json", "label-studio": "tasks.json", "vatic": "w-vatic", "cvat": "w-cvat"}
    commands = (
        [*YCBB, "convert", context.validation_boxes, "--to", to, "-o", context.work / name]
        for to, name in names.items()
    )
    own, *others = process_costs(*commands, repeats=2)
    large = repeated(reference, 10)
    for (format_, name), cost in zip(list(names.items())[1:], others, strict=True):
        yield time_ratio(f"convert to {format_} / to our JSON", cost.seconds, own.seconds, 3)
        calls = (
            partial(_written, each, context.work / name, format_) for each in (large, reference)
        )
        yield time_ratio("  saving ten times the data", *call_times(*calls, repeats=1), 13)
        shutil.rmtree(context.work / name, ignore_errors=True)


def _memory(context: Context, reference: ycbb.Dataset) -> Iterator[Row]:
    paths = [context.work / f"large{end}" for end in (".json", ".csv", ".jsonl", "-replies.jsonl")]
    if not paths[-1].exists():
        large = repeated(reference, 10)
        rows = predicting(large, model(large, 0.3, 0.1).round()).to_pandas()
        rows = rows[["video", "segment", "object", "label", "frame", "xtl", "ytl", "xbr", "ybr"]]
        ycbb.save(large, paths[0])
        rows.to_csv(paths[1], index=False)
        rows.to_json(paths[2], orient="records", lines=True)
        corners = rows.iloc[:, 5:].astype(int).to_numpy().tolist()
        replies = [
            f'```json\n[{{"bbox_2d": {box}, "label": "{label}"}}]\n```'
            for box, label in zip(corners, rows.label, strict=True)
        ]
        rows.iloc[:, :5].assign(reply=replies).to_json(paths[3], orient="records", lines=True)
    table, *others = process_costs(
        *([*YCBB, "score", p, "--reference", paths[0]] for p in paths[1:])
    )
    for name, cost in zip(("JSON Lines", "replies"), others, strict=True):
        detail = f"{cost.mib:.0f} against {table.mib:.0f} MiB"
        yield Row(f"memory of scoring {name} / CSV, at 10x", cost.mib / table.mib, detail, 1.5)


def _campaigns(context: Context, _: ycbb.Dataset) -> Iterator[Row]:
    home = campaign_folder(context.work, 8000)
    merge, status = process_costs([*YCBB, "merge", home], [*YCBB, "status", home])
    yield time_ratio("status / merge, 8,000 segments", status.seconds, merge.seconds, 1.5)
    for name in ("workers", "merge"):
        commands = []
        for workers in (500, 5000):
            answers, gold = crowded_gold(context.work, workers)
            commands.append([*YCBB, name, answers, "--gold", gold, "-o", f"{answers}.{name}"])
        few, many = process_costs(*commands)
        yield time_ratio(f"{name}: 5,000 on one gold clip / 500", many.seconds, few.seconds, 13)
        yield Row("  its peak memory, MiB", many.mib, at_most=2048)


PARTS = (_folders, _average_precision, _writers, _memory, _campaigns)


def run(context: Context) -> Iterator[Row]:
    reference = ycbb.load(context.validation_boxes)
    for part in PARTS:
        yield from part(context, reference)
