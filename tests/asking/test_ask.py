import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ycbb
from tests.asking.stand_in import MODELS, Oracle, busy_now_and_then, serving
from tests.builders import HIDDEN, box, captions, layout, write
from tests.running import YCBB, as_json, process, refusal, run, succeeds
from ycbb.asking.questionnaire import Questionnaire
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.replies.families import FAMILIES, PLAIN, family_of_model
from ycbb.scoring.samples import questions_of

PAN, LID, SECOND_PAN = box(30, 40, 250, 200), box(300, 60, 420, 330), box(450, 100, 630, 300)
QUESTIONS = 30
"""In six clips of three frames: two pans in each frame, and a lid in two."""


@pytest.fixture(scope="module")
def kitchen(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("kitchen"), np.random.default_rng(0)
    objects = [("pan", [PAN] * 3), ("lid", [LID, HIDDEN, LID]), ("pans", [SECOND_PAN] * 3)]
    write(folder / "r.json", layout({f"v{k}": {0: objects} for k in range(6)}, (640, 400)))
    write(folder / "c.json", captions({f"v{k}": [(0, 3, "cover the pans")] for k in range(6)}))
    (folder / "frames").mkdir()
    for name in (f"v{k}_00_000{n}.jpg" for k in range(6) for n in (1, 2, 3)):
        noise = Image.fromarray(rng.integers(0, 255, (4, 4, 3), np.uint8))
        noise.resize((320, 200)).save(folder / "frames" / name)
    return folder, Oracle(ycbb.load(folder / "r.json"), folder / "frames")


@pytest.fixture
def server(kitchen, monkeypatch):
    shutil.copytree(kitchen[0], ".", dirs_exist_ok=True)
    with serving(kitchen[1], key="sk-very-secret-key") as own:
        settings = {"OPENAI_BASE_URL": own.url, "OPENAI_API_KEY": own.key, "NO_PROXY": "127.0.0.1"}
        for name, value in (settings | {"YCBB_REFERENCE": "r.json"}).items():
            monkeypatch.setenv(name, value)
        yield own


def ask(*options, family="qwen3-vl"):
    return "ask", "--videos", "frames", "--captions", "c.json", "--model", MODELS[family], *options


def rows():
    return list(map(json.loads, Path("replies.jsonl").read_text().splitlines()))


@pytest.mark.slow
@pytest.mark.parametrize("family", MODELS)
def test_a_perfect_model_of_each_family_scores_full_marks(server, family):
    server.mishap = busy_now_and_then
    facts = as_json(*ask(family=family))
    assert (facts["family"], facts["asked"], facts["answered"]) == (family, QUESTIONS, QUESTIONS)
    assert facts["tokens"] > 107 * QUESTIONS  # Replies that were cut off cost too.
    score = as_json("score", "replies.jsonl", *["--protocol", "pointing"] * ("molmo" in family))
    assert (score["box_accuracy"], score["trials"], score["warnings"]) == (1, 48, [])
    assert ("cover the pans" in rows()[0]["prompt"]) == (family not in ("paligemma", "florence-2"))
    assert as_json(*ask(family=family))["asked"] == 0
    assert server.key not in Path("replies.jsonl").read_text()


@pytest.mark.parametrize("family", ["qwen2.5-vl", "paligemma", "qwen3-vl"])
def test_the_real_stills(shared, family, monkeypatch):
    """One object of 236 is the second of its name, and the only one in view."""
    reference, frames = ycbb.load(shared / "stills/validation.json"), shared / "stills/frames"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving(Oracle(reference, frames)) as own:
        own.mishap = busy_now_and_then
        done = ycbb.ask(frames, "r.jsonl", model=MODELS[family], url=own.url, reference=reference)
    assert (done.asked, ycbb.score(reference, done).micro_box_accuracy) == (227, 235 / 236)


def test_qwen_2_5_gets_a_picture_that_no_server_resizes():
    assert FAMILIES["qwen2.5-vl"].picture_size(720, 405) == (1204, 672)
    for size in ((720, 540), (405, 720), (720, 304), (64, 64), (3840, 2160)):
        across, down = (side / 28 for side in FAMILIES["qwen2.5-vl"].picture_size(*size))
        assert across.is_integer() and down.is_integer() and 1024 <= across * down <= 1280


def test_a_name_tells_the_family():
    names = {"gemma3:27b": "gemini", "Qwen/Qwen2.5-VL-3B": "qwen2.5-vl", "gpt-5": "plain"}
    names |= {
        "allenai/Molmo2-8B": "molmo-2",
        "qwen2p5-vl-32b": "qwen2.5-vl",
        "MiMo-VL-7B": "qwen2.5-vl",
        "/models/qwen3/InternVL3_5-8B": "internvl",
    }
    assert {name: family_of_model(name).name for name in names} == names


@pytest.mark.slow
def test_a_killed_run_goes_on_without_asking_again(server):
    server.delay_s = 0.05
    child = subprocess.Popen([*YCBB, *ask("--concurrency", "2")], stderr=subprocess.DEVNULL)
    while server.requests < 10 and child.poll() is None:
        time.sleep(0.01)
    child.send_signal(signal.SIGKILL), child.wait()
    kept = len(rows())
    with Path("replies.jsonl").open("a") as file:
        file.write('{"video":"v5","segm')
    server.delay_s = 0
    assert 0 < kept < QUESTIONS == kept + as_json(*ask())["asked"] == len(rows())
    assert sum(server.answered.values()) <= QUESTIONS + 2
    assert as_json("score", "replies.jsonl")["box_accuracy"] == 1


def test_failed_calls_are_counted_and_a_later_reply_replaces_them(server):
    server.mishap = lambda number, _: (400, {}, {"error": "Blocked."}) if number in (7, 9) else None
    assert as_json(*ask(), code=1)["failed"] == 2
    score = as_json("score", "replies.jsonl")
    assert score["replies"]["failed"] == 2 and "are failed calls" in str(score["warnings"])
    assert "--fill" not in str(score["warnings"])
    assert "incomplete" in succeeds("table", "replies.jsonl", "--table", "latex").split("%\n")[0]
    assert as_json(*ask())["asked"] == 2
    score = as_json("score", "replies.jsonl")
    assert (score["box_accuracy"], score["replies"]["read"], score["warnings"]) == (1, 30, [])


def test_it_waits_as_long_as_the_server_asks(server, monkeypatch):
    waits, body = [], [{"error": {"details": [{"retryDelay": "37s"}]}}]
    replies = {1: (429, {"Retry-After": "12"}, {}), 2: (429, {}, body)}
    server.mishap = lambda number, _: replies.get(number)
    stop = type("Stop", (), {"is_set": lambda _: False, "wait": lambda _, s: waits.append(s)})()
    from ycbb.asking.server import Server

    call = Server(None, MODELS["plain"], FAMILIES["plain"], stop, {})
    picture = call.packed(Image.new("RGB", (8, 8)))
    assert call([picture], [], 'Find every "pan"', 9).finish_reason == "stop"
    assert waits == [12, 37]


def test_fields_that_a_server_refuses_are_left_out(server):
    def strict(_, body):
        complaints = {
            "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.",
            "skip_special_tokens": "Unrecognized request argument supplied: skip_special_tokens",
        }
        return next(((400, {}, text) for key, text in complaints.items() if key in body), None)

    server.mishap = strict
    assert as_json(*ask(family="internvl"))["answered"] == QUESTIONS
    assert set(server.last) == {"model", "messages", "temperature", "max_completion_tokens"}


def test_a_wrong_key_model_or_address_stops_it_early(server, monkeypatch):
    assert "has no model 'nobody'" in refusal(*ask("--model", "nobody"))
    assert "usually ends in /v1" in refusal(*ask("--url", server.url.removesuffix("/v1")))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another-secret")
    message = refusal(*ask())
    assert "refuses the key" in message and "another-secret" not in message
    assert server.requests <= 3 * 8
    server.shutdown(), server.server_close()
    assert "no server can be reached" in refusal(*ask())
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "address is not known" in refusal(*ask())


def test_a_spent_quota_or_a_model_that_sees_no_pictures_ends_the_run(server):
    spent = 429, {}, {"error": {"quotaId": "GenerateRequestsPerDayPerProject"}}
    server.mishap = lambda number, _: spent if number > 4 else None
    assert "quota is spent" in run(*ask("--concurrency", 1)).err and len(rows()) == 4
    server.mishap = lambda *_: (400, {}, "This is not a multimodal model.")
    assert "5 calls in a row failed" in run(*ask("--concurrency", 1)).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--model", MODELS["gemini"]), "another model"),
        (("--family", "plain"), "another family"),
        (("--prompt", 'Find every "{label}"'), "another prompt"),
        (("--temperature", 0.7), "other settings"),
        (("--system", "Be brief."), "other settings"),
        (("--extra-body", '{"top_p": 0.5}'), "other settings"),
        (("--extra-body", "top_p=0.5"), "must be a JSON object"),
        (("--extra-body", '{"model": "x"}'), "cannot set model"),
        (("--clips",), "cannot be asked in clips"),
        (("--seed", 1), "the seed 0"),
        (("--prompt", "Find it"), "does not say what to find"),
        (("-o", "mine.jsonl"), "not a row that `ycbb ask` wrote"),
    ],
)
def test_another_run_does_not_mix_into_a_file(server, options, message):
    succeeds(*ask("--sample", 4))
    write("mine.jsonl", '{"video": "v0", "note": "mine"}')
    assert message in refusal(*ask("--sample", 8, *options))


