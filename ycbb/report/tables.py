"""One table of text, rendered for a terminal, Markdown or LaTeX. Users' text stays text."""

import re
from collections.abc import Sequence

from msgspec import Struct

from ycbb.core.messages import Text

_NUMERIC = re.compile(r"[-+0-9.,%± ()–*†]*(to [-+0-9.%)]+)?|best")
_SIGNED = re.compile(r"-[0-9.]+[*†]?")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "–": "--",
    "†": r"$\dagger$",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


class Bold(str):
    """A cell that stands out, in the styles that can show it."""


class Cited(str):
    """A cell that ends in a mark such as "(a)", in whose place LaTeX cites the paper."""

    key: str


class LatexComment(str):
    """Lines that only LaTeX's reader needs."""


class Table(Struct, frozen=True):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def is_numeric(self) -> list[bool]:
        columns = range(len(self.headings))
        return [k > 0 and all(_NUMERIC.fullmatch(row[k]) for row in self.rows) for k in columns]

    def text(self) -> str:
        """Never wrapped or cut, so that it can be piped and pasted."""
        rows = [[" ".join(cell.split()) for cell in row] for row in (self.headings, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.is_numeric]
        lines = (
            "  ".join(pad(c, w) for pad, c, w in zip(pads, row, widths, strict=True))
            for row in rows
        )
        return "".join(line.rstrip() + "\n" for line in lines)

    def markdown(self) -> str:
        rule = " | ".join("---:" if numeric else "---" for numeric in self.is_numeric)
        head, *body = (" | ".join(map(_markdown_cell, row)) for row in (self.headings, *self.rows))
        return "".join(f"| {line} |\n" for line in (head, rule, *body))

    def latex(self) -> str:
        """Needs the booktabs package."""
        head, *body = (
            " & ".join(map(_latex_cell, row)) + r" \\" for row in (self.headings, *self.rows)
        )
        columns = "".join("r" if numeric else "l" for numeric in self.is_numeric)
        lines = [
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
        ]
        return "\n".join([*lines, r"\end{tabular}", ""])


Block = str | Text | Table
"""A line or a table of a result."""


def rendered(blocks: Sequence[str | Table], style: str) -> str:
    """Render blocks as text, markdown or latex. In the last, a line becomes a comment."""
    parts = []
    blocks = [each for each in blocks if style == "latex" or not isinstance(each, LatexComment)]
    for index, block in enumerate(blocks):
        if index and not (isinstance(block, str) and isinstance(blocks[index - 1], str)):
            parts.append("\n")
        if not isinstance(block, str):
            parts.append(getattr(block, style)())
        elif style == "latex":
            parts += [f"% {line}\n" for line in block.splitlines() or [""]]
        elif style == "markdown":
            parts.append(_markdown_line(block))
        else:
            parts.append(f"{block}\n")
    return "".join(parts)


def _markdown_line(text: str) -> str:
    """It may quote a label. What ycbb itself puts in backticks is left to be shown as code."""
    parts = re.split(r"(`(?:--|ycbb |compare)[^`<\n]*`)", text)
    parts[::2] = (
        re.sub(r"[\\`*\[\]<>&~$]|(?<![^\W_])_|_(?![^\W_])", _escaped, p) for p in parts[::2]
    )
    return re.sub(r"(?m)^( *)([#=+|-])", r"\1\\\2", "".join(parts)) + "\n"


def _escaped(mark: re.Match[str]) -> str:
    return markdown_text(mark[0])


def _markdown_cell(cell: str) -> str:
    return f"**{markdown_text(cell)}**" if isinstance(cell, Bold) else markdown_text(cell)


def _latex_cell(cell: str) -> str:
    if isinstance(cell, Cited):
        return rf"{_latex_text(cell.rpartition(' ')[0])}~\cite{{{cell.key}}}"
    text = f"${cell[0]}${_latex_text(cell[1:])}" if _SIGNED.fullmatch(cell) else _latex_text(cell)
    return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text


def markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(c, "\\" + c if c in "&%$#_{}" else c) for c in " ".join(text.split()))


def percent(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:.{digits}%}"


def points(difference: float) -> str:
    return f"{100 * difference:+.2f}"


def number(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"
