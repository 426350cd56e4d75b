"""Every command and its call, at a tenth of the usual size, that size, and ten times that.

`download` and `sample` have one size. `sync` is timed by `make round-trip`, and `review` and a
server's `ask` by benchmarks of their own. GROWTH in the environment picks jobs by their names.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from benchmarks.growth_inputs import inputs_of
from benchmarks.measuring import YCBB, Context, Cost, Row, output, process_costs

NEEDS_DATA = True
_TENTHS = 1, 10, 100
_MOST_GROWTH = 13
_MOST_READS = 5
_TIMED = """
import json, pathlib, time, warnings, ycbb
warnings.simplefilter("ignore")
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
_READ = """
for path in map(pathlib.Path, {}):
    if path.suffix == ".json":
        json.loads(path.read_bytes())
    else:
        import pandas
        pandas.read_csv(path, sep="," if path.suffix == ".csv" else " ")
"""


class Job(NamedTuple):
    command: str
    call: str
    reads: str = ""
    """The files that a bare read parses. Work on videos or features has no such baseline."""
    changes: str = ""
    """A folder that the job writes into. It gets a copy, called `out`."""

    @property
    def name(self) -> str:
        words = self.command.split()
        return " ".join(words[: 2 if words[0] == "leaderboard" else 1])


_ANSWERS = "campaign/exports/answers.json"
_VIDEOS = "videos --annotations boxes.json -o out"
_OWL = "google/owlvit-base-patch32"
JOBS = (
    Job("score a.json --reference ref.json", "score('ref.json', 'a.json')", "a.json ref.json"),
    Job(
        "compare a.json b.json --reference ref.json",
        "Scorer('ref.json').compare('a.json', 'b.json')",
        "a.json b.json ref.json",
    ),
    Job(
        "table a=a.json b=b.json --reference ref.json",
        "Scorer('ref.json').table({'a': 'a.json', 'b': 'b.json'})",
        "a.json b.json ref.json",
    ),
    Job("queries ref.json -o out/q.csv", "queries('ref.json', out='out/q.csv')", "ref.json"),
    Job(
        "submit a.json --reference ref.json -o out/a.zip",
        "submit('a.json', 'out/a.zip', reference='ref.json')",
        "a.json ref.json",
    ),
    Job("convert ref.json -o out/r.csv", "convert('ref.json', 'out/r.csv')", "ref.json"),
    Job("import-vatic dump.txt -o out/d.json", "convert('dump.txt', 'out/d.json')", "dump.txt"),
    Job("import-mturk mturk.csv -o out/d.json", "convert('mturk.csv', 'out/d.json')", "mturk.csv"),
    Job("check ref.json", "check('ref.json')", "ref.json"),
    Job("stats ref.json", "describe('ref.json')", "ref.json"),
    Job("diff a.json b.json", "diff('a.json', 'b.json')", "a.json b.json"),
    Job("release ref.json -o out/r", "release('ref.json', 'out/r')", "ref.json"),
    Job("status campaign", "Campaign('campaign').status()", _ANSWERS),
    Job("validate-worker out", "Campaign('out').check_gold()", _ANSWERS, "campaign"),
    Job("workers out", "Campaign('out').workers()", _ANSWERS, "campaign"),
    Job("merge out", "Campaign('out').merge()", _ANSWERS, "campaign"),
    Job(
        "leaderboard init out/b --reference ref.json",
        "Leaderboard('out/b').init('ref.json')",
        "ref.json",
    ),
    Job("leaderboard add out b.zip", "Leaderboard('out').add('b.zip')", "b.json ref.json", "board"),
    Job(
        "leaderboard amend out a --authors me",
        "Leaderboard('out').amend('a', authors='me')",
        changes="board",
    ),
    Job("leaderboard withdraw out a", "Leaderboard('out').withdraw('a')", changes="board"),
    Job(
        "leaderboard rescore out --reference ref.json --note same",
        "Leaderboard('out').rescore('ref.json', note='same')",
        "a.json ref.json ref.json",
        "board",
    ),
    Job("leaderboard build out", "Leaderboard('out').build()", changes="board"),
    Job("leaderboard run scoring out", "score_folders('scoring', 'out')", "a.json ref.json"),
    Job("leaderboard bundle board -o out/c.zip", "Leaderboard('board').bundle('out/c.zip')"),
    Job(
        "tasks videos/captions.json --videos videos --to label-studio -o out/t",
        "bundle_tasks('videos/captions.json', 'videos', 'out/t', to='label-studio')",
    ),
    Job(f"frames {_VIDEOS}", "write_frames('videos', 'boxes.json', 'out')"),
    Job(
        "render boxes.json --reference boxes.json --videos videos -o out/r.mp4",
        "render('boxes.json', 'videos', 'out/r.mp4', reference='boxes.json')",
    ),
    Job(f"extract {_VIDEOS}/s", "extract('videos', 'boxes.json', 'out/s')"),
    Job(
        f"ask --videos videos --reference boxes.json --local --model {_OWL} -o out/r.jsonl",
        f"ask('videos', 'out/r.jsonl', model='{_OWL}', local=True, reference='boxes.json')",
    ),
    Job("ground long/0.mp4 pan --fps 0.25", "ground('long/0.mp4', 'pan', fps=0.25)"),
    Job(
        "track boxes.json --videos videos -o out/t.json",
        "track('boxes.json', 'videos', 'out/t.json')",
    ),
    Job("import-features pack -o out/s", "import_features('pack', 'out/s')"),
    Job(
        "train store --model full --epochs 1 -o out/r",
        "train('store', model='full', out='out/r', epochs=1)",
    ),
    Job(
        "predict store --model oracle -o out/p.json",
        "predict('store', model='oracle', out='out/p.json')",
    ),
    Job("reproduce store --epochs 1 -o out/r", "reproduce('store', 'out/r', epochs=1)"),
    Job(
        "curve boxed --fraction 0.5 --epochs 1 -o out/c",
        "curve('boxed', 'out/c', fraction=[0.5], epochs=1)",
    ),
)