def test_a_sample_grows_and_then_becomes_the_whole(server):
    for options, asked, size in ((("--sample", 6), 6, 6), (("--sample", 10), 4, 10), ((), 20, 0)):
        assert as_json(*ask(*options))["asked"] == asked
        score = as_json("score", "replies.jsonl")
        assert (score["box_accuracy"], score.get("sample", {}).get("size", 0)) == (1, size)


def test_a_gallery_counts_a_sampled_runs_boxes_apart(server):
    succeeds(*ask("--sample", 1, "-o", "one.jsonl"))
    shown = "--videos", "frames", "--captions", "c.json", "-o", "page.html"
    succeeds("render", "One=one.jsonl", "All=r.json", *shown)
    assert re.search("One ([12]) of \\1, All 8 of 8 boxes hit", Path("page.html").read_text())


def test_absent_is_an_answer_that_a_submission_takes(server):
    assert as_json(*ask("--all-frames"))["asked"] == 36
    facts = as_json("submit", "replies.jsonl", "-o", "s.zip")
    assert facts["missing_slots"] == 0 and "--fill" not in str(facts["warnings"])
    assert as_json("score", "s.zip")["box_accuracy"] == 1
    assert as_json("score", "replies.jsonl")["replies"]["absent"] == 0  # None of them is scored.


