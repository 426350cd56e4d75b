"""Generated files of each format, of about a given size."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from xml.sax.saxutils import escape

import numpy as np

_FRAMES = 500


def _tracks(rows: int) -> Iterator[tuple[int, list[tuple[int, int, int, int, int]]]]:
    """Each track's (frame, xtl, ytl, xbr, ybr)."""
    rng = np.random.default_rng(0)
    for track in range(max(rows // _FRAMES, 1)):
        corner = rng.integers(0, 300, (_FRAMES, 2))
        table = np.column_stack(
            [np.arange(_FRAMES), corner, corner + rng.integers(20, 100, (_FRAMES, 2))]
        )
        yield track, table.tolist()


def _lines(head: str, line: str) -> Callable[[int], str]:
    return lambda rows: (
        head
        + "".join(
            line.format(*box, track=t, video=t // 3) for t, boxes in _tracks(rows) for box in boxes
        )
    )


def _nested(
    head: str, opening: str, box: str, closing: str, tail: str, comma: str = ""
) -> Callable[[int], str]:
    def write(rows: int) -> str:
        tracks = (
            opening.format(track=t) + comma.join(box.format(*b) for b in boxes) + closing
            for t, boxes in _tracks(rows)
        )
        return head + comma.join(tracks) + tail

    return write


def _coco_annotations(rows: int) -> list[dict[str, object]]:
    return [
        {
            "image_id": track // 7 * _FRAMES + frame,
            "category_id": track % 5,
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "score": x0 / 300,
        }
        for track, boxes in _tracks(rows)
        for frame, x0, y0, x1, y1 in boxes
    ]


def _coco(rows: int) -> str:
    annotations = [
        each | {"id": k, "area": 1.5, "iscrowd": 0}
        for k, each in enumerate(_coco_annotations(rows))
    ]
    ids = sorted({each["image_id"] for each in annotations})
    images = [{"id": k, "file_name": f"{k:012d}.jpg", "width": 640, "height": 480} for k in ids]
    categories = [{"id": k, "name": f"class{k}"} for k in range(5)]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


def _assignments(rows: int) -> Iterator[dict[str, str]]:
    for track, boxes in _tracks(rows):
        for frame, x0, y0, x1, y1 in boxes:
            number = track * _FRAMES + frame
            clock = f"{track % 24:02d}:{frame % 60:02d}:{x0 % 60:02d}"
            shapes = [
                {"height": y1 - y0, "label": "Car", "left": x0 + k, "top": y0, "width": x1 - x0}
                for k in (0, 9)
            ]
            yield {
                "HITId": f"{number // 5:030d}",
                "AssignmentId": f"{number:030d}",
                "WorkerId": f"A{x0:013d}",
                "AssignmentStatus": "Submitted",
                "AcceptTime": f"Sat Nov 23 {clock} PST 2019",
                "SubmitTime": f"Sun Nov 24 {clock} PST 2019",
                "shapes": json.dumps(shapes, separators=(",", ":")),
            }


def _mturk(rows: int) -> str:
    constant = {
        "HITTypeId": "3" * 30,
        "Title": "Draw a bounding box around each of the requested items",
        "Description": "Draw bounding boxes around the requested item(s)",
        "Keywords": "bounding box",
        "Reward": "$0.02",
        **dict.fromkeys(
            ("CreationTime", "Expiration", "AutoApprovalTime"), "Sat Nov 23 09:31:00 PST 2019"
        ),
        **dict.fromkeys(
            ("MaxAssignments", "AssignmentDurationInSeconds", "WorkTimeInSeconds"), "36"
        ),
        **dict.fromkeys(
            ("LifetimeApprovalRate", "Last30DaysApprovalRate", "Last7DaysApprovalRate"), "0% (0/0)"
        ),
        "RequesterAnnotation": "BatchId:3846847;OriginalHitTemplateId:928390838;",
        "Answer.result.inputImageProperties.width": "640",
        "Answer.result.inputImageProperties.height": "480",
    }
    text, writer = io.StringIO(), None
    for row in _assignments(rows):
        row["Input.image_url"] = f"https://example.org/images/{row['HITId']}.jpg"
        row["Answer.result.boundingBoxes"] = row.pop("shapes")
        if writer is None:
            writer = csv.DictWriter(text, [*constant, *row])
            writer.writeheader()
        writer.writerow(constant | row)
    return text.getvalue()


def _mturk_api(rows: int) -> str:
    form = (
        '<?xml version="1.0"?><QuestionFormAnswers xmlns="http://example.org/QuestionFormAnswers.xsd">'
        "<Answer><QuestionIdentifier>result.boundingBoxes</QuestionIdentifier>"
        "<FreeText>{}</FreeText></Answer></QuestionFormAnswers>"
    )
    assignments = list(_assignments(rows))
    for row in assignments:
        row["Answer"] = form.format(escape(row.pop("shapes")))
        for name in ("AcceptTime", "SubmitTime"):
            row[name] = f"2019-11-23T{row[name][11:19]}-08:00"
    return json.dumps({"Assignments": assignments})


_XML_BOX = '<box frame="{0}" xtl="{1}" ytl="{2}" xbr="{3}" ybr="{4}" outside="0" occluded="0"'
_JSON_BOX = '"xtl": {1}, "ytl": {2}, "xbr": {3}, "ybr": {4}, "outside": 0, "occluded": 0'
_POINTS = "".join(
    f"<pt><x>{{{x}}}</x><y>{{{y}}}</y><l>1</l></pt>" for x, y in ("12", "14", "34", "32")
)
_XML_TRACK = '<track id="{track}" label="pan">\n'
WRITERS: dict[str, Callable[[int], str]] = {
    "vatic.txt": _lines("", '{track} {1} {2} {3} {4} {0} 0 0 1 "pan"\n'),
    "vatic.xml": _nested(
        '<annotations count="1">', _XML_TRACK, _XML_BOX + "></box>\n", "</track>", "</annotations>"
    ),
    "vatic.json": _nested(
        "{",
        '"{track}": {{"label": "pan", "boxes": {{',
        '"{0}": {{' + _JSON_BOX + ', "attributes": []}}',
        "}}",
        "}",
        ", ",
    ),
    "labelme.xml": _nested(
        "<annotation>",
        "<object><name>pan</name><id>{track}</id>",
        "<polygon><t>{0}</t>" + _POINTS + "</polygon>\n",
        "</object>",
        "</annotation>",
    ),
    "cvat.xml": _nested(
        "<annotations><version>1.1</version>",
        _XML_TRACK,
        _XML_BOX + ' keyframe="0">\n</box>\n',
        "</track>",
        "</annotations>",
    ),
    "mot.txt": _lines("", "1{0:03d},{track},{1},{2},120,80,1,-1,-1,-1\n"),
    "table.csv": _lines(
        "video,segment,object,label,frame,xtl,ytl,xbr,ybr\n",
        "video{video},0,{track},pan,{0},{1}.25,{2}.5,{3}.75,{4}.5\n",
    ),
    "table.jsonl": _lines(
        "",
        '{{"video": "video{video}", "object": {track}, "label": "pan", "frame": {0}, '
        + _JSON_BOX
        + "}}\n",
    ),
    "yc2bb.json": _nested(
        '{"database": {',
        '"video{track}": {{"segments": {{"0": {{"objects": [{{"label": "pan", "boxes": [',
        "{{" + _JSON_BOX + "}}",
        "]}]}}}",
        "}}",
        ", ",
    ),
    "coco.json": _coco,
    "coco-results.json": lambda rows: json.dumps(_coco_annotations(rows)),
    "mturk.csv": _mturk,
    "mturk-api.json": _mturk_api,
}


def of_size(name: str, megabytes: int) -> str:
    trial_rows = 20 * _FRAMES
    return WRITERS[name](megabytes * 10**6 * trial_rows // len(WRITERS[name](trial_rows)))
