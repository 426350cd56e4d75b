"""Give a dataset's statistics, and draw them."""

from pathlib import Path

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import counted
from ycbb.core.storage.files import protecting_inputs, write_folder
from ycbb.formats.format import Import
from ycbb.formats.inputs import Data, StrPath, name_of, opened, paths_in
from ycbb.formats.official import locations
from ycbb.report.results import Result
from ycbb.stats import tables
from ycbb.stats.summary import flat_summary, measure


@protecting_inputs()
def describe(
    data: Data | None = None, *, out: StrPath | None = None, vocabulary: StrPath | None = None
) -> Result:
    """Count a dataset by subset, or else the whole benchmark. `out` is a folder for figures."""
    from ycbb.stats.distributions import TOPICS

    how = Import(leave_out=paths_in(out))
    dataset = locations.whole_benchmark() if data is None else opened(data, how)
    statistics = measure(dataset, vocabulary_of(dataset, vocabulary))
    whole, warnings = statistics.whole.summary(), statistics.warnings
    subsets = {name: each.summary() for name, each in statistics.subsets.items()}
    built = [(topic, topic.build(statistics)) for topic in TOPICS]
    lacking = [topic for topic, figure in built if figure is None]
    absent = {topic.name: topic.needs for topic in lacking}
    notes = [f"No {name} figure: it needs " + needs + "." for name, needs in absent.items()]
    summary = tables.summary_table(whole, subsets)
    if out:
        from ycbb.stats.figures import figure_warnings, stats_files

        drawn = [(topic, figure) for topic, figure in built if figure is not None]
        warnings += figure_warnings(drawn)
        name = dataset.origin.file if data is None else name_of(data, "a dataset")
        write_folder(Path(out), stats_files(drawn, lacking, summary, f"From {name}", warnings))
        notes.append(f"Wrote {counted(len(drawn), 'figure')} and index.html to {out}.")
    return Result(
        whole | {"subsets": subsets, "absent_figures": absent, "warnings": warnings},
        [summary, *notes],
        table=[{"subset": k} | flat_summary(own) for k, own in (subsets | {"all": whole}).items()],
    )
