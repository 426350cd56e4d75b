"""Self-contained HTML pages. Jinja escapes everything that they show."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ycbb.names import as_text
from ycbb.report import colours
from ycbb.report.tables import Table
from ycbb.version import __version__


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: Table | None = None
    images: Sequence[bytes] = ()
    """PNG or JPEG."""
    wide: bool = False

    @classmethod
    def of(cls, table: Table, text: str = "", wide: bool = False) -> "Section":
        return cls(table.title, text, table, wide=wide)


def data_url(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ycbb.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = data_url
    environment.globals |= {"version": __version__, "colours": colours}
    return environment


def page(
    title: str,
    lead: str,
    sections: Sequence[Section] = (),
    warnings: Sequence[str] = (),
    template: str = "page.html",
    **context: Any,
) -> str:
    chosen = _environment().get_template(template)
    html = chosen.render(title=title, lead=lead, sections=sections, warnings=warnings, **context)
    return as_text(html)
