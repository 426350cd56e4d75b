"""The dataset figures, and the folder that holds them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from ycbb.core.arrays import Floats
from ycbb.core.messages import Message, as_flags
from ycbb.core.splits import TESTING, TRAINING, VALIDATION
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.report.colours import BLUE, GREEN, GREY, ORANGE, PINK, SKY
from ycbb.report.fonts import font_warnings, is_drawable
from ycbb.report.pages import Section, page
from ycbb.report.style import COLUMN_IN, PAGE_IN, encoded, new_figure, short, styled
from ycbb.report.tables import Table
from ycbb.stats.distributions import Distribution, Frequencies, Grid, Histogram, Topic
from ycbb.stats.summary import UNSPECIFIED

_MOST_CLASSES = 70
_MOST_PAIRS = 12
_USUAL_COLOURS = {TRAINING: BLUE, VALIDATION: ORANGE, TESTING: GREEN}


def stats_files(
    drawn: Sequence[tuple[Topic, Distribution]],
    absent: Sequence[Topic],
    summary: Table,
    lead: str,
    warnings: Sequence[Message],
) -> dict[str, bytes]:
    files = dict[str, bytes]()
    sections = [
        Section.of(summary, "Mean ± standard deviation where there are two numbers.", wide=True)
    ]
    for topic, data in drawn:
        own_files, is_wide = topic_files(topic, data, ("png", "pdf"))
        files |= own_files
        text, bars = _as_text(data)
        images = [files[f"{topic.name}.png"]]
        own = [f"{topic.name}.{kind}" for kind in ("pdf", "png", "csv")]
        sections.append(
            Section(topic.title, text, images=images, wide=is_wide, bars=bars, files=own)
        )
    if absent:
        reasons = [(topic.title, as_flags("It needs " + topic.needs + ".")) for topic in absent]
        sections.append(Section("Charts that this data cannot give", wide=True, terms=reasons))
    notes = [*warnings, *(note for note in figure_warnings(drawn) if note not in warnings)]
    return files | {"index.html": page("Dataset statistics", lead, sections, notes).encode()}


def topic_files(
    topic: Topic, data: Distribution, kinds: Sequence[str]
) -> tuple[dict[str, bytes], bool]:
    """Return a figure's pictures and its numbers, and whether it is wider than a column."""
    files = {}
    with styled():
        figure = _figure(data)
        for kind in kinds:
            files[f"{topic.name}.{kind}"] = encoded(figure, kind)
            figure.set_layout_engine("none")  # Laying it out again would double the time.
    files[f"{topic.name}.csv"] = rows_to_csv(data.rows()).encode()
    return files, figure.get_figwidth() > COLUMN_IN


def figure_warnings(drawn: Sequence[tuple[Topic, Distribution]]) -> list[Message]:
    labels = list[str]()
    for _, data in drawn:
        labels += [] if isinstance(data, Histogram) else data.classes[:_MOST_CLASSES]
        labels += [] if isinstance(data, Grid) else data.counts
    return [
        Message("no font", text.words + " Until then, each is drawn as its number.")
        for text in font_warnings(labels)
    ]


def _as_text(data: Distribution) -> tuple[str, list[tuple[str, int]]]:
    """A figure of classes again as text, which fits a phone and needs no font of ours."""
    if isinstance(data, Histogram) or not data.classes:
        return "", []
    if isinstance(data, Frequencies):
        totals = np.sum(list(data.counts.values()), axis=0).tolist()
        bars = list(zip(data.classes, totals, strict=True))[:_MOST_CLASSES]
        return f"{data.y_label}. Classes in all: {len(data.classes):,}.", bars
    pairs = [
        (f"{data.classes[a]} + {data.classes[b]}", int(data.counts[a, b]))
        for a, b in np.argwhere(np.triu(data.counts))
    ]
    text = f"{data.label} classes. The most frequent pairs are listed."
    return text, sorted(pairs, key=lambda pair: -pair[1])[:_MOST_PAIRS]


def _names(labels: list[str]) -> list[str]:
    return [short(name) if is_drawable(name) else f"#{k}" for k, name in enumerate(labels, 1)]


def _figure(data: Distribution) -> Figure:
    if isinstance(data, Histogram):
        return _histogram(data)
    if isinstance(data, Frequencies):
        return _frequencies(data)
    return _co_occurrence(data) if data.classes else _positions(data)


