"""Give a dataset's statistics, and draw them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import counted
from ycbb.core.messages import Words
from ycbb.core.options import output
from ycbb.core.storage.files import check_target, write_folder
from ycbb.formats import options as opt
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, StrPath, name_of, opened, paths_in
from ycbb.formats.official import locations
from ycbb.report.results import WithCounts, data_frame, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.stats import tables
from ycbb.stats.summary import flat_summary, measure

if TYPE_CHECKING:
    import pandas as pd

Spread = dict[str, float | None]
"""A `mean` and a `std`, which are None where there is nothing to measure."""


@result
class Description(WithCounts):
    """Its table has a row for each subset."""

    box_slots: int
    tracked_boxes: int
    untouched_boxes: int
    sentences: int
    never_visible_tracks: int
    duration_s: Spread
    objects_per_sentence: Spread
    objects_per_segment: Spread
    visible_share: Spread
    visible_share_if_ever_visible: Spread
    box_share: Spread
    frame_coverage: Spread
    subsets: dict[str, dict[str, Any]]
    """The same figures for each subset."""
    absent_figures: dict[str, Words]
    """What each figure that could not be drawn needs."""
    written: str | None = not_in_json(default=None)

    def _blocks(self) -> Iterator[Block]:
        yield tables.summary_table(vars(self), self.subsets)
        for name, needs in self.absent_figures.items():
            yield f"No {name} figure: it needs " + needs + "."
        if self.written:
            yield self.written

    def to_pandas(self) -> "pd.DataFrame":
        keys = next(iter(self.subsets.values()), ())
        parts = self.subsets | {"all": {key: getattr(self, key) for key in keys}}
        return data_frame({"subset": name} | flat_summary(own) for name, own in parts.items())


@public_call
def describe(
    data: Data | None = None,
    *,
    out: Annotated[
        StrPath | None, output("A folder for the figures (PNG, PDF, CSV) and index.html.")
    ] = None,
    vocabulary: opt.Vocabulary = None,
) -> Description:
    """Count a dataset by subset, or else the whole benchmark."""
    from ycbb.stats.distributions import TOPICS

    how = Import(leave_out=paths_in(out))
    dataset = locations.whole_benchmark() if data is None else opened(data, how)
    statistics = measure(dataset, vocabulary_of(dataset, vocabulary))
    built = [(topic, topic.build(statistics)) for topic in TOPICS]
    lacking = [topic for topic, figure in built if figure is None]
    found = Description(
        **statistics.whole.summary(),
        subsets={name: each.summary() for name, each in statistics.subsets.items()},
        absent_figures={topic.name: topic.needs for topic in lacking},
        messages=statistics.warnings,
    )
    if not out:
        return found
    from ycbb.stats.figures import figure_warnings, stats_files

    drawn = [(topic, figure) for topic, figure in built if figure is not None]
    found = found.with_warnings(figure_warnings(drawn))
    name = dataset.origin.file if data is None else name_of(data, "a dataset")
    summary = tables.summary_table(vars(found), found.subsets)
    stale = _drawn_before(Path(out), [topic.name for topic in lacking])
    write_folder(Path(out), stats_files(drawn, lacking, summary, f"From {name}", found.messages))
    for path in stale:
        path.unlink()
    return replace(found, written=f"Wrote {counted(len(drawn), 'figure')} and index.html to {out}.")


def _drawn_before(folder: Path, topics: list[str]) -> list[Path]:
    """Find the files of these figures that the folder's page of an earlier run links to."""
    page = folder / "index.html"
    content = page.read_bytes() if page.is_file() else b""
    names = (f"{topic}.{kind}" for topic in topics for kind in ("pdf", "png", "csv"))
    linked = (folder / name for name in names if f'href="{name}"'.encode() in content)
    return [check_target(path) for path in linked if path.is_file() and not path.is_symlink()]
