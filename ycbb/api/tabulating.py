"""From folders of runs to a paper's table."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from ycbb.api.inputs import Data
from ycbb.api.results import TableResult
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.names import natural_order
from ycbb.core.progress import steps
from ycbb.report.method_tables import method_blocks, method_rows
from ycbb.scoring.analysis import published
from ycbb.scoring.analysis.ranking import Ranking
from ycbb.scoring.evaluation import Evaluation

Methods = Mapping[str, Data] | Sequence[str]
_KINDS: dict[str, Callable[[Any], Any]] = {"coordinates": str, "frame_offset": int, "fps": float}
_SETTING = re.compile(r'`(?:(coordinates|frame_offset|fps)="?([^`"]*)"?|(fill|top_score)=True)`')


def runs_of(methods: Methods) -> dict[str, list[Any]]:
    """Each file or folder that a pattern matches is a run."""
    pairs = methods.items() if isinstance(methods, Mapping) else map(_named, methods)
    runs: dict[str, list[Any]] = {}
    for name, given in pairs:
        for each in given if isinstance(given, list | tuple) else [given]:
            runs.setdefault(str(name), []).extend(_matches(each))
    for name, own in runs.items():
        paths = [each.resolve() for each in own if isinstance(each, Path)]
        if len(set(paths)) < len(paths):
            twice = next(path for path in paths if paths.count(path) > 1)
            raise InputError(f"it is given twice as a run of {quoted(name)}", file=twice)
    if not runs:
        raise InputError("no method was given", remedy="Write NAME=PATTERN for each.")
    return runs


def _named(text: str) -> tuple[str, str]:
    """A name may hold =, as in "k=5=runs/*.json", and so may a path."""
    splits = [(text[: m.start()], text[m.end() :]) for m in re.finditer("=", text) if m.start()]
    if Path(text).exists() or not splits:
        return Path(text).stem, text
    return next((each for each in splits if _found(each[1])), splits[0])


def _found(pattern: str) -> list[Path]:
    pattern = str(Path(pattern).expanduser()) if pattern.startswith("~/") else pattern
    names = [pattern] if pattern and Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
    return list(map(Path, sorted(names, key=natural_order)))


def _matches(run: Any) -> list[Any]:
    if not isinstance(run, str | PathLike):
        return [run]
    if not (found := _found(str(run))):
        raise InputError(f"no file matches {quoted(str(run))}", remedy="Check the pattern.")
    return found


def settings_of(names: Sequence[str], given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A setting is one value for all, a mapping by name, or texts that may start with NAME=."""
    settings: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in given.items():
        setting = key.removesuffix("_for")
        for name, each in sorted(_by_name(key, value), key=lambda pair: pair[0] is not None):
            if name is not None and name not in settings:
                cause = f"`{key}=` names {quoted(name)}, which is no method"
                raise InputError(cause, remedy=f"The methods are {listed(names, 10)}.")
            try:
                parsed = _KINDS.get(setting, bool)(each)
            except ValueError:
                raise InputError(f"`{key}=` must be a number, not {quoted(each)}") from None
            for own in settings.values() if name is None else [settings[name]]:
                own[setting] = parsed
    return settings


def _by_name(key: str, value: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(value, Mapping):
        yield from value.items()
        return
    for each in value if isinstance(value, list | tuple) else [value] * bool(value):
        if key.endswith("_for"):
            yield each, True
        elif isinstance(each, str) and "=" in each:
            yield each.rpartition("=")[::2]
        else:
            yield None, each


def tabulated(
    ranking: Ranking,
    runs: Mapping[str, Sequence[Any]],
    evaluate: Callable[[str, Any], Evaluation],
    with_published: bool,
    with_floor: bool,
) -> TableResult:
    warnings, known = list[str](), list[dict[str, Any]]()

    def evaluations(name: str) -> Iterator[Evaluation]:
        seen = set()
        for run in steps(runs[name], f"Scoring {name}"):
            found = evaluate(name, run)
            file = found.pairing.predictions.origin.file
            for text in found.score.warnings:
                # The runs of a method share their faults, and differ only in the figures.
                if (kind := re.sub(r"[0-9.,]+", "", text.replace(str(file), ""))) not in seen:
                    warnings.append(f"{name} ({file}): {_for_method(text, name)}")
                seen.add(kind)
            yield found
            del found

    for name in runs:
        ranking.add(name, evaluations(name))
    methods = ranking.methods()
    for each in methods:
        if each.runs > 1 and each.box_accuracy.std == 0 and each.micro_box_accuracy.std == 0:
            warnings.append(f"{each.name}: its {counted(each.runs, 'run')} score exactly alike.")
    if with_floor:
        known.append({"name": "One fixed box (blind)", "box_accuracy": _floor(ranking)})
    known += _published(ranking) if with_published else []
    # A source's name would make the table wider than a page.
    sources = dict.fromkeys(row["source"] for row in known if "source" in row)
    marks = dict(zip(sources, ascii_lowercase, strict=False))
    shown = [
        row | {"name": f"{row['name']} ({marks[row['source']]})"} if "source" in row else row
        for row in known
    ]
    cited = "; ".join(f"({mark}) {source}" for source, mark in marks.items())
    return TableResult(
        {"methods": methods, "known": known, "warnings": warnings + ranking.warnings},
        [
            *method_blocks(methods, shown),
            *[f"As published, not scored here: {cited}."] * bool(cited),
        ],
        table=method_rows(methods, [_with_source(row) for row in known]),
    )


def _with_source(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"name": f"{row['name']} ({row['source']})"} if "source" in row else row


def _for_method(warning: str, name: str) -> str:
    """With each setting spelled for this method alone."""
    return _SETTING.sub(
        lambda m: f'`{m[1]}="{name}={m[2]}"`' if m[1] else f'`{m[3]}_for="{name}"`', warning
    )


def _floor(ranking: Ranking) -> float:
    targets = ranking.targets
    targets.reference.require_sizes("`floor=True`", "Add them to the reference.", targets.segment)
    return published.fixed_box_accuracy(targets)


def _published(ranking: Ranking) -> list[dict[str, Any]]:
    if not (rows := published.comparable_rows(ranking.targets)) or not ranking.is_whole:
        raise InputError(
            "published figures compare only with scores on the whole official validation split, "
            "at IoU 0.5 and with the usual vocabulary",
            remedy="Leave out `published=True`.",
        )
    return rows
