import json
import random

import pytest

import ycbb
from tests.builders import ELSEWHERE, HERE, as_csv, layout, read, read_json, rows_of, write
from tests.running import DATA, as_json, refusal
from ycbb.core.limits import MAX_REPLY_CHARACTERS
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.replies.answers import answer_in
from ycbb.formats.replies.log import replies_in

BOX = (10, 20, 110, 120)
REPLIES = [
    '```json\n[{"bbox_2d": [10, 20, 110, 120], "label": "pan"}]\n```',
    "Sure! In this 720x405 frame the pan is at [10, 20, 110, 120]. Anything else?",
    "<think>Perhaps [1, 2, 3, 4]? No.</think><answer>[10, 20, 110, 120]</answer>",
    "It is at [1, 2, 3, 4]. Wait, no. The pan is at [10.0, 20, 110, 120].",
    "Perhaps [1, 2, 3, 4]◁/think▷The oil is at (5, 6, 7, 8), and the pan at (10, 20, 110, 120).",
    '{"oil": [1, 2, 3, 4], "frying pans": [10, 20, 110, 120]}',
    "There is no oil here, but the pan is at [10, 20, 110, 120].",
    "[10, 20, 110, 120] It does not contain any food, and is partly out of frame.",
    'The handle of the pan is not visible. [{"box": [10, 20, 110, 120], "label": "skillet"}]',
    '[{"box": [1, 2, 3, 4], "label": "pan handle"}, '
    '{"box": [10, 20, 110, 120], "label": "a pan with onions"}]',
    "Maybe [1, 2, 3, 4], or closer <|begin_of_box|>[10, 20, 110, 120]<|end_of_box|>",
    "Top-left: (10, 20)\nBottom-right: (110, 120)",
    "x1=10, y1=20, x2=110, y2=120",
    "oil[[1, 2, 3, 4]] pan[[10, 20, 110, 120]]",
    "[1, 2, 3, 4] oil\n[10, 20, 110, 120] pan",
    '[{"label": "oil", "box": {"x": 1, "y": 2, "w": 3, "h": 4}}, '
    '{"label": "pan", "box": {"x": 10, "y": 20, "w": 100, "h": 100}}]',
    "The pan is not fully visible: {10, 20, 110, 120}",
    '[{"label": "pan", "bbox_2d": [10, 20, 110, 120]}, {"label": "pan", "bbox_2d": [5, 6, 7',
    "<|box_start|>(10,20),(110,120)<|box_end|>",
    "{'y1': 20, 'x1': 10, 'y2': 120, 'x2': 110}",
    "pan<loc_10><loc_20><loc_110><loc_120>",
    "<box>10 20 110 120</box>",
    '{"colour": [255, 0, 0, 255], "box": ["10", "20", "110", "120"]}',
]


def answer(reply, **more):
    return answer_in(reply, "pan", load_vocabulary().sole_class, **more)


@pytest.mark.parametrize("reply", REPLIES)
def test_the_box_is_found(reply):
    assert answer(reply).shapes[0].corners == BOX


NO_BOX = {
    "absent": [
        "[]",
        "None",
        "<think>Maybe [1, 2, 3, 4]? Hmm, it is a plate.</think>No pan.",
        'No pan here. [{"bbox_2d": [1, 2, 3, 4], "label": "bowl"}]',
        '[{"bbox_2d": [1, 2, 3, 4], "label": "no pan visible"}]',
        'There is no pan. If there were: [{"bbox_2d": [1, 2, 3, 4], "label": "pan"}]',
        "I can't see a pan.",
        '{"bbox_2d": null}',
        "[0, 0, 0, 0]",
        "No pan is visible. The bowl is at [1, 2, 3, 4].",
        '[{"label": "oil", "box": [1, 2, 3, 4]}, {"label": "egg", "box": [5, 6, 7, 8]}]',
        "<think>At [1, 2, 3, 4]? No, that is a lid, so there is no pan.</think>",
    ],
    "cut_off": [
        '{"bbox_2d": [10, 20, 110, 12',
        "<think>It is at [10, 20, 110, 120], so",
        '[{"label": "oil", "box": [1, 2, 3, 4]}, {"label": "pan", "box": [10, 2',
        "pan<loc_10><loc_20>",
        '<point x="30.0" y="6',
        '{"x1": 10, "y1": 20, "x2": 110, "y2": 12',
        "<|box_start|>(10,20),(11",
    ],
    "failed": [
        "",
        None,
        "RateLimitError: slow down",
        "An error occurred: model not found",
        "<title>502 Bad Gateway</title>",
        '{"error": {"code": [1, 2, 3, 4]}}',
    ],
    "unreadable": ["[1, 2, 3, 4, 5]", "[5+5, 2, 3, 4]", "It is on the left."],
}


@pytest.mark.parametrize(("reply", "kind"), [(r, k) for k, own in NO_BOX.items() for r in own])
def test_no_box_is_made_up(reply, kind):
    assert (answer(reply).kind, answer(reply).shapes) == (kind, [])


def test_reasoning_that_hit_the_limit_is_cut_off_even_without_its_tag():
    assert answer("So it may be at [1, 2, 3, 4], or", finish_reason="length").kind == "cut_off"


