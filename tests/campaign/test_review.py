"""`ycbb review` loses no decision, and serves nobody but its own user."""

import json
import re
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

import ycbb
from tests.builders import read_csv, rows_of, write
from tests.campaign.folders import AWKWARD, PHONE, answer, start
from tests.quality.campaigns import saved, track
from tests.running import YCBB, as_json, refusal, succeeds

TABLE = Path("site/decisions.csv")


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def served(answers="w.csv", gold=None, **options):
            return stack.enter_context(ycbb.Campaign(answers, gold=gold).review(**options))

        yield served


@pytest.fixture
def server(site, serve):
    return serve(frames="frames")


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def opened(url, **device):
        contexts.append(browser.new_context(**device))
        tab = contexts[-1].new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.goto(url)
        return settled(tab)

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


def settled(tab):
    expect(tab.locator("body")).to_have_attribute("aria-busy", "false")
    return tab


def press(tab, keys):
    for key in keys:
        tab.keyboard.press(key)
        settled(tab)


def click(tab, selector):
    tab.click(selector)
    settled(tab)


def by_person():
    """As the next command sees them."""
    decisions = ycbb.Campaign("w.csv").workers().decisions
    return {each.worker: each.decision for each in decisions if each.decided_by == "person"}


def call(server, path, body=None, headers=None, **query):
    address = urlsplit(server.url)
    query = {"token": address.query.removeprefix("token=")} | query
    method = "GET" if body is None else "POST"
    url = f"http://{address.netloc}{path}"
    return requests.request(method, url, params=query, json=body, headers=headers, timeout=30)


def decide(server, worker, decision):
    item = next(i for i in call(server, "/answers").json()["items"] if i["worker"] == worker)
    change = {"key": item["key"], "was": item["choice"], "now": {"decision": decision}}
    assert call(server, "/decisions", [change]).ok


def test_a_review_by_keyboard_reaches_the_merge(server, visit):
    tab = visit(server.url)
    assert tab.inner_text("#title") == f"{AWKWARD}: video t, segment 0"
    assert tab.locator(".shown rect:is(.worker, .other)").count() == 3
    press(tab, ["ArrowRight"])
    assert tab.get_attribute(".shown rect.worker", "x") == "409.0"
    picture = tab.get_attribute(".shown image", "href")
    assert tab.request.get(server.url.partition("/?")[0] + picture).body()[:2] == b"\xff\xd8"
    press(tab, "rrua")
    assert tab.inner_text("#progress") == "2 decided, 0 left to review."
    assert by_person() == {AWKWARD: "reject", "copier": "accept"}
    left_out = as_json("merge", "w.csv", "-o", "m.json")["left_out"]
    assert (left_out["rejected"], left_out["copied"]) == (2, 0)
    server.close()
    assert sum(row["decided_by"] == "person" for row in read_csv(TABLE)) == 2


def test_an_old_tab_overwrites_nothing_and_says_that_it_is_old(server, visit):
    old = visit(server.url)
    old.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    press(visit(server.url), "r")
    press(old, "a")
    assert "out of date" in old.inner_text("#alert") and by_person() == {AWKWARD: "reject"}
    assert old.get_attribute("#reject", "aria-pressed") == "true"


def test_two_reviewers_on_two_servers_keep_each_others_decisions(server, serve, visit):
    first, second = visit(server.url), visit(serve().url)
    press(first, "r"), press(second, "ja")
    assert by_person() == {AWKWARD: "reject", "copier": "accept"}
    expect(first.locator("#progress")).to_contain_text("2 decided", timeout=10_000)
    assert "changed elsewhere" in first.inner_text("#alert")


def test_a_change_of_mind_stands_whenever_workers_runs(site, server, visit):
    tab = visit(server.url)
    press(tab, "rka")
    succeeds(*site)
    assert by_person() == {AWKWARD: "accept"}
    press(tab, "kt")
    succeeds(*site)
    assert by_person() == {}


def test_a_reason_on_an_answer_that_is_rejected_already_reaches_the_worker(site, server, visit):
    tab = visit(server.url)
    press(tab, "jj")
    assert tab.inner_text("#title").startswith("far")
    tab.fill("#why", "=Too far off")
    expect(tab.locator("#progress")).to_contain_text("1 decided")
    succeeds(*site, "--worker-pages")
    assert "“=Too far off”" in Path("site/workers/far.html").read_text("utf-8")


def test_a_decision_from_a_given_file_can_be_taken_back(site, serve, visit):
    succeeds(*site, "--reject", AWKWARD)
    TABLE.rename("given.csv")
    server = serve(out="site", decisions="given.csv")
    tab = visit(server.url)
    press(tab, "kt")
    assert call(server, "/reopen", {}).ok and by_person() == {}


def test_a_held_key_and_a_double_click_decide_one_answer_each(server, visit):
    tab = visit(server.url)
    for _ in range(5):
        tab.keyboard.down("a")
        settled(tab)
    tab.keyboard.up("a")
    assert len(by_person()) == 1
    tab.dblclick("#reject")
    settled(tab)
    assert len(by_person()) == 2