def test_a_dry_run_counts_and_a_missing_video_is_named_and_missed(server):
    for path in Path("frames").glob("v5*"):
        path.unlink()
    shown = run(*ask("--dry-run"))
    assert "would make 25 calls" in shown.out and 'Locate every "pan"' in shown.out
    assert server.requests == 0 and not Path("replies.jsonl").exists()
    assert "v5" in shown.err and as_json(*ask())["missing"] == ["v5"]
    score = as_json("score", "replies.jsonl")
    assert score["box_accuracy"] == pytest.approx(5 / 6)
    assert "lack 1 of 6 videos: v5" in score["warnings"][0]


def test_a_function_stands_for_the_server_and_ignored_instructions_are_noticed(server):
    def in_pixels(picture, prompt):
        boxes = (LID,) if '"lid"' in prompt else (PAN, SECOND_PAN)
        return str([list(each.values())[:4] for each in boxes])

    done = ycbb.ask("frames", "own.jsonl", model=in_pixels)
    assert (done.answered, server.requests) == (QUESTIONS, 0)
    with pytest.raises(ycbb.InputError, match='`coordinates="pixels"`'):
        ycbb.score(None, done)
    assert ycbb.score(None, done, coordinates="pixels").box_accuracy == 1


def test_questions_that_always_fail_do_not_block_the_rest(server):
    calls = []

    def filtered(picture, prompt):
        calls.append(prompt)
        if len(calls) == 20:
            raise KeyboardInterrupt
        return "" if '"lid"' in prompt else "[1, 2, 3, 4]"

    with pytest.raises(KeyboardInterrupt):
        ycbb.ask("frames", "replies.jsonl", model=filtered)
    ycbb.ask("frames", "replies.jsonl", model=filtered)
    assert ycbb.score(None, "replies.jsonl").replies.items() >= {"boxes": 18, "failed": 12}.items()


