"""A score for each proposal of each slot, from the models that need torch."""

from pathlib import Path

from torch import nn

from ycbb.baselines.features.feature_bank import FeatureBank
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.features.store import Split
from ycbb.baselines.hardware import hardware
from ycbb.baselines.models.model import Model
from ycbb.baselines.models.own import OwnModel, check_network
from ycbb.baselines.models.settings import ZERO_SHOT, Settings
from ycbb.baselines.models.text_match import with_consensus, zero_shot_scores
from ycbb.baselines.training import runs
from ycbb.core.arrays import Floats
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message
from ycbb.core.splits import TRAINING, split_name
from ycbb.core.vocabulary import Vocabulary
from ycbb.core.warnings import on_result


def model_scores(
    queries: Queries,
    chosen: str | nn.Module,
    vocabulary: Vocabulary,
    device: str,
    weights: Path | None,
    warnings: list[Message],
) -> tuple[Queries, Floats]:
    """Return the scores, with the queries that they answer: a run asks in its own vocabulary."""
    split = queries.split
    with hardware(device) as machine:
        # Each feature is read once, so nothing is gained by keeping them on a GPU.
        bank = FeatureBank(split, machine, stream=machine.is_cuda)
        if chosen in ZERO_SHOT:
            plain = chosen != "zero-shot"
            scores = zero_shot_scores(queries, vocabulary, bank, plain=plain)
            return queries, scores if plain else with_consensus(queries, scores)
        if isinstance(chosen, str):
            model = _trained(split, Path(chosen), None, warnings)
        else:
            check_network(chosen)
            model = (
                _trained(split, weights, chosen, warnings)
                if weights
                else OwnModel(Settings(model="dvsa"), [], vocabulary, chosen)
            )
        queries = Queries.of(split, model.vocabulary)
        if unknown := model.unknown(model.names(queries)):
            warnings.append(
                on_result(
                    "unseen words",
                    f"The model never saw {listed(map(repr, unknown))}, so its boxes for those are "
                    "guesses.",
                )
            )
        start = model.start_scores(queries, bank)
        return queries, model.to(machine.device).score_slots(queries, bank, start)


def _trained(split: Split, path: Path, network: nn.Module | None, warnings: list[Message]) -> Model:
    manifest = split.manifest
    is_run = path.is_dir() or network is not None
    model, record = runs.open_run(path, network) if is_run else runs.open_released_checkpoint(path)
    if (record.channels, record.features) != (manifest.channels, manifest.identity):
        cause = (
            f"the model was trained on other features than this store's ({manifest.source}, "
            f"{manifest.channels} channels)"
        )
        raise InputError(cause, file=path, remedy="Train on this store.")
    if (done := runs.epochs_done(path)) and done < record.settings.epochs:
        warnings.append(
            on_result(
                "unfinished run",
                f"The run stopped after epoch {done} of {record.settings.epochs}. Repeat its `ycbb "
                "train` command to finish it.",
            )
        )
    seen = sorted(set(record.boxes_of) & set(split.dataset.videos.id))
    if seen and split_name(split.name) != TRAINING:
        raise InputError(
            f"the model was trained on the boxes of {counted(len(seen), 'video')} of the "
            f"{split.name} split, so a score on it would be no test: {listed(seen)}",
            file=path,
            remedy="Train without those videos, or take them out of this split.",
        )
    if seen:
        warnings.append(
            on_result(
                "trained on these",
                f"The model was trained on the boxes of {counted(len(seen), 'video')} in this "
                "split, so a score on it is no test.",
            )
        )
    return model
