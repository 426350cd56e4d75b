"""Self-contained HTML pages. Jinja escapes everything that they show."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ycbb.core.messages import Message, as_flags
from ycbb.core.names import as_text
from ycbb.core.warnings import joined
from ycbb.report import colours
from ycbb.report.tables import Table
from ycbb.version import __version__


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: Table | None = None
    images: Sequence[bytes] = ()
    """PNG for a chart, which a dark theme inverts, or JPEG for a photograph."""
    wide: bool = False
    bars: Sequence[tuple[str, int]] = ()
    """Ranked counts, which stand in for a wide image on a phone."""
    is_for_desktops: bool = False
    """Whether a phone leaves it out, since another section shows the same."""
    is_sortable: bool = False
    """Whether a click on a heading sorts the table. Its third column, of percentages, gets bars."""
    terms: Sequence[tuple[str, str]] = ()
    files: Sequence[str] = ()
    """Names of files beside the page."""

    @classmethod
    def of(cls, table: Table, text: str = "", wide: bool = False) -> "Section":
        return cls(table.title, text, table, wide=wide)


def data_url(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _least_widths(table: Table) -> list[int]:
    """The characters that each column needs to keep its numbers and ordinary words whole."""
    widths = []
    for k, numeric in enumerate(table.is_numeric):
        longest = max((len(row[k]) for row in table.rows), default=0)
        heading = max(map(len, table.headings[k].split()), default=0)
        widths.append(max(min(heading + 1, 16), longest if numeric else min(longest, 16)))
    return widths


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ycbb.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "as_flags": as_flags,
        "data_url": data_url,
        "least_widths": _least_widths,
    }
    environment.globals |= {"version": __version__, "colours": colours}
    return environment


def fragment(blocks: Sequence[str | Table], warnings: Sequence[str]) -> str:
    """Show a result in a notebook."""
    return rendered("fragment.html", blocks=blocks, warnings=warnings, most=100)


def rendered(template: str, **context: Any) -> str:
    return as_text(_environment().get_template(template).render(**context))


def page(
    title: str,
    lead: str,
    sections: Sequence[Section] = (),
    warnings: Sequence[Message] = (),
    template: str = "page.html",
    **context: Any,
) -> str:
    notes = list(map(as_flags, joined(warnings)))
    return rendered(template, title=title, lead=lead, sections=sections, warnings=notes, **context)
