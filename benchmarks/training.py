"""The baselines on a generated feature pack. These accuracies say nothing about YC2-BB."""

from collections.abc import Iterator

from benchmarks.measuring import YCBB, Context, Row, process_costs, time_ratio, ycbb_json
from benchmarks.pack_commands import imported, peer_command, peer_name, train_arguments

NEEDS_DATA = True
# The released code after 10 epochs on the same pack, with one seed.
_RELEASED = {"dvsa": 0.245, "loss-weighting": 0.357, "object-interaction": 0.240, "full": 0.427}


def run(context: Context) -> Iterator[Row]:
    pack = context.generated("make_feature_pack.py", "pack")
    store, _ = imported(pack)

    def accuracy(model: object) -> float:
        ycbb_json("predict", store, "--model", model, "-o", context.work / "predictions.json")
        reference = pack / "annotations/yc2_bb_val_annotations.json"
        return ycbb_json("score", context.work / "predictions.json", "--reference", reference)[
            "box_accuracy"
        ]

    yield Row(
        "the pack's checkpoint", accuracy(pack / "checkpoint.pth"), at_most=0.5866, at_least=0.5846
    )
    chance = accuracy("random")
    yield Row("random", chance)
    yield Row("oracle", accuracy("oracle"))
    for model in (*_RELEASED, "grounder"):
        ycbb_json(
            *train_arguments(context, store, "--model", model, "--recipe", "paper", "--epochs", 10)
        )
        least = _RELEASED[model] - 0.05 if model in _RELEASED else 3 * chance
        yield Row(
            f"{model}, paper recipe, 10 epochs", accuracy(context.work / "run"), at_least=least
        )
    ycbb_json(*train_arguments(context, store, "--model", "grounder"))
    yield Row("grounder, default recipe", accuracy(context.work / "run"), at_least=3 * chance)
    ours, theirs = process_costs(
        [*YCBB, *train_arguments(context, store, "--model", "full")],
        peer_command(context, pack, 10),
    )
    yield Row("full, default recipe", accuracy(context.work / "run"), at_least=0.43)
    yield time_ratio(
        f"its time / 10 epochs of {peer_name(context)}",
        ours.seconds,
        theirs.seconds,
        0.1 if context.peer else None,
    )
