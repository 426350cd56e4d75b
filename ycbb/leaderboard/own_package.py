"""ycbb itself, as a leaderboard hands it on: its files, and a wheel of them for submitters."""

import base64
import hashlib
from importlib import metadata
from pathlib import Path

from ycbb.formats.parsing.archives import encode_zip
from ycbb.version import __version__

WHEEL = f"ycbb-{__version__}-py3-none-any.whl"
_INFO = f"ycbb-{__version__}.dist-info"


def source_files() -> dict[str, bytes]:
    package = Path(__file__).parents[1]
    return {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for path in sorted(package.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__" and path.name[0] != "."
    }


def wheel() -> bytes:
    """An installed package has no project to build, so its files are packed again."""
    own = metadata.metadata("ycbb")
    facts = [
        ("Metadata-Version", "2.1"),
        ("Name", "ycbb"),
        ("Version", __version__),
        ("License", "MIT"),
    ]
    kept = "Requires-Python", "Provides-Extra", "Requires-Dist"
    facts += [(key, value) for key in kept for value in own.get_all(key) or ()]
    texts = {
        "METADATA": "".join(f"{key}: {value}\n" for key, value in facts),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: ycbb\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nycbb = ycbb.__main__:main\n",
    }
    files = source_files() | {f"{_INFO}/{name}": text.encode() for name, text in texts.items()}
    record = "".join(f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items())
    return encode_zip(files | {f"{_INFO}/RECORD": f"{record}{_INFO}/RECORD,,\n".encode()})


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
