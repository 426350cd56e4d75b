"""Every size and constant of a training run. docs/baselines.md says where each comes from."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import option
from ycbb.formats.parsing.models import validated
from ycbb.formats.parsing.source import Source

RANKING_MODELS = ("dvsa", "loss-weighting", "object-interaction", "full")
TRAINED_MODELS = ("grounder", *RANKING_MODELS)
ZERO_SHOT = ("zero-shot", "zero-shot-plain")
_Size = Annotated[int, Field(ge=1, le=65_536)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Amount = Annotated[float, Field(ge=0, le=1e9)]
# The paper's weights of 200 at 3.12% of the boxes and 50 at 12.5% are both this over the share.
_ATTENTION_WEIGHT_OF_ALL = 6.25


class Settings(BaseModel):
    """The defaults are the released code's, and make the `paper` recipe."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: Literal["grounder", "dvsa", "loss-weighting", "object-interaction", "full"]
    recipe: Literal["fast", "paper"] = "paper"
    init: Literal["nothing", "text"] = "nothing"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    epochs: _Size = 30
    batch_size: _Size = 1
    negatives: Literal["sampled", "batch"] = "sampled"
    optimiser: Literal["sgd", "adam"] = "sgd"
    learning_rate: _Amount = 0.05
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_decay: _Amount = 1e-4
    clip_norm: _Amount = 1.0
    patience: Annotated[int, Field(ge=0)] = 1
    rate_factor: Annotated[float, Field(gt=0, lt=1)] = 0.5
    precision: str = "float32"

    frames: _Size = 5
    proposals: _Size | None = None
    embedding_size: _Size = 128
    encoder_layers: Annotated[int, Field(ge=1, le=64)] = 1
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    margin: _Amount = 0.1
    hinges: Literal["mean", "sum"] = "mean"
    loss_factor: _Share = 0.9
    snippets: _Size = 5
    attention_layers: Annotated[int, Field(ge=1, le=64)] = 1
    attention_heads: _Size = 4
    attention_size: _Size = 256
    attention_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    confidence_size: Annotated[int, Field(ge=0, le=65_536)] = 64

    supervision: Literal["none", "semi", "full"] = "none"
    annotated: _Share = 1.0
    attention_weight: _Amount | None = None
    batch_norm: bool | None = None
    spatial: bool = False
    hidden_size: _Size = 128
    min_word_count: _Size = 2

    @property
    def from_text(self) -> bool:
        return self.init == "text"

    @property
    def uses_boxes(self) -> bool:
        return self.supervision != "none"

    @property
    def uses_batch_norm(self) -> bool:
        return self.uses_boxes if self.batch_norm is None else self.batch_norm

    @property
    def attention_loss_weight(self) -> float:
        if self.attention_weight is not None:
            return self.attention_weight
        return _ATTENTION_WEIGHT_OF_ALL / self.annotated if self.supervision == "semi" else 1.0


_FAST = {
    "epochs": 8,
    "dropout": 0.3,
    "batch_size": 32,
    "negatives": "batch",
    "optimiser": "adam",
    "learning_rate": 0.001,
    "weight_decay": 0.0,
    "precision": "auto",
}
_GROUNDER = {
    "epochs": 20,
    "batch_size": 32,
    "optimiser": "adam",
    "learning_rate": 0.001,
    "weight_decay": 5e-4,
    "clip_norm": 0.0,
}
_RECIPES: dict[tuple[str, bool], dict[str, Any]] = {
    ("paper", False): {},
    ("fast", False): _FAST,
    ("paper", True): _GROUNDER,
    ("fast", True): _GROUNDER | {"precision": "auto", "batch_norm": True},
}
_GROUNDER_ONLY = (
    "supervision",
    "annotated",
    "attention_weight",
    "batch_norm",
    "spatial",
    "hidden_size",
    "min_word_count",
)
_RANKING_ONLY = (
    "negatives",
    "encoder_layers",
    "dropout",
    "margin",
    "hinges",
    "loss_factor",
    "snippets",
    "attention_layers",
    "attention_heads",
    "attention_size",
    "attention_dropout",
    "confidence_size",
)


def settings_for(model: str, recipe: str = "fast", **options: Any) -> Settings:
    """A recipe with the options that are not None. One that would have no effect is refused."""
    if model not in TRAINED_MODELS:
        remedy = (
            f"Choose from {', '.join(TRAINED_MODELS)}; the other baselines go straight to `ycbb "
            "predict`."
        )
        raise InputError(f"there is no model {quoted(model)} to train", remedy=remedy)
    given = {name: value for name, value in options.items() if value is not None}
    for name in _RANKING_ONLY if model == "grounder" else _GROUNDER_ONLY:
        if name in given:
            raise InputError(option(name) + f" has no effect on {model}", remedy="Leave it out.")
    if given.get("init") == "text" and "encoder_layers" in given:
        raise InputError(
            option("encoder_layers") + " has no effect with " + option("init", "text"),
            remedy="Leave it out.",
        )
    values = (
        {"model": model, "recipe": recipe} | _RECIPES.get((recipe, model == "grounder"), {}) | given
    )
    settings = validated(Settings, values, Source("the options", b""))
    if "annotated" in given and settings.uses_boxes != (settings.annotated > 0):
        raise InputError(
            option("annotated")
            + " is the share of boxes for "
            + option("supervision")
            + " semi or full, and above 0"
        )
    if settings.batch_size == 1 and (settings.uses_batch_norm or settings.negatives == "batch"):
        raise InputError(
            "batch normalisation and "
            + option("negatives", "batch")
            + " need a "
            + option("batch_size")
            + " of 2 or more"
        )
    return settings
