"""Where the `ycbb` program starts and ends."""

import atexit
import gc
import os
import sys


def _leave_at_once(code: list[int]) -> None:
    """Freeing every module one by one would add a fortieth to a score. This runs last of all."""
    if code:
        sys.stderr.flush()
        os._exit(code[0])


def main() -> None:
    # Imports and readers make many objects and few cycles, so collecting often only costs time.
    gc.set_threshold(500_000)
    atexit.register(_leave_at_once, code := list[int]())
    from ycbb.cli import app

    try:
        app.main()
    except SystemExit as stop:
        code += [0] * (stop.code == 0)
        raise


if __name__ == "__main__":
    main()
