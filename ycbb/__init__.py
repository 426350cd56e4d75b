"""A toolkit for YouCook2-BoundingBox. The names here are the public API; submodules are private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ycbb.version import __version__ as __version__

if TYPE_CHECKING:
    from ycbb.api.scoring import Scorer, load, save, score
    from ycbb.core.dataset import Dataset
    from ycbb.core.errors import InputError
    from ycbb.scoring.accuracy import Score

__all__ = ["Dataset", "InputError", "Score", "Scorer", "load", "save", "score"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `ycbb --help` does not wait for numpy.
    if name in __all__:
        return getattr(import_module("ycbb.api.scoring"), name)
    raise AttributeError(f"module 'ycbb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
