"""Write a Dataset in any format, and say what that format cannot hold."""

from collections import Counter
from pathlib import Path
from typing import Any

from ycbb.core.arrays import plain_number
from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError, counted, quoted
from ycbb.core.files import new_folder, write_file
from ycbb.core.names import clip_name, safe_name
from ycbb.core.progress import steps
from ycbb.formats import losses, manifest
from ycbb.formats.format import Destination, Writer
from ycbb.formats.parsing.source import Hints
from ycbb.formats.parsing.spreadsheet_text import rows_to_csv
from ycbb.formats.registry import formats


def save(
    dataset: Dataset, path: Path, name: str | None = None, hints: Hints | None = None
) -> list[str]:
    """Write the file, or a folder of them, and return a sentence for each thing that was lost."""
    writer, destination = _writer(path, name), Destination(path, hints or Hints())
    holds = (writer.holds or "").split()
    if writer.clip_suffix and (path.is_dir() or not path.suffix):
        _save_clips(dataset, writer, destination)
        holds += ["workers", "size"]  # In the manifest.
    elif writer.clip_suffix and (count := len(dataset.answers)) != 1:
        cause = f"{writer.title} takes one answer to a file, and there are {count:,}"
        raise InputError(cause, file=path, remedy="Name a folder, without a suffix.")
    else:
        content = dataset.one_answer(0) if writer.clip_suffix else dataset
        write_file(path, writer.encode(content, destination))
    found = () if writer.holds is None else losses.contents(dataset)
    lost = [f"{writer.title} cannot hold {words}." for key, words in found if key not in holds]
    return destination.notes + lost


def _writer(path: Path, name: str | None) -> Writer:
    writers = {each.name: each.writer for each in formats() if each.writer}
    for key, writer in writers.items():
        if key == name.lower() if name else path.suffix.lower() in writer.suffixes:
            return writer
    cause = f"there is no format {quoted(name)}" if name else "its name does not tell the format"
    raise InputError(cause, file=path, remedy=f"Choose one with `to=`: {', '.join(writers)}.")


def _save_clips(dataset: Dataset, writer: Writer, destination: Destination) -> None:
    """A file for each answer, and a manifest."""
    answers = dataset.answers
    rows: list[dict[str, Any]] = []
    taken = Counter[str]()
    with new_folder(destination.path) as folder:
        for answer in steps(range(len(answers)), "Writing files"):
            clip = dataset.one_answer(answer)
            if not (data := writer.encode(clip, destination)):
                continue
            video, number = clip.segment_keys[0]
            name = f"{clip_name(video, number)}{writer.clip_suffix}"
            if dataset.is_campaign:
                name = f"{safe_name(answers.worker[answer] or 'unknown')}/{name}"
            taken[name.casefold()] += 1
            if (copy := taken[name.casefold()]) > 1:
                name = str(Path(name).parent / str(copy) / Path(name).name)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
            width, height = map(plain_number, clip.videos.size[0])
            rows.append(
                {
                    "file": name,
                    "video": video,
                    "segment": number,
                    "frames": int(clip.segments.frames[0]),
                }
                | {"width": width, "height": height}
                | {fact: answers.columns[fact][answer] for fact in manifest.ANSWER_TEXT}
                | {"work_time_s": plain_number(answers.work_time_s[answer])}
            )
        manifest.check_replaceable(
            destination.path / manifest.NAME, listing := rows_to_csv(rows).encode()
        )
        (folder / manifest.NAME).write_bytes(listing)
    if skipped := len(answers) - len(rows):
        note = f"{writer.title} cannot hold {counted(skipped, 'answer')} with no boxes."
        destination.notes.append(note)
