"""`ycbb ask`."""

from pathlib import Path
from typing import Annotated

import ycbb
from ycbb.asking.asking import FAMILIES
from ycbb.cli import options as opt
from ycbb.cli.options import about, out_option
from ycbb.cli.output import finish
from ycbb.cli.scoring_options import ReferenceOptions


def ask(
    videos: Annotated[Path, about("The folder of videos, frames or pictures.")],
    model: Annotated[str, about("The model's name, as the server knows it.")],
    url: Annotated[
        str | None,
        about("The server's address, such as http://localhost:8000/v1. Default: $OPENAI_BASE_URL."),
    ] = None,
    out: Annotated[Path, out_option("The file to add to. Default: replies.jsonl.")] = Path(
        "replies.jsonl"
    ),
    sample: opt.Sample = None,
    seed: opt.Seed = 0,
    dry_run: Annotated[
        bool, about("Only count the calls, and show the first.", "--dry-run")
    ] = False,
    *,
    reference: ReferenceOptions,
    family: Annotated[
        str | None, about(f"One of {', '.join(FAMILIES)}. Default: told from the model's name.")
    ] = None,
    prompt: Annotated[
        str | None, about("Your own prompt, with {label} and optionally {sentence} in it.")
    ] = None,
    all_frames: Annotated[
        bool, about("Also ask about frames in which the object is not scored.", "--all-frames")
    ] = False,
    concurrency: Annotated[int | None, about("Calls to keep in flight. Default: 8.")] = None,
    max_tokens: Annotated[
        int | None, about("The most tokens in a reply. Default: 2,048 for most families.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Ask a vision-language model where each named object is. Exits 1 if a call failed.

    The server must have OpenAI's chat API. Put its key, if it needs one, in OPENAI_API_KEY. If you
    run the command again, it asks only what the file lacks.

    Example: ycbb ask --videos videos --url http://localhost:8000/v1 --model NAME --sample 2000
    """
    result = ycbb.ask(
        videos,
        out,
        model=model,
        url=url,
        family=family,
        prompt=prompt,
        sample=sample,
        seed=seed,
        all_frames=all_frames,
        concurrency=concurrency,
        max_tokens=max_tokens,
        dry_run=dry_run,
        **reference,
    )
    finish(result, json)
