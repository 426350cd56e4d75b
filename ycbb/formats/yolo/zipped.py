"""A YOLO folder in a zip. Its layout is read from paths, so it is unpacked to a scratch folder."""

import tempfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ycbb.core.dataset import Dataset
from ycbb.core.errors import InputError
from ycbb.formats.parsing.archives import read_zip, starts_in_zip
from ycbb.formats.parsing.source import Source
from ycbb.formats.yolo import reader
from ycbb.formats.yolo.layout import PICTURES, SETTINGS
from ycbb.video.media_folder import VIDEO_SUFFIXES

_PICTURE_BYTES = 2**18
"""Enough of a picture to hold its size and orientation."""


def read(source: Source) -> Dataset:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "zip")
        _unpack(source, root)
        try:
            dataset = reader.read(replace(source, data=b""), root)
        except InputError as error:
            file = str(error.file).replace(str(root), source.file)
            raise InputError(
                error.cause_words, file=file, place=error.place, remedy=error.remedy_words
            ) from None
    return dataset


def _unpack(source: Source, root: Path) -> None:
    def write(name: PurePosixPath, data: bytes) -> None:
        try:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise source.error(f"{name} is both a file and a folder") from None

    for name, data in read_zip(
        source, lambda n: n.suffix.lower() in (".txt", ".names", ".labels", *SETTINGS)
    ):
        if data is not None or name.suffix.lower() in VIDEO_SUFFIXES:
            write(name, data or b"")
    for name, data in starts_in_zip(source, PICTURES, _PICTURE_BYTES):
        write(name, data)
