"""The scoring program of a CodaLab or Codabench competition, in the official script's folders."""

import json
from pathlib import Path

from ycbb.core.errors import InputError
from ycbb.core.messages import Message
from ycbb.core.storage.files import read_bytes, write_folder
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb.submission_zip import SUBMISSION
from ycbb.leaderboard.entries import FILL_THE_GAPS, Scored, omission, private_targets
from ycbb.publishing.class_file import CLASS_FILE

REFERENCE = "reference_yc2_bb.json"


def run(
    inputs: Path,
    outputs: Path,
    protocol: str | None,
    iou: float | None,
    require_all: bool,
    as_given: bool,
) -> tuple[dict[str, float], list[Message]]:
    classes = inputs / "ref" / CLASS_FILE
    vocabulary = load_vocabulary(classes) if classes.exists() else None
    targets = private_targets(inputs / "ref" / REFERENCE, protocol, iou, vocabulary)
    path = _find_submission(inputs / "res")
    scored = Scored.of(Source(str(path), read_bytes(path)), targets)
    scored.refuse_mistakes(as_given)
    if require_all and (skipped := scored.skipped_segments):
        raise InputError(omission(skipped), file=path, remedy=FILL_THE_GAPS)
    text = f"box_accuracy: {scored.figures['box_accuracy']:.4f}"
    write_folder(outputs, {"scores.txt": text, "scores.json": json.dumps(scored.figures)})
    return scored.figures, scored.warnings


def _find_submission(folder: Path) -> Path:
    """The server has unpacked the zip, so a link in it could now point at the reference."""
    files = [path for path in folder.rglob("*") if "__MACOSX" not in path.relative_to(folder).parts]
    if link := next(filter(Path.is_symlink, files), None):
        raise InputError("links are not allowed in a submission", file=link)
    found = [p for p in files if p.name == SUBMISSION] or [p for p in files if p.suffix == ".zip"]
    if len(found) != 1:
        cause = f"expected one {SUBMISSION}, but found {len(found)}"
        raise InputError(cause, file=folder, remedy="Make the zip with `ycbb submit`.")
    return found[0]
