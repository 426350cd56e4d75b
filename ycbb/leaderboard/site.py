"""The published standings: a page, Markdown and JSON, beside the data that a submitter needs."""

import json
import re
from dataclasses import replace
from itertools import groupby
from typing import Any
from urllib.parse import quote

from msgspec.structs import asdict

from ycbb.leaderboard.board import PUBLIC, Board
from ycbb.leaderboard.method import OTHER, SUPERVISION
from ycbb.leaderboard.own_package import WHEEL, wheel
from ycbb.leaderboard.records import RESAMPLES
from ycbb.leaderboard.standings import Standing, figure_of, remarks, standings_table
from ycbb.publishing.class_file import CLASS_FILE, classes_of, encode_classes
from ycbb.report.pages import page
from ycbb.report.tables import Table, markdown_text, percent
from ycbb.scoring.analysis.intervals import few_videos_warning
from ycbb.scoring.analysis.published import REPORTED
from ycbb.scoring.protocols import protocol_for
from ycbb.scoring.protocols.standard import Protocol

_TASK = (
    "Video object grounding: given a clip and its sentence, box each named object in every frame."
)
_METHOD = (
    "Ranked by {figure}, {mean}, with a 95% bootstrap interval over videos. "
    "≈ lists the ranks that an entry is statistically tied with: the test of `ycbb compare` "
    "gives their difference a p-value of 0.05 or more."
)
_SUBMIT_COMMAND = f'ycbb submit boxes.csv --reference {PUBLIC} --name "My method" -o entry.zip'
_REPORTED = (
    "These figures are copied from papers and repositories. They were not scored here, and are "
    "for YC2-BB's own splits, each under its own protocol. So they are not ranked, and cannot be "
    "set against the standings."
)


def site_files(
    board: Board, ranked: list[Standing], with_published: bool
) -> dict[str, str | bytes]:
    settings = board.settings
    reported = _reported_tables() if with_published else []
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
    protocol = protocol_for(None, settings.protocol, settings.iou)
    classes = settings.vocabulary
    downloads: dict[str, str | bytes] = {}
    if (public := board.public) is not None:
        downloads[PUBLIC] = board.public_file(public)
        stated = settings.benchmark(public).vocabulary
        classes = stated or classes_of(public, classes, is_chosen=False)[0]
    downloads |= {CLASS_FILE: encode_classes(classes), WHEEL: wheel()}
    used = {standing.entry.method.supervision_kind for standing in ranked}
    context: dict[str, Any] = {
        "settings": settings,
        "reference_version": board.version,
        "ranked": ranked,
        "kinds": [kind for kind in (*SUPERVISION, OTHER) if kind in used],
        "reported": reported,
        "reported_note": _REPORTED,
        "resamples": RESAMPLES,
        "cautions": few_videos_warning(len(public.videos)) if public else [],
        "has_public": PUBLIC in downloads,
        "protocol": protocol,
        "figure": figure_of(ranked, protocol),
        "wheel": WHEEL,
        "submit_command": _SUBMIT_COMMAND,
        "submit_link": _link_to(settings.submit_to),
        "percent": percent,
    }
    return downloads | {
        "index.html": page(settings.title, _TASK, template="leaderboard.html", **context),
        "standings.md": _markdown(board, protocol, ranked, reported),
        "standings.json": json.dumps(data, indent=2) + "\n",
    }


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


def _markdown(
    board: Board, protocol: Protocol, ranked: list[Standing], reported: list[Table]
) -> str:
    settings = board.settings
    methods = [standing.entry.method for standing in ranked]
    figure, mean = figure_of(ranked, protocol)
    parts = [
        f"# {markdown_text(settings.title)}\n",
        f"{_TASK}\n",
        _METHOD.format(figure=figure, mean=mean) + "\n",
        standings_table(ranked, figure).markdown(),
        *(f"{markdown_text(line)}\n" for line in remarks(ranked)),
        "".join(
            f"- [{markdown_text(method.name)}]({quote(method.link, safe=':/?#&=%@+~,;')})\n"
            for method in methods
            if method.link
        ),
        f"Scored on version {board.version} of the reference. Signature: `{settings.signature}`\n",
        *(f"## {table.title}\n\n{_REPORTED}\n\n{table.markdown()}" for table in reported),
    ]
    return "\n".join(filter(None, parts))
