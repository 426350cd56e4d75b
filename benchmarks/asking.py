"""`ycbb ask` against a stand-in that knows the true boxes, and against a real server if given."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import ycbb
from benchmarks.measuring import YCBB, Context, Row, process_costs, ycbb_json
from tests.asking.stand_in import MODELS, Oracle, busy_now_and_then, serving
from ycbb.core.names import frame_name
from ycbb.sample.scenes import generated_reference

NEEDS_DATA = True
_IN_FLIGHT, _CALLS = 32, 640
_FULL_POOL_DELAY_S = 0.4
"""With quicker replies, the memory would depend on how many calls happened to be in flight."""


def _command(folder: Path, reference: Path, url: str, model: str, out: Path) -> list[object]:
    out.unlink(missing_ok=True)
    where = "--videos", folder, "--reference", reference, "-o", out
    return ["ask", *where, "--url", url, "--model", model]


def _many_frames(context: Context) -> tuple[Path, Path]:
    """A generated reference, whose every frame is a link to one of the real stills."""
    folder, file = context.work / "asked-frames", context.work / "asked.json"
    if not file.exists():
        reference, stills = (
            generated_reference(100, seed=0),
            sorted(context.data.glob("stills/frames/*")),
        )
        folder.mkdir(exist_ok=True)
        for row, key in enumerate(reference.segment_keys):
            for frame in range(reference.segments.frames[row]):
                (folder / frame_name(*key, frame)).symlink_to(stills[row % len(stills)].resolve())
        ycbb.save(reference, file)
    return folder, file


def run(context: Context) -> Iterator[Row]:
    os.environ["NO_PROXY"] = "127.0.0.1,localhost"
    frames, reference = context.data / "stills/frames", context.data / "stills/validation.json"
    out = context.work / "asked.jsonl"
    with serving(Oracle(ycbb.load(reference), frames)) as server:
        server.mishap = busy_now_and_then
        for family, model in MODELS.items():
            ycbb_json(*_command(frames, reference, server.url, model, out))
            protocol = "pointing" if "molmo" in family else "standard"
            score = ycbb.score(reference, out, protocol=protocol)
            yield Row(f"{family}: {protocol}, micro", score.micro_box_accuracy, at_least=0.99)

    many, costs = _many_frames(context), []
    with serving(None, delay_s=1) as server:
        started = time.perf_counter()
        command = _command(*many, server.url, MODELS["qwen3-vl"], out)
        ycbb_json(*command, "--sample", _CALLS, "--concurrency", _IN_FLIGHT)
        share = _CALLS / _IN_FLIGHT / (time.perf_counter() - started)
        yield Row("32 calls in flight, 1 s each: share of the ideal rate", share, at_least=0.85)
        server.delay_s = _FULL_POOL_DELAY_S
        for calls in (_CALLS, 10 * _CALLS):
            command = _command(*many, server.url, MODELS["qwen3-vl"], out)
            costs += process_costs(
                [*YCBB, *command, "--sample", calls, "--concurrency", _IN_FLIGHT]
            )
            assert len(out.read_bytes().splitlines()) == calls
    detail = f"{costs[1].mib:.0f} against {costs[0].mib:.0f} MiB"
    yield Row("peak memory at ten times the calls", costs[1].mib / costs[0].mib, detail, 1.1)

    if not context.served:
        print("  skipped the real server: give its address and model as --served")
        return
    command = _command(frames, reference, *context.served, out)
    done = ycbb_json(*command, "--sample", 12, "--concurrency", 1, "--max-tokens", 48)
    replies = ycbb_json("score", out, "--reference", reference)["replies"]
    detail = f"{done['tokens']:,} tokens; {replies}"
    yield Row("a real server: calls that failed, of 12", done["failed"], detail, at_most=0)
