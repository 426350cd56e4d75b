"""A toolkit for YouCook2-BoundingBox. The names here are the public API; submodules are private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ycbb.version import __version__ as __version__

if TYPE_CHECKING:
    from ycbb.api.asking import ask as ask
    from ycbb.api.baselines import (
        curve as curve,
        predict as predict,
        reproduce as reproduce,
        train as train,
    )
    from ycbb.api.datasets import (
        check as check,
        convert as convert,
        describe as describe,
        download as download,
        load as load,
        save as save,
        write_sample as write_sample,
    )
    from ycbb.api.drawing import render as render
    from ycbb.api.features import (
        extract as extract,
        import_features as import_features,
        write_frames as write_frames,
    )
    from ycbb.api.grounding import ground as ground
    from ycbb.api.leaderboard import Leaderboard as Leaderboard, score_folders as score_folders
    from ycbb.api.metric import Metric as Metric
    from ycbb.api.progress import following as following
    from ycbb.api.publishing import diff as diff
    from ycbb.api.releasing import release as release
    from ycbb.api.scoring import Score as Score, Scorer as Scorer, score as score
    from ycbb.api.submissions import queries as queries, submit as submit
    from ycbb.api.torch_dataset import TorchDataset as TorchDataset
    from ycbb.api.tracking import track as track
    from ycbb.campaign.campaign import Campaign as Campaign
    from ycbb.campaign.planning import (
        bundle_tasks as bundle_tasks,
        draft_vocabulary as draft_vocabulary,
        plan_tasks as plan_tasks,
    )
    from ycbb.core.dataset import Dataset as Dataset
    from ycbb.core.errors import InputError as InputError
    from ycbb.core.messages import Message as Message
    from ycbb.core.warnings import ResultWarning as ResultWarning
    from ycbb.report.results import Result as Result

_NAMES = {
    "api.asking": "ask",
    "api.baselines": "train predict reproduce curve",
    "campaign.campaign": "Campaign",
    "api.datasets": "download write_sample load save convert check describe",
    "api.drawing": "render",
    "api.features": "write_frames extract import_features",
    "api.grounding": "ground",
    "api.leaderboard": "Leaderboard score_folders",
    "formats.inputs": "Dataset",
    "api.metric": "Metric",
    "campaign.planning": "draft_vocabulary plan_tasks bundle_tasks",
    "api.progress": "following",
    "api.publishing": "diff",
    "api.releasing": "release",
    "report.results": "Result",
    "api.scoring": "Score Scorer score",
    "api.submissions": "queries submit",
    "api.torch_dataset": "TorchDataset",
    "api.tracking": "track",
    "core.errors": "InputError",
    "core.messages": "Message",
    "core.warnings": "ResultWarning",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # Lazy, so that each call waits only for its own imports.
        if name in _MODULE_OF:
            return getattr(import_module(f"ycbb.{_MODULE_OF[name]}"), name)
        raise AttributeError(f"module 'ycbb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
