from collections import Counter

import ycbb
from tests.builders import captions, read_csv, write
from tests.formats.examples import VATIC
from tests.running import as_json, refusal, succeeds
from ycbb.core.vocabulary import load_vocabulary

STEPS = [(0, 5, "Add the Eggs to a pan"), (5, 9, "wait"), (9, 12, "stir the soup")]


def test_batches_have_different_gold_and_the_importers_read_the_manifest():
    path = write("c.json", captions({f"v{k}": STEPS for k in range(6)}))
    planned = as_json("tasks", path, "--batch-size", 3)
    assert planned == {"segments": 12, "tasks": 9, "batches": 3, "warnings": []}
    rows = read_csv("manifest.csv")
    assert len({row["file"] for row in rows}) == 12
    assert set(Counter((row["batch"], row["gold"]) for row in rows).values()) == {1, 3}
    assert {row["marked"] for row in rows} == {"Add the [Eggs] to a [pan]", "stir the [soup]"}

    write(f"dumps/w1/{rows[-1]['file']}", VATIC)
    succeeds(
        "import-vatic", "dumps", "--manifest", "manifest.csv", "--worker-folders", "-o", "a.json"
    )
    answers = ycbb.load("a.json").answers
    assert (answers.worker[0], answers.batch[0]) == ("w1", "batch3")


def test_too_few_gold_clips_are_refused():
    path, gold = write("c.json", captions({"a": STEPS, "b": STEPS})), write("a_00.txt", VATIC)
    assert "as many gold clips" in refusal("tasks", path, "--gold", gold, "--batch-size", 1)


def test_a_drafted_vocabulary_has_the_nouns():
    sentences = ["chop the leeks", "add a leek to the wok", "chop the leek and heat the wok"]
    path = write("c.json", captions({"a": [(0, 1, text) for text in sentences]}))
    succeeds("tasks", path, "--top", 2)
    assert load_vocabulary(path.with_name("vocabulary.txt")).classes == (
        ("leek", "leeks"),
        ("wok",),
    )
