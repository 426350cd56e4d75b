import copy
import json
import math

import jsonschema
import msgspec
import pytest
from hypothesis import given, strategies as st
from pydantic import ValidationError

import ycbb
from tests.builders import HERE, HIDDEN, box, captions, layout, read, read_json, rows_of, table
from tests.running import ROOT
from tools.write_schemas import schemas
from ycbb.formats.yc2bb import schema, structs as yc2bb_structs
from ycbb.formats.yc2bb.writer import encode

PLAIN = layout({"-a_1": {10: [("Pan", [HERE, HIDDEN])], 2: [("it", [box(0.25, 1, 2, 3)])]}})


def rewritten(content):
    written = json.loads(encode(read(content)))
    assert written.pop("ycbb_format") == 1
    return written


def test_reading_and_writing_keeps_every_key():
    content = copy.deepcopy(PLAIN) | {"info": {"by": ["é"]}, "nothing": None}
    video = content["database"]["-a_1"]
    video |= {"duration": 9.5, "url": "x", "gone": None}
    video["segments"] |= {"7": {}, "08": {"objects": [], "segment": [3, 5], "note": [1]}}
    track = video["segments"]["10"]["objects"][0]
    track |= {
        "colour": "red",
        "boxes": [HERE | {"depth": 2, "score": 0.5}, box(-1, -1, -1, -1, 1, 1)],
    }
    assert rewritten(content) == content


@pytest.mark.parametrize(
    ("name", "kind"),
    [("yc2_bb_public_test_annotations", "public-test"), ("yc2_training_vid", "training")],
)
def test_real_files_fit_their_schema_and_come_back_whole(shared, name, kind):
    content = read_json(shared / f"youcook2/{name}.json")
    schema.PUBLISHED[kind].model_validate(content)
    assert rewritten(content) == content


def test_the_older_layout():
    objects = {
        "1": {"label": "egg", "boxes": {"2": HERE}},
        "0": {"label": "pan", "boxes": {"0": HERE}},
    }
    dataset = read(
        {"database": {"a": {"width": 720, "height": 405, "annotations": {"4": objects}}}}
    )
    assert rows_of(dataset, "segment object label frame") == [(4, 0, "pan", 0), (4, 1, "egg", 2)]
    assert dataset.videos.size.tolist() == [[720, 405]]


def test_caption_files():
    video = rewritten(captions({"a": [(3, 8, "boil it")]}))["database"]["a"]
    segments = {"0": {"segment": [3, 8], "sentence": "boil it"}}
    assert video == {"subset": "validation", "segments": segments}


def test_nan_is_read_as_json_dump_writes_it():
    dataset = read(layout({"a": {0: [("pan", [box(*[math.nan] * 4), HERE])]}}))
    assert dataset.visible.tolist() == [False, True]


def test_a_campaign_is_never_written_under_objects():
    answers = read(table([("a", w, "pan", 2, 0, 0, 9, 9) for w in ("w1", "w2")]))
    segment = json.loads(encode(answers))["database"]["a"]["segments"]["0"]
    assert "objects" not in segment
    assert [answer["worker"] for answer in segment["answers"]] == ["w1", "w2"]
    assert segment["answers"][0]["tracks"][0]["boxes"] == [box(0, 0, 9, 9, frame=2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(PLAIN, indent=1)[:300], r"line \d+.*ends too early"),
        ({"database": []}, '"database" must be an object'),
        (
            layout({"a": {5: [("pan", [HERE, box("9", 0, 9, 9)])]}}),
            "segment 5, object 0, frame 1: xtl",
        ),
        (layout({"a": {0: [("pan", [box(0, 0, 9, 9, 2)])]}}), "outside should be 0 or 1"),
        (layout({"a": {0: [("pan", [{"xtl": 1}])]}}), "frame 0: the box needs all of"),
        (layout({"a": {"first": []}}), "video a, segment first: the key should be a whole number"),
        ({"ycbb_format": 2, "database": {}}, "dataset has format version 2"),
    ],
)
def test_faults_name_their_place(content, message):
    with pytest.raises(ycbb.InputError, match=f"bad.json: .*{message}"):
        read(content, "bad.json")


@pytest.mark.newest
def test_the_published_schemas_are_current():
    assert {p.name: read_json(p) for p in (ROOT / "schemas").iterdir()} == schemas()


@pytest.mark.parametrize(
    ("name", "kind", "other"),
    [("reference", "validation", "public-test"), ("public", "public-test", "validation")],
)
def test_the_schemas_tell_the_files_apart(sample, name, kind, other):
    content = read_json(sample / f"{name}.json")
    content["database"] = {"a": content["database"]["video000"]}
    for each in (kind, "dataset"):
        jsonschema.validate(content, read_json(ROOT / f"schemas/{each}.schema.json"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(content, read_json(ROOT / f"schemas/{other}.schema.json"))


@pytest.mark.parametrize("name", yc2bb_structs.STRUCTS)
def test_msgspec_and_pydantic_have_the_same_fields(name):
    fast = set(yc2bb_structs.STRUCTS[name].__struct_fields__) - {"unknown"}
    assert fast == set(getattr(schema, name).model_fields)


VALUES = [None, True, -1, 0, 1, 2, 0.5, 10**7, 1e10, "1", [], [1, 2], [1], {}]


@given(st.data())
def test_msgspec_accepts_nothing_that_pydantic_refuses(data):
    video = copy.deepcopy(PLAIN["database"]["-a_1"])
    segment = video["segments"]["2"]
    segment["answer"] = {}
    track = segment["objects"][0]
    nodes = {"Video": video, "Segment": segment, "Answer": segment["answer"], "Track": track}
    name, node = data.draw(st.sampled_from([*nodes.items(), ("Box", track["boxes"][0])]))
    key = data.draw(st.sampled_from(list(getattr(schema, name).model_fields)))
    for node[key] in VALUES:
        try:
            schema.Video.model_validate(video)
        except ValidationError:
            with pytest.raises(msgspec.ValidationError):
                msgspec.json.decode(json.dumps(video), type=yc2bb_structs.Video[yc2bb_structs.Box])