CLIP_FAMILIES = [name for name, family in FAMILIES.items() if family.clips]


@pytest.mark.parametrize("family", CLIP_FAMILIES)
def test_clips_in_each_familys_form(server, family):
    server.mishap = lambda number, _: "cut off" if number % 3 == 2 else None
    facts = as_json(*ask("--clips", "--concurrency", 1, family=family))
    assert (facts["asked"], facts["answered"]) == (36, 36) and 12 < facts["calls"] < 36
    measure = ("--protocol", "pointing") if "molmo" in family else ("--tubes",)
    score = as_json("score", "replies.jsonl", *measure)
    assert (score["box_accuracy"], score["warnings"]) == (1, [])
    assert score.get("tube_iou", 1) > 0.98
    assert as_json(*ask("--clips", family=family))["calls"] == 0
    assert "a run with --clips" in refusal(*ask(family=family))


def test_a_clip_shows_every_frame_with_its_time_and_long_ones_are_cut(server):
    assert as_json(*ask("--clips", "--window", 2, "--dry-run"))["calls"] == 24
    assert as_json(*ask("--clips"))["calls"] == 12
    texts = [part.get("text") for part in server.last["messages"][0]["content"]]
    assert texts[:-1] == ["<0.0 seconds>", None, "<1.0 seconds>", None, "<2.0 seconds>", None]
    assert "one picture at a time" in refusal(*ask("--clips", "-o", "b.jsonl", family="molmo"))


@pytest.mark.parametrize("family", CLIP_FAMILIES)
def test_real_clips_with_a_kill_and_a_resume(shared, family, monkeypatch):
    file, videos = shared / "clips/reference.json", shared / "clips/videos"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving(Oracle(ycbb.load(file), videos), delay_s=0.05) as own:
        own.mishap = busy_now_and_then
        command = ["ask", "--clips", "--videos", videos, "--reference", file, "--url", own.url]
        command += ["--model", MODELS[family], "--concurrency", "2"]
        with subprocess.Popen([*YCBB, *command], stderr=subprocess.DEVNULL) as child:
            while own.requests < 10 and child.poll() is None:
                time.sleep(0.01)
            child.send_signal(signal.SIGKILL)
        facts = as_json(*command)
    assert facts["answered_before"] > 0 and facts["answered"] > 0
    protocol = "pointing" if "molmo" in family else "standard"
    assert ycbb.score(file, "replies.jsonl", protocol=protocol).micro_box_accuracy >= 0.99


def test_the_real_validation_split_takes_under_7000_calls(validation):
    questions, _ = questions_of(validation, load_vocabulary(), None, 0, all_frames=True)
    paper = Questionnaire(questions, None, load_vocabulary(), "m", PLAIN, None, {}, None, 64)
    assert len(paper.stretches(paper.wanted)) == 6452


def test_the_request_is_the_users_and_is_recorded(server):
    server.mishap = lambda _, body: (400, {}, "no temperature") if "temperature" in body else None
    given = "--temperature", 0.7, "--system", "Be brief.", "--extra-body", '{"top_p": 0.5}'
    assert "refuses --temperature" in as_json(*ask(*given))["warnings"][0]
    assert server.last["messages"][0] == {"role": "system", "content": "Be brief."}
    row = rows()[-1]
    assert (row["sent"], row["refused"]) == ({"top_p": 0.5, "max_tokens": 2048}, ["temperature"])
    assert row["settings"] == {"temperature": 0.7, "top_p": 0.5, "system": "Be brief."}
    assert (
        as_json(*ask(*given))["asked"] == 0 and as_json("score", "replies.jsonl")["warnings"] == []
    )


