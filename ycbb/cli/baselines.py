"""`ycbb train`, `predict`, `reproduce` and `curve`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, keywords, out_option
from ycbb.cli.output import finish_on_one_rank

Store = Annotated[Path, typer.Argument(help="A feature store.")]
Recipe = Annotated[str, about("fast, or paper for the released code's settings.")]
Init = Annotated[
    str | None, about("nothing, or text to start from zero-shot and learn only a correction.")
]
Epochs = Annotated[int | None, about("Passes over the training split.")]
Spatial = Annotated[
    bool | None, about("GroundeR: add each box's position to its features.", "--spatial")
]
Out = Annotated[
    Path, out_option("The folder for runs and results. Finished runs in it are reused.")
]
Seeds = Annotated[int, about("Train this many times, with seeds from 0.")]


def train(
    store: Store,
    model: Annotated[str, about("grounder, dvsa, loss-weighting, object-interaction or full.")],
    out: Annotated[Path, out_option("The run folder. An unfinished run in it goes on.")],
    recipe: Recipe = "fast",
    init: Init = None,
    epochs: Epochs = None,
    seed: opt.Seed = 0,
    device: opt.Device = "auto",
    compiled: Annotated[
        bool, about("Use torch.compile, with CUDA graphs on a GPU.", "--compile")
    ] = False,
    stream: Annotated[
        bool, about("Keep the features out of the GPU's memory.", "--stream")
    ] = False,
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
    batch_size: Annotated[int | None, about("Segments in a step, for each process.")] = None,
    optimiser: Annotated[str | None, about("sgd or adam.")] = None,
    learning_rate: Annotated[float | None, about("The first epoch's rate.")] = None,
    momentum: Annotated[float | None, about("Nesterov momentum, or Adam's first beta.")] = None,
    weight_decay: Annotated[float | None, about("L2 penalty.")] = None,
    clip_norm: Annotated[float | None, about("The largest gradient norm; 0 for no limit.")] = None,
    patience: Annotated[int | None, about("Epochs that the validation loss may stall.")] = None,
    rate_factor: Annotated[float | None, about("What the rate is then multiplied by.")] = None,
    precision: Annotated[str | None, about("auto, float32 or bfloat16.")] = None,
    frames: Annotated[int | None, about("Frames sampled from each segment (T).")] = None,
    proposals: Annotated[
        int | None, about("Use only this many of each frame's proposals (N).")
    ] = None,
    embedding_size: Annotated[int | None, about("The size of word and region codes (d).")] = None,
    negatives: Annotated[
        str | None, about("Ranking: sampled (one each) or batch (all in the batch).")
    ] = None,
    encoder_layers: Annotated[int | None, about("Ranking: layers of the region encoder.")] = None,
    dropout: Annotated[float | None, about("Ranking: dropout in the region encoder.")] = None,
    margin: Annotated[float | None, about("Ranking: the hinge's margin.")] = None,
    hinges: Annotated[str | None, about("Ranking: mean or sum of the two hinge terms.")] = None,
    loss_factor: Annotated[
        float | None, about("Ranking: lambda, the ranking loss's share.")
    ] = None,
    snippets: Annotated[
        int | None, about("Ranking: snippets with a language confidence (T').")
    ] = None,
    attention_layers: Annotated[int | None, about("Ranking: self-attention layers.")] = None,
    attention_heads: Annotated[int | None, about("Ranking: self-attention heads.")] = None,
    attention_size: Annotated[
        int | None, about("Ranking: self-attention's feed-forward size.")
    ] = None,
    attention_dropout: Annotated[float | None, about("Ranking: self-attention's dropout.")] = None,
    confidence_size: Annotated[
        int | None, about("Ranking: the confidence head's hidden size; 0 for none.")
    ] = None,
    supervision: Annotated[str | None, about("GroundeR: none, semi or full.")] = None,
    annotated: Annotated[
        float | None, about("GroundeR: the share of training boxes to use, as 0.125.")
    ] = None,
    attention_weight: Annotated[
        float | None, about("GroundeR: lambda. Default: 6.25 / annotated.")
    ] = None,
    batch_norm: Annotated[
        bool | None, about("GroundeR: batch-normalise phrases and regions.")
    ] = None,
    spatial: Spatial = None,
    hidden_size: Annotated[
        int | None, about("GroundeR: the size of its LSTMs and attention.")
    ] = None,
    min_word_count: Annotated[
        int | None, about("GroundeR: rarer words are the unknown word. Default: 2.")
    ] = None,
) -> None:
    """Train a baseline, on CUDA where there is one. The recipe sets every option that is not given.

    Under torchrun it uses DistributedDataParallel: torchrun --nproc-per-node 2 -m ycbb train ...

    Example: ycbb train store --model full -o runs/full
    """
    finish_on_one_rank(ycbb.train(**keywords(locals())), json)


def predict(
    model: Annotated[
        str,
        about(
            "A run folder, the released checkpoint, or random, fixed-box, centre, "
            "whole-frame, oracle, zero-shot or zero-shot-plain."
        ),
    ],
    out: Annotated[Path, out_option("The predictions to write, as JSON.")],
    store: Annotated[
        Path | None,
        typer.Argument(
            help="A feature store. For fixed-box, centre and whole-frame an annotation file will "
            "do, and the default is the reference that `ycbb score` would use."
        ),
    ] = None,
    split: Annotated[
        str | None, about("training, validation or testing. Default: validation.")
    ] = None,
    smooth: Annotated[bool, about("Link each object's boxes through time.", "--smooth")] = False,
    sentence_constraint: Annotated[
        bool, about("Choose no box twice in a frame.", "--sentence-constraint")
    ] = False,
    seed: opt.Seed = 0,
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    json: opt.Json = False,
) -> None:
    """Write a complete submission, in the reference's coordinates.

    Example: ycbb predict store --model runs/full --split validation -o predictions.json
    """
    finish_on_one_rank(ycbb.predict(**keywords(locals())), json)


def reproduce(
    store: Store,
    out: Out = Path("reproduce"),
    seeds: Seeds = 3,
    recipe: Recipe = "fast",
    init: Init = None,
    epochs: Epochs = None,
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Train and score every row of the paper's Table 1 on the validation split.

    Example: ycbb reproduce store --seeds 3 --table latex
    """
    finish_on_one_rank(ycbb.reproduce(**keywords(locals())), json, table)


def curve(
    store: Store,
    out: Out = Path("curve"),
    fraction: Annotated[
        list[float] | None,
        about("A share of the boxes to try. Repeatable. Default: the paper's seven."),
    ] = None,
    seeds: Seeds = 1,
    recipe: Recipe = "fast",
    init: Init = None,
    epochs: Epochs = None,
    spatial: Spatial = None,
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Train GroundeR on growing shares of the boxes, semi-supervised and supervised only.

    Example: ycbb curve store --spatial --seeds 3 -o curve
    """
    finish_on_one_rank(ycbb.curve(**keywords(locals())), json, table)
