"""YC2-BB's JSON, which is also ycbb's own format, and the zip of it that a leaderboard takes."""

import re

from ycbb.formats.format import Format, Writer, deferred

FORMATS = (
    Format(
        "yc2bb",
        "json",
        deferred(__name__, "reader.read"),
        recognises=lambda source: re.match(rb'\{\s*"(database|ycbb_format)"', source.head),
        resembles=lambda source: re.search(rb'"database"\s*:\s*\{', source.data),
        writer=Writer("YC2-BB JSON", deferred(__name__, "writer.write"), None, (".json",)),
    ),
    Format(
        "submission-zip",
        "zip",
        deferred(__name__, "submission_zip.read"),
        recognises=lambda source: b"submission_yc2_bb.json" in source.data[-300_000:],
    ),
)
