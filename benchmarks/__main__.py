"""Run the benchmarks, and exit 1 if any misses its target."""

import argparse
import compileall
import sys
import sysconfig
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks.measuring import Context
from ycbb import ResultWarning

NAMES = (
    "startup",
    "scoring",
    "papers",
    "asking",
    "local_detector",
    "samples",
    "floor",
    "diagnosis",
    "intervals",
    "readers",
    "workloads",
    "growth",
    "campaign",
    "review",
    "cutting",
    "publishing",
    "verdicts",
    "training",
    "throughput",
    "extraction",
    "stills",
    "weak_supervision",
    "detection_speed",
    "tracking",
    "decoding",
    "phrases",
    "gpu",
)
ROOT = Path(__file__).resolve().parents[1]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; default: all"
)
parser.add_argument(
    "--data", type=Path, default=ROOT.parent / "shared", help="the test data folder"
)
parser.add_argument("--work", type=Path, help="keep generated inputs here, for the next run")
parser.add_argument(
    "--peer", help="a command that trains the released `full` model, with {pack} and {epochs}"
)
parser.add_argument("--served", nargs=2, metavar=("URL", "MODEL"), help="a running chat server")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(NAMES):
    parser.error(f"there is no benchmark {', '.join(unknown)}")

for folder in (ROOT / "ycbb", sysconfig.get_path("purelib")):
    compileall.compile_dir(folder, quiet=2)  # As a usual install does.
warnings.simplefilter("ignore", ResultWarning)
missed = 0
with tempfile.TemporaryDirectory() as scratch:
    context = Context(
        arguments.data, arguments.work or Path(scratch), arguments.peer, arguments.served
    )
    context.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or NAMES:
        module = import_module(f"benchmarks.{name}")
        print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
        if module.NEEDS_DATA and not context.data.is_dir():
            print("  skipped: the test data folder is absent")
            continue
        for row in module.run(context):
            print(f"  {row}", flush=True)
            missed += not row.meets_target
sys.exit(1 if missed else 0)
