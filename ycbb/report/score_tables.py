"""A score, its analysis and a comparison as tables."""

from typing import TYPE_CHECKING

from ycbb.report.tables import Table, percent, points
from ycbb.scoring.analysis import Analysis

if TYPE_CHECKING:
    from ycbb.scoring.comparison import Comparison

_SLICE_TITLES = {
    "size": "box size",
    "length": "segment length",
    "word": "kind of word",
    "phrase-type": "phrase type",
}


def headline_table(analysis: Analysis) -> Table:
    score = analysis.score
    rows = [["Box accuracy", percent(score.box_accuracy), percent(score.micro_box_accuracy)]]
    if interval := analysis.parts.get("interval"):
        ends = [
            f"{percent(interval[kind + 'low'])} to {percent(interval[kind + 'high'])}"
            for kind in ("", "micro_")
        ]
        rows.append(["95% interval", *ends])
    rows += [
        ["Query accuracy", percent(score.query_accuracy), percent(score.micro_query_accuracy)],
        [
            "Pointing accuracy",
            percent(score.pointing_accuracy),
            percent(score.micro_pointing_accuracy),
        ],
        ["Coverage", "", percent(score.coverage)],
    ]
    for key, value in analysis.parts.get("average_precision", {}).items():
        rows.append([f"COCO {key.upper()}", percent(value), ""])
    return Table("Accuracy", ["", "Macro", "Micro"], rows)


def detail_tables(analysis: Analysis) -> dict[str, Table]:
    tables = {}
    if kinds := analysis.parts.get("misses"):
        rows = [[kind["name"], f"{kind['boxes']:,}", f"{100 * kind['cost']:.2f}"] for kind in kinds]
        tables["misses"] = Table("Misses", ["Kind of miss", "Boxes", "Cost (points)"], rows)
        rows = [
            [threshold, percent(value)] for threshold, value in analysis.parts["by_iou"].items()
        ]
        tables["by_iou"] = Table(
            "Accuracy against IoU threshold", ["IoU threshold", "Box accuracy"], rows
        )
    for by, parts in analysis.parts.get("slices", {}).items():
        name = _SLICE_TITLES.get(by, by)
        figures = (
            {"micro_box_accuracy": "Box accuracy"}
            if by == "class"
            else {"box_accuracy": "Macro", "micro_box_accuracy": "Micro"}
        )
        rows = [
            [part["name"], f"{part['boxes']:,}", *(percent(part[key]) for key in figures)]
            for part in parts
        ]
        tables[by] = Table(f"By {name}", [name.capitalize(), "Boxes", *figures.values()], rows)
    return tables


def comparison_tables(comparison: "Comparison", names: tuple[str, str]) -> list[Table]:
    interval = comparison.interval
    rows = [
        [f"A: {names[0]}", percent(comparison.box_accuracy_a)],
        [f"B: {names[1]}", percent(comparison.box_accuracy_b)],
        ["B - A (points)", points(comparison.difference)],
        ["95% interval", f"{points(interval.low)} to {points(interval.high)}"],
        ["p-value", f"{comparison.p_value:.4f}"],
    ]
    tables = [Table("Difference", ["", "Box accuracy"], rows)]
    for sign, title in ((1, "Largest gains"), (-1, "Largest losses")):
        if changes := comparison.largest(sign):
            tables.append(
                Table(
                    title,
                    [title, "B - A (points)"],
                    [[name, points(v)] for name, v in changes.items()],
                )
            )
    return tables