def test_each_familys_replies():
    folder = DATA / "cases/replies"
    expected, found = read_json(folder / "expected.json"), ycbb.load(folder / "replies.jsonl")
    boxes = {video: box for video, *box in rows_of(found, "video xtl ytl xbr ybr")}
    for reply in replies_in(found):
        if isinstance(known := expected[reply.video], str):
            assert reply.kind == known, reply
        else:
            assert boxes[reply.video] == pytest.approx(known * (4 // len(known)), abs=1), reply
    for protocol, hits in (("standard", 16), ("pointing", 20)):
        score = ycbb.score(folder / "ref.csv", folder / "replies.jsonl", protocol=protocol)
        assert score.micro_box_accuracy == hits / 28
    kinds = {"absent": 4, "cut_off": 2, "failed": 2, "unreadable": 0}
    assert score.replies.items() >= kinds.items()


@pytest.mark.parametrize("name", ["reply-tag-label", "reply-per-frame"])
def test_labels_in_tags_and_a_box_for_each_frame(name):
    folder = DATA / "cases/more" / name
    assert ycbb.score(folder / "ref.csv", folder / "replies.jsonl").box_accuracy == 1


@pytest.mark.parametrize(
    "moments",
    [
        ['"time": 0.5', '"time": 1.5'],
        ['"timestamp": "00:00"', '"timestamp": "00:01"'],
        ['"frame": 0', '"frame": 1'],
    ],
)
def test_a_list_with_a_time_in_each_entry(moments):
    boxes = [[10, 20, 110, 120], [400, 200, 500, 300]]
    entries = (f'{{{at}, "bbox": {box}}}' for at, box in zip(moments, boxes, strict=True))
    reference = write("r.json", layout({"a": {0: [("pan", [HERE, ELSEWHERE])]}}))
    path = write("p.jsonl", {"video": "a", "label": "pan", "reply": f"[{', '.join(entries)}]"})
    assert ycbb.score(reference, path).box_accuracy == 1


def test_coordinates_that_contradict_the_key_get_a_warning_in_submit_too():
    reference = write("r.json", layout({"a": {0: [("pan", [HERE])]}}))
    path = write(
        "p.jsonl", {"video": "a", "label": "pan", "reply": '{"box_2d": [49, 14, 296, 153]}'}
    )
    for command in (("score",), ("submit", "-o", "s.zip")):
        said = [
            str(
                as_json(*command, path, "--reference", reference, "--coordinates", each)["warnings"]
            )
            for each in ("0-1000", "0-1000,yxyx", "Gemma")
        ]
        assert ["contradicts the key 'box_2d'" in text for text in said] == [True, False, False]
    assert ycbb.score(reference, path, coordinates="gemini").box_accuracy == 1


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_queries_with_replies_are_predictions(suffix):
    reference = write("r.json", layout({"a": {0: [("pan", [HERE] * (len(REPLIES) + 1))]}}))
    asked = ycbb.queries(reference).to_pandas().assign(reply=[*REPLIES, "There is no pan."])
    if suffix == "csv":
        asked.to_csv("p.csv", index=False)
    else:
        asked.to_json("p.jsonl", orient="records", lines=True)
    result = as_json("score", f"p.{suffix}", "--reference", reference)
    assert result["box_accuracy"] == pytest.approx(1 - 1 / (len(REPLIES) + 1))
    assert result["replies"].items() >= {"read": len(REPLIES) + 1, "without_box": 1}.items()
    assert "'There is no pan.'" in result["warnings"][0]


def test_a_key_that_suggests_a_convention_is_named():
    reference = write("r.json", layout({"a": {0: [("pan", [HERE])]}}))
    reply = '{"box_2d": [49, 14, 296, 153]}'
    path = write("p.csv", as_csv([{"video": "a", "label": "pan", "reply": reply}]))
    assert "Give --coordinates 0-1000,yxyx." in refusal("score", path, "--reference", reference)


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
    assert dataset.visible.sum() == sum(each.text is None for each in replies_in(dataset)) > 500


def test_real_replies(shared):
    folder = shared / "real/replies"
    result = ycbb.score(folder / "refcoco_reference.csv", folder / "qwen_replies.jsonl")
    assert result.micro_box_accuracy == 1795 / 2000
    assert len(ycbb.load(folder / "gemma_replies.jsonl").boxes) == 13_337


FIELDS = DATA / "cases/fields"


@pytest.mark.parametrize("name", ["reply-own-fps", "reply-tags-in-labels", "molmo2-tags"])
def test_replies_from_the_field(name):
    protocol = "pointing" if "molmo" in name else "standard"
    files = FIELDS / name / "ref.csv", FIELDS / name / "replies.jsonl"
    assert ycbb.score(*files, protocol=protocol).box_accuracy == 1


def test_a_cut_off_clip_keeps_its_complete_boxes_and_is_counted():
    folder = FIELDS / "reply-cut-off-uncounted"
    score = ycbb.score(folder / "ref.csv", folder / "replies.jsonl")
    assert (score.box_accuracy, score.replies["cut_off"]) == (pytest.approx(2 / 3), 1)


@pytest.mark.parametrize("opening", ["", "Here you are: "])
def test_a_hand_is_no_other_word_for_a_pot(opening):
    def read_(*labels):
        entries = [{"box": [100 * k, 0, 500, 500], "label": each} for k, each in enumerate(labels)]
        return ycbb.read_reply(opening + json.dumps(entries), "pot", size=(200, 100))

    assert read_("hand", "saucepan").boxes == [[20, 0, 100, 50]]
    assert (read_("hand").kind, read_("hand").boxes) == ("absent", [])


@pytest.mark.parametrize(
    ("family", "text", "kind", "boxes"),
    [
        ("gemini", '[{"box_2d": [100, 200, 300, 400]}]', "boxes", [[40, 10, 80, 30]]),
        ("molmo-2", '<points coords="1 1 500 250">pan</points>', "points", [[100, 25, 100, 25]]),
        ("plain", "I'm sorry, but I can't help with that.", "failed", []),
        ("paligemma", "", "absent", []),
    ],
)
def test_one_reply_by_itself(family, text, kind, boxes):
    reply = ycbb.read_reply(text, "pan", family=family, size=(200, 100))
    assert (reply.kind, reply.boxes) == (kind, boxes)