def _stack(
    axes: Axes, x: Floats, width: Floats | float, counts: dict[str, Floats], label: str
) -> None:
    base = np.zeros(len(x))
    spare = [c for n, c in _USUAL_COLOURS.items() if n not in counts] + [PINK, SKY, GREY]
    names = _names(list(counts))
    for k, (subset, values) in enumerate(counts.items()):
        colour = _USUAL_COLOURS.get(subset, spare[k % len(spare)])
        name = names[k] if subset != UNSPECIFIED or len(counts) > 1 else None
        axes.bar(
            x,
            values[: len(x)],
            width,
            base,
            color=colour,
            label=name,
            edgecolor="white",
            linewidth=0.3,
        )
        base = base + values[: len(x)]
    axes.set_ylabel(label)
    axes.set_ylim(0, base.max() * 1.05)
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _histogram(data: Histogram) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    widths = np.diff(data.edges)
    centres = data.edges[:-1] if data.is_discrete else data.edges[:-1] + widths / 2
    _stack(axes, centres, widths * (0.85 if data.is_discrete else 1), data.counts, data.y_label)
    digits = 2 if data.is_discrete else 1
    bars = axes.get_legend_handles_labels()[0]
    lines = []
    for (name, (mean, std)), dashes in zip(data.means.items(), ("--", ":"), strict=False):
        label = f"{name} {mean:.{digits}f} ± {std:.{digits}f}{data.unit}"
        lines.append(axes.axvline(mean, color="black", ls=dashes, linewidth=0.9, label=label))
    axes.set_xlabel(
        data.x_label + (f"; last bar: {data.edges[-2]:g} and over" if data.open_ended else "")
    )
    if data.is_discrete:
        axes.xaxis.set_major_locator(MaxNLocator(16, integer=True))
        axes.set_xlim(-0.6, data.edges[-1] - 0.4)
    else:
        axes.set_xlim(data.edges[0], data.edges[-1])
    # Above the axes, where no bar can lie under it.
    axes.legend(
        handles=[*bars, *lines],
        loc="lower right",
        bbox_to_anchor=(1.02, 1),
        ncols=1 if len(lines) > 1 else 4 if len(bars) < 3 else 2,
        borderaxespad=0,
        handlelength=1.1,
        handletextpad=0.4,
        columnspacing=0.7,
        labelspacing=0.2,
        fontsize=6.5,
    )
    return figure


def _frequencies(data: Frequencies) -> Figure:
    classes = data.classes[:_MOST_CLASSES]
    figure = new_figure(PAGE_IN if len(classes) > 24 else COLUMN_IN, 2.5)
    axes = figure.add_subplot()
    x = np.arange(len(classes))
    _stack(axes, x, 0.85, data.counts, data.y_label)
    axes.set_xticks(x, _names(classes), rotation=90, fontsize=6.5)
    axes.tick_params("x", length=0)
    axes.set_xlim(-0.8, len(classes) - 0.2)
    if len(classes) < len(data.classes):
        axes.set_xlabel(f"The {len(classes)} most frequent of {len(data.classes):,} classes")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper right")
    return figure


def _positions(data: Grid) -> Figure:
    figure = new_figure(height_in=2.0)
    axes = figure.add_subplot()
    image = axes.imshow(
        data.counts, cmap="Blues", vmin=0, extent=(0, 1, 1, 0), aspect=9 / 16, interpolation="none"
    )
    axes.set(xlabel="Box centre, across the frame", ylabel="Down the frame")
    axes.spines[:].set_visible(True)
    ticks = MaxNLocator(5, integer=True)
    figure.colorbar(image, label=data.label, shrink=0.7, ticks=ticks, format="{x:,.0f}")
    return figure


def _co_occurrence(data: Grid) -> Figure:
    side = max(COLUMN_IN, 1.5 + 0.11 * len(data.classes))
    figure = new_figure(side, side * 0.85)
    axes = figure.add_subplot()
    counts = np.where(np.eye(len(data.classes), dtype=bool), np.nan, data.counts)
    axes.set_facecolor("#dddddd")
    image = axes.imshow(
        counts,
        cmap="Blues",
        vmin=0,
        vmax=max(data.counts.max(), 1),
        interpolation="none",
        aspect="auto",
    )
    names = _names(data.classes)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=6.5)
    axes.set_yticks(range(len(names)), names, fontsize=6.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(image, label=data.label, shrink=0.7, ticks=MaxNLocator(5, integer=True))
    return figure
