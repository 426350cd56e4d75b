"""An output holds what its suffix says, or is refused."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from ycbb.core.errors import InputError, in_words

_SAME_AS = {".htm": ".html", ".ndjson": ".jsonl", ".markdown": ".md"}
_OF_A_FORMAT = (
    ".json .jsonl .csv .tsv .txt .xml .yaml .yml .md .tex .html .pdf .svg .eps .png .jpg .jpeg "
    ".gif .webp .mp4 .zip .gz .tar .xls .xlsx .ods .doc .docx .pptx .parquet .pkl .npy .npz .pt "
    ".mat .h5 .sql"
)


def names_a_format(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (*_OF_A_FORMAT.split(), *_SAME_AS)


def suffix_of(
    path: str | PathLike[str],
    offered: Sequence[str],
    what: str,
    advice: str = "",
    *,
    has_default: bool = True,
) -> str:
    """One of `offered`. The first is for a name whose suffix names no format, such as `out.tmp`."""
    suffix = Path(path).suffix.lower()
    suffix = _SAME_AS.get(suffix, suffix)
    if suffix in offered or (has_default and not names_a_format(path)):
        return suffix if suffix in offered else offered[0]
    choices = in_words(offered, "or")
    remedy = f"Give it a name that ends in {choices}. {advice}".strip()
    form = f"as {suffix}" if suffix else "without a suffix"
    raise InputError(f"{what} cannot be written {form}", file=path, remedy=remedy)
