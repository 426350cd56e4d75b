"""From runs and replies to a table, against the real validation boxes."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

import ycbb
from benchmarks.diagnosis import model, predicting
from benchmarks.measuring import YCBB, Context, Row, call_times, process_costs, time_ratio
from ycbb.core.limits import MAX_REPLY_CHARACTERS
from ycbb.formats.replies.answers import answer_in

NEEDS_DATA = True
_AWKWARD = ("[", " ", "1", "1, ", "(1,2)", '"box": [', "x1: 1 ", "```", "<think>", "[1,2,3,4]")


def _table(context: Context, reference: ycbb.Dataset) -> Iterator[Row]:
    """Six methods of five runs each, written by `json.dump`."""
    folder = context.work / "runs"
    paths = [folder / f"m{k // 5}-{k % 5}.json" for k in range(30)]
    for k, path in enumerate(paths):
        if not path.exists():
            ycbb.save(predicting(reference, model(reference, 0.2 + k / 100, 0.1).round(1)), path)
            path.write_text(json.dumps({"database": json.loads(path.read_bytes())["database"]}))
    against = "--reference", context.validation_boxes
    table = [*YCBB, "table", *(f"m{k}={folder}/m{k}-*.json" for k in range(6)), *against]
    scores = [[*YCBB, "score", path, *against] for path in paths]
    ours, *each = process_costs(table, *scores, repeats=2)
    yield time_ratio(
        "table of 30 files / 30 scores", ours.seconds, sum(c.seconds for c in each), 0.5
    )
    yield Row("its peak memory / one score's", ours.mib / each[0].mib, f"{ours.mib:.0f} MiB", 1.5)


def _replies(context: Context, reference: ycbb.Dataset) -> Iterator[Row]:
    asked, path = ycbb.queries(reference).to_pandas(), context.work / "replies.jsonl"
    boxes = np.random.default_rng(0).integers(1000, size=(len(asked), 4)).tolist()
    asked["reply"] = [
        f'```json\n[\n\t{{"bbox_2d": {box}, "label": "{label}"}}\n]\n```'
        for box, label in zip(boxes, asked.label, strict=True)
    ]
    columns = ["video", "segment", "object", "label", "frame", "reply"]
    asked[columns].to_json(path, orient="records", lines=True)
    times = call_times(
        lambda: ycbb.load(path), lambda: list(map(json.loads, path.read_text().splitlines()))
    )
    yield time_ratio(f"reading {len(asked):,} replies / json.loads", *times, 5)
    growth = []
    for piece in _AWKWARD:
        texts = (piece * (MAX_REPLY_CHARACTERS // share // len(piece)) for share in (1, 10))
        long, short = call_times(
            *(partial(answer_in, text, "pan", lambda _: None, with_moments=True) for text in texts),
            repeats=2,
        )
        growth.append((long / short, long, piece))
    ratio, _, piece = max(growth)
    detail = f"{piece!r}; the slowest takes {max(each[1] for each in growth):.2g} s"
    yield Row("an awkward reply at the limit / a tenth as long", ratio, detail, 20)


def run(context: Context) -> Iterator[Row]:
    reference = ycbb.load(context.validation_boxes)
    yield from _replies(context, reference)
    yield from _table(context, reference)
