"""A Codabench competition. It carries ycbb's own source, since the server may have no network."""

import io
import re
import sys
from datetime import date
from importlib import metadata
from typing import Any

import yaml
from PIL import Image, ImageDraw

from ycbb.formats.yc2bb import writer as yc2bb_writer
from ycbb.formats.yc2bb.submission_zip import SUBMISSION, encode_zip
from ycbb.leaderboard.board import Board
from ycbb.leaderboard.own_package import source_files
from ycbb.leaderboard.records import FIGURES
from ycbb.leaderboard.scoring_program import REFERENCE
from ycbb.publishing.class_file import CLASS_FILE, encode_classes
from ycbb.publishing.public_copy import publishable
from ycbb.report.colours import BLUE, ORANGE
from ycbb.report.tables import markdown_text

_DOCKERFILE = """\
# Build and push this image before uploading the bundle:
#   docker build -t {image} . && docker push {image}
FROM python:{python}-slim
RUN pip install --no-cache-dir {requirements}
"""
_SCORING_PROGRAM = """\
import sys

from ycbb.cli.app import run

sys.exit(run(["leaderboard", "run", *sys.argv[1:]]))
"""
_OVERVIEW = """\
# {title}

Box each named object in every frame. The public data lists the objects and frames.

Upload a zip with `{submission}` at its root. This checks your predictions and writes it:

    ycbb submit predictions.json --reference public_annotations.json -o submission.zip

Entries are ranked by {figure}, {mean}.
They are scored on version {version} of the reference.
Signature: `{signature}`
"""
_TERMS = "# Terms\n\nSubmit only predictions that a method made without the test boxes.\n"
_PLACES = 4
_MOST_SUBMISSIONS = 20


def bundle(board: Board, image: str, start: date, per_day: int) -> bytes:
    settings = board.settings
    targets = board.targets
    reference = settings.benchmark(targets.reference).stated_in(targets.reference)
    command = (
        f"python3 score.py /app/input /app/output --protocol {settings.protocol} --iou "
        f"{settings.iou!r} --require-all"
    )
    # The versions that scored here, so that the server gives the same numbers. They may exist
    # only for this Python.
    python = ".".join(map(str, sys.version_info[:2]))
    names = [
        re.split(r"[^\w.-]", line)[0]
        for line in metadata.requires("ycbb") or ()
        if "extra" not in line
    ]
    requirements = " ".join(f"{name}=={metadata.version(name)}" for name in names)
    overview = _OVERVIEW.format(
        title=markdown_text(settings.title),
        submission=SUBMISSION,
        signature=settings.signature,
        version=board.version,
        figure=targets.protocol.hit.figure,
        mean=targets.protocol.mean.words,
    )
    texts = {
        "competition.yaml": yaml.safe_dump(
            _competition(settings.title, image, start, per_day), sort_keys=False
        ),
        "Dockerfile": _DOCKERFILE.format(image=image, python=python, requirements=requirements),
        "overview.md": overview,
        "terms.md": _TERMS,
        "scoring_program/metadata.yaml": yaml.safe_dump({"command": command}, width=1000),
        "scoring_program/score.py": _SCORING_PROGRAM,
        f"reference_data/{CLASS_FILE}": encode_classes(settings.vocabulary),
    }
    files = {
        "logo.png": _logo(),
        f"reference_data/{REFERENCE}": yc2bb_writer.encode(publishable(reference, withhold=False)),
        "public_data/public_annotations.json": yc2bb_writer.encode(
            publishable(reference, withhold=True)
        ),
        **{f"scoring_program/{name}": data for name, data in source_files().items()},
    }
    return encode_zip({name: text.encode() for name, text in texts.items()} | files)


def _competition(title: str, image: str, start: date, per_day: int) -> dict[str, Any]:
    columns = [
        {
            "title": key.replace("_", " ").capitalize(),
            "key": key,
            "index": index,
            "sorting": "desc",
            "precision": _PLACES,
        }
        for index, key in enumerate(FIGURES)
    ]
    phase = {
        "index": 0,
        "name": "Test",
        "description": "Scored on the private boxes.",
        "start": start.isoformat(),
    }
    limits = {"max_submissions_per_day": per_day, "max_submissions": _MOST_SUBMISSIONS}
    task = {"index": 0, "name": "Grounding", "description": "Box each named object in every frame."}
    return {
        "version": 2,
        "title": title,
        "description": "Video object grounding, scored by ycbb.",
        "image": "logo.png",
        "terms": "terms.md",
        "pages": [{"title": "Overview", "file": "overview.md"}],
        "docker_image": image,
        "registration_auto_approve": False,
        "phases": [phase | {"tasks": [0], "public_data": "public_data"} | limits],
        "tasks": [
            task | {"scoring_program": "scoring_program", "reference_data": "reference_data"}
        ],
        "leaderboards": [
            {
                "title": "Results",
                "key": "results",
                "submission_rule": "Force_Last",
                "columns": columns,
            }
        ],
    }


def _logo() -> bytes:
    image = Image.new("RGB", (256, 256), "white")
    buffer = io.BytesIO()
    ImageDraw.Draw(image).rectangle((30, 40, 180, 170), outline=BLUE, width=12)
    ImageDraw.Draw(image).rectangle((76, 86, 226, 216), outline=ORANGE, width=12)
    image.save(buffer, "PNG")
    return buffer.getvalue()
