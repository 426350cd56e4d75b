"""`ycbb train`, `predict`, `reproduce` and `curve`."""

from pathlib import Path
from typing import Annotated, TypedDict

import typer

import ycbb
from ycbb.cli import options as opt
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish_on_one_rank

Store = Annotated[
    Path,
    typer.Argument(
        help="A feature store: the folder that `ycbb extract` or `ycbb import-features` wrote."
    ),
]
Spatial = Annotated[bool | None, about("Add each box's position to its features.", "--spatial")]
Out = Annotated[
    Path, out_option("The folder for runs and results. Finished runs in it are reused.")
]
Seeds = Annotated[int, about("Train this many times, with seeds from 0.")]


class RunOptions(TypedDict, total=False):
    recipe: Annotated[
        str, about("The set of defaults: fast, or paper for those of the paper's code.")
    ]
    init: Annotated[
        str, about("Start from nothing (the default), or with text from the zero-shot model.")
    ]
    epochs: Annotated[int, about("Passes over the training split.")]
    device: opt.Device
    vocabulary: opt.Vocabulary


class Settings(TypedDict, total=False):
    batch_size: Annotated[int | None, about("Segments in a step, for each process.")]
    optimiser: Annotated[str | None, about("sgd or adam.")]
    learning_rate: Annotated[float | None, about("The first epoch's rate.")]
    momentum: Annotated[float | None, about("Nesterov momentum, or Adam's first beta.")]
    weight_decay: Annotated[float | None, about("The weight of the L2 penalty.")]
    clip_norm: Annotated[float | None, about("The largest gradient norm; 0 for no limit.")]
    patience: Annotated[
        int | None,
        about("For how many epochs the validation loss may stall before the rate drops."),
    ]
    rate_factor: Annotated[
        float | None, about("What the learning rate is multiplied by when it drops.")
    ]
    precision: Annotated[str | None, about("auto, float32 or bfloat16.")]
    frames: Annotated[int | None, about("Frames sampled from each segment (T).")]
    proposals: Annotated[int | None, about("Use only this many of each frame's proposals (N).")]
    embedding_size: Annotated[int | None, about("The size of word and region codes (d).")]
    negatives: Annotated[
        str | None,
        about("Where negatives come from: sampled (one each) or batch (all the others)."),
    ]
    encoder_layers: Annotated[int | None, about("The layers of the region encoder.")]
    dropout: Annotated[float | None, about("Dropout in the region encoder.")]
    margin: Annotated[float | None, about("The hinge's margin.")]
    hinges: Annotated[str | None, about("How the two hinge terms are joined: mean or sum.")]
    loss_factor: Annotated[float | None, about("Lambda, the ranking loss's share.")]
    snippets: Annotated[int | None, about("How many snippets have a language confidence (T').")]
    attention_layers: Annotated[int | None, about("The number of self-attention layers.")]
    attention_heads: Annotated[int | None, about("The number of self-attention heads.")]
    attention_size: Annotated[int | None, about("Self-attention's feed-forward size.")]
    attention_dropout: Annotated[float | None, about("Self-attention's dropout.")]
    confidence_size: Annotated[int | None, about("The confidence head's hidden size; 0 for none.")]
    supervision: Annotated[str | None, about("How many boxes it learns from: none, semi or full.")]
    annotated: Annotated[float | None, about("The share of training boxes to use, as 0.125.")]
    attention_weight: Annotated[
        float | None, about("The weight of the attention loss (lambda). Default: 6.25 / annotated.")
    ]
    batch_norm: Annotated[bool | None, about("Batch-normalise phrases and regions.")]
    spatial: Spatial
    hidden_size: Annotated[int | None, about("The size of its LSTMs and attention.")]
    min_word_count: Annotated[int | None, about("Rarer words are the unknown word. Default: 2.")]


def train(
    store: Store,
    model: Annotated[
        str, about("The baseline: grounder, dvsa, loss-weighting, object-interaction or full.")
    ],
    out: Annotated[Path, out_option("The run folder. An unfinished run in it goes on.")],
    run: RunOptions,
    seed: opt.Seed = 0,
    compiled: Annotated[
        bool, about("Use torch.compile, with CUDA graphs on a GPU.", "--compile")
    ] = False,
    stream: Annotated[
        bool, about("Keep the features out of the GPU's memory.", "--stream")
    ] = False,
    json: opt.Json = False,
    *,
    settings: Settings,
) -> None:
    """Train a baseline, on CUDA where there is one. The recipe sets every option that is not given.

    Under torchrun it uses DistributedDataParallel: torchrun --nproc-per-node 2 -m ycbb train ...

    Example: ycbb train store --model full -o runs/full
    """
    result = ycbb.train(
        store, model=model, out=out, seed=seed, compiled=compiled, stream=stream, **run, **settings
    )
    finish_on_one_rank(result, json)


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
    result = ycbb.predict(
        store,
        model=model,
        out=out,
        split=split,
        smooth=smooth,
        sentence_constraint=sentence_constraint,
        seed=seed,
        device=device,
        vocabulary=vocabulary,
    )
    finish_on_one_rank(result, json)


def reproduce(
    store: Store,
    run: RunOptions,
    out: Out = Path("reproduce"),
    seeds: Seeds = 3,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Train and score every row of the paper's Table 1 on the validation split.

    Example: ycbb reproduce store --seeds 3 --table latex
    """
    finish_on_one_rank(ycbb.reproduce(store, out, seeds=seeds, **run), json, table)


def curve(
    store: Store,
    run: RunOptions,
    out: Out = Path("curve"),
    fraction: Annotated[
        list[float] | None,
        about("A share of the boxes to try. Repeatable. Default: the paper's seven."),
    ] = None,
    seeds: Seeds = 1,
    spatial: Spatial = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Train GroundeR on growing shares of the boxes, semi-supervised and supervised only.

    Example: ycbb curve store --spatial --seeds 3 -o curve
    """
    result = ycbb.curve(store, out, fraction=fraction or (), seeds=seeds, spatial=spatial, **run)
    finish_on_one_rank(result, json, table)
