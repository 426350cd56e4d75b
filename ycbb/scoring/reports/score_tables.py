"""A score, its analysis and a comparison as tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ycbb.core.errors import counted, listed
from ycbb.formats.replies.log import KINDS
from ycbb.report.tables import Block, Table, percent, points
from ycbb.scoring.accuracy import Accuracy
from ycbb.scoring.analysis.published import FIXED_BOX_CAVEAT

if TYPE_CHECKING:
    from ycbb.scoring.analysis.comparison import Comparison

_MOST_CLASSES_SHOWN = 5
_SLICE_TITLES = {
    "size": "box's share of the frame",
    "length": "segment length",
    "place": "place in the segment",
    "word": "kind of word",
    "phrase-type": "phrase type",
}


def score_blocks(score: Accuracy) -> list[Block]:
    lines = filter(None, [*remarks(score), placement(score), f"Signature: {score.signature}"])
    return [headline_table(score), *detail_tables(score).values(), *lines]


def remarks(score: Accuracy) -> Iterator[str]:
    if skipped := score.analysis.get("skipped_videos"):
        yield (
            f"Left out {counted(len(skipped), 'video')} with no predictions: {listed(skipped)}. "
            "These figures are for the rest, and cannot be compared with the whole split's."
        )
    if sample := score.analysis.get("sample"):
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
    if "metric" in score.analysis:
        yield "The labels are phrases, as in RefCOCO, so the figure to report is the micro one."
    if "tube_iou" in score.analysis:
        yield (
            f"Tube IoU is {percent(score.analysis['tube_iou'])}, as the mean over "
            f"{counted(score.analysis['tube_objects'], 'object')}. It follows the rule of vIoU, "
            "and is not an official figure of YC2-BB."
        )
    if replies := score.analysis.get("replies"):
        words = {"boxes": "with boxes", "points": "with points", "cut_off": "cut off"}
        parts = (f"{replies[k]:,} {words.get(k, k)}" for k in KINDS if replies[k])
        yield f"Replies that were scored: {', '.join(parts)}."


def _title(score: Accuracy, figure: str) -> str:
    return f"{figure} (estimate)" if score.is_estimate else figure


def _pointing_table(score: Accuracy) -> Table:
    rows = [[_title(score, "Pointing accuracy"), percent(score.micro_pointing_accuracy)]]
    if interval := score.analysis.get("interval"):
        rows.append(["95% interval", f"{percent(interval['low'])} to {percent(interval['high'])}"])
    if "centre_accuracy" in score.analysis:
        rows.append(["The frame's centre (blind)", percent(score.analysis["centre_accuracy"])])
    rows.append(["Hits", f"{score.analysis['hits']:,} of {score.trials:,}"])
    return Table("Accuracy", ["", "Micro"], [*rows, ["Coverage", percent(score.coverage)]])


def headline_table(score: Accuracy) -> Table:
    if "figure" in score.analysis:
        return _pointing_table(score)
    rows = [
        [
            _title(score, "Box accuracy"),
            percent(score.box_accuracy),
            percent(score.micro_box_accuracy),
        ]
    ]
    if interval := score.analysis.get("interval"):
        ends = [
            f"{percent(interval[kind + 'low'])} to {percent(interval[kind + 'high'])}"
            for kind in ("", "micro_")
        ]
        rows.append(["95% interval", *ends])
    if best := score.analysis.get("best_possible"):
        rows.append(["A perfect score", percent(best), percent(1)])
    rows += [
        ["Query accuracy", percent(score.query_accuracy), percent(score.micro_query_accuracy)],
        [
            "Pointing accuracy",
            percent(score.pointing_accuracy),
            percent(score.micro_pointing_accuracy),
        ],
        ["Coverage", "", percent(score.coverage)],
    ]
    for key, value in score.analysis.get("average_precision", {}).items():
        rows.append([f"COCO {key.upper()}", percent(value), ""])
    if "metric" in score.analysis:
        return Table("Accuracy", ["", "Micro", "Macro"], [[a, c, b] for a, b, c in rows])
    return Table("Accuracy", ["", "Macro", "Micro"], rows)


def placement(score: Accuracy) -> str | None:
    """One line that sets a score on the official boxes among the known ones."""
    if not (yardsticks := score.analysis.get("yardsticks")):
        return None
    ours, floor = round(score.box_accuracy, 4), round(yardsticks["fixed_box"], 4)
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


def yardsticks_table(score: Accuracy) -> Table:
    yardsticks = score.analysis["yardsticks"]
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


def figure_title(score: Accuracy) -> str:
    return "Micro box accuracy" if "metric" in score.analysis else "Box accuracy"


def detail_tables(score: Accuracy) -> dict[str, Table]:
    tables = {}
    if kinds := score.analysis.get("misses"):
        rows = [[kind["name"], f"{kind['boxes']:,}", f"{100 * kind['cost']:.2f}"] for kind in kinds]
        cost = "Cost (points of micro)" if "metric" in score.analysis else "Cost (points)"
        tables["misses"] = Table("Misses", ["Kind of miss", "Boxes", cost], rows)
    if curve := score.analysis.get("by_iou"):
        rows = [[threshold, percent(value)] for threshold, value in curve.items()]
        tables["by_iou"] = Table(
            "Accuracy against IoU threshold", ["IoU threshold", figure_title(score)], rows
        )
    for by, parts in score.analysis.get("slices", {}).items():
        name = _SLICE_TITLES.get(by, by)
        figures = (
            {"micro_box_accuracy": score.analysis.get("figure", "box accuracy").capitalize()}
            if by == "class" or "figure" in score.analysis
            else {"box_accuracy": "Macro", "micro_box_accuracy": "Micro"}
        )
        rows = [
            [
                part.get("title", part["name"]),
                f"{part['boxes']:,}",
                *(percent(part[key]) for key in figures),
            ]
            for part in parts
        ]
        tables[by] = Table(f"By {name}", [name.capitalize(), "Boxes", *figures.values()], rows)
    return tables


def comparison_tables(comparison: "Comparison", names: tuple[str, str]) -> list[Table]:
    interval = comparison.interval
    rows = [
        [f"A: {names[0]}", percent(comparison.box_accuracy_a)],
        [f"B: {names[1]}", percent(comparison.box_accuracy_b)],
        ["B minus A (points)", points(comparison.difference)],
        ["95% interval", f"{points(interval.low)} to {points(interval.high)}"],
        ["p-value", f"{comparison.p_value:.4f}"],
    ]
    tables = [Table("Difference", ["", comparison.figure.capitalize()], rows)]
    for sign, title in ((1, "Largest gains"), (-1, "Largest losses")):
        if changes := comparison.largest(sign):
            headings = [title, "B minus A (points)", "Boxes", "Only A hits", "Only B hits"]
            rows = [
                [name, points(v), *(f"{n:,}" for n in comparison.counts_per_class[name].values())]
                for name, v in changes.items()
            ]
            tables.append(Table(title, headings, rows))
    return tables


def class_rows(score: Accuracy) -> list[dict[str, Any]]:
    """Worst first."""
    boxes = score.boxes_per_class
    return [
        {"class": name, "boxes": boxes[name], "box_accuracy": score.per_class[name]}
        for name in sorted(boxes, key=lambda name: (score.per_class[name], -boxes[name]))
    ]


def analysis_rows(score: Accuracy) -> list[dict[str, Any]] | None:
    """The score and each part of its analysis as one flat table. None if only classes are asked."""
    analysis = score.analysis
    others = {"interval", "misses", "average_precision", "tube_iou"} & set(analysis)
    if not others and set(analysis.get("slices", ())) <= {"class"}:
        return None
    overall = {"by": "all", "name": "all", "boxes": score.trials}
    overall |= {key: getattr(score, key) for key in ("box_accuracy", "micro_box_accuracy")}
    overall |= {key: analysis[key] for key in analysis if key == "tube_iou"}
    ends, curve = analysis.get("interval", {}), analysis.get("by_iou", {})
    own = analysis.get("metric", "box_accuracy")
    overall |= {f"interval_{key}": ends[key] for key in ends if key.endswith(("low", "high"))}
    return [
        overall | analysis.get("average_precision", {}),
        *({"by": by} | part for by, parts in analysis.get("slices", {}).items() for part in parts),
        *({"by": "miss"} | kind for kind in analysis.get("misses", ())),
        *({"by": "iou", "name": iou, own: value} for iou, value in curve.items()),
    ]


def score_movement(
    was: Accuracy, now: Accuracy
) -> tuple[dict[str, Any], list[dict[str, Any]], Table]:
    """How a score moves between two versions of a reference: as JSON, as rows, and to be read."""
    measure = now.analysis.get("figure", "box accuracy")
    figures = {
        "box_accuracy": measure.capitalize(),
        "micro_box_accuracy": f"Micro {measure}",
        "coverage": "Coverage",
    }
    if "metric" in now.analysis:
        figures = {"micro_box_accuracy": ""} | figures | {"box_accuracy": f"Macro {measure}"}
    moves = {key: _move(getattr(was, key), getattr(now, key)) for key in figures}
    by_class = {
        name: _move(was.per_class.get(name), now.per_class.get(name))
        for name in was.per_class | now.per_class
        if was.per_class.get(name) != now.per_class.get(name)
    }
    # A class that came or went moves the mean most.
    order = sorted(by_class, key=lambda name: -abs(by_class[name]["difference"] or 1))
    rows = [(figures[key], move) for key, move in moves.items()]
    boxes = was.boxes_per_class | now.boxes_per_class
    rows += [
        (f"Class {name} ({counted(boxes[name], 'box')})", by_class[name])
        for name in order[:_MOST_CLASSES_SHOWN]
    ]
    cells = [
        [
            title,
            percent(m["old"]),
            percent(m["new"]),
            "–" if (d := m["difference"]) is None else points(d),
        ]
        for title, m in rows
    ]
    facts = moves | {
        "per_class": {name: by_class[name] for name in order},
        "signature": {"old": was.signature, "new": now.signature},
    }
    flat = [{"figure": key} | move for key, move in moves.items()]
    flat += [{"figure": f"class: {name}"} | by_class[name] for name in order]
    return facts, flat, Table("Score", ["", "Old", "New", "Points"], cells)


def _move(old: float | None, new: float | None) -> dict[str, float | None]:
    return {"old": old, "new": new, "difference": None if old is None or new is None else new - old}
