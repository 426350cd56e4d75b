"""Generated campaigns of any size, as folders. They have no clips, which only `tasks` needs."""

from pathlib import Path

import ycbb
from ycbb.campaign import folder as layout
from ycbb.campaign.bundles.tasks import manifest_row
from ycbb.campaign.record import Record
from ycbb.core.storage.spreadsheet_text import rows_to_csv
from ycbb.core.vocabulary import load_vocabulary
from ycbb.sample.files import simulate
from ycbb.sample.scenes import generated_reference

CREW = {"careful": 64, "sloppy": 14, "lazy": 8, "copying": 8}


def campaign_folder(work: Path, segments: int) -> Path:
    """Make a campaign with about three answers to each of so many segments."""
    home = work / f"campaign{segments}"
    if (home / layout.RECORD).is_file():
        return home
    truth = generated_reference(segments // 5, seed=5, steps=5, seconds=(4, 42))
    answers, gold = simulate(truth, CREW, batches=10, seed=6)
    home.mkdir(exist_ok=True)
    vocabulary = load_vocabulary()
    layout.remember(home, truth, vocabulary, gold)
    ycbb.save(answers, home / layout.EXPORTS / "answers.json")
    rows = []
    for row, batch in sorted(set(zip(answers.answers.segment, answers.answers.batch, strict=True))):
        key = answers.segment_keys[row]
        width, height = answers.segment_size[row].astype(int)
        rows.append(
            {
                "file": "{}_{:02}.txt".format(*key),
                **manifest_row(truth, truth.segment_rows[key], vocabulary),
                "batch": batch,
                "gold": int(key in gold.segment_rows),
                "frames": answers.segments.frames[row],
                "width": width,
                "height": height,
            }
        )
    (home / "manifest.csv").write_text(rows_to_csv(rows), encoding="utf-8")
    Record(tool="cvat", copies=3, rounds=["."]).write(home / layout.RECORD)
    return home


def crowded_gold(work: Path, workers: int) -> tuple[Path, Path]:
    """Make answers and their gold, where every worker tries the one gold clip."""
    answers = work / f"crowd{workers}.json"
    gold = work / f"crowd{workers}-gold.json"
    if not gold.exists():
        truth = generated_reference(workers // 25, seed=5, steps=5, seconds=(20, 30))
        crew = {kind: count * workers // sum(CREW.values()) for kind, count in CREW.items()}
        for dataset, path in zip(simulate(truth, crew, 1, seed=6), (answers, gold), strict=True):
            ycbb.save(dataset, path)
    return answers, gold
