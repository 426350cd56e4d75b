import json
import random

import pytest

import ycbb
from tests.builders import HERE, as_csv, layout, read, rows_of, write
from tests.running import as_json
from ycbb.core.limits import MAX_REPLY_CHARACTERS
from ycbb.formats.table.replies import boxes_in

BOX = (10, 20, 110, 120)
REPLIES = [
    '```json\n[{"bbox_2d": [10, 20, 110, 120], "label": "pan"}]\n```',
    "Sure! In this 720x405 frame the pan is at [10, 20, 110, 120]. Anything else?",
    "<think>Perhaps [1, 2, 3, 4]? No.</think><answer>[10, 20, 110, 120]</answer>",
    "<think>Perhaps [1, 2, 3, 4]. No, it is [10.0, 20, 110, 120], so",
    '[{"label": "pan", "bbox_2d": [10, 20, 110, 120]}, {"label": "pan", "bbox_2d": [5, 6, 7',
    "<|box_start|>(10,20),(110,120)<|box_end|>",
    "{'y1': 20, 'x1': 10, 'y2': 120, 'x2': 110}",
    "pan<loc_10><loc_20><loc_110><loc_120>",
    "<box>10 20 110 120</box>",
    '{"colour": [255, 0, 0, 255], "box": ["10", "20", "110", "120"]}',
]


@pytest.mark.parametrize("reply", REPLIES)
def test_the_box_is_found(reply):
    assert boxes_in(reply)[0].corners == BOX


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "[]",
        "I cannot see a pan.",
        '{"bbox_2d": [10, 20, 110, 12',
        "[1, 2, 3, 4, 5]",
        "[5+5, 2, 3, 4]",
    ],
)
def test_no_box_is_made_up(reply):
    assert boxes_in(reply) == []


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_queries_with_replies_are_predictions(suffix):
    reference = write("r.json", layout({"a": {0: [("pan", [HERE] * (len(REPLIES) + 1))]}}))
    asked = ycbb.queries(reference).to_pandas().assign(reply=[*REPLIES, "There is no pan."])
    if suffix == "csv":
        asked.to_csv("p.csv", index=False)
    else:
        asked.to_json("p.jsonl", orient="records", lines=True)
    result = as_json("score", f"p.{suffix}", "--reference", reference)
    assert result["box_accuracy"] == pytest.approx(10 / 11)
    assert result["replies"] == {"read": 11, "without_box": 1}
    assert "'There is no pan.'" in result["warnings"][0]


def test_a_key_that_suggests_a_convention_is_named():
    reference = write("r.json", layout({"a": {0: [("pan", [HERE])]}}))
    reply = '{"box_2d": [49, 14, 296, 153]}'
    path = write("p.csv", as_csv([{"video": "a", "label": "pan", "reply": reply}]))
    warnings = str(as_json("score", path, "--reference", reference)["warnings"])
    assert "'box_2d'" in warnings
    assert "With --coordinates 0-1000,yxyx, box accuracy would be 100.00%" in warnings


def test_a_reply_with_several_labels_answers_the_one_asked():
    reply = '[{"label": "egg", "box": [1, 2, 3, 4]}, {"box": [10, 20, 110, 120], "label": "Pan"}]'
    assert rows_of(read({"video": "a", "label": "pan", "reply": reply})) == [("pan", 0, *BOX)]
    assert [row[0] for row in rows_of(read({"video": "a", "reply": reply}))] == ["egg", "Pan"]


def test_a_reply_past_the_limit_is_refused():
    with pytest.raises(ycbb.InputError, match="at most 1,000,000 characters"):
        read({"video": "a", "label": "pan", "reply": "[" * (MAX_REPLY_CHARACTERS + 1)})


def test_fuzz():
    """benchmarks/ times the same pieces at growing lengths."""
    rng = random.Random(0)
    pieces = [
        *"[](){},:\"'-. \n\0e9",
        "```",
        "<think>",
        "</think>",
        "1e99",
        "x1",
        "<loc",
        "\u0661",
        "\u0131",
    ]
    lines = []
    for _ in range(2000):
        text = list(rng.choice(REPLIES))
        for _ in range(rng.randrange(6)):
            place = rng.randrange(len(text))
            text[place : place + rng.randrange(3)] = [rng.choice(pieces) * rng.choice([1, 1, 60])]
        lines.append(
            json.dumps({"video": f"v{len(lines)}", "label": "pan", "reply": "".join(text)})
        )
    dataset = read("\n".join(lines))
    assert len(dataset.boxes) == 2000 - dataset.origin.replies["without_box"] > 500


def test_real_replies(shared):
    folder = shared / "real/replies"
    result = ycbb.score(folder / "refcoco_reference.csv", folder / "qwen_replies.jsonl")
    assert result.micro_box_accuracy == 1795 / 2000
    assert len(ycbb.load(folder / "gemma_replies.jsonl").boxes) == 13_337
