"""A user's own network, trained with a ranking loss of Zhou et al."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ycbb.baselines.features.queries import Queries
from ycbb.baselines.models.corpus import Scoring, box_fractions
from ycbb.baselines.models.ranking import RankingLoss
from ycbb.baselines.models.settings import RANKING_MODELS, Settings, settings_for
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import option
from ycbb.core.vocabulary import Vocabulary

Network = nn.Module


def check_network(network: object) -> None:
    if not isinstance(network, nn.Module):
        raise TypeError(
            f"expected a name, a path or a torch.nn.Module, not {type(network).__name__}"
        )


def own_settings(
    network: nn.Module, loss: str | None, recipe: str, options: dict[str, Any]
) -> Settings:
    """Choose the settings. They default to float32, since the network may not suit autocast."""
    check_network(network)
    if (loss := loss or "loss-weighting") not in RANKING_MODELS:
        remedy = f"Choose from {', '.join(RANKING_MODELS)}."
        raise InputError(f"there is no loss {quoted(loss)}", remedy=remedy)
    if not any(weight.requires_grad for weight in network.parameters()):
        raise InputError("the model has no weights to train", remedy="Give it straight to predict.")
    for name in ("init", "encoder_layers", "dropout"):
        if options.get(name) is not None:
            raise InputError(
                option(name) + " has no effect on your own model", remedy="Leave it out."
            )
    return settings_for(loss, recipe, **{"precision": "float32"} | options)


class OwnModel(RankingLoss):
    """`network(features, boxes, words)` gives a logit for each (frame, proposal, word)."""

    def __init__(
        self, settings: Settings, words: Sequence[str], vocabulary: Vocabulary, network: nn.Module
    ) -> None:
        super().__init__(settings, words, vocabulary)
        self.network = network
        self.add_words()
        if self.language is None:
            self.classes.requires_grad_(False)

    def side(self, queries: Queries, device: torch.device) -> Tensor:
        return box_fractions(queries.split, device, "a model of your own")

    def _logits(self, features: Tensor, boxes: Tensor, words: Sequence[str]) -> Tensor:
        scores = self.network(features, boxes, list(words))
        expected = (*features.shape[:2], len(words))
        if not isinstance(scores, Tensor) or scores.shape != expected:
            found = tuple(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
            remedy = f"Return a tensor of (frames, proposals, words), here {expected}."
            raise InputError(f"the model returned {found}", remedy=remedy)
        return scores

    def best_logits(self, features: Tensor, side: Tensor | None) -> Tensor:
        assert side is not None
        scores = self._logits(features.flatten(0, 1), side.flatten(0, 1), self.words)
        return nn.functional.pad(scores.amax(1).float(), (0, 1)).view(*features.shape[:2], -1)

    def scoring(self, names: Sequence[str], side: Tensor | None) -> Scoring:
        assert side is not None
        kept = slice(self.settings.proposals)

        def score(features: Tensor, rows: Tensor, row: Tensor, name: Tensor) -> Tensor:
            used, column = name.unique(return_inverse=True)
            words = [names[k] for k in used.tolist()]
            scores = self._logits(features[:, kept], side[rows, kept], words)[row, :, column]
            if scores.isnan().any():
                raise InputError("the model returned NaN")
            return scores

        return score

    def unknown(self, names: Sequence[str]) -> list[str]:
        return []
