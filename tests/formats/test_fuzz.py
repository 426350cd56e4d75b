"""Damaged files are read or refused, and never crash. `--hypothesis-profile long` digs deeper."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import ycbb
from tests.builders import as_bytes, read, write
from tests.formats.examples import EXAMPLES
from tests.formats.test_flickr30k import CAPTION, annotation
from ycbb.core.vocabulary import load_vocabulary
from ycbb.formats.manifest import parse_manifest
from ycbb.formats.parsing.source import Source
from ycbb.formats.yc2bb.writer import encode

TOKENS = [
    *rb"""0 -1 2 0.5 1e999 -1e308 NaN null NULL true "" "x" [] {} [[]]""".split(),
    *rb""", ; " ' ( ) < > \ = x""".split(),
    *(b"", b" ", b"\n", b"\r", b"\0", b"\xff", "²".encode(), b"9" * 30, rb'"\ud800"'),
]


@st.composite
def damaged(draw, content):
    pieces = re.findall(rb'"[\w ]*"|[\w.]+|.', as_bytes(content), re.DOTALL)
    random = draw(st.randoms(use_true_random=True))
    values = [k for k, piece in enumerate(pieces) if len(piece) > 1 or piece.isalnum()]
    for _ in range(random.randint(1, 3)):
        place = random.choice(values) if random.random() < 0.8 else random.randrange(len(pieces))
        pieces[place] = random.choice(TOKENS if random.random() < 0.8 else pieces)
    return b"".join(pieces[: random.randrange(len(pieces)) if random.random() < 0.1 else None])


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
@given(st.data())
def test_what_is_read_can_be_checked_stored_and_read_again(name, data):
    try:
        dataset = read(data.draw(damaged(EXAMPLES[name])), "fuzz")
    except ycbb.InputError as error:
        assert str(error).startswith("fuzz: ")
    else:
        ycbb.check(dataset, limit=1)
        assert read(encode(dataset)).visible.sum() == dataset.visible.sum()


SIDE_FILES = {
    "manifest.csv": (
        "file,video,segment,size,work_time_s\na.txt,b,1,640x360,5\n",
        lambda path: parse_manifest(Source(str(path), path.read_bytes())),
    ),
    "classes.txt": ("0,pan,pans\n1,egg # 5\n", load_vocabulary),
    "Sentences/1.txt": (CAPTION, lambda path: ycbb.load(path.parents[1])),
    "Annotations/1.xml": (annotation((1, (1, 2, 3, 4))), lambda path: ycbb.load(path.parents[1])),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SIDE_FILES)
@given(st.data())
def test_side_files_raise_nothing_but_input_errors(name, data):
    with tempfile.TemporaryDirectory() as folder:
        for each, (content, _) in SIDE_FILES.items():
            write(Path(folder, each), content)
        content, reader = SIDE_FILES[name]
        assert reader(Path(folder, name))
        with suppress(ycbb.InputError):
            reader(write(Path(folder, name), data.draw(damaged(content))))
