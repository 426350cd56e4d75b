"""A complete submission from a run, the released checkpoint or a named baseline."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ycbb.baselines.features.oracle import proposal_ious
from ycbb.baselines.features.queries import Queries, without_answers
from ycbb.baselines.features.store import Store
from ycbb.baselines.models.settings import TRAINED_MODELS, ZERO_SHOT
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, quoted
from ycbb.core.geometry import scaled
from ycbb.core.messages import Message, Words, option
from ycbb.core.splits import VALIDATION
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result
from ycbb.scoring.outcomes import FIXED_BOX
from ycbb.scoring.submission import in_layout_of

if TYPE_CHECKING:
    from torch import nn

BLIND = {
    "fixed-box": FIXED_BOX,
    "centre": (0.25, 0.25, 0.75, 0.75),
    "whole-frame": (0, 0, 1, 1),
}
BLIND["center"] = BLIND["centre"]
NAMED = ("random", "fixed-box", "centre", "whole-frame", "oracle", *ZERO_SHOT)


@dataclass(frozen=True)
class Options:
    split: str | None = None
    seed: int = 0
    smooth: bool = False
    sentence_constraint: bool = False
    device: str = "auto"
    weights: Path | None = None
    """A run that holds the weights of a user's own network."""

    def check(self, model: "str | nn.Module") -> None:
        if self.weights and isinstance(model, str):
            cause: Words = option("weights") + " is for a module of your own"
            raise InputError(cause, remedy="Give a run folder as " + option("model") + ".")
        if self.smooth and self.sentence_constraint:
            cause = (
                option("smooth", True)
                + " and "
                + option("sentence_constraint", True)
                + " choose boxes in different ways"
            )
            raise InputError(cause, remedy="Use one.")
        if (self.smooth or self.sentence_constraint) and model in (*BLIND, "oracle"):
            cause = f"{model} has no scores to smooth or constrain"
            raise InputError(cause, remedy="Leave the option out.")


def predict(
    store: Store, model: "str | nn.Module", vocabulary: Vocabulary, options: Options
) -> tuple[Dataset, list[Message]]:
    """The predictions and warnings."""
    names = store.split_names
    split = store.split(options.split or (names[0] if len(names) == 1 else VALIDATION))
    if isinstance(model, str) and model in BLIND:
        return blind(Queries.of(split, vocabulary).dataset, model, vocabulary), []

    if isinstance(model, str) and model not in NAMED and not Path(model).exists():
        remedy = f"Give a run folder, the released checkpoint, or one of {', '.join(NAMED)}."
        if model in TRAINED_MODELS:
            remedy = "Train it first, with `ycbb train`, and give its run folder."
        raise InputError(f"there is no model {quoted(model)}", remedy=remedy)

    queries = Queries.of(split, vocabulary)
    warnings: list[Message] = []
    confidence = None
    if model == "random":
        scores = np.random.RandomState(options.seed).rand(
            len(queries.row), store.manifest.proposals
        )
    elif model == "oracle":
        scores = np.nan_to_num(proposal_ious(queries, "the oracle"))
    else:
        from ycbb.baselines.predicting.model_scores import model_scores

        queries, scores = model_scores(
            queries, model, vocabulary, options.device, options.weights, warnings
        )
        confidence = scores
    choice = scores.argmax(axis=1)
    if options.smooth or options.sentence_constraint:
        from ycbb.baselines.predicting import proposal_choice

        choice = (
            proposal_choice.smoothest_paths if options.smooth else proposal_choice.distinct_boxes
        )(queries, scores)
    if bare := int((queries.row < 0).sum()):
        warnings.append(
            on_result(
                "no features",
                f"No features for {counted(bare, 'object frame')}, which get no box and count "
                "as misses.",
            )
        )
    score = (
        np.nan
        if confidence is None
        else confidence[np.arange(len(choice)), choice].astype(float).round(4)
    )
    return in_layout_of(queries.dataset, queries.boxes(choice), score), warnings


def blind(annotations: Dataset, model: str, vocabulary: Vocabulary) -> Dataset:
    if model not in BLIND:
        raise InputError(f"{model} needs a feature store", remedy="Make one with `ycbb extract`.")
    asked = without_answers(annotations, vocabulary)
    asked.require_sizes(f"the {model} baseline", "Add rwidth and rheight.", asked.track_segment)
    size = asked.segment_size[asked.track_segment[asked.slots()[0]]]
    return in_layout_of(asked, scaled(np.array(BLIND[model]), size))
