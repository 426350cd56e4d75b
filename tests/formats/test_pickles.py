import pickle
import sys

import pytest
from hypothesis import given, strategies as st

import ycbb
from tests.builders import write
from tests.running import refusal
from ycbb.formats.parsing.pickles import parse_pickle
from ycbb.formats.parsing.source import Source

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)
ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)
KEYS = st.recursive(
    ATOMS, lambda inner: st.frozensets(inner) | st.lists(inner).map(tuple), max_leaves=4
)
VALUES = st.recursive(
    KEYS | st.sets(KEYS, max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=9,
)


def parsed(data):
    return parse_pickle(Source("a.pkl", data))


@pytest.mark.slow
@given(VALUES, st.sampled_from(PROTOCOLS))
def test_plain_values_come_back(value, protocol):
    assert parsed(pickle.dumps([value, value], protocol)) == [value, value]


def test_python_2s_text_and_sets():
    data = b"(lp0\nS'pan'\np1\naVcr\\u00e8me\np2\nac__builtin__\nset\np3\n((lp4\nI1\natp5\nRp6\na."
    assert parsed(data) == ["pan", "crème", {1}]


@pytest.mark.parametrize(
    "data",
    [
        b"cthis\ns\n(tR.",
        b"\x80\x02cthis\ns\n.",
        b"\x80\x04\x8c\x04this\x8c\x01s\x93.",
        b"(lp0\n(ithis\ns\na.",
    ],
)
def test_another_global_is_refused_by_name_and_not_imported(data):
    assert "names 'this.s'" in refusal("stats", write("a.pkl", data))
    assert "this" not in sys.modules


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_pickle_cut_anywhere_is_refused(protocol):
    data = pickle.dumps([{"a.": {1: (1.5, 2, 46, 4)}}, {("b", 1)}], protocol)
    for end in range(len(data)):
        with pytest.raises(ycbb.InputError, match="cut short"):
            parsed(data[:end])


def _doubled(opcode):
    return b"\x80\x02K\x01" + (b"q\x00h\x00" + opcode) * 80


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x80\x02" + b"]" * 5000 + b"a" * 4999 + b".", "deeper"),
        (b"\x80\x02" + b"]" * 30_000 + b"\xff.", "deeper"),
        (b"\x80\x02" + b"(" * 300 + b"\xff.", "deeper"),
        (b"\x80\x02})" + b"\x85" * 500_000 + b"Ns.", "deeper"),
        (b"\x80\x02]q\x00h\x00a.", "deeper"),
        (b"\x80\x02}" + _doubled(b"\x86")[2:] + b"Ns.", "past the limit"),
        (b"\x80\x02]q\x00(h\x00h\x00e.", "past the limit"),
        (b"\x80\x02\x82\x01.", "EXT1"),
        (b"\x80\x02cbuiltins\nset\n}b.", "BUILD"),
        (b"\x80\x02X\xff\xff\xff\x7fa.", "cut short"),
    ],
    ids=range(10),
)
def test_what_is_past_a_limit_is_refused(data, cause):
    with pytest.raises(ycbb.InputError, match=cause):
        parsed(data)


@given(st.sampled_from(PROTOCOLS), st.randoms(use_true_random=True))
def test_damage_raises_only_input_errors(protocol, random):
    for _ in range(30):
        data = bytearray(pickle.dumps([{"a": {1: (1.5, 2)}}, {("b", 1)}, frozenset()], protocol))
        data[random.randrange(len(data))] = random.randrange(256)
        try:
            parsed(bytes(data))
        except ycbb.InputError as error:
            assert str(error).startswith("a.pkl: ")
