"""Where the `ycbb` program starts."""

import gc


def main() -> None:
    # Imports and readers make many objects and few cycles, so collecting often only costs time.
    gc.set_threshold(500_000)
    from ycbb.cli import app

    app.main()


if __name__ == "__main__":
    main()