class Costs(NamedTuple):
    command: Cost
    call_s: float
    read_s: float | None
    """Of a process that only reads."""


def _costs(job: Job, folder: Path) -> Costs:
    def fresh_output() -> None:
        shutil.rmtree("out", ignore_errors=True)
        if job.changes:
            shutil.copytree(job.changes, "out")
        Path("out").mkdir(exist_ok=True)

    with chdir(folder):
        fresh_output()
        (command,) = process_costs([*YCBB, *job.command.split()])
        fresh_output()
        call_s = float(output([sys.executable, "-c", _TIMED.format(f"ycbb.{job.call}")]))
        read = [sys.executable, "-c", "import json, pathlib" + _READ.format(job.reads.split())]
        return Costs(command, call_s, process_costs(read)[0].seconds if job.reads else None)


def _rows(job: Job, costs: list[Costs]) -> Iterator[Row]:
    measures = {
        "command, s": [each.command.seconds for each in costs],
        "call, s": [each.call_s for each in costs],
        "MiB": [each.command.mib for each in costs],
    }
    growth = max(own[k + 1] / own[k] for own in measures.values() for k in (0, 1))
    detail = "; ".join(
        f"{name} {' '.join(f'{value:.3g}' for value in own)}" for name, own in measures.items()
    )
    yield Row(f"{job.name}: the worst growth for ten times the input", growth, detail, _MOST_GROWTH)
    if job.reads:
        ratios = [each.command.seconds / each.read_s for each in costs]
        detail = " ".join(f"{each:.2g}" for each in ratios)
        yield Row("  the command / a bare read, at the usual size", ratios[1], detail, _MOST_READS)


def run(context: Context) -> Iterator[Row]:
    folders = [inputs_of(context, tenths) for tenths in _TENTHS]
    wanted = os.environ.get("GROWTH", "").split()
    for job in JOBS:
        if not wanted or set(wanted) & set(job.name.split()):
            yield from _rows(job, [_costs(job, folder) for folder in folders])
