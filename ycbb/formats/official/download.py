"""Fetch the benchmark's files into the cache. Each is checked whole before it is put there."""

import gzip
import hashlib
import io
import itertools
import re
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated
from urllib.parse import urlsplit

from ycbb.core.arrays import present
from ycbb.core.errors import InputError
from ycbb.core.limits import MAX_UNZIPPED_BYTES
from ycbb.core.messages import Message, option
from ycbb.core.options import Help
from ycbb.core.progress import steps
from ycbb.core.storage.files import read_bytes, write_folder
from ycbb.formats.inputs import StrPath, items_of
from ycbb.formats.loading import read_source
from ycbb.formats.official import locations
from ycbb.formats.official.locations import PUBLIC_TEST, TRAINING_SENTENCES, VALIDATION_BOXES
from ycbb.formats.parsing.source import Source
from ycbb.report.results import Result, public_call, result
from ycbb.report.tables import Block

PACK_URL = (
    "https://raw.githubusercontent.com/MichiganCOG/Video-Grounding-from-Text/"
    "dd2fe88a548948886d513468b93fefdf80a22b80/data/yc2/release/yc2_bb.tar.gz"
)
CAPTIONS_URL = (
    "http://youcook2.eecs.umich.edu/static/YouCookII/youcookii_annotations_trainval.tar.gz"
)
SHA256 = {
    "yc2_bb.tar.gz": "d856b96a01901d44c20e4e0c217d586997c975a309991f1798833d9d5f445d7e",
    VALIDATION_BOXES: "2e0a2ffe83ad6215f55e72452b801147aa953874311f22153ee1af84d96fdc50",
    PUBLIC_TEST: "f9442b32575b3f68b1a4465b29a4206a1810000c6f085d5fa4f8ef23d36addb7",
    TRAINING_SENTENCES: "81e728b2877b6c8fb0ff9c3be58eb6073317c954322ab070b7e337ad9de9197e",
}
_OFFICIAL_NAME = re.compile(r"(?i)(yc2_(bb|training)|youcookii_annotations).*\.(json|gz|tgz|tar)$")
_CHUNK_BYTES = 2**16
_TIMEOUT_S = 30
_TOO_LARGE = f"it is larger than the limit of {MAX_UNZIPPED_BYTES // 2**20} MiB"
_BY_HAND = (
    f"Try again, or get the file from {locations.SITE} and give it to " + option("sources") + "."
)


def _fetch_files(sources: Sequence[str]) -> tuple[list[Path], list[Message]]:
    """All that the cache now holds, and warnings. A failure is an error unless the boxes came."""
    folder = locations.cache_folder()
    failures: list[InputError] = []
    has_boxes = not sources and all(_is_intact(folder / name) for name in locations.SUBSETS)
    if not sources:
        sources = [PACK_URL] if not has_boxes else []
        if not (folder / locations.CAPTIONS).exists():
            sources.append(CAPTIONS_URL)
    for source in (file for each in sources for file in _files_in(each)):
        try:
            files = _official_files(source)
        except InputError as error:
            failures.append(error)
        else:
            write_folder(folder, files)
            has_boxes |= VALIDATION_BOXES in files
    if failures and not has_boxes:
        raise failures[0]
    warnings = [
        Message(
            "not downloaded",
            error.message.words + " The boxes are ready, and scoring needs no more.",
        )
        for error in failures
    ]
    held = [folder / name for name in locations.FILES if (folder / name).exists()]
    return held, warnings


def _files_in(source: str) -> list[str]:
    """A folder stands for the benchmark's files below it, which their names tell from the rest."""
    if "://" in source or not Path(source).is_dir():
        return [source]
    found = sorted(path for path in Path(source).rglob("*") if _OFFICIAL_NAME.match(path.name))
    if not found:
        remedy = "It needs yc2_bb.tar.gz, youcookii_annotations_trainval.json or the like."
        raise InputError("it holds none of the benchmark's files", file=source, remedy=remedy)
    # The authors' folder also has the files of 2018, which have the same names.
    current = [path for path in found if path.name not in SHA256 or _is_intact(path)]
    names = {path.name for path in current}
    return [str(path) for path in found if path in current or path.name not in names]


def _is_intact(path: Path) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == SHA256[path.name]


