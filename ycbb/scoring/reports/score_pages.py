"""The pages of `ycbb score` and `ycbb compare`."""

from matplotlib.figure import Figure

from ycbb.report.colours import BLUE, VERMILION
from ycbb.report.pages import Section, page
from ycbb.report.style import PAGE_IN, encoded, new_figure, short, styled
from ycbb.report.tables import percent
from ycbb.scoring.analysis.miss_kinds import MEANINGS
from ycbb.scoring.reports.comparison import Comparison
from ycbb.scoring.score import Score
from ycbb.scoring.score_tables import (
    detail_tables,
    figure_title,
    headline_table,
    placement,
    remarks,
    yardsticks_table,
)

_MOST_CLASSES = 70
_LONGEST_NAME = 40
_TERMS = (
    "Macro averages over the classes, and micro pools all boxes. Query accuracy has one trial for "
    "each class in a frame, and pointing asks only that a box's centre lies in the true box."
)
_NO_RECIPE_NAMES = " To see their names, put YouCook2's label_foodtype.csv beside the reference."


def score_page(score: Score, name: str) -> str:
    tables = detail_tables(score)
    with styled():
        classes = encoded(_class_bars(score), "png", 200)
        curves = [encoded(_threshold_curve(score), "png", 200)] if "by_iou" in tables else []
    misses, by_class, by_recipe = (tables.pop(key) for key in ("misses", "class", "recipe"))
    terms = [(row[0].capitalize(), MEANINGS[row[0]]) for row in misses.rows]
    cost = "The cost is what the headline score would gain if those misses were hits."
    sorting = "The worst come first. Choose a heading to sort by it."
    sections = [
        Section.of(
            headline_table(score), " ".join([_TERMS] * len(curves) + [*remarks(score)]), wide=True
        ),
        Section(misses.title, cost, misses, terms=terms),
        *(Section(tables.pop("by_iou").title, images=[curve]) for curve in curves),
        *map(Section.of, tables.values()),
    ]
    if line := placement(score):
        line += " Methods with different proposals are not strictly comparable."
        sections.append(Section.of(yardsticks_table(score), line, wide=True))
    sections.append(Section("Accuracy by class", images=[classes], wide=True, is_for_desktops=True))
    sections.append(Section(by_class.title, sorting, by_class, is_sortable=True))
    if len(by_recipe.rows) > 1:
        if all(row[0].isdigit() for row in by_recipe.rows):
            sorting += _NO_RECIPE_NAMES
        sections.append(Section(by_recipe.title, sorting, by_recipe, is_sortable=True))
    lead = f"Signature: {score.signature}"
    return page(
        f"Score of {name}", lead, sections, score.messages, "score.html", headline=_headline(score)
    )


def _headline(score: Score) -> tuple[str, str, str]:
    """The figure, its name and its interval."""
    ends = score.interval
    assert ends
    if score.metric:
        figure = score.micro_box_accuracy
        low = ends["micro_low"]
        high = ends["micro_high"]
    else:
        figure = score.box_accuracy
        low = ends["low"]
        high = ends["high"]
    name = score.figure or f"{'micro' if score.metric else 'macro'} box accuracy"
    return (
        percent(figure),
        f"{name} (estimate)" if score.is_estimate else name,
        f"The 95% interval is {percent(low)} to {percent(high)}, from resampling the videos.",
    )


def _threshold_curve(score: Score) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    curve = score.by_iou or {}
    axes.plot(
        list(map(float, curve)),
        [100 * value for value in curve.values()],
        marker="o",
        markersize=2.5,
        clip_on=False,
    )
    axes.set(
        xlabel="IoU threshold", ylabel=f"{figure_title(score)} (%)", xlim=(0, 1), ylim=(0, 100)
    )
    axes.grid(linewidth=0.3)
    return figure


def _class_bars(score: Score) -> Figure:
    frequent = sorted(score.per_class, key=lambda name: -score.boxes_per_class[name])[
        :_MOST_CLASSES
    ]
    names = sorted(frequent, key=lambda name: score.per_class[name])
    figure = new_figure(PAGE_IN, 2.4)
    axes = figure.add_subplot()
    axes.bar(range(len(names)), [100 * score.per_class[name] for name in names])
    is_micro = score.figure or score.metric
    axes.axhline(
        100 * (score.micro_box_accuracy if is_micro else score.box_accuracy),
        color="black",
        linestyle="--",
        linewidth=0.9,
        label="all trials" if is_micro else "mean over classes",
    )
    axes.set_xticks(range(len(names)), list(map(short, names)), rotation=90, fontsize=6.5)
    measure = (score.figure or "box accuracy").capitalize()
    axes.set(ylabel=f"{measure} (%)", xlim=(-0.8, len(names) - 0.2))
    if len(names) < len(score.per_class):
        axes.set_xlabel(f"The {len(names)} most frequent of {len(score.per_class):,} classes")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    return figure


def changes_figure(comparison: Comparison, kind: str) -> bytes:
    """The paper's Figure 3: the ten largest gains and losses by class."""
    changes = comparison.largest(1) | dict(reversed(comparison.largest(-1).items()))
    with styled():
        figure = new_figure(height_in=1.3 + 0.14 * max(len(changes), 4))
        axes = figure.add_subplot()
        values = [100 * change for change in changes.values()]
        bars = axes.barh(
            range(len(values)), values, color=[BLUE if v > 0 else VERMILION for v in values]
        )
        axes.bar_label(bars, fmt="%+.1f", padding=2, fontsize=6)
        axes.set_yticks(
            range(len(values)),
            [f"{short(name)} ({comparison.counts_per_class[name]['boxes']:,})" for name in changes],
        )
        axes.set_ylabel("Class (boxes)")
        axes.axvline(0, color="black", linewidth=0.6)
        axes.use_sticky_edges = False
        axes.margins(x=0.15, y=0.02)
        axes.invert_yaxis()
        axes.set_xlabel("B minus A (points)")
        a, b = (short(name, _LONGEST_NAME) for name in comparison.names)
        title = f"{comparison.figure.capitalize()}\nA: {a}\nB: {b}"
        figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize=7)
        return encoded(figure, kind)


def comparison_page(comparison: Comparison) -> str:
    difference, *changes = comparison.tables()
    note = "The interval and the p-value come from exchanging A's and B's results on random videos."
    sections = [
        Section.of(difference, note),
        Section("Largest changes by class", images=[changes_figure(comparison, "png")]),
        *map(Section.of, changes),
    ]
    return page(
        f"{comparison.names[1]} against {comparison.names[0]}",
        comparison.signature,
        sections,
        comparison.messages,
        verdict=comparison.verdict,
    )
