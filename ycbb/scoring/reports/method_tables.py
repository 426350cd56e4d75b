"""A paper's table of methods. Figures are in percent."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from msgspec import structs

from ycbb.report.tables import Block, Bold, Cited, LatexComment, Table, points
from ycbb.scoring.analysis.intervals import LEVEL
from ycbb.scoring.analysis.ranking import Method, Spread

_MOST_PARTS_ACROSS = 6
_INTERVAL = "95% interval"
Known = Mapping[str, Any]
"""A row from elsewhere, with a name and the figures that are known for it."""


def method_blocks(
    methods: Sequence[Method], known: Sequence[Known], metrics: Mapping[str, str]
) -> list[Block]:
    """`metrics` maps each column's field to the name of its figure. The first ranks the methods."""
    # A source's name would make the table wider than a page.
    sources = {row["source"]: row for row in known if "source" in row}
    marks = dict(zip(sources, ascii_lowercase, strict=False))
    if len(metrics) == 1:
        tables = [_with_known(_full_table(methods), known, marks, {methods[0].metric: 2})]
        if any(each.notes or each.shared for each in methods):  # Those make it too wide for a page.
            narrow = _narrow_table(methods, metrics)
            narrow = _with_known(narrow, known, marks, {methods[0].metric: 1})
            tables = [
                structs.replace(narrow, is_only_latex=True),
                structs.replace(tables[0], is_aside=True),
            ]
    else:
        places = {key: place for place, key in enumerate(metrics, start=1)}
        narrow = _with_known(_narrow_table(methods, metrics), known, marks, places)
        tables = [narrow, structs.replace(_full_table(methods), is_aside=True)]
    tables += [_sliced(methods, by) for by in methods[0].slices]

    lines = [" ".join(_caption(methods, is_narrow=len(metrics) > 1))]
    if len({each.signature for each in methods}) == 1:
        lines.append(f"Signature: {methods[0].signature}")
    else:
        lines += [f"Signature of {each.name}: {each.signature}" for each in methods]
    if marks:
        lines.append("These rows are as published, and were not scored here:")
    for place, row in sources.items():
        lines.append(f"({marks[place]}) {row['citation']} The figure is from {place}.")
    lines += map(LatexComment, dict.fromkeys(row["bibtex"] for row in sources.values()))
    return [*tables, *lines]


def _full_table(methods: Sequence[Method]) -> Table:
    """Lay out the ranking figure with all that is known of its uncertainty."""
    first = methods[0]
    title = f"micro {first.figure}" if first.metric.startswith("micro_") else first.figure
    columns = {
        "Method": [each.name for each in methods],
        "Runs": [str(each.runs) for each in methods],
        f"{title.capitalize()} (%)": _column([each.score for each in methods]),
        _INTERVAL: list(map(_interval, methods)),
    }
    if any(each.shared for each in methods):
        columns["On shared questions"] = list(map(_on_shared_questions, methods))
    if len(methods) > 1:
        best = max(each.score.mean for each in methods)
        columns["Gap to best"] = [_gap(each, best) for each in methods]
    columns |= _at_other_thresholds(methods)
    if any(each.notes for each in methods):
        columns["Note"] = ["; ".join(each.notes) for each in methods]
    return Table("Methods", list(columns), list(zip(*columns.values(), strict=True)))


def _narrow_table(methods: Sequence[Method], metrics: Mapping[str, str]) -> Table:
    """Lay out a column for each figure. A single figure leaves room for its interval."""
    names = [f"{m.name} ({'; '.join(m.notes)})" if m.notes else m.name for m in methods]
    columns = {"Method": names}
    for key, figure in metrics.items():
        mean = "Micro" if key.startswith("micro_") else "Macro"
        kind = "point" if "pointing" in key else figure.removesuffix(" accuracy")
        marks = list(map(_mark, methods)) if key == methods[0].metric else None
        columns[f"{mean} {kind}"] = _column([getattr(each, key) for each in methods], marks)
    if len(metrics) == 1:
        columns[_INTERVAL] = list(map(_interval, methods))
    columns |= _at_other_thresholds(methods)
    return Table("Methods", list(columns), list(zip(*columns.values(), strict=True)))


def _at_other_thresholds(methods: Sequence[Method]) -> dict[str, list[str]]:
    return {
        f"IoU {threshold}": _column([each.by_iou[threshold] for each in methods])
        for threshold in list(methods[0].by_iou)[1:]
    }


