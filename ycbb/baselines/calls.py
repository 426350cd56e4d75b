"""Training the baselines and predicting with them. Only a call that needs torch imports it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Unpack

from ycbb.baselines.features.store import Store
from ycbb.baselines.models.settings import settings_for
from ycbb.baselines.predicting import prediction
from ycbb.baselines.results import Curve, Predicted, Reproduced, Trained
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import InputError
from ycbb.core.limits import check_range
from ycbb.core.messages import option
from ycbb.core.options import Help, Section, output
from ycbb.core.storage.files import write_file, write_folder
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath, json_path, paths_in
from ycbb.formats.official.references import reference_and_split
from ycbb.formats.yc2bb.writer import encode
from ycbb.report.results import public_call

if TYPE_CHECKING:
    from ycbb.baselines.experiments import Experiment
    from ycbb.baselines.models.own import Network

_LESS_MEMORY = (
    "Use " + option("stream", True) + ", or a lower " + option("batch_size") + " in a new run."
)


Seeds = Annotated[int, Help("Train this many times, with seeds from 0.")]


def _optimiser(text: str) -> Help:
    return Help(text, Section.OPTIMISATION)


def _ranking(text: str) -> Help:
    return Help(text, Section.RANKING)


def _grounder(text: str) -> Help:
    return Help(text, Section.GROUNDER)


class RunOptions(TypedDict, total=False):
    recipe: Annotated[
        str, Help("The set of defaults: fast (the default), or paper for the paper's code.")
    ]
    init: Annotated[
        str, Help("Start from nothing (the default), or with text from the zero-shot model.")
    ]
    epochs: Annotated[int, Help("Passes over the training split.")]
    vocabulary: opt.Vocabulary
    device: opt.Device

    batch_size: Annotated[int, _optimiser("Segments in a step, for each process.")]
    optimiser: Annotated[str, _optimiser("sgd or adam.")]
    learning_rate: Annotated[float, _optimiser("The first epoch's rate.")]
    momentum: Annotated[float, _optimiser("Nesterov momentum, or Adam's first beta.")]
    weight_decay: Annotated[float, _optimiser("The weight of the L2 penalty.")]
    clip_norm: Annotated[float, _optimiser("The largest gradient norm; 0 for no limit.")]
    patience: Annotated[
        int, _optimiser("For how many epochs the validation loss may stall before the rate drops.")
    ]
    rate_factor: Annotated[float, _optimiser("What the rate is multiplied by when it drops.")]
    precision: Annotated[str, Help("auto, float32 or bfloat16.", Section.MACHINE)]
    frames: Annotated[int, _optimiser("Frames sampled from each segment (T).")]
    proposals: Annotated[int, _optimiser("Use only this many of each frame's proposals (N).")]
    embedding_size: Annotated[int, _optimiser("The size of word and region codes (d).")]

    negatives: Annotated[
        str, _ranking("Where negatives come from: sampled (one each) or batch (all the others).")
    ]
    encoder_layers: Annotated[int, _ranking("The layers of the region encoder.")]
    dropout: Annotated[float, _ranking("Dropout in the region encoder.")]
    margin: Annotated[float, _ranking("The hinge's margin.")]
    hinges: Annotated[str, _ranking("How the two hinge terms are joined: mean or sum.")]
    loss_factor: Annotated[float, _ranking("Lambda, the ranking loss's share.")]
    snippets: Annotated[int, _ranking("How many snippets have a language confidence (T').")]
    attention_layers: Annotated[int, _ranking("The number of self-attention layers.")]
    attention_heads: Annotated[int, _ranking("The number of self-attention heads.")]
    attention_size: Annotated[int, _ranking("Self-attention's feed-forward size.")]
    attention_dropout: Annotated[float, _ranking("Self-attention's dropout.")]
    confidence_size: Annotated[int, _ranking("The confidence head's hidden size; 0 for none.")]

    supervision: Annotated[str, _grounder("How many boxes it learns from: none, semi or full.")]
    annotated: Annotated[float, _grounder("The share of training boxes to use, as 0.125.")]
    attention_weight: Annotated[
        float, _grounder("The weight of the attention loss (lambda). Default: 6.25 / annotated.")
    ]
    batch_norm: Annotated[bool | None, _grounder("Batch-normalise phrases and regions.")]
    spatial: Annotated[bool, _grounder("Add each box's position to its features.")]
    hidden_size: Annotated[int, _grounder("The size of its LSTMs and attention.")]
    min_word_count: Annotated[int, _grounder("Rarer words are the unknown word. Default: 2.")]


@public_call
def train(
    store: StrPath,
    *,
    model: Annotated[
        "str | Network",
        Help(
            "The baseline: grounder, dvsa, loss-weighting, object-interaction or full.",
            typed_as=str,
        ),
    ],
    out: Annotated[StrPath, output("The run folder. An unfinished run in it goes on.")],
    seed: opt.Seed = 0,
    compiled: Annotated[
        bool, Help("Use torch.compile, with CUDA graphs on a GPU.", Section.MACHINE)
    ] = False,
    stream: Annotated[
        bool, Help("Keep the features out of the GPU's memory.", Section.MACHINE)
    ] = False,
    loss: str | None = None,
    **options: Unpack[RunOptions],
) -> Trained:
    """Train a baseline into the run folder `out`, or go on with the run that is there.

    A module of your own is trained with the `loss` of a ranking model, and left with the kept
    weights.
    """
    from ycbb.baselines.hardware import shared_hardware
    from ycbb.baselines.models.own import own_settings
    from ycbb.baselines.training.trainer import Trainer

    settings = _settings_among(options)
    settings["seed"] = seed
    recipe = settings.pop("recipe", "fast")
    network = None if isinstance(model, str) else model
    if not isinstance(model, str):
        chosen = own_settings(model, loss, recipe, settings)
    elif loss is None:
        chosen = settings_for(model, recipe, **settings)
    else:
        raise InputError(option("loss") + " is for a module of your own", remedy="Leave it out.")
    features = Store(Path(store))
    classes = features.vocabulary(options.get("vocabulary"))
    with shared_hardware(options.get("device", "auto"), _LESS_MEMORY) as machine:
        # A trainer kept in a variable would keep the process group alive past this block.
        return Trainer(
            features, chosen, classes, machine, compiled=compiled, stream=stream, network=network
        ).run(Path(out))


def _settings_among(options: RunOptions) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in ("device", "vocabulary")}


@public_call
def predict(
    store: Data | None = None,
    *,
    model: Annotated[
        "StrPath | Network",
        Help(
            "A run folder, the released checkpoint, or random, fixed-box, centre, whole-frame, "
            "oracle, zero-shot or zero-shot-plain.",
            typed_as=str,
        ),
    ],
    out: StrPath | None = None,
    split: Annotated[
        str | None, Help("training, validation or testing. Default: validation.")
    ] = None,
    smooth: Annotated[bool, Help("Link each object's boxes through time.")] = False,
    sentence_constraint: Annotated[bool, Help("Choose no box twice in a frame.")] = False,
    seed: opt.Seed = 0,
    device: opt.Device = "auto",
    vocabulary: opt.Vocabulary = None,
    weights: StrPath | None = None,
) -> Predicted:
    """Make a complete submission from a run, the released checkpoint or a named baseline.

    A blind baseline also takes annotations in place of a store, by default the benchmark's own.
    A module of your own is used as it is, or with the `weights` that its run kept.
    """
    check_range(0, 2**31 - 1, seed=seed)
    path = json_path(out) if out else None
    chosen = os.fspath(model) if isinstance(model, str | os.PathLike) else model
    run = Path(weights) if weights else None
    options = prediction.Options(split, seed, smooth, sentence_constraint, device, run)
    options.check(chosen)
    features = next(map(Store, paths_in(store)), None)
    if features and (features.exists or chosen not in prediction.BLIND):
        classes = features.vocabulary(vocabulary)
        dataset, warnings = prediction.predict(features, chosen, classes, options)
    else:
        name = chosen if isinstance(chosen, str) else type(chosen).__name__
        _, asked = reference_and_split(store, split, is_argument=True)
        dataset = prediction.blind(asked, name, vocabulary_of(asked, vocabulary))
        warnings = asked.messages
    if path:
        write_file(path, encode(dataset, versioned=False))
    return Predicted(**dataset.counts(), dataset=dataset, out=path, messages=warnings)


@contextmanager
def _experiment(
    store: StrPath, out: StrPath, seeds: int, options: RunOptions
) -> Iterator["Experiment"]:
    from ycbb.baselines.experiments import Experiment
    from ycbb.baselines.hardware import shared_hardware

    check_range(1, seeds=seeds)
    features = Store(Path(store))
    classes = features.vocabulary(options.get("vocabulary"))
    device = options.get("device", "auto")
    with shared_hardware(device) as machine:
        settings = _settings_among(options)
        yield Experiment(features, Path(out), classes, seeds, device, machine, settings)


@public_call
def reproduce(
    store: StrPath, out: StrPath, *, seeds: Seeds = 3, **options: Unpack[RunOptions]
) -> Reproduced:
    """Train and score every row of the paper's Table 1, with the runs in the folder `out`."""
    with _experiment(store, out, seeds, options) as experiment:
        return experiment.results_table()


@public_call
def curve(
    store: StrPath,
    out: StrPath,
    *,
    fraction: Annotated[
        Sequence[float], Help("A share of the boxes to try. Default: the paper's seven.")
    ] = (),
    seeds: Seeds = 1,
    **options: Unpack[RunOptions],
) -> Curve:
    """Train GroundeR on each `fraction` of the boxes, with the runs in the folder `out`."""
    from ycbb.baselines.training.figures import curve_figure

    with _experiment(store, out, seeds, options) as experiment:
        found = experiment.supervision_curve(fraction)
    if experiment.hardware.rank == 0:
        numbers = rows_to_csv(found.rows, ("fraction", "boxes", "supervision", "mean", "std"))
        figures = {f"curve.{kind}": curve_figure(found, kind) for kind in ("png", "pdf")}
        write_folder(Path(out), {"curve.csv": numbers, **figures})
    return found
