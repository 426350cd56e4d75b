"""`ycbb download`, against a server on loopback. The pack is a stand-in with its own hashes."""

import hashlib
import io
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.builders import HERE, as_bytes, captions, layout, read_csv, write
from tests.running import as_json, process, refusal, run, snapshot, succeeds
from ycbb.formats.official import download, locations

WHOLE = HERE | {"xtl": 90, "ytl": 50, "xbr": 630, "ybr": 355}
MEMBERS = {
    locations.VALIDATION_BOXES: as_bytes(layout({"a": {0: [("pan", [WHOLE, HERE])]}})),
    locations.PUBLIC_TEST: as_bytes(layout({"t": {0: [("egg", [{}])]}})),
    locations.TRAINING_SENTENCES: b'{"database": {"b": {"segments": {"0": {"sentence": "oil"}}}}}',
}
CAPTIONS = as_bytes(captions({"a": [(5, 7, "heat the pan")]}))


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"../annotations/{name}")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


PACK = archive(MEMBERS)
SERVED = {
    "/yc2_bb.tar.gz": PACK,
    "/captions.tar.gz": archive({"whatever.json": CAPTIONS}),
    "/cut/yc2_bb.tar.gz": PACK,
    "/other/yc2_bb.tar.gz": archive(MEMBERS | {"notes.txt": b"new"}),
    "/renamed.tgz": archive(MEMBERS | {locations.PUBLIC_TEST: b"{}"}),
    "/short.tgz": PACK[:-20],
    "/login": b"<html>Sign in</html>",
}


@pytest.fixture
def server(monkeypatch):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            data = SERVED.get(self.path, b"")
            self.send_response(200 if data else 404)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data[:50] if "cut" in self.path else data)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        http.url, http.asked = f"http://127.0.0.1:{http.server_port}", asked
        hashes = {**MEMBERS, "yc2_bb.tar.gz": PACK}
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in hashes.items()}
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "SHA256", hashes)
        monkeypatch.setattr(download, "PACK_URL", f"{http.url}/yc2_bb.tar.gz")
        monkeypatch.setattr(download, "CAPTIONS_URL", f"{http.url}/captions.tar.gz")
        yield http
        http.shutdown()


def test_a_download_serves_every_command_and_is_not_repeated(server):
    assert "`ycbb download`" in refusal("score", "p.json")
    assert [Path(file).name for file in as_json("download")["files"]] == list(locations.FILES[:4])
    succeeds("download")
    succeeds("predict", "--model", "fixed-box", "-o", "p.json")
    succeeds("predict", "--model", "fixed-box", "--split", "test", "-o", "test.json")
    assert as_json("score", "p.json")["box_accuracy"] == 0.5
    for command, name in {
        "score p.json": locations.VALIDATION_BOXES,
        "compare p.json p.json": locations.VALIDATION_BOXES,
        "queries": locations.VALIDATION_BOXES,
        "submit test.json -o s.zip": locations.PUBLIC_TEST,
        "stats": locations.TRAINING_SENTENCES,
    }.items():
        result = run(*command.split())
        assert (result.code, str(locations.cache_folder() / name) in result.err) == (0, True)
    assert read_csv("queries.csv")[0]["sentence"] == "heat the pan"
    assert list(as_json("stats")["subsets"]) == ["training", "validation", "testing"]
    assert server.asked == ["/yc2_bb.tar.gz", "/captions.tar.gz"]


def test_a_named_reference_comes_first(server, monkeypatch):
    succeeds("download")
    predictions = write("p.json", layout({"a": {0: [("pan", [WHOLE] * 2)]}}, None))
    monkeypatch.setenv(
        "YCBB_REFERENCE", str(write("b.json", layout({"a": {0: [("pan", [HERE])]}})))
    )
    assert as_json("score", predictions)["box_accuracy"] == 0
    named = write("c.json", layout({"a": {0: [("pan", [WHOLE])]}}))
    assert as_json("score", predictions, "--reference", named)["box_accuracy"] == 1


def test_given_sources_are_all_that_is_fetched(server):
    files = as_json("download", "--from", write("mirror.tgz", PACK))["files"]
    assert (len(files), server.asked) == (3, [])
    assert len(as_json("download", "--from", f"{server.url}/captions.tar.gz")["files"]) == 4
    assert server.asked == ["/captions.tar.gz"]


def test_the_boxes_are_usable_when_only_the_captions_fail(server, monkeypatch):
    monkeypatch.setattr(download, "CAPTIONS_URL", f"{server.url}/gone.tar.gz")
    result = as_json("download")
    assert (len(result["files"]), "404" in result["warnings"][0]) == (3, True)
    assert as_json("queries")["rows"] == 2


def test_a_damaged_copy_is_fetched_again(server):
    succeeds("download")
    (locations.cache_folder() / locations.PUBLIC_TEST).write_text("{")
    succeeds("download")
    assert snapshot(locations.cache_folder()) == MEMBERS | {locations.CAPTIONS: CAPTIONS}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/cut/yc2_bb.tar.gz", "the transfer was cut short"),
        ("/other/yc2_bb.tar.gz", "wrong checksum"),
        ("/renamed.tgz", f"{locations.PUBLIC_TEST}: wrong checksum"),
        ("/short.tgz", "damaged or cut short"),
        ("/gone", "404"),
        ("/login", "this is a web page"),
    ],
)
def test_a_failure_is_named_and_leaves_nothing(server, path, message):
    assert message in refusal("download", "--from", server.url + path)
    assert not locations.cache_folder().exists()


def test_a_dead_server(server):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/yc2_bb.tar.gz"
        assert "cannot be reached" in refusal("download", "--from", url)


def test_blind_baselines_need_no_torch(sample):
    command = "predict", sample / "public.json", "--model", "fixed-box", "-o", "p.json"
    assert process(*command, prelude="import sys; sys.modules['torch'] = None").returncode == 0


def test_a_folder_of_files(server):
    write("got/yc2_bb.tar.gz", PACK)
    write("got/more/youcookii_annotations_trainval.json", CAPTIONS)
    write("got/notes.json", "no JSON")
    assert len(as_json("download", "--from", "got")["files"]) == 4
    Path("empty").mkdir()
    assert "none of the benchmark's files" in refusal("download", "--from", "empty")