def test_a_file_of_version_1_keeps_its_prompt(server):
    old = 'Locate every "{label}", and give the bbox_2d coordinates and label of each as JSON.'
    old = f'This picture goes with the sentence "{{sentence}}". {old}'
    old += " If it is not in the picture, answer []."
    succeeds(*ask("--sample", 4, "--prompt", old))
    begun = [{k: v for k, v in row.items() if k not in ("settings", "sent")} for row in rows()]
    write("replies.jsonl", "".join(json.dumps(row | {"reply_format": 1}) + "\n" for row in begun))
    assert [as_json(*ask("--sample", size))["asked"] for size in (8, 12)] == [4, 4]
    assert all("Locate every" in row["prompt"] for row in rows())


def test_hosted_servers_as_they_behave(server, monkeypatch):
    moderated = 403, {}, {"error": {"message": "Your input was flagged by moderation."}}
    hidden = 200, {"Retry-After": "0"}, {"error": {"code": 502, "message": "Provider is down."}}
    refused = 200, {}, {"choices": [{"message": {"refusal": "There is no way."}}]}
    server.mishap = lambda number, _: {1: moderated, 2: hidden, 4: refused}.get(number)
    azure = f"{server.url}/chat/completions?api-version=2024-10-21"
    facts = as_json(*ask("--url", azure, "--concurrency", 1), code=1)
    assert (facts["failed"], facts["answered"]) == (2, 28)
    assert server.last_path.endswith("completions?api-version=2024-10-21")
    assert server.last_headers["api-key"] == server.key


def test_unreadable_replies_end_the_run_early(server):
    prose = 200, {}, {"choices": [{"message": {"content": "It is on the left."}}]}
    server.mishap = lambda *_: prose
    result = run(*ask("--concurrency", 1))
    assert (result.code, server.requests) == (2, 5) and "It is on the left." in result.err


def test_a_limit_that_was_too_low_is_not_tried_again(server):
    server.mishap = lambda _, body: "cut off" if body["max_tokens"] < 100 else None
    command = ask("--sample", 2, "--max-tokens")
    assert [as_json(*command, 10)["cut_off"] for _ in "12"] == [2, 2] and server.requests == 6
    assert as_json(*command, 40)["answered"] == 2 and server.requests == 10


def test_a_dry_run_counts_the_frames_of_a_sampled_folder(server):
    for path in Path("frames").glob("*0001.jpg"):
        path.unlink()
    facts = as_json(*ask("--dry-run"))
    assert (facts["calls"], facts["pictures"], as_json(*ask())["asked"]) == (18, 18, 18)
    assert 18 * 250 < facts["estimated_prompt_tokens"] < 18 * 350


def test_a_full_disk_and_a_torn_line_say_that_the_run_resumes(server):
    cap = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    assert "then resumes" in process(*ask(), prelude=cap).stderr and len(rows()) > 1
    with Path("replies.jsonl").open("a") as file:
        file.write('{"video":"v5","segm')
    assert "`ycbb ask` again" in refusal("score", "replies.jsonl")


def test_two_closures_of_one_name_do_not_share_their_replies(server):
    def always(box):
        return lambda picture, prompt: str(box)

    ycbb.ask("frames", "own.jsonl", model=always([1, 2, 3, 4]), sample=3)
    assert ycbb.ask("frames", "own.jsonl", model=always([1, 2, 3, 4]), sample=5).asked == 2
    with pytest.raises(ycbb.InputError, match="other code or values"):
        ycbb.ask("frames", "own.jsonl", model=always([5, 6, 7, 8]))
    assert ycbb.ask("frames", "own.jsonl", model=always([5, 6, 7, 8]), name="<lambda>").asked


def test_a_function_may_return_boxes_with_scores(server):
    def detector(picture, label):
        boxes = (LID,) if label == "lid" else (SECOND_PAN, PAN)
        return {"boxes": [list(b.values())[:4] for b in boxes], "scores": [0.2, 0.9][-len(boxes) :]}

    done = ycbb.ask("frames", "own.jsonl", model=detector, prompt="{label}")
    score = ycbb.score(None, done, ap=True)
    assert (score.box_accuracy, score.average_precision["ap50"], score.warnings) == (1, 1, ())
    assert ycbb.ask("frames", "own.jsonl", model=detector, prompt="{label}").asked == 0
