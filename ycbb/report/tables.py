"""One table of text, rendered for a terminal, Markdown or LaTeX. Users' text stays text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from ycbb.core.messages import Text

_NUMERIC = re.compile(r"[-+0-9.,%± ()–*†]*(to [-+0-9.%)]+)?|best")
_SIGNED = re.compile(r"-[0-9.]+[*†]?")
_WITH_SPREAD = re.compile(r"([0-9.]+) ± ([0-9.]+)([*†]?)")
_WIDEST_CELL_EM = 10.5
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
    groups: Mapping[int, str] = {}
    """The heading that stands before each of these rows."""
    is_aside: bool = False
    """Whether a paper leaves it out, so that LaTeX has it only as a comment."""
    is_only_latex: bool = False

    def _grouped(self, lines: Iterable[str], heading: Callable[[int, str], str]) -> list[str]:
        found = []
        for row, line in enumerate(lines):
            if row in self.groups:
                found.append(heading(row, self.groups[row]))
            found.append(line)
        return found

    @property
    def is_numeric(self) -> list[bool]:
        columns = range(len(self.headings))
        return [k > 0 and all(_NUMERIC.fullmatch(row[k]) for row in self.rows) for k in columns]

    def text(self) -> str:
        """Never wrapped or cut, so that it can be piped and pasted."""
        rows = [[" ".join(cell.split()) for cell in row] for row in (self.headings, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.is_numeric]
        head, *body = (
            "  ".join(pad(c, w) for pad, c, w in zip(pads, row, widths, strict=True))
            for row in rows
        )
        body = self._grouped(body, lambda _, title: f"\n{title}:")
        return "".join(line.rstrip() + "\n" for line in (head, *body))

    def markdown(self) -> str:
        rule = " | ".join("---:" if numeric else "---" for numeric in self.is_numeric)
        head, *body = (" | ".join(map(_markdown_cell, row)) for row in (self.headings, *self.rows))
        blanks = " |" * (len(self.headings) - 1)
        body = self._grouped(body, lambda _, title: f"*{markdown_text(title)}*{blanks}")
        return "".join(f"| {line} |\n" for line in (head, rule, *body))

    def latex(self) -> str:
        """Write a tabular, which needs the booktabs package. Long texts wrap, to keep it narrow."""
        if self.is_aside:
            return "".join(f"% {line}\n" for line in self.text().splitlines())

        def heading(row: int, title: str) -> str:
            rule = "\\midrule\n" if row else ""
            span = rf"\multicolumn{{{len(self.headings)}}}{{@{{}}l}}"
            return rf"{rule}{span}{{\textit{{{_latex_text(title)}}}}} \\"

        head = " & ".join(map(_latex_text, self.headings)) + r" \\"
        body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in self.rows)
        columns = "".join("r" if numeric else "l" for numeric in self.is_numeric)
        lines = [
            r"\begingroup\small\setlength{\tabcolsep}{4pt}\noindent",
            rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            r"\toprule",
            head,
            r"\midrule",
            *self._grouped(body, heading),
            r"\bottomrule",
            r"\end{tabular}\endgroup",
        ]
        return "".join(f"{line}\n" for line in lines)


Block = str | Text | Table
"""A line or a table of a result."""


def rendered(blocks: Sequence[str | Table], style: str) -> str:
    """Render blocks as text, markdown or latex. In the last, a line becomes a comment."""
    parts = []
    blocks = [each for each in blocks if style == "latex" or not _is_only_latex(each)]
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


def _is_only_latex(block: str | Table) -> bool:
    return block.is_only_latex if isinstance(block, Table) else isinstance(block, LatexComment)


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
    if _SIGNED.fullmatch(cell):
        text = f"${cell[0]}${_latex_text(cell[1:])}"
    elif spread := _WITH_SPREAD.fullmatch(cell):
        text = rf"{spread[1]}{{\scriptsize$\pm${spread[2]}}}{_latex_text(spread[3])}"
    elif _width_em(cell) > _WIDEST_CELL_EM and not _NUMERIC.fullmatch(cell):
        broken = " ".join(map(_breakable, cell.split()))
        text = rf"\parbox[t]{{{_WIDEST_CELL_EM}em}}{{\raggedright {broken}\strut}}"
    else:
        text = _latex_text(cell)
    return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text


def _breakable(word: str) -> str:
    """Let a long word, such as a file's name, break after its marks or every twelve letters."""
    pieces = re.findall(r".{1,12}?(?:[_/.,=-]+|\Z)|.{12}", word) if len(word) > 14 else [word]
    return r"\allowbreak{}".join(map(_latex_text, pieces))


def _width_em(text: str) -> float:
    """Estimate how wide Computer Modern sets this, on the generous side."""
    return sum(
        1 if c in "MWmw%@" else 0.78 if c.isupper() else 0.3 if c in " il" else 0.53 for c in text
    )


def markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _latex_text(text: str) -> str:
    return "".join(map(_latex_letter, " ".join(text.split())))


def _latex_letter(letter: str) -> str:
    return "\\" + letter if letter in "&%$#_{}" else _LATEX.get(letter, letter)


def percent(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:.{digits}%}"


def points(difference: float) -> str:
    return f"{100 * difference:+.2f}"


def number(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"