def _with_known(
    table: Table, known: Sequence[Known], marks: Mapping[str, str], places: Mapping[str, int]
) -> Table:
    """Add published rows and bounds under headings. `places` has the column of each figure."""
    if not known:
        return table
    rows = list(table.rows)
    groups = {0: "Scored here"}
    published = [row for row in known if "source" in row and not row["is_upper_bound"]]
    bounds = [row for row in known if row not in published]
    for title, own in (("As published", published), ("Bounds", bounds)):
        if own:
            groups[len(rows)] = title
        for row in own:
            cells = [_known_name(row, marks), *["–"] * (len(table.headings) - 1)]
            for key in places.keys() & row.keys():
                cells[places[key]] = f"{100 * row[key]:.2f}"
            rows.append(cells)
    return structs.replace(table, rows=rows, groups=groups)


def _caption(methods: Sequence[Method], *, is_narrow: bool) -> Iterator[str]:
    first = methods[0]
    threshold = next(iter(first.by_iou), None)
    at = f", at IoU {threshold}" if threshold else ""
    mean = "micro" if first.metric.startswith("micro_") or not threshold else "macro"
    if is_narrow:
        yield f"Accuracy in percent{at}. Methods are compared by {mean} {first.figure}."
    else:
        yield f"{mean.capitalize()} {first.figure}{at}."
    has_runs = any(each.runs > 1 for each in methods)
    if has_runs:
        yield "A figure is the mean over runs, and ± is their standard deviation."
        yield "The interval allows for the choice of videos and for the runs' spread."
    else:
        yield "The interval comes from resampling videos."
    if any(each.sample for each in methods):
        yield "For an estimate it also allows for the sample."
    if any(each.shared for each in methods):
        yield (
            "A gap is measured on the questions that both methods were asked, where the table "
            "gives this method's figure and then the best one's."
        )
    if len(methods) > 1:
        over = "videos and runs" if has_runs else "videos"
        yield f"* marks a gap below the best with p < {LEVEL} over {over}, after Holm's correction."
    if "†" in map(_mark, methods):
        yield "† marks one that has this only before the correction."


def _known_name(row: Mapping[str, Any], marks: Mapping[str, str]) -> str:
    if not (source := row.get("source")):
        return str(row["name"])
    cell = Cited(f"{row['name']} ({marks.get(source, source)})")
    cell.key = row["cite_key"]
    return cell


def _column(spreads: Sequence[Spread], marks: Sequence[str] | None = None) -> list[str]:
    """Write each figure, with the best of several in bold."""
    top = max(each.mean for each in spreads)
    cells = []
    for spread, mark in zip(spreads, marks or [""] * len(spreads), strict=True):
        text = f"{100 * spread.mean:.2f}"
        if spread.std is not None:
            text += f" ± {100 * spread.std:.2f}"
        cells.append(Bold(text + mark) if spread.mean == top and len(spreads) > 1 else text + mark)
    return cells


def _interval(method: Method) -> str:
    return f"{100 * method.interval.low:.2f} to {100 * method.interval.high:.2f}"


def _mark(method: Method) -> str:
    if method.is_significant:
        return "*"
    return "†" if (method.p_value_alone or 1) < LEVEL else ""


def _gap(method: Method, best: float) -> str:
    """Subtract the figures as they are printed, so that a reader gets the same."""
    if method.is_best:
        return "best"
    own = method.score.mean
    if method.shared:
        own = method.shared.own
        best = method.shared.best
    return points(round(100 * own, 2) / 100 - round(100 * best, 2) / 100) + _mark(method)


def _on_shared_questions(method: Method) -> str:
    if not (shared := method.shared):
        return "–"
    return f"{100 * shared.own:.2f} and {100 * shared.best:.2f}"


def _sliced(methods: Sequence[Method], by: str) -> Table:
    names = [each.name for each in methods]
    parts = [p for p in methods[0].slices[by] if all(p in each.slices[by] for each in methods)]
    columns = [_column([each.slices[by][part] for each in methods]) for part in parts]
    if len(parts) > _MOST_PARTS_ACROSS:
        rows = [[part, *cells] for part, cells in zip(parts, columns, strict=True)]
        return Table(f"By {by}", [by.capitalize(), *names], rows)
    return Table(f"By {by}", [f"By {by}", *parts], list(zip(names, *columns, strict=True)))


def method_rows(
    methods: Sequence[Method], known: Sequence[Known], metrics: Collection[str]
) -> list[dict[str, Any]]:
    """Flat and unrounded, as fractions, for programs."""

    def row(method: Method) -> dict[str, Any]:
        spreads = {"box_accuracy": method.box_accuracy, "micro": method.micro_box_accuracy}
        spreads |= {key: getattr(method, key) for key in metrics}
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
            **{key: row[key] for key in metrics if key in row},
            "note": row.get("citation"),
        }
        for row in known
    ]
