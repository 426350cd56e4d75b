"""Importing and training on generated files of the released features' shape."""

from collections.abc import Iterator

import torch

from benchmarks.measuring import YCBB, Context, Row, process_costs
from benchmarks.pack_commands import imported, peer_command, peer_name, train_arguments
from ycbb.baselines.hardware import Hardware

NEEDS_DATA = True
_SEGMENTS = 300


def run(context: Context) -> Iterator[Row]:
    for segments in (_SEGMENTS // 10, _SEGMENTS):
        shape = "--proposals", 100, "--max-frames", 999, "--train", segments, "--val", segments // 3
        pack = context.generated("make_feature_pack.py", f"pack-real-shape-{segments}", *shape)
        store, mib = imported(pack)
        size = sum(file.stat().st_size for file in pack.glob("roi_pooled_feat/*/*")) / 1e9
        yield Row(f"import-features of {size:.1f} GB: peak MiB", mib, at_most=1900)

    def our_seconds(epochs: int) -> float:
        arguments = train_arguments(context, store, "--model", "full", "--epochs", epochs)
        return process_costs([*YCBB, *arguments])[0].seconds

    # The difference between a long run and a short one leaves out start-up, and keeps validation.
    ours = (our_seconds(41) - our_seconds(1)) / 40
    short, long = process_costs(peer_command(context, pack, 1), peer_command(context, pack, 3))
    theirs = (long.seconds - short.seconds) / 2
    rates = f"{_SEGMENTS / ours:.0f} against {_SEGMENTS / theirs:.1f} a second"
    has_bfloat16 = Hardware(torch.device("cpu")).precision("auto") == "bfloat16"
    least = 50 if has_bfloat16 else 25
    yield Row(f"segments a second / {peer_name(context)}", theirs / ours, rates, at_least=least)
