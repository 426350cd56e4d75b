"""Small inputs, and plain views of a Dataset to compare with."""

import csv
import io
import json
from pathlib import Path

from ycbb.formats.loading import read_source
from ycbb.formats.parsing.source import Source


def box(xtl, ytl, xbr, ybr, outside=0, occluded=0, **more):
    corners = {"xtl": xtl, "ytl": ytl, "xbr": xbr, "ybr": ybr}
    return corners | {"outside": outside, "occluded": occluded, **more}


HERE, ELSEWHERE = box(10, 20, 110, 120), box(400, 200, 500, 300)
HIDDEN = box(10, 20, 110, 120, outside=1)


def layout(videos, size=(720, 405)):
    """A YC2-BB file from {video: {segment: [(label, boxes)]}}."""
    facts = {"recipe_type": "101"} | ({"rwidth": size[0], "rheight": size[1]} if size else {})

    def segment(tracks):
        return {"objects": [{"label": label, "boxes": boxes} for label, boxes in tracks]}

    return {
        "database": {
            video: facts | {"segments": {str(k): segment(own) for k, own in segments.items()}}
            for video, segments in videos.items()
        }
    }


def captions(videos, subset="validation"):
    """A YouCook2 caption file from {video: [(start, end, sentence)]}."""
    return {
        "database": {
            video: {
                "subset": subset,
                "annotations": [
                    {"id": k, "segment": [start, end], "sentence": sentence}
                    for k, (start, end, sentence) in enumerate(steps)
                ],
            }
            for video, steps in videos.items()
        }
    }


def as_bytes(content):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    return text.encode() if isinstance(text, str) else text


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(content))
    return path


def read(content, name="clip.txt"):
    return read_source(Source(name, as_bytes(content)))


def read_json(path):
    return json.loads(Path(path).read_bytes())


def as_csv(rows, separator=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def read_csv(path):
    csv.field_size_limit(2**31 - 1)
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def table(rows, columns="video,worker,label,frame,xtl,ytl,xbr,ybr"):
    return as_csv([dict(zip(columns.split(","), row, strict=True)) for row in rows])


BOX_COLUMNS = "label frame xtl ytl xbr ybr"


def rows_of(dataset, columns=BOX_COLUMNS):
    return list(dataset.to_pandas()[columns.split()].itertuples(index=False, name=None))
