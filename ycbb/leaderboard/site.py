"""The published standings: a page, Markdown and JSON, beside the data that a submitter needs."""

import json
import re
import shlex
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any
from urllib.parse import quote

from ycbb.core.files import read_bytes
from ycbb.core.vocabulary import load_vocabulary
from ycbb.leaderboard.board import PUBLIC, Board
from ycbb.leaderboard.method import OTHER, SUPERVISION
from ycbb.leaderboard.records import RESAMPLES, Settings
from ycbb.leaderboard.standings import Standing, standings_table
from ycbb.publishing.class_file import CLASS_FILE, encode_classes
from ycbb.report.pages import page
from ycbb.report.tables import Table, markdown_text, percent
from ycbb.scoring.analysis.published import REPORTED

_TASK = (
    "Video object grounding: given a clip and its sentence, box each named object in every frame."
)
_METHOD = (
    "Ranked by macro box accuracy, with a 95% bootstrap interval over videos. "
    "≈ lists the ranks that an entry is statistically tied with: the 95% interval of their paired "
    "difference includes zero."
)
_REPORTED = (
    "These figures are copied from papers and repositories. They were not scored here, and are "
    "for YC2-BB's own splits, each under its own protocol. So they are not ranked, and cannot be "
    "set against the standings."
)


def site_files(
    board: Board, ranked: list[Standing], with_published: bool
) -> dict[str, str | bytes]:
    settings, reported = board.settings, _reported_tables() if with_published else []
    ranked = [replace(standing, entry=standing.entry.rounded()) for standing in ranked]
    data = {
        "format_version": 1,
        "title": settings.title,
        "signature": settings.signature,
        "reference_version": board.version,
        "versions": [version.model_dump() for version in settings.history],
        "entries": [standing.to_dict() for standing in ranked],
        "reported": [asdict(row) for row in REPORTED] if with_published else [],
    }
    downloads: dict[str, str | bytes] = {CLASS_FILE: encode_classes(settings.vocabulary)}
    if (board.folder / PUBLIC).exists():
        downloads[PUBLIC] = read_bytes(board.folder / PUBLIC, protect=False)
    used = {standing.entry.method.supervision_kind for standing in ranked}
    context: dict[str, Any] = {
        "settings": settings,
        "reference_version": board.version,
        "ranked": ranked,
        "kinds": [kind for kind in (*SUPERVISION, OTHER) if kind in used],
        "reported": reported,
        "reported_note": _REPORTED,
        "resamples": RESAMPLES,
        "has_public": PUBLIC in downloads,
        "submit_command": _submit_command(settings),
        "submit_link": _link_to(settings.submit_to),
        "percent": percent,
    }
    return downloads | {
        "index.html": page(settings.title, _TASK, template="leaderboard.html", **context),
        "standings.md": _markdown(board, ranked, reported),
        "standings.json": json.dumps(data, indent=2) + "\n",
    }


def _submit_command(settings: Settings) -> str:
    words = ["ycbb", "submit", "boxes.csv", "--reference", PUBLIC]
    if settings.vocabulary.signature != load_vocabulary().signature:
        words += ["--vocabulary", CLASS_FILE]
    return shlex.join([*words, "--name", "My method", "--supervision", "weak", "-o", "entry.zip"])


def _link_to(address: str) -> str | None:
    if re.fullmatch(r"https?://\S+", address, re.IGNORECASE):
        return address
    return f"mailto:{address}" if re.fullmatch(r"[\w.+-]+@[\w.-]+", address) else None


def _reported_tables() -> list[Table]:
    headings = ["Method", "Validation", "Test", "Proposals", "Source"]
    return [
        Table(
            f"Reported results, protocol: {protocol}",
            headings,
            [[r.name, f"{r.validation:g}%", f"{r.test:g}%", r.proposals, r.source] for r in rows],
        )
        for protocol, rows in groupby(REPORTED, key=lambda row: row.protocol)
    ]


def _markdown(board: Board, ranked: list[Standing], reported: list[Table]) -> str:
    settings, methods = board.settings, [standing.entry.method for standing in ranked]
    parts = [
        f"# {markdown_text(settings.title)}\n",
        f"{_TASK}\n",
        f"{_METHOD}\n",
        standings_table(ranked).markdown(),
        "".join(
            f"- [{markdown_text(method.name)}]({quote(method.link, safe=':/?#&=%@+~,;')})\n"
            for method in methods
            if method.link
        ),
        f"Scored on version {board.version} of the reference. Signature: `{settings.signature}`\n",
        *(f"## {table.title}\n\n{_REPORTED}\n\n{table.markdown()}" for table in reported),
    ]
    return "\n".join(filter(None, parts))
