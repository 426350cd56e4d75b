"""What the benchmarks share: a result row, timers and the generated inputs."""

import gc
import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

YCBB = [sys.executable, "-m", "ycbb"]
# A small parent, because a child's peak memory starts at that of the process that forked it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
# 1 is a verdict, such as that two files differ.
assert done.returncode in (0, 1) and b"Traceback" not in done.stderr, done.stderr[-1500:]
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    detail: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def meets_target(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return not too_high and (self.at_least is None or self.value >= self.at_least)

    def __str__(self) -> str:
        bounds = {"<=": self.at_most, ">=": self.at_least}
        target = " ".join(f"{sign} {b:.4g}" for sign, b in bounds.items() if b is not None)
        verdict = "" if not target else "ok" if self.meets_target else "MISSED"
        return f"{self.name:62} {self.value:9.4g} {target:10} {verdict:6} {self.detail}"


@dataclass(frozen=True)
class Context:
    data: Path
    work: Path
    peer: str | None
    served: tuple[str, str] | None = None
    """The address of a chat server, and a model that it has."""

    @property
    def validation_boxes(self) -> Path:
        return self.data / "youcook2" / "yc2_bb_val_annotations.json"

    def generated(self, tool: str, name: str, *options: object) -> Path:
        """The output of one of the data folder's generators, made once."""
        folder = self.work / name
        if not (folder / "done").exists():
            output([sys.executable, self.data / "tools" / tool, folder, *options])
            (folder / "done").touch()
        return folder


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    mib: float


def output(command: list[Any]) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def ycbb_json(*arguments: object) -> Any:
    return json.loads(output([*YCBB, *arguments, "--json"]))


def process_costs(*commands: list[Any], repeats: int = 1) -> list[Cost]:
    """The quickest run of each. They take turns, so that a busy moment slows them all."""
    rounds = [
        [Cost(*map(float, output([sys.executable, "-c", _LAUNCHER, *c]).split())) for c in commands]
        for _ in range(repeats)
    ]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def call_times(*functions: Callable[[], object], repeats: int = 3) -> list[float]:
    best = [float("inf")] * len(functions)
    for _ in range(repeats):
        for index, function in enumerate(functions):
            gc.collect()
            start = time.perf_counter()
            result = function()
            best[index] = min(best[index], time.perf_counter() - start)
            del result
    return best


def json_load(*paths: Path) -> list[Any]:
    code = "import json, sys; [json.load(open(path)) for path in sys.argv[1:]]"
    return [sys.executable, "-c", code, *paths]


def time_ratio(name: str, ours: float, baseline: float, at_most: float | None) -> Row:
    return Row(name, ours / baseline, f"{ours:.3g} s against {baseline:.3g} s", at_most)
