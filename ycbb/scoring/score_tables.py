"""A score and its analysis as tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ycbb.core.errors import counted, listed
from ycbb.formats.replies.log import KINDS
from ycbb.report.tables import Block, Table, percent

if TYPE_CHECKING:
    from ycbb.scoring.score import Score, Slice

FIXED_BOX_CAVEAT = "its size was chosen on these boxes"
_SLICE_TITLES = {
    "size": "box's share of the frame",
    "length": "segment length",
    "place": "place in the segment",
    "word": "kind of word",
    "phrase-type": "phrase type",
}


def score_blocks(score: "Score") -> list[Block]:
    lines = filter(None, [*remarks(score), placement(score), f"Signature: {score.signature}"])
    details = detail_tables(score)
    printed = [details[name] for name in details if score.printed is None or name in score.printed]
    return [headline_table(score), *printed, *lines]


def remarks(score: "Score") -> Iterator[str]:
    if skipped := score.skipped_videos:
        yield (
            f"Left out {counted(len(skipped), 'video')} with no predictions: {listed(skipped)}. "
            "These figures are for the rest, and cannot be compared with the whole split's."
        )
    if sample := score.sample:
        drawn = (
            f"a sample of {counted(sample['size'], 'question')} with {score.trials:,} of "
            f"{counted(sample['boxes_in_all'], 'box')}"
        )
        if score.is_estimate:
            yield (
                f"These are estimates for the whole split, from {drawn}. The interval allows for "
                "the sample, and for the choice of videos."
            )
        else:
            yield (
                f"These figures are from {drawn}. Part of the sample was never asked, so they "
                "say nothing of the whole split."
            )
    if score.metric:
        yield "The labels are phrases, as in RefCOCO, so the figure to report is the micro one."
    if score.tube_objects is not None:
        yield (
            f"Tube IoU is {percent(score.tube_iou)}, and temporal IoU is "
            f"{percent(score.temporal_iou)}, as means over "
            f"{counted(score.tube_objects, 'object')}. They follow the rules of vIoU "
            "and tIoU, and are not official figures of YC2-BB."
        )
    if replies := score.replies:
        words = {"boxes": "with boxes", "points": "with points", "cut_off": "cut off"}
        parts = (f"{replies[k]:,} {words.get(k, k)}" for k in KINDS if replies[k])
        yield f"Replies that were scored: {', '.join(parts)}."


def _title(score: "Score", figure: str) -> str:
    return f"{figure} (estimate)" if score.is_estimate else figure


def _between(low: float, high: float) -> str:
    return f"{percent(low)} to {percent(high)}"


def _pointing_table(score: "Score") -> Table:
    rows = [[_title(score, "Pointing accuracy"), percent(score.micro_pointing_accuracy)]]
    if score.interval:
        rows.append(["95% interval", _between(score.interval["low"], score.interval["high"])])
    if score.centre_accuracy is not None:
        rows.append(["The frame's centre (blind)", percent(score.centre_accuracy)])
    rows.append(["Hits", f"{score.hits:,} of {score.trials:,}"])
    rows.append(["Coverage", percent(score.coverage)])
    return Table("Accuracy", ["", "Micro"], rows)


def headline_table(score: "Score") -> Table:
    if score.figure:
        return _pointing_table(score)

    def row(title: str, macro: float, micro: float) -> list[str]:
        return [title, percent(macro), percent(micro)]

    rows = [row(_title(score, "Box accuracy"), score.box_accuracy, score.micro_box_accuracy)]
    if ends := score.interval:
        macro = _between(ends["low"], ends["high"])
        rows.append(["95% interval", macro, _between(ends["micro_low"], ends["micro_high"])])
    if score.best_possible:
        rows.append(row("A perfect score", score.best_possible, 1))
    rows.append(row("Query accuracy", score.query_accuracy, score.micro_query_accuracy))
    rows.append(row("Pointing accuracy", score.pointing_accuracy, score.micro_pointing_accuracy))
    rows.append(["Coverage", "", percent(score.coverage)])
    for key, value in (score.average_precision or {}).items():
        rows.append([f"COCO {key.upper()}", percent(value), ""])
    if score.metric:
        micro_first = [[title, micro, macro] for title, macro, micro in rows]
        return Table("Accuracy", ["", "Micro", "Macro"], micro_first)
    return Table("Accuracy", ["", "Macro", "Micro"], rows)


def placement(score: "Score") -> str | None:
    """One line that sets a score on the official boxes among the known ones."""
    if not (yardsticks := score.yardsticks):
        return None
    ours = round(score.box_accuracy, 4)
    floor = round(yardsticks["fixed_box"], 4)
    side = "level with" if ours == floor else "above" if ours > floor else "below"
    rows = [row for row in yardsticks["published"] if not row["is_upper_bound"]]
    rows.sort(key=lambda row: row["box_accuracy"])
    passed = sum(row["box_accuracy"] <= ours for row in rows)
    neighbours = [("above", row) for row in rows[:passed][-1:]]
    neighbours += [("below", row) for row in rows[passed:][:1]]
    among = " and ".join(f"{w} {r['name']} ({percent(r['box_accuracy'])})" for w, r in neighbours)
    return (
        f"On YC2-BB this is {side} a blind fixed box ({percent(floor)}; {FIXED_BOX_CAVEAT}). "
        f"Among published results it is {among}."
    )


def yardsticks_table(score: "Score") -> Table:
    yardsticks = score.yardsticks
    assert yardsticks
    rows = [
        (score.box_accuracy, "► These predictions", "", "scored here"),
        (yardsticks["fixed_box"], "One fixed box", "none", "scored here"),
        *(
            (r["box_accuracy"], r["name"], r["proposals"], r["source"])
            for r in yardsticks["published"]
        ),
    ]
    return Table(
        "Among known results",
        ["Method", "Box accuracy", "Proposals", "Source"],
        [[name, percent(value), *rest] for value, name, *rest in sorted(rows, reverse=True)],
    )


def figure_title(score: "Score") -> str:
    return "Micro box accuracy" if score.metric else "Box accuracy"


def detail_tables(score: "Score") -> dict[str, Table]:
    tables = {}
    if score.misses:
        rows = [[k["name"], f"{k['boxes']:,}", f"{100 * k['cost']:.2f}"] for k in score.misses]
        cost = "Cost (points of micro)" if score.metric else "Cost (points)"
        tables["misses"] = Table("Misses", ["Kind of miss", "Boxes", cost], rows)
    if score.by_iou:
        rows = [[threshold, percent(value)] for threshold, value in score.by_iou.items()]
        headings = ["IoU threshold", figure_title(score)]
        tables["by_iou"] = Table("Accuracy against IoU threshold", headings, rows)
    for by, parts in (score.slices or {}).items():
        tables[by] = _slice_table(score, by, parts)
    return tables


def _slice_table(score: "Score", by: str, parts: "list[Slice]") -> Table:
    name = _SLICE_TITLES.get(by, by)
    has_macro = by != "class" and not score.figure
    rows = []
    for part in parts:
        macro = [percent(part["box_accuracy"])] if has_macro else []
        title = part.get("title", part["name"])
        rows.append([title, f"{part['boxes']:,}", *macro, percent(part["micro_box_accuracy"])])
    figures = ["Macro", "Micro"] if has_macro else [(score.figure or "box accuracy").capitalize()]
    return Table(f"By {name}", [name.capitalize(), "Boxes", *figures], rows)


def class_rows(score: "Score") -> list[dict[str, Any]]:
    """A row for each class, the worst first."""
    boxes = score.boxes_per_class
    return [
        {"class": name, "boxes": boxes[name], "box_accuracy": score.per_class[name]}
        for name in sorted(boxes, key=lambda name: (score.per_class[name], -boxes[name]))
    ]


def analysis_rows(score: "Score") -> list[dict[str, Any]] | None:
    """The score and each part of its analysis as one flat table. None if only classes are asked."""
    slices = score.slices or {}
    has_more = score.interval or score.misses or score.average_precision or score.tube_objects
    if not has_more and set(slices) <= {"class"}:
        return None
    overall: dict[str, Any] = {
        "by": "all",
        "name": "all",
        "boxes": score.trials,
        "box_accuracy": score.box_accuracy,
        "micro_box_accuracy": score.micro_box_accuracy,
    }
    if score.tube_iou is not None:
        overall |= {"tube_iou": score.tube_iou, "temporal_iou": score.temporal_iou}
    for key, end in (score.interval or {}).items():
        if key.endswith(("low", "high")):
            overall[f"interval_{key}"] = end
    rows = [overall | (score.average_precision or {})]
    rows += [{"by": by, **part} for by, parts in slices.items() for part in parts]
    rows += [{"by": "miss", **kind} for kind in score.misses or ()]
    for threshold, value in (score.by_iou or {}).items():
        rows.append({"by": "iou", "name": threshold, score.metric or "box_accuracy": value})
    return rows