def test_all_of_a_workers_answers_are_one_step_on_a_phone_too(server, visit):
    tab = visit(server.url, **PHONE)
    click(tab, "#next"), click(tab, "#reject-all")
    assert tab.inner_text("#progress").startswith("2 decided")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    click(tab, "#undo")
    assert by_person() == {}


def test_a_killed_server_has_lost_nothing_and_shows_nothing_more_as_saved(site, visit):
    with subprocess.Popen([*YCBB, "review", "w.csv"], stdout=subprocess.PIPE, text=True) as server:
        try:
            tab = visit(server.stdout.readline().split()[1])
            before = TABLE.read_bytes()
            press(tab, "r")
        finally:
            server.send_signal(signal.SIGKILL)
    TABLE.write_bytes(before)  # As if the kill had come before that file was rewritten.
    with Path("site/review-log.jsonl").open("a") as log:
        log.write('{"id": "torn')
    press(tab, "a")
    assert "nothing more is saved" in tab.inner_text("#alert")
    assert tab.inner_text("#progress").startswith("1 decided")
    assert by_person() == {AWKWARD: "reject"}


def test_an_editor_that_saves_an_older_copy_loses_neither_sides_decisions(server):
    opened = TABLE.read_text()
    decide(server, AWKWARD, "accept")
    server.close()
    TABLE.write_text(opened.replace(",review,its boxes", ",reject,its boxes"))
    assert by_person() == {AWKWARD: "accept", "copier": "reject"}


def test_a_later_hand_edit_beats_the_page(server):
    decide(server, AWKWARD, "accept")
    server.close()
    TABLE.write_text(TABLE.read_text().replace(",accept,untested", ",reject,untested"))
    assert by_person() == {AWKWARD: "reject"}
    TABLE.write_text("".join(r for r in TABLE.read_text().splitlines(True) if ",person," not in r))
    assert by_person() == {}


def test_a_hand_edit_beats_a_decision_that_the_page_took_back(server):
    opened = TABLE.read_text()
    decide(server, "copier", "reject")
    decide(server, "copier", None)
    server.close()
    TABLE.write_text(opened.replace(",review,its boxes", ",reject,its boxes"))
    assert by_person() == {"copier": "reject"}


def test_a_copy_in_another_folder_does_not_undo_a_take_back(serve):
    start()
    answer("batch1", "ada")
    succeeds("workers", "c", "--reject", "ada", "-o", "c/elsewhere")
    decide(serve("c"), "ada", None)
    assert as_json("workers", "c")["decision_counts"] == {"accept": 0, "review": 1, "reject": 3}


def test_a_typing_error_in_the_file_is_named_and_kept(server):
    item = call(server, "/answers").json()["items"][0]
    TABLE.write_text(edited := TABLE.read_text().replace(",review,", ",acept,", 1))
    change = {"key": item["key"], "was": item["choice"], "now": {"decision": "accept"}}
    assert "decision must be" in call(server, "/decisions", [change]).json()["error"]
    server.close()
    assert TABLE.read_text() == edited


def drag(tab, corner, to):
    """Both are in the frame's pixels."""
    on_screen = """([x, y]) => {
        const point = new DOMPoint(x, y).matrixTransform(
            document.querySelector('.layer.shown').getScreenCTM());
        return [point.x, point.y]}"""
    tab.mouse.move(*tab.evaluate(on_screen, corner))
    tab.mouse.down()
    tab.mouse.move(*tab.evaluate(on_screen, to), steps=3)
    tab.mouse.up()
    settled(tab)


def test_a_dragged_box_and_a_confirmed_segment_are_published(serve, visit):
    start()
    answer("batch1", "me")
    tab = visit(serve("c").url, viewport={"width": 1280, "height": 900})
    click(tab, "#segments")
    segment = int(tab.inner_text("#title")[-1])
    drag(tab, [400, 300], [450, 340])
    press(tab, ["ArrowRight"])
    click(tab, ".words.shown p:has-text('sauce') button")

    def merged():
        facts = as_json("merge", "c")
        rows = rows_of(ycbb.load("c/dataset.json"), "segment label frame xbr ybr")
        return facts["segments_doubtful"], {r[1:3]: r[3:] for r in rows if r[0] == segment}

    doubtful, boxes = merged()
    assert boxes["wok", 0] == pytest.approx((450, 340), abs=1.5) and ("sauce", 1) not in boxes
    assert doubtful == 4
    press(tab, "c")
    assert merged() == (3, boxes)
    succeeds("release", "c", "--splits", "100,0,0")
    assert len(read_csv("c/release/tables/segments.csv")) == 1
    press(tab, "uuu")
    assert merged()[1]["wok", 0] == (400, 300) and not list(Path("c/corrections").iterdir())


def edit(server, **change):
    place = {"video": "v", "segment": 0}
    version = call(server, "/segment", **place).json()["version"]
    return call(server, "/segment/edit", {"version": version, "edit": change}, **place)


