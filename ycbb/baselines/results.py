"""What training, predicting and the papers' experiments return."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ycbb.core.errors import counted
from ycbb.report.results import (
    Result,
    WithBoxes,
    WithCounts,
    WithPath,
    data_frame,
    not_in_json,
    result,
)
from ycbb.report.tables import Block, Table, percent

if TYPE_CHECKING:
    import pandas as pd

SUPERVISION_TITLES = {"semi": "Semi-supervised", "full": "Supervised only"}


@result
class Trained(WithPath):
    """Its table has a row for each epoch."""

    box_accuracy: float | None
    """That of the epoch which was kept."""
    metrics: list[dict[str, Any]]
    kept_epoch: int
    resumed_after: int
    segments: int
    boxes_used: int
    device: str

    def _blocks(self) -> Iterator[Block]:
        if self.resumed_after:
            yield f"Resumed after epoch {self.resumed_after}."
        yield f"Trained on {counted(self.segments, 'segment')} ({self.device})."
        kept = describe_epoch(self.metrics[self.kept_epoch - 1])
        yield f"Kept epoch {self.kept_epoch} in {self.folder}: {kept}."

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.metrics)


@result
class Predicted(WithBoxes, WithCounts):
    out: Path | None = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        size = f"{counted(self.boxes, 'box')} for {counted(self.tracks, 'object')}"
        yield f"Wrote {size} to {self.out}." if self.out else f"{size}."


@result
class Reproduced(Result):
    """Zhou et al.'s Table 1, with the published figures only where the data is theirs."""

    is_official_data: bool
    rows: list[dict[str, Any]]
    """Each `model` with its `mean`, `std`, `seeds` and perhaps `published`."""
    signature: str

    def _blocks(self) -> Iterator[Block]:
        headings = ["Model", "Validation box accuracy"]
        cells = [[row["model"], _with_spread(row)] for row in self.rows]
        if self.is_official_data:
            headings.append("Published")
            for own, row in zip(cells, self.rows, strict=True):
                own.append(percent(row["published"]))
        yield Table("Results", headings, cells)
        if (seeds := len(self.rows[0]["seeds"])) > 1:
            yield f"Mean and standard deviation over {seeds} seeds."
        if not self.is_official_data:
            yield (
                "This store holds generated or other data, not YC2-BB's released features, so the "
                "published figures are left out."
            )

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.rows)


@result
class Curve(Result):
    """GroundeR's micro accuracy against the share of the boxes that it learns from."""

    rows: list[dict[str, Any]]
    """Each `fraction` and kind of `supervision`, with its `boxes`, `mean`, `std` and `seeds`."""
    random: float
    oracle: float
    signature: str
    folder: Path = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        supervised = {row["fraction"]: row for row in self.rows if row["supervision"] == "full"}
        cells = [
            [
                percent(row["fraction"]),
                f"{row['boxes']:,}",
                _with_spread(row),
                _with_spread(supervised.get(row["fraction"])),
            ]
            for row in self.rows
            if row["supervision"] != "full"
        ]
        headings = ["Annotated", "Boxes", *SUPERVISION_TITLES.values()]
        yield Table("Accuracy against boxes used", headings, cells)
        yield f"Random: {self.random:.2%}. Upper bound: {self.oracle:.2%}."
        yield f"Wrote curve.png, curve.pdf and curve.csv to {self.folder}."

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.rows)


def _with_spread(row: dict[str, Any] | None) -> str:
    if row is None:
        return "–"
    return percent(row["mean"]) + ("" if row["std"] is None else f" ± {100 * row['std']:.2f}")


def describe_epoch(row: dict[str, Any]) -> str:
    forms = {"loss": ".4f", "validation_loss": ".4f", "box_accuracy": ".2%"}
    known = (key for key in forms if row[key] is not None)
    return ", ".join(f"{key.replace('_', ' ')} {row[key]:{forms[key]}}" for key in known)
