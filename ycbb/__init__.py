"""A toolkit for YouCook2-BoundingBox. `__init__.pyi` has the public names; all else is private."""

import lazy_loader

from ycbb.version import __version__ as __version__

# Each call waits only for its own imports.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