def _official_files(source: str) -> dict[str, bytes]:
    """Key the files by their names in the cache. Content tells them, since mirrors rename them."""
    if "://" in source:
        data = _fetched(source)
        name = PurePosixPath(urlsplit(source).path).name
    else:
        data = read_bytes(Path(source), protect=False)
        name = Path(source).name
    _checked_name(name, data, source)
    files = {}
    for member, content in _members(name, data, source):
        place = source if content is data else f"{source}: {member}"
        if known := _checked_name(member, content, place) or _caption_name(Source(place, content)):
            files[known] = content
    if not files:
        cause = "it holds neither YC2-BB's annotations nor YouCook2's captions"
        raise InputError(
            cause,
            file=source,
            remedy="Other annotations are given with " + option("reference") + ".",
        )
    return files


def _checked_name(name: str, data: bytes, place: str) -> str | None:
    digest = hashlib.sha256(data).hexdigest()
    if SHA256.get(name, digest) != digest:
        raise InputError(
            f"wrong checksum: its SHA-256 is {digest}, and the authors' {name} has {SHA256[name]}",
            file=place,
            remedy="It is damaged, cut short or another version. " + _BY_HAND,
        )
    return next((known for known in locations.SUBSETS if SHA256[known] == digest), None)


def _caption_name(source: Source) -> str | None:
    """The captions have no published checksum, so they must read as captions."""
    dataset = read_source(source)
    if len(dataset.tracks) or not present(dataset.segments.start_s).any():
        return None
    return locations.CAPTIONS if present(dataset.segments.sentence).any() else locations.TEST_TIMES


def _members(name: str, data: bytes, source: str) -> Iterator[tuple[str, bytes]]:
    """The file itself, or an archive's JSON files. Nothing is unpacked to disk."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNZIPPED_BYTES + 1)
        if len(data) > MAX_UNZIPPED_BYTES:
            raise InputError(_TOO_LARGE, file=source)
        if data[257:262] != b"ustar":
            yield name.removesuffix(".gz"), data
            return
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for member in archive:
                base = PurePosixPath(member.name).name
                is_wanted = base.endswith(".json") and not base.startswith(".")
                if is_wanted and member.isfile() and member.size <= len(data):
                    yield base, archive.extractfile(member).read()  # type: ignore[union-attr]
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        cause = f"the archive is damaged or cut short ({error})"
        raise InputError(cause, file=source, remedy=_BY_HAND) from None


class _Progress:
    """The progress bar that pooch asks for, passed on to ycbb's."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.total = 0
        self.chunks: Iterator[int] | None = None

    def update(self, _: int) -> None:
        if self.chunks is None:
            total = -(-self.total // _CHUNK_BYTES) or None
            self.chunks = iter(steps(itertools.count(), "Downloading", total))
        if max(next(self.chunks) * _CHUNK_BYTES, self.total) > MAX_UNZIPPED_BYTES:
            raise InputError(_TOO_LARGE, file=self.url)

    def reset(self) -> None:
        self.chunks = None

    close = reset


def _fetched(url: str) -> bytes:
    import pooch
    from requests import exceptions

    if not url.lower().startswith(("http://", "https://")):
        raise InputError("only http and https are fetched", file=url, remedy="Give a file's path.")
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(_Progress(url), _CHUNK_BYTES, timeout=_TIMEOUT_S)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            path = pooch.retrieve(url, None, "download", scratch, downloader=downloader)
            return read_bytes(Path(path), protect=False)
    except InputError:
        raise
    except exceptions.HTTPError as error:
        cause = f"the server answered {str(error).partition(' for url')[0]}"
    except exceptions.ChunkedEncodingError:
        cause = "the transfer was cut short"
    except (exceptions.ConnectionError, exceptions.Timeout):
        cause = "the server cannot be reached, or stopped answering"
    except (exceptions.RequestException, ValueError) as error:
        cause = f"it cannot be fetched ({error})"
    raise InputError(cause, file=url, remedy=_BY_HAND)


@result
class Downloaded(Result):
    folder: Path
    files: list[Path]
    """All that the folder now holds of the benchmark."""

    def _blocks(self) -> list[Block]:
        return [f"{self.folder} holds:", *(f"  {path.name}" for path in self.files)]


@public_call
def download(
    sources: Annotated[
        StrPath | Sequence[StrPath],
        Help(
            "Take this archive, JSON file or folder, and fetch nothing else.",
            metavar="FILE_OR_URL",
            typed_as=list[str],
        ),
    ] = (),
) -> Downloaded:
    """Fetch the benchmark's annotations and captions, or take them from these files and URLs."""
    files, warnings = _fetch_files(list(map(str, items_of(sources))))
    return Downloaded(folder=locations.cache_folder(), files=files, messages=warnings)
