"""A paper's table of methods. Figures are in percent."""

from collections.abc import Callable, Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from ycbb.report.tables import Block, Bold, Cited, LatexComment, Table, points
from ycbb.scoring.analysis.intervals import LEVEL
from ycbb.scoring.analysis.ranking import Method, Spread

_MOST_PARTS_ACROSS = 6


def method_blocks(methods: Sequence[Method], known: Sequence[Mapping[str, Any]]) -> list[Block]:
    """`known` are rows from elsewhere, each with a name and a box accuracy."""
    first = methods[0]
    # A source's name would make the table wider than a page.
    sources = {row["source"]: row for row in known if "source" in row}
    marks = dict(zip(sources, ascii_lowercase, strict=False))
    thresholds = list(first.by_iou)
    is_micro = first.metric.startswith("micro_")
    title = ("micro " if is_micro else "") + first.figure
    columns = {
        "Method": [each.name for each in methods],
        "Runs": [str(each.runs) for each in methods],
        f"{title.capitalize()} (%)": _column([each.score for each in methods]),
        "95% interval": [
            f"{100 * m.interval.low:.2f} to {100 * m.interval.high:.2f}" for m in methods
        ],
    }
    if len(methods) > 1:
        columns["Gap to best"] = list(map(_gap, methods))
    for threshold in thresholds[1:]:
        columns[f"IoU {threshold}"] = _column([each.by_iou[threshold] for each in methods])
    if any(each.notes for each in methods):
        columns["Note"] = ["; ".join(each.notes) for each in methods]
    rows: list[Sequence[str]] = list(zip(*columns.values(), strict=True))
    rows += [
        [
            _known_name(row, marks),
            "–",
            f"{100 * row['box_accuracy']:.2f}",
            *["–"] * (len(columns) - 3),
        ]
        for row in known
    ]
    measure = (
        f"{'Micro' if is_micro else 'Macro'} {first.figure}, at IoU {thresholds[0]}."
        if thresholds
        else None
    )
    notes = [measure or f"Micro {first.figure}."]
    has_runs = any(each.runs > 1 for each in methods)
    if has_runs:
        notes.append("A figure is the mean over runs, and ± is their standard deviation.")
        notes.append("The interval allows for the choice of videos and for the runs' spread.")
    else:
        notes.append("The interval comes from resampling videos.")
    if any(each.sample for each in methods):
        notes.append(
            "For an estimate it also allows for the sample, and a gap is measured on the "
            "questions that both methods were asked."
        )
    if len(methods) > 1:
        over = "videos and runs" if has_runs else "videos"
        notes.append(f"* marks a gap with p < {LEVEL} over {over}, after Holm's correction.")
    if any("†" in _gap(each) for each in methods):
        notes.append("† marks one that has this only before the correction.")
    signatures = [f"Signature of {each.name}: {each.signature}" for each in methods]
    if len({each.signature for each in methods}) == 1:
        signatures = [f"Signature: {first.signature}"]
    tables = [_sliced(methods, by) for by in first.slices]
    lines = [" ".join(notes), *signatures]
    if marks:
        lines.append("These rows are as published, and were not scored here:")
    lines += [
        f"({marks[at]}) {row['citation']} The figure is from {at}." for at, row in sources.items()
    ]
    lines += map(LatexComment, dict.fromkeys(row["bibtex"] for row in sources.values()))
    return [Table("Methods", list(columns), rows), *tables, *lines]


def _known_name(row: Mapping[str, Any], marks: Mapping[str, str]) -> str:
    if not (source := row.get("source")):
        return str(row["name"])
    cell = Cited(f"{row['name']} ({marks.get(source, source)})")
    cell.key = row["cite_key"]
    return cell


def _column(spreads: Sequence[Spread]) -> list[str]:
    """The best of several is bold."""
    top = max(each.mean for each in spreads)

    def cell(spread: Spread) -> str:
        text = f"{100 * spread.mean:.2f}"
        text += "" if spread.std is None else f" ± {100 * spread.std:.2f}"
        style: Callable[[str], str] = Bold if spread.mean == top and len(spreads) > 1 else str
        return style(text)

    return list(map(cell, spreads))


def _gap(method: Method) -> str:
    mark = "*" if method.is_significant else ("†" if (method.p_value_alone or 1) < LEVEL else "")
    return "best" if method.is_best else points(method.gap) + mark


def _sliced(methods: Sequence[Method], by: str) -> Table:
    names = [each.name for each in methods]
    parts = [p for p in methods[0].slices[by] if all(p in each.slices[by] for each in methods)]
    columns = [_column([each.slices[by][part] for each in methods]) for part in parts]
    if len(parts) > _MOST_PARTS_ACROSS:
        rows = [[part, *cells] for part, cells in zip(parts, columns, strict=True)]
        return Table(f"By {by}", [by.capitalize(), *names], rows)
    return Table(f"By {by}", [f"By {by}", *parts], list(zip(names, *columns, strict=True)))


def method_rows(
    methods: Sequence[Method], known: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Flat and unrounded, as fractions, for programs."""

    def row(method: Method) -> dict[str, Any]:
        spreads = {"box_accuracy": method.box_accuracy, "micro": method.micro_box_accuracy}
        if method.metric != "box_accuracy":
            spreads[method.metric] = method.score
        spreads |= {f"iou_{key}": each for key, each in list(method.by_iou.items())[1:]}
        for by, parts in method.slices.items():
            spreads |= {f"{by}: {part}": each for part, each in parts.items()}
        cells: dict[str, Any] = {"method": method.name, "runs": method.runs}
        for name, spread in spreads.items():
            cells |= {name: spread.mean, f"{name}_std": spread.std}
        return cells | {
            "interval_low": method.interval.low,
            "interval_high": method.interval.high,
            "gap": method.gap,
            "p_value": method.p_value,
            "is_significant": method.is_significant,
            "signature": method.signature,
            "note": "; ".join(method.notes),
        }

    rows = list(map(row, methods))
    blank = dict.fromkeys(rows[0])
    return rows + [
        blank
        | {
            "method": _known_name(row, {}),
            "box_accuracy": row["box_accuracy"],
            "note": row.get("citation"),
        }
        for row in known
    ]
