"""The data of each figure: exactly what is drawn, and what its CSV holds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ycbb.core.arrays import Floats
from ycbb.core.messages import Words, option
from ycbb.stats.summary import Statistics

_MOST_PAIRED_CLASSES = 30
_POSITION_BINS = 16, 9
_CAPTIONS = "sentences, from a caption file such as youcookii_annotations_trainval.json"
_TIMES = "the segments' times, from a caption file such as youcookii_annotations_trainval.json"
_BOXES = "boxes, from an annotation file such as yc2_bb_val_annotations.json"
_SIZED_BOXES = "visible boxes and the size of their frames, which " + option("size") + " can add"


@dataclass(frozen=True, eq=False)
class Histogram:
    x_label: str
    y_label: str
    edges: Floats
    counts: dict[str, Floats]
    """By subset."""
    means: dict[str, tuple[float, float]]
    """Mean and deviation, by the name that the legend gives them."""
    unit: str = ""
    is_discrete: bool = False
    open_ended: bool = False
    """The last bin also holds everything past its end."""

    def rows(self) -> list[dict[str, Any]]:
        ends = [*self.edges[1:-1].tolist(), None if self.open_ended else float(self.edges[-1])]
        return [
            ({"value": int(start)} if self.is_discrete else {"from": start, "to": end})
            | {subset: int(counts[k]) for subset, counts in self.counts.items()}
            for k, (start, end) in enumerate(zip(self.edges[:-1].tolist(), ends, strict=True))
        ]


@dataclass(frozen=True, eq=False)
class Frequencies:
    y_label: str
    classes: list[str]
    counts: dict[str, Floats]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"class": name} | {subset: int(counts[k]) for subset, counts in self.counts.items()}
            for k, name in enumerate(self.classes)
        ]


@dataclass(frozen=True, eq=False)
class Grid:
    """Counts by row and column: of class pairs where `classes` is given, else of places."""

    label: str
    counts: Floats
    classes: list[str] = field(default_factory=list)

    def rows(self) -> list[dict[str, Any]]:
        height, width = self.counts.shape
        return [
            (
                {"class": self.classes[y], "with": self.classes[x]}
                if self.classes
                else {"x": (x + 0.5) / width, "y": (y + 0.5) / height}
            )
            | {"count": int(self.counts[y, x])}
            for y, x in np.ndindex(height, width)
        ]


Distribution = Histogram | Frequencies | Grid


@dataclass(frozen=True)
class Topic:
    name: str
    title: str
    needs: Words
    build: Callable[[Statistics], Distribution | None]


def _histogram(
    stats: Statistics,
    measure: str,
    x_label: str,
    y_label: str,
    unit: str = "",
    step: float | None = None,
) -> Histogram | None:
    scale = 100 if unit == "%" else 1
    values: Floats = getattr(stats.whole, measure) * scale
    if not len(values):
        return None
    is_discrete = step is None
    if step is None:
        edges = np.arange(values.max() + 2)
    elif unit == "%":
        edges = np.arange(0, 100 + step, step)
    else:
        reach = max(float(np.quantile(values, 0.995)), step)
        step *= np.ceil(reach / step / 60)
        edges = np.arange(0, reach + step, step)
    counts = {
        # Rounding keeps 7/20 of 100 out of the bin below 35.
        name: np.histogram(np.round(own * scale, 9).clip(edges[0], edges[-1]), edges)[0]
        for name, each in stats.subsets.items()
        if len(own := getattr(each, measure))
    }
    open_ended = bool(values.max() > edges[-1])
    return Histogram(
        x_label,
        y_label,
        edges,
        counts,
        {"mean": (float(values.mean()), float(values.std()))},
        unit,
        is_discrete,
        open_ended,
    )


def _named(stats: Statistics) -> tuple[str, pd.DataFrame]:
    """Annotated objects where there are any, and otherwise the words of the sentences."""
    has_objects = len(stats.whole.dataset.tracks) > 0
    rows = [
        (subset, group, name)
        for subset, each in stats.subsets.items()
        for group, names in (each.objects if has_objects else each.mentions).items()
        for name in names
    ]
    label = "Annotated objects" if has_objects else "Mentions in sentences"
    return label, pd.DataFrame(rows, columns=["subset", "group", "name"])


def _commonest(named: pd.DataFrame) -> list[str]:
    return list(named.groupby("name").size().sort_values(ascending=False, kind="stable").index)


def _frequencies(stats: Statistics) -> Frequencies | None:
    label, named = _named(stats)
    table = pd.crosstab(named["name"], named["subset"]).reindex(classes := _commonest(named))
    counts = {subset: table[subset].to_numpy() for subset in stats.subsets if subset in table}
    return Frequencies(label, classes, counts) if classes else None


def _objects_per_sentence(stats: Statistics) -> Histogram | None:
    return _histogram(
        stats, "objects_per_sentence", "Vocabulary words in the sentence", "Sentences"
    ) or _histogram(stats, "objects_per_segment", "Annotated objects in the segment", "Segments")


def _visibility(stats: Statistics) -> Histogram | None:
    label = "Frames in which the object is visible (%)"
    data = _histogram(stats, "visible_share", label, "Objects", "%", 5)
    seen = 100 * stats.whole.visible_share_if_ever_visible
    never = len(stats.whole.visible_share) - len(seen)
    if data is None or not never or not len(seen):
        return data
    means = {
        "all objects: mean": data.means["mean"],
        f"without the {never:,} never visible: mean": (float(seen.mean()), float(seen.std())),
    }
    return replace(data, means=means)


def _co_occurrence(stats: Statistics) -> Grid | None:
    _, named = _named(stats)
    if len(classes := _commonest(named)[:_MOST_PAIRED_CLASSES]) < 2:
        return None
    named = named[named["name"].isin(classes)]
    has = pd.crosstab([named["subset"], named["group"]], named["name"])[classes].clip(upper=1)
    return Grid(
        "Segments with both", (has.T @ has).to_numpy() * (1 - np.eye(len(classes))), classes
    )


def _positions(stats: Statistics) -> Grid | None:
    x, y = stats.whole.centres.T
    counts = np.histogram2d(x, y, _POSITION_BINS, [[0, 1], [0, 1]])[0].T
    return Grid("Visible boxes", counts) if len(x) else None


TOPICS = (
    Topic("class-frequency", "Class frequency", f"{_BOXES}, or {_CAPTIONS}", _frequencies),
    Topic(
        "segment-duration",
        "Segment duration",
        _TIMES,
        lambda s: _histogram(s, "duration_s", "Segment duration (s)", "Segments", " s", 2),
    ),
    Topic("objects-per-sentence", "Objects in each sentence", _CAPTIONS, _objects_per_sentence),
    Topic("visibility", "Share of its segment for which an object is visible", _BOXES, _visibility),
    Topic(
        "box-size",
        "Box size",
        _SIZED_BOXES,
        lambda s: _histogram(
            s, "box_share", "Area of the box (% of the frame)", "Visible boxes", "%", 2
        ),
    ),
    Topic("box-position", "Position of box centres", _SIZED_BOXES, _positions),
    Topic(
        "co-occurrence",
        "Class co-occurrence",
        "annotations or captions with at least two classes",
        _co_occurrence,
    ),
    Topic(
        "frame-coverage",
        "Share of the frame that boxes cover",
        _SIZED_BOXES,
        lambda s: _histogram(
            s,
            "frame_coverage",
            "Area under any visible box (% of the frame)",
            "Frames with a visible box",
            "%",
            2,
        ),
    ),
)
