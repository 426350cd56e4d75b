"""How every figure looks: sized for a paper, in colours that colour-blind readers tell apart."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.text import Text

from ycbb.report.colours import BLUE, GREEN, GREY, ORANGE, PINK, SKY
from ycbb.report.fonts import fallbacks

COLUMN_IN = 3.4
PAGE_IN = 7.0
_SETTINGS: Any = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PINK, SKY, GREY]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "font.size": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "svg.hashsalt": "ycbb",
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save within this block."""
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        # `font_warnings` says this once, and by label.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def new_figure(width_in: float = COLUMN_IN, height_in: float = 2.3) -> Figure:
    return Figure((width_in, height_in), layout="constrained")


_NO_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def short(label: str, most: int = 24) -> str:
    """Cut out the middle, since names often differ only at their ends."""
    label = " ".join(label.split())
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"


def encoded(figure: Figure, kind: str, dpi: int = 300) -> bytes:
    for text in figure.findobj(Text):
        if families := fallbacks(text.get_text()):
            text.set_fontfamily(["sans-serif", *families])
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi, metadata=_NO_DATE.get(kind))
    return buffer.getvalue()
