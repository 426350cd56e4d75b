"""Every key that a released command printed with `--json` is still there, with the same type."""

import json
import shlex
import shutil

import pytest

from tests.asking.stand_in import serving
from tests.baselines.detectors import write_tiny_detector, write_tiny_tracker
from tests.baselines.packs import PROPOSALS, write_pack
from tests.builders import HERE, captions, layout, read_json, write
from tests.campaign.label_studio_stand_in import label_studio
from tests.formats.examples import EXAMPLES
from tests.running import DATA, run
from tests.video.clocks import write_clock
from ycbb.cli.app import COMMANDS

PINS = DATA / "released/json_keys.json"
# The keys of these mappings are the user's names, such as classes, and no part of the contract.
NAMED_BY_DATA = {
    "per_class", "boxes_per_class", "attempts_until_pass", "gold_verdicts", "files",
    "segments_left_out",
}  # fmt: skip


def types_in(value, path=""):
    """Pairs such as ("entries[].name", "text")."""
    kinds = {dict: "object", list: "list", str: "text", bool: "flag", int: "number"}
    if value is not None:
        yield path, kinds.get(type(value), "number")
    if isinstance(value, list):
        for item in value:
            yield from types_in(item, f"{path}[]")
    elif isinstance(value, dict):
        is_named = path.rpartition(".")[2] in NAMED_BY_DATA
        for key, item in value.items():
            yield from types_in(item, f"{path}.{'*' if is_named else key}".lstrip("."))
            if item is None and not is_named:
                yield f"{path}.{key}".lstrip("."), "null"


def shape_of(command):
    result = run(*shlex.split(command), "--json")
    assert result.code in (0, 1), result.err
    found = {}
    for path, kind in types_in(json.loads(result.out)):
        if found.get(path, "null") == "null":
            found[path] = kind
    del found[""]
    return found


def write_inputs(sample):
    shutil.copytree(sample, ".", dirs_exist_ok=True)
    shutil.copytree(DATA / "cases/predictions", "cases")
    shutil.copytree(DATA / "cases/seams/pointing", "pointing")
    shutil.copytree(DATA / "released/1/store", "store")
    write("batch.csv", EXAMPLES["mturk"])
    write_clock("videos/a.mp4", range(0, 5000, 500))
    write("a.json", layout({"a": {0: [("pan", [HERE] * 2)]}}))
    write("b.json", layout({"a": {0: [("pan", [HERE, HERE | {"xtl": 90}]), ("egg", [HERE] * 2)]}}))
    write("c.json", captions({"a": [(0, 2, "heat the pan"), (2, 4, "oil the pan")]}))
    write("inverted.json", layout({"a": {0: [("pan", [HERE | {"xtl": 200}])]}}))
    shutil.copy("a.json", write("input/ref/reference_yc2_bb.json", ""))
    shutil.copy("a.json", write("input/res/submission_yc2_bb.json", ""))


def write_models(tmp_path):
    write_pack(tmp_path / "pack")
    write_tiny_detector(tmp_path / "detector", "OwlViT")
    write_tiny_tracker(tmp_path / "tracker")


@pytest.fixture
def servers(monkeypatch):
    with label_studio(monkeypatch), serving(None) as chat:
        monkeypatch.setenv("OPENAI_BASE_URL", chat.url)
        yield


@pytest.mark.parametrize("group", read_json(PINS))
def test_released_keys_keep_their_types(group, sample, tmp_path, servers):
    """The commands of a group run in order, since some use what others wrote."""
    write_inputs(sample)
    if group == "models":
        write_models(tmp_path)
    for command, released in read_json(PINS)[group].items():
        now = shape_of(command.replace("PROPOSALS", str(PROPOSALS)))
        for path, kind in released.items():
            assert path in now and kind in ("null", now[path]), (command, path)


def test_every_released_command_is_pinned():
    pinned = [command for group in read_json(PINS).values() for command in group]
    for name in read_json(DATA / "released/options.json"):
        assert name.split()[0] in COMMANDS
        assert any(command.startswith(f"{name} ") for command in pinned), name
