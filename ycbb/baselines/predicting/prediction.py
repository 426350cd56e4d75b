"""A complete submission from a run, the released checkpoint or a named baseline."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ycbb.baselines.features.oracle import proposal_ious
from ycbb.baselines.features.queries import Queries, without_answers
from ycbb.baselines.features.store import Store
from ycbb.baselines.models.settings import TRAINED_MODELS
from ycbb.core.arrays import Floats
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, listed, quoted
from ycbb.core.geometry import scaled
from ycbb.core.splits import VALIDATION
from ycbb.core.vocabulary import Vocabulary
from ycbb.scoring.analysis.published import FIXED_BOX
from ycbb.scoring.submission import in_layout_of

BLIND = {
    "fixed-box": FIXED_BOX,
    "centre": (0.25, 0.25, 0.75, 0.75),
    "whole-frame": (0, 0, 1, 1),
}
BLIND["center"] = BLIND["centre"]
NAMED = ("random", "fixed-box", "centre", "whole-frame", "oracle", "zero-shot")


@dataclass(frozen=True)
class Options:
    split: str | None = None
    seed: int = 0
    smooth: bool = False
    sentence_constraint: bool = False
    device: str = "auto"

    def check(self, model: str) -> None:
        if self.smooth and self.sentence_constraint:
            cause = "`smooth=True` and `sentence_constraint=True` choose boxes in different ways"
            raise InputError(cause, remedy="Use one.")
        if (self.smooth or self.sentence_constraint) and model in (*BLIND, "oracle"):
            cause = f"{model} has no scores to smooth or constrain"
            raise InputError(cause, remedy="Leave the option out.")


def predict(
    store: Store, model: str, vocabulary: Vocabulary, options: Options
) -> tuple[Dataset, list[str]]:
    """The predictions and warnings."""
    names = store.split_names
    split = store.split(options.split or (names[0] if len(names) == 1 else VALIDATION))
    if model in BLIND:
        return blind(Queries.of(split, vocabulary).dataset, model, vocabulary), []

    queries, warnings, confidence = Queries.of(split, vocabulary), list[str](), None
    if model == "random":
        scores = np.random.RandomState(options.seed).rand(
            len(queries.row), store.manifest.proposals
        )
    elif model == "oracle":
        scores = np.nan_to_num(proposal_ious(queries, "the oracle"))
    elif model == "zero-shot":
        from ycbb.baselines.predicting.zero_shot import zero_shot_scores

        confidence = scores = zero_shot_scores(queries, vocabulary, options.device)
    else:
        queries, scores = _trained_scores(store, queries, model, options.device, warnings)
        confidence = scores
    choice = scores.argmax(axis=1)
    if options.smooth or options.sentence_constraint:
        from ycbb.baselines.predicting import proposal_choice

        choice = (
            proposal_choice.smoothest_paths if options.smooth else proposal_choice.distinct_boxes
        )(queries, scores)
    if bare := int((queries.row < 0).sum()):
        warnings.append(
            f"No features for {counted(bare, 'slot')}, which get no box and count as misses."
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


def _trained_scores(
    store: Store, queries: Queries, name: str, device: str, warnings: list[str]
) -> tuple[Queries, Floats]:
    path, split, manifest = Path(name), queries.split, store.manifest
    if not path.exists():
        remedy = f"Give a run folder, the released checkpoint, or one of {', '.join(NAMED)}."
        if name in TRAINED_MODELS:
            remedy = "Train it first, with `ycbb train`, and give its run folder."
        raise InputError(f"there is no model {quoted(name)}", remedy=remedy)
    from ycbb.baselines.features.feature_bank import FeatureBank
    from ycbb.baselines.hardware import hardware
    from ycbb.baselines.training import runs

    model, record = runs.open_run(path) if path.is_dir() else runs.open_released_checkpoint(path)
    if (record.channels, record.features) != (manifest.channels, manifest.identity):
        cause = (
            f"the model was trained on other features than this store's ({manifest.source}, "
            f"{manifest.channels} channels)"
        )
        raise InputError(cause, file=path, remedy="Train on this store.")
    if (done := runs.epochs_done(path)) and done < record.settings.epochs:
        warnings.append(
            f"The run stopped after epoch {done} of {record.settings.epochs}. Repeat its `ycbb "
            "train` command to finish it."
        )
    if seen := set(record.boxes_of) & set(split.dataset.videos.id):
        warnings.append(
            f"The model was trained on the boxes of {counted(len(seen), 'video')} in this split, "
            "so a score on it is no test."
        )
    queries = Queries.of(split, model.vocabulary)
    if unknown := model.unknown(model.names(queries)):
        warnings.append(
            f"The model never saw {listed(map(repr, unknown))}, so its boxes for those are guesses."
        )
    with hardware(device) as machine:
        return queries, model.to(machine.device).score_slots(queries, FeatureBank(split, machine))
