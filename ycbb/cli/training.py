"""`ycbb train` and `ycbb predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish, report
from ycbb.core.errors import counted


def _setting(meaning: str) -> Any:
    return typer.Option(help=meaning)


def train(
    context: typer.Context,
    store: opt.Store,
    model: Annotated[
        str, typer.Option(help="grounder, dvsa, loss-weighting, object-interaction or full.")
    ],
    out: Annotated[Path, opt.out_option("The run folder. An unfinished run in it goes on.")],
    recipe: opt.Recipe = "fast",
    epochs: opt.Epochs = None,
    seed: opt.Seed = 0,
    device: opt.Device = "auto",
    compiled: Annotated[
        bool, typer.Option("--compile", help="Use torch.compile, with CUDA graphs on a GPU.")
    ] = False,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
    batch_size: Annotated[int | None, _setting("Segments in a step, for each process.")] = None,
    optimiser: Annotated[str | None, _setting("sgd or adam.")] = None,
    learning_rate: Annotated[float | None, _setting("The first epoch's rate.")] = None,
    momentum: Annotated[float | None, _setting("Nesterov momentum, or Adam's first beta.")] = None,
    weight_decay: Annotated[float | None, _setting("L2 penalty.")] = None,
    clip_norm: Annotated[
        float | None, _setting("The largest gradient norm; 0 for no limit.")
    ] = None,
    patience: Annotated[int | None, _setting("Epochs that the validation loss may stall.")] = None,
    rate_factor: Annotated[float | None, _setting("What the rate is then multiplied by.")] = None,
    precision: Annotated[str | None, _setting("auto, float32 or bfloat16.")] = None,
    frames: Annotated[int | None, _setting("Frames sampled from each segment (T).")] = None,
    proposals: Annotated[
        int | None, _setting("Use only this many of each frame's proposals (N).")
    ] = None,
    embedding_size: Annotated[
        int | None, _setting("The size of word and region codes (d).")
    ] = None,
    negatives: Annotated[
        str | None, _setting("Ranking: sampled (one each) or batch (all in the batch).")
    ] = None,
    encoder_layers: Annotated[
        int | None, _setting("Ranking: layers of the region encoder.")
    ] = None,
    dropout: Annotated[float | None, _setting("Ranking: dropout in the region encoder.")] = None,
    margin: Annotated[float | None, _setting("Ranking: the hinge's margin.")] = None,
    hinges: Annotated[str | None, _setting("Ranking: mean or sum of the two hinge terms.")] = None,
    loss_factor: Annotated[
        float | None, _setting("Ranking: lambda, the ranking loss's share.")
    ] = None,
    snippets: Annotated[
        int | None, _setting("Ranking: snippets with a language confidence (T').")
    ] = None,
    attention_layers: Annotated[int | None, _setting("Ranking: self-attention layers.")] = None,
    attention_heads: Annotated[int | None, _setting("Ranking: self-attention heads.")] = None,
    attention_size: Annotated[
        int | None, _setting("Ranking: self-attention's feed-forward size.")
    ] = None,
    attention_dropout: Annotated[
        float | None, _setting("Ranking: self-attention's dropout.")
    ] = None,
    confidence_size: Annotated[
        int | None, _setting("Ranking: the confidence head's hidden size; 0 for none.")
    ] = None,
    supervision: Annotated[str | None, _setting("GroundeR: none, semi or full.")] = None,
    annotated: Annotated[
        float | None, _setting("GroundeR: the share of training boxes to use, as 0.125.")
    ] = None,
    attention_weight: Annotated[
        float | None, _setting("GroundeR: lambda. Default: 6.25 / annotated.")
    ] = None,
    batch_norm: Annotated[
        bool | None, _setting("GroundeR: batch-normalise phrases and regions.")
    ] = None,
    spatial: opt.Spatial = None,
    hidden_size: Annotated[
        int | None, _setting("GroundeR: the size of its LSTMs and attention.")
    ] = None,
    min_word_count: Annotated[
        int | None, _setting("GroundeR: rarer words are the unknown word. Default: 2.")
    ] = None,
) -> None:
    """Train a baseline, on CUDA where there is one. The recipe sets every option that is not given.

    Under torchrun it uses DistributedDataParallel: torchrun --nproc-per-node 2 -m ycbb train ...

    Example: ycbb train store --model full -o runs/full
    """
    from ycbb.baselines.features.store import Store
    from ycbb.baselines.hardware import hardware
    from ycbb.baselines.models.settings import Settings, settings_for
    from ycbb.baselines.training.trainer import Trainer

    def describe(row: dict[str, Any]) -> str:
        figures = (("loss", ".4f"), ("validation_loss", ".4f"), ("box_accuracy", ".2%"))
        return ", ".join(
            f"{key.replace('_', ' ')} {row[key]:{form}}"
            for key, form in figures
            if row[key] is not None
        )

    settings = settings_for(**{name: context.params[name] for name in Settings.model_fields})
    features = Store(store)
    with hardware(device) as machine:
        # A trainer kept in a variable would keep the process group alive past this block.
        result = Trainer(
            features, settings, features.vocabulary(vocabulary), machine, compiled=compiled
        ).run(out, lambda row: report(f"epoch {row['epoch']}", describe(row)))
    if machine.rank == 0:
        kept = result.metrics[result.kept_epoch - 1]
        lines = [f"Resumed after epoch {result.resumed_after}."] if result.resumed_after else []
        lines += [
            f"Trained on {counted(result.segments, 'segment')} ({result.device}).",
            f"Kept epoch {result.kept_epoch} in {out}: {describe(kept)}.",
        ]
        finish({"box_accuracy": kept["box_accuracy"], **vars(result)}, json, lines)


def predict(
    model: Annotated[
        str,
        typer.Option(
            help="A run folder, the released checkpoint, or random, fixed-box, centre, "
            "whole-frame, oracle or zero-shot."
        ),
    ],
    out: Annotated[Path, opt.json_out_option("The predictions")],
    store: Annotated[
        Path | None,
        typer.Argument(
            help="A feature store. For fixed-box, centre and whole-frame an annotation file will "
            "do, and the default is the reference that `ycbb score` would use."
        ),
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="training, validation or testing. Default: validation.")
    ] = None,
    smooth: Annotated[
        bool, typer.Option("--smooth", help="Link each object's boxes through time.")
    ] = False,
    sentence_constraint: Annotated[
        bool, typer.Option("--sentence-constraint", help="Choose no box twice in a frame.")
    ] = False,
    seed: opt.Seed = 0,
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Write a complete submission, in the reference's coordinates.

    Example: ycbb predict store --model runs/full --split validation -o predictions.json
    """
    from ycbb.baselines.features.store import Store
    from ycbb.baselines.predicting import prediction
    from ycbb.core.files import write_file
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.yc2bb import writer as yc2bb_writer

    options = prediction.Options(split, seed, smooth, sentence_constraint, device)
    features = Store(store) if store else None
    classes = features.vocabulary(vocabulary) if features else load_vocabulary(vocabulary)
    predictions, warnings = prediction.predict(features, model, classes, options)
    write_file(out, yc2bb_writer.encode(predictions, versioned=False))
    counts = predictions.counts()
    line = (
        f"Wrote {counted(counts['boxes'], 'box')} for {counted(counts['tracks'], 'object')} "
        f"to {out}."
    )
    finish(counts | {"warnings": warnings}, json, [line])
