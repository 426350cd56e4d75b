"""The commands that look at pictures: `ycbb ask`, `render` and `ground`."""

from pathlib import Path
from typing import Annotated

import typer

import ycbb
from ycbb.cli.keywords import Keywords, Of
from ycbb.cli.methods import Readings, by_method, named_files
from ycbb.cli.output import Json, finish
from ycbb.core.options import output
from ycbb.formats.inputs import StrPath


def ask(
    options: Annotated[Keywords, Of(ycbb.ask)],
    out: Annotated[StrPath, output("The file to add to.")] = "replies.jsonl",
    json: Json = False,
) -> None:
    """Ask a chat model or a detector where each named object is. Exits 1 if a call failed.

    A server must have OpenAI's chat API. Put its key, if it needs one, in OPENAI_API_KEY. If you
    run the command again, it asks only what the file lacks.

    Example: ycbb ask --videos videos --url http://localhost:8000/v1 --model NAME --sample 2000
    """
    finish(ycbb.ask(out=out, **options), json)


def render(
    predictions: Annotated[
        list[str],
        typer.Argument(
            help="Predicted boxes, in any format. Several, as NAME=FILE, get a row each."
        ),
    ],
    options: Annotated[Keywords, Of(ycbb.render)],
    readings: Readings,
    json: Json = False,
) -> None:
    """Draw predictions on the real frames, and against a reference each one's IoU and verdict.

    Example: ycbb render Ours=a.json DVSA=b.json --captions captions.json --videos videos -o f.pdf
    """
    methods = named_files(predictions)
    finish(ycbb.render(methods, **options, **by_method(readings, methods)), json)


def ground(
    video: Annotated[Path, typer.Argument(help="A video, or a still image.")],
    sentence: Annotated[str, typer.Argument(help="Its vocabulary words are boxed.")] = "",
    *,
    options: Annotated[Keywords, Of(ycbb.ground)],
    json: Json = False,
) -> None:
    """Box the objects of a sentence in a video, with no annotation file and no training.

    Example: ycbb ground clip.mp4 "pour the oil into the pan" -o boxed.mp4
    """
    finish(ycbb.ground(video, sentence, **options), json)
