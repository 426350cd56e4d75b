"""The options of a training run. The recipe sets each one that is not given."""

from typing import Annotated, TypedDict

from ycbb.core.options import Help, Section
from ycbb.formats import options as opt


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
