"""A run's metrics, and the results of several runs."""

from typing import Any

from matplotlib.ticker import MaxNLocator

from ycbb.baselines.results import SUPERVISION_TITLES, Curve
from ycbb.report.colours import GREY
from ycbb.report.style import PAGE_IN, encoded, new_figure, styled

_LINES = {"semi": "o-", "full": "s--"}


def metrics_figure(metrics: list[dict[str, Any]], kept_epoch: int) -> bytes:
    panels = {
        "Loss": {"loss": "training", "validation_loss": "validation"},
        "Box accuracy (%)": {"box_accuracy": "validation"},
    }
    panels = {
        title: own
        for title, keys in panels.items()
        if (own := {k: n for k, n in keys.items() if metrics[0][k] is not None})
    }
    with styled():
        figure = new_figure(PAGE_IN / 2 * len(panels))
        for axes, (title, keys) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            for key, name in keys.items():
                values = [row[key] * (100 if key == "box_accuracy" else 1) for row in metrics]
                axes.plot(
                    range(1, len(values) + 1),
                    values,
                    "o-",
                    markersize=2.5,
                    label=name,
                    color="C0" if key == "loss" else "C1",
                )
            axes.axvline(kept_epoch, color=GREY, linestyle=":", label="kept")
            axes.set(xlabel="Epoch", ylabel=title)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.legend()
        return encoded(figure, "png", 150)


def curve_figure(curve: Curve, kind: str) -> bytes:
    """The shares double from one to the next, so they are spaced evenly."""
    boxes = {row["fraction"]: row["boxes"] for row in curve.rows}
    with styled():
        figure = new_figure(4.2, 2.7)
        axes = figure.add_subplot()
        for supervision, name in SUPERVISION_TITLES.items():
            rows = [
                row
                for row in curve.rows
                if row["supervision"] == supervision
                or (supervision, row["supervision"]) == ("semi", "none")
            ]
            x = [list(boxes).index(row["fraction"]) for row in rows]
            mean, spread = ([100 * (row[key] or 0) for row in rows] for key in ("mean", "std"))
            axes.errorbar(
                x, mean, spread, fmt=_LINES[supervision], markersize=3, capsize=2, label=name
            )
        for level, name in ((curve.oracle, "upper bound"), (curve.random, "random")):
            axes.axhline(100 * level, color=GREY, linestyle=":", linewidth=0.8)
            axes.annotate(
                name,
                (0, 100 * level),
                (3, 2),
                ("axes fraction", "data"),
                "offset points",
                color=GREY,
                fontsize=7,
            )
        axes.set_xticks(
            range(len(boxes)), [f"{count:,}\n{100 * share:.3g}%" for share, count in boxes.items()]
        )
        axes.set(
            xlabel="Boxes used in training",
            ylabel="Phrases grounded (%)",
            ylim=(0, min(100 * curve.oracle + 10, 106)),
        )
        axes.legend(loc="center right")
        return encoded(figure, kind)
