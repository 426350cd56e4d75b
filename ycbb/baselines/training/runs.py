"""A run folder: settings.json, weights.safetensors, metrics.csv, metrics.png and a checkpoint."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ycbb.baselines.features.store import RELEASED
from ycbb.baselines.features.tensor_files import load_pth
from ycbb.baselines.models.grounder import Grounder
from ycbb.baselines.models.model import Model
from ycbb.baselines.models.own import OwnModel
from ycbb.baselines.models.ranking import RankingModel, TextRankingModel
from ycbb.baselines.models.settings import Settings
from ycbb.core.errors import InputError
from ycbb.core.storage.files import note_input, read_text, write_file
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.vocabulary import Vocabulary, load_vocabulary
from ycbb.formats.parsing.models import Stored

SETTINGS = "settings.json"
WEIGHTS = "weights.safetensors"
CHECKPOINT = "checkpoint.safetensors"
METRICS = "metrics.csv"
_RELEASED_KEYS = {
    "feat_enc.0.weight": "regions.0.weight",
    "feat_enc.0.bias": "regions.0.bias",
    "obj_emb.weight": "classes.weight",
}
State = dict[str, Tensor]


class RunRecord(Stored):
    KIND = "run"
    VERSION = 2
    format_version: int = 2

    settings: Settings
    words: list[str]
    classes: list[list[str]]
    channels: int
    features: str
    """The store's source, or its detector's fingerprint."""
    data: str
    """A fingerprint of the splits that it was trained and evaluated on."""
    ranks: int = 1
    boxes_of: list[str] = []  # noqa: RUF012
    """The videos whose boxes training may have read."""
    network: str | None = None
    """The class of a user's own network."""

    def new_model(self, network: nn.Module | None = None) -> Model:
        settings = self.settings
        vocabulary = Vocabulary(tuple(map(tuple, self.classes)))
        if network is not None:
            return OwnModel(settings, self.words, vocabulary, network)
        if settings.model == "grounder":
            return Grounder(settings, self.words, vocabulary, self.channels)
        kind = TextRankingModel if settings.from_text else RankingModel
        return kind(settings, self.words, vocabulary, self.channels)


@dataclass
class Progress:
    """All that the next epoch depends on. Randomness is not here: each epoch has its own seed."""

    weights: State
    kept_weights: State
    optimiser: dict[str, Any]
    schedule: dict[str, Any]
    metrics: list[dict[str, Any]]

    def save(self, folder: Path) -> None:
        """The checkpoint goes first, so that the rest can always be written again from it."""
        moments = {
            f"{k}.{name}": v
            for k, state in self.optimiser["state"].items()
            for name, v in state.items()
            if v is not None
        }
        groups = {"weights": self.weights, "kept": self.kept_weights, "optimiser": moments}
        tensors = {
            f"{group}/{name}": value
            for group, state in groups.items()
            for name, value in state.items()
        }
        facts = {
            "rates": [group["lr"] for group in self.optimiser["param_groups"]],
            "schedule": self.schedule,
            "metrics": self.metrics,
        }
        write_file(folder / CHECKPOINT, _encode(tensors, {"progress": json.dumps(facts)}))
        self.publish(folder)

    def publish(self, folder: Path) -> None:
        write_file(folder / WEIGHTS, _encode(self.kept_weights))
        write_file(folder / METRICS, rows_to_csv(self.metrics))

    @classmethod
    def load(cls, folder: Path, optimiser: torch.optim.Optimizer) -> "Progress":
        tensors, metadata = _decode(folder / CHECKPOINT)
        groups: dict[str, State] = {"weights": {}, "kept": {}, "optimiser": {}}
        state: dict[int, State] = {}
        try:
            facts = json.loads(metadata["progress"])
            for key, value in tensors.items():
                groups[key.partition("/")[0]][key.partition("/")[2]] = value
            for key, value in groups["optimiser"].items():
                state.setdefault(int(key.partition(".")[0]), {})[key.partition(".")[2]] = value
            rates = zip(optimiser.state_dict()["param_groups"], facts["rates"], strict=True)
            saved = {
                "state": state,
                "param_groups": [group | {"lr": rate} for group, rate in rates],
            }
            return cls(
                groups["weights"], groups["kept"], saved, facts["schedule"], facts["metrics"]
            )
        except (KeyError, ValueError):
            raise InputError(
                "the checkpoint is damaged",
                file=folder / CHECKPOINT,
                remedy="Delete it to start again.",
            ) from None


def _encode(state: State, metadata: dict[str, str] | None = None) -> bytes:
    return safetensors.torch.save(
        {name: value.detach().cpu().contiguous().clone() for name, value in state.items()}, metadata
    )


def _decode(path: Path) -> tuple[State, dict[str, str]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name).clone() for name in names}, file.metadata() or {}
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(
            f"the file is missing or damaged ({error})", file=path, remedy="Train again."
        ) from None


def load_weights(model: Model, state: State, file: Path) -> Model:
    try:
        model.load_state_dict(state)
    except RuntimeError:
        raise InputError("these weights do not fit the model", file=file) from None
    return model


def open_run(folder: Path, network: nn.Module | None = None) -> tuple[Model, RunRecord]:
    if not (folder / SETTINGS).exists():
        raise InputError(
            "this folder is not a run", file=folder, remedy="Make one with `ycbb train`."
        )
    record = RunRecord.read(folder / SETTINGS)
    if record.network and network is None:
        remedy = (
            "From Python, give predict that module as its model, and this folder as its weights."
        )
        raise InputError(f"this run is of your own {record.network}", file=folder, remedy=remedy)
    for name in (SETTINGS, WEIGHTS, CHECKPOINT):
        note_input(folder / name)
    return load_weights(
        record.new_model(network), _decode(folder / WEIGHTS)[0], folder / WEIGHTS
    ), record


def epochs_done(folder: Path) -> int | None:
    path = folder / METRICS
    return len(read_text(path).splitlines()) - 1 if path.exists() else None


def open_released_checkpoint(path: Path) -> tuple[Model, RunRecord]:
    """All four of its models predict alike, from three tensors."""
    content = load_pth(path)
    content = content.get("state_dict", content) if isinstance(content, dict) else {}
    found = (
        {str(key).removeprefix("module."): value for key, value in content.items()}
        if isinstance(content, dict)
        else {}
    )
    state = {
        ours: found[theirs]
        for theirs, ours in _RELEASED_KEYS.items()
        if isinstance(found.get(theirs), Tensor)
    }
    if len(state) < len(_RELEASED_KEYS) or state["regions.0.weight"].ndim != 2:
        raise InputError(
            f"this is not the released checkpoint, which holds {', '.join(_RELEASED_KEYS)}",
            file=path,
        )
    size, channels = state["regions.0.weight"].shape
    vocabulary = load_vocabulary()
    record = RunRecord(
        settings=Settings(model="dvsa", embedding_size=size),
        words=vocabulary.names,
        classes=[list(forms) for forms in vocabulary.classes],
        channels=channels,
        features=RELEASED,
        data="",
    )
    return load_weights(record.new_model(), state, path), record