def test_a_box_that_is_dragged_onto_its_namesake_stays_its_own_object(serve):
    saved("w.csv", *(track("v", "a", x, 2, object=k) for k, x in enumerate((0, 300))))
    server = serve()
    for left in (280, 290):
        assert edit(server, object=0, frame=1, xyxy=[left, 0, 400, 90]).ok
    merged = ycbb.Campaign("w.csv").merge().dataset
    assert rows_of(merged, "frame xtl") == [(0, 0), (1, 290), (0, 300), (1, 309)]
    stale = {"version": "old", "edit": {"object": 0, "frame": 0, "xyxy": None}}
    assert call(server, "/segment/edit", stale, video="v", segment=0).status_code == 409
    assert edit(server, object=0, frame=1, xyxy=[9, 9, 9, 9]).status_code == 422


@pytest.mark.parametrize(("xyxy", "lefts"), [(None, [0]), ([280, 0, 400, 90], [0, 280])])
def test_a_correction_whose_object_has_gone_leaves_its_namesake_alone(serve, xyxy, lefts):
    both = [track("v", who, x, 1, object=k) for who in "ab" for k, x in enumerate((0, 300))]
    saved("w.csv", *both, track("v", "c", 0, 1, object=0))
    server = serve(copies=4)
    assert edit(server, object=1, frame=0, xyxy=xyxy).ok
    for worker in "ab":
        decide(server, worker, "reject")
    server.close()
    Path("workers/decisions.csv").unlink()  # The log still has them, and vouches for the folder.
    assert rows_of(ycbb.Campaign("w.csv").merge().dataset, "xtl") == [(left,) for left in lefts]


def test_a_correction_that_another_would_overrule_is_not_shown_as_saved(serve):
    saved("w.csv", track("v", "a", 0, 2))
    server = serve(verified=saved("fix.csv", track("v", None, 20, 1)), copies=2)
    assert "would overrule" in edit(server, object=0, frame=0, xyxy=[5, 5, 90, 90]).json()["error"]


def test_an_empty_answer_is_called_empty_and_the_gold_is_drawn(serve):
    gold = saved("gold.csv", track("g", None, 0, 6))
    far = track("g", "far", 300, 6, sentence="heat the pan")
    server = serve(saved("w.csv", far, [{"video": "t", "worker": "far"}]), gold)
    items = call(server, "/answers").json()["items"]
    shown = {item["video"]: call(server, f"/answers/{item['key']}").json() for item in items}
    assert shown["t"]["about"].startswith("This answer is empty")
    assert shown["g"]["sentence"] == "heat the pan" and 'class="gold ' in shown["g"]["figure"]


def test_frames_come_from_videos(serve):
    pytest.importorskip("av")
    from ycbb.video.encoding import write_mp4

    Path("videos").mkdir()
    write_mp4(Path("videos/t.mp4"), [Image.new("RGB", (320, 180))] * 8, (320, 180), 2)
    server = serve(saved("w.csv", track("t", "a", 0, 3), track("u", "a")), videos="videos")
    codes = [call(server, "/picture", video=v, segment=0, frame=0).status_code for v in "tu"]
    assert codes == [200, 404]


def test_new_answers_are_news(serve):
    start()
    answer("batch1", "ada")
    server = serve("c")
    assert not call(server, "/news").json()["has_new_files"]
    answer("batch1", "ben", 3)
    assert call(server, "/news").json()["has_new_files"] and call(server, "/reopen", {}).ok
    assert len(call(server, "/answers").json()["items"]) == 8


def test_only_its_own_user_is_served(server):
    assert urlsplit(server.url).hostname == "127.0.0.1" and call(server, "/").ok
    for path in ("/", "/answers", "/picture"):
        for token in (None, "", "wrong", "é"):
            assert call(server, path, token=token).status_code == 403
    for headers in ({"Origin": "http://example.org"}, {"Origin": "null"}, {"Host": "example.org"}):
        assert call(server, "/reopen", {}, headers).status_code == 403
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert call(server, "/news", headers=tunnel).ok


def test_no_file_but_the_campaigns_pictures_is_served(server):
    Image.new("RGB", (9, 9)).save("secret.jpg")
    for path in ("/../secret.jpg", "/%2e%2e/secret.jpg", "/static/../w.csv", "/decisions.csv"):
        assert call(server, path).status_code == 404
    for video in ("../secret", str(Path("secret").absolute()), "secret"):
        assert call(server, "/picture", video=video, segment=0, frame=0).status_code == 404
    assert call(server, "/decisions", {"key": 1}).status_code == 400


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        message = refusal("review", saved("w.csv", track("v", "a")), "--port", port)
    assert f"the port {port} is taken" in message


def test_a_log_of_a_newer_version_is_refused_by_name(site):
    write("site/review-log.jsonl", json.dumps({"format_version": 99}))
    assert re.search("format version 99", refusal(*site))
