"""A small file of our own in each format. The VATIC ones all hold the same clip."""

import io
import json
from xml.sax.saxutils import escape

import pandas as pd
from scipy.io import savemat

from tests.builders import HERE, HIDDEN, as_csv, box, captions, layout
from ycbb.formats.yc2bb.submission_zip import encode_zip

VATIC = (
    '0 10 20 50 60 0 0 0 0 "frying pan" "hot"\n'
    '0 12 20 52 60 1 0 1 1 "frying pan"\n'
    '4 1 2 30 40 1 0 0 0 "egg"\n'
)
VATIC_ROWS = [
    ("frying pan", 0, 10, 20, 50, 60, False),
    ("frying pan", 1, 12, 20, 52, 60, True),
    ("egg", 1, 1, 2, 30, 40, False),
]
VATIC_XML = """<annotations count="2">
<track id="0" label="frying pan">
<box frame="0" xtl="10" ytl="20" xbr="50" ybr="60" outside="0" occluded="0">
<attribute id="1">hot</attribute></box>
<box frame="1" xtl="12" ytl="20" xbr="52" ybr="60" outside="0" occluded="1"/></track>
<track id="4" label="egg">
<box frame="1" xtl="1" ytl="2" xbr="30" ybr="40" outside="0" occluded="0"/></track>
</annotations>"""
VATIC_JSON = {
    "4": {"label": "egg", "boxes": {"1": box(1, 2, 30, 40, attributes=[])}},
    "0": {
        "label": "frying pan",
        "boxes": {"1": box(12, 20, 52, 60, 0, 1), "0": box(10, 20, 50, 60, attributes=["hot"])},
    },
}


def _matlab():
    keys = "label frame xtl ytl xbr ybr occluded id attributes lost generated"
    more = [(0, ["hot"], 0, 0), (0, [], 0, 1), (4, [], 0, 0)]
    records = [
        dict(zip(keys.split(), a + b, strict=True)) for a, b in zip(VATIC_ROWS, more, strict=True)
    ]
    facts = {"num_frames": 5, "slug": "clip", "width": 640, "height": 360, "scale": 1.0}
    savemat(buffer := io.BytesIO(), {"annotations": records, **facts}, oned_as="row")
    return buffer.getvalue()


def _polygon(frame, x0, y0, x1, y1):
    corners = (x0, y0), (x0, y1), (x1, y1), (x1, y0)
    points = "".join(f"<pt><x>{x}</x><y>{y}</y><l>1</l></pt>" for x, y in corners)
    return f"<polygon><t>{frame}</t>{points}</polygon>\n"


LABELME = f"""<annotation>
<object><name>frying pan</name><id>0</id>{_polygon(0, 10, 20, 50, 60)}{_polygon(1, 12, 20, 52, 60)}
</object><object><name>egg</name><id>4</id>{_polygon(1, 1, 2, 30, 40)}</object>
<event><startFrame>1</startFrame><endFrame>1</endFrame><sentence>
<word><text>frying pan</text><id>0</id></word><word><text>occluded</text></word>
</sentence></event></annotation>"""

# A gold clip (job 1), attempts at it (2 and 3), two overlapping jobs (4 and 5), an invalidated job
# (6) and one that nobody took (7).
DATABASE = r"""-- MySQL dump 10.13
/*!40101 SET NAMES utf8 */;
DROP TABLE IF EXISTS `videos`;
CREATE TABLE `videos` (`id` int(11) NOT NULL, `slug` varchar(250), `width` int(11),
  `height` int(11), `totalframes` int(11), `trainwithid` int(11), `isfortraining` tinyint(1),
  `trainvalidator` blob, PRIMARY KEY (`id`), KEY `ix_videos_slug` (`slug`));
INSERT INTO `videos` VALUES (1,'gold',720,405,5,NULL,1,_binary 'cos\nsystem\n(S\'x\');'),
(2,'soup_03',720,405,9,1,0,NULL);
CREATE TABLE `segments` (`id` int, `videoid` int, `start` int, `stop` int);
INSERT INTO `segments` VALUES (1,1,0,4),(2,2,0,5),(3,2,4,8);
CREATE TABLE `jobs` (`id` int, `segmentid` int, `istraining` tinyint(1));
INSERT INTO `jobs` VALUES (1,1,0),(2,1,1),(3,1,1),(4,2,0),(5,3,0),(6,3,0),(7,3,0);
CREATE TABLE `turkic_hits` (`id` int, `assignmentid` text, `workerid` text, `completed` int,
  `accepted` int, `useful` int, `timeaccepted` datetime, `timecompleted` datetime);
INSERT INTO `turkic_hits` VALUES (1,NULL,NULL,0,0,1,NULL,NULL),
(2,'a2','W1',1,0,1,'2020-01-01 10:00:00','2020-01-01 10:01:30'),(3,'a3','W2',1,0,1,NULL,NULL),
(4,'a4','W1',1,1,1,NULL,NULL),(5,'a5','W2',1,0,1,NULL,NULL),(6,'a6','W3',1,0,0,NULL,NULL),
(7,NULL,NULL,0,0,1,NULL,NULL);
CREATE TABLE `labels` (`id` int, `text` varchar(250), `videoid` int);
INSERT INTO `labels` VALUES (1,'pan',1),(2,'cook\'s pot',2);
CREATE TABLE `paths` (`id` int, `jobid` int, `labelid` int);
INSERT INTO `paths` VALUES (1,1,1),(2,2,1),(3,4,2),(4,5,2),(5,6,2);
CREATE TABLE `boxes` (`id` int, `pathid` int, `xtl` int, `ytl` int, `xbr` int, `ybr` int,
  `frame` int, `occluded` tinyint(1), `outside` tinyint(1));
INSERT INTO `boxes` VALUES (1,1,10,10,90,90,0,0,0),(2,1,20,10,100,90,4,0,0),(3,2,10,10,90,90,0,0,0),
(4,2,20,10,100,90,4,0,0),(5,3,7,0,57,50,5,0,0),(6,3,0,0,50,50,0,1,0),(7,4,8,0,58,50,4,0,0),
(8,4,8,0,58,50,6,0,0),(9,4,8,0,58,50,8,0,1),(10,5,0,0,9,9,4,0,0);
CREATE TABLE `attributes` (`id` int, `text` text, `labelid` int);
INSERT INTO `attributes` VALUES (1,'boiling',2);
CREATE TABLE `attribute_annotations` (`id` int, `pathid` int, `attributeid` int, `frame` int,
  `value` tinyint(1));
INSERT INTO `attribute_annotations` VALUES (1,3,1,1,1),(2,3,1,3,0);
"""

SHAPE = {"left": 10, "top": 20, "width": 30, "height": 40, "label": "pan"}
SIZE = {"width": 200, "height": 100}


def assignment(number=1, image="https://example.org/a%20b.jpg?v=1", shapes=(SHAPE,), **changed):
    return {
        "HITId": f"H{number}",
        "RequesterAnnotation": "BatchId:77;OriginalHitTemplateId:1;",
        "AssignmentId": f"A{number}",
        "WorkerId": f"W{number}",
        "AssignmentStatus": "Submitted",
        "AcceptTime": "Sat Nov 23 09:34:36 PST 2019",
        "SubmitTime": "Sat Nov 23 09:35:06 PST 2019",
        "WorkTimeInSeconds": 30,
        "Input.image_url": image,
        "Answer.result.boundingBoxes": json.dumps(shapes),
        "Answer.result.inputImageProperties.width": 200,
        "Answer.result.inputImageProperties.height": 100,
    } | changed


TASK_ANSWERS = json.dumps([{"result": {"boundingBoxes": [SHAPE], "inputImageProperties": SIZE}}])
MTURK_API = {
    "Assignments": [
        {
            "AssignmentId": "A1",
            "WorkerId": "W1",
            "HITId": "H1",
            "AssignmentStatus": "Approved",
            "AcceptTime": 1574530476.0,
            "SubmitTime": "2019-11-23T09:35:06-08:00",
            "Answer": '<?xml version="1.0" encoding="ASCII"?><QuestionFormAnswers xmlns="urn:x">'
            "<Answer><QuestionIdentifier>taskAnswers</QuestionIdentifier>"
            f"<FreeText>{escape(TASK_ANSWERS)}</FreeText></Answer></QuestionFormAnswers>",
        }
    ]
}

CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations><version>1.1</version>
<meta><job><size>4</size><start_frame>0</start_frame><frame_filter>step=5</frame_filter>
<assignee><username>w1</username></assignee></job>
<original_size><width>100</width><height>80</height></original_size></meta>
<track label="pan">
<box frame="0" xtl="10.5" ytl="20" xbr="50" ybr="40" outside="0" occluded="1" keyframe="1">
<attribute name="state">hot</attribute></box>
<box frame="5" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90" outside="0" keyframe="0"/>
<box frame="10" xtl="10" ytl="20" xbr="50" ybr="40" outside="1" occluded="0" keyframe="1"/></track>
<track label="egg"><polygon frame="15" points="80,10;120,10;120,50" outside="0"/></track>
<track label="tip"><points frame="0" points="1,1" outside="0"/></track>
</annotations>"""

MOT = "1,7,10,20,30,40,1,-1,-1,-1\n2,7,11.5,20,30,40,0,-1,-1,-1\n2,9,1,2,3,4,1,-1,-1,-1\n"
COCO = {
    "images": [{"id": 5, "file_name": "in/soup_02_0003.jpg", "width": 720, "height": 405}],
    "annotations": [{"id": 1, "image_id": 5, "category_id": 8, "bbox": [10, 20, 30, 40]}],
    "categories": [{"id": 8, "name": "pan"}],
}
COCO_RESULTS = [{"image_id": 5, "category_id": 8, "bbox": [10, 20, 30, 41], "score": 0.5}]
TABLE = (
    "video,segment,label,frame,xtl,ytl,xbr,ybr,occluded\n"
    "a,1,crème,0,10.5,20,30,40,0\na,1,crème,1,11,20,30,40,1\nb,0,pan,0,1,2,3,4,0\n"
)
YC2BB = layout({"a": {0: [("pan", [HERE, HIDDEN])]}})
VOC = """<annotation><filename>soup_02_0003.jpg</filename>
<size><width>200</width><height>100</height></size>
<object><name>pan</name><bndbox><xmin>10</xmin><ymin>20</ymin><xmax>40</xmax><ymax>60</ymax></bndbox>
</object></annotation>"""
LABELME_JSON = {
    "shapes": [
        {"label": "pan", "points": [[40, 60], [10, 20]], "shape_type": "rectangle"},
        {"label": "egg", "points": [[1, 2], [9, 2], [5, 8]], "shape_type": "polygon"},
    ],
    "imagePath": "../in/soup.jpg",
    "imageWidth": 200,
    "imageHeight": 100,
}
SAGEMAKER = "".join(
    json.dumps(
        {
            "source-ref": f"s3://bucket/{name}.jpg",
            "job": {
                "image_size": [SIZE],
                "annotations": [{"class_id": 0, "left": x, "top": 20, "width": 30, "height": 40}],
            },
            "job-metadata": {"class-map": {"0": "pan"}, "type": "groundtruth/object-detection"},
        }
    )
    + "\n"
    for name, x in (("soup", 10), ("stew", 50))
)

GROUNDING_YOUTUBE = {
    "a": [
        {"second": second, "box": [10, 20, 50 + second, 60], "step_name": step}
        for second, step in ((4, "crack eggs"), (5, "crack eggs"), (6, "stir"), (9, "stir"))
    ]
}
ANET_SENTENCE = {
    "tokens": ["A", "man", "waves", "his", "hat"],
    "timestamps": [2.5, 40],
    "process_clss": [["man"]],
    "process_idx": [[1]],
    "frame_ind": [3],
    "process_bnd_box": [[0, 0, 9, 9]],
}
ANET = {"annotations": {"v_a": {"duration": 50, "segments": {"0": ANET_SENTENCE}}}}
ANET_GROUNDING = {"clss": ["man"], "idx_in_sent": [1], "bbox_for_all_frames": [[[0, 0, 9, 5]] * 10]}
_KEY = {"y": 20, "width": 30, "height": 40, "rotation": 0, "enabled": True}
_TRACK = {
    "labels": ["pan"],
    "framesCount": 4,
    "sequence": [_KEY | {"frame": k, "time": k, "x": 10 * k, "rotation": k - 1} for k in (1, 3)],
}
_STAMP = {"version": 1, "video": "soup", "segment": 2, "frames": 4, "batch": "batch1", **SIZE}
LABEL_STUDIO = [
    {
        "id": 1,
        "data": {"video": "/data/local-files/?d=clips/soup_02.mp4", "ycbb": _STAMP},
        "annotations": [
            {
                "id": user,
                "completed_by": user,
                "lead_time": 30.5,
                "result": [
                    {
                        "from_name": "box",
                        "type": "videorectangle",
                        "value": _TRACK | {"labels": [w]},
                    }
                    for w in ("pan", "pan (occluded)")[:user]
                ],
            }
            for user in (1, 2)
        ],
    }
]
_PICTURE = {"original_width": 200, "original_height": 100}
LABEL_STUDIO_MIN = [
    {
        "image": f"/data/upload/1/0a1b2c3d-{name}.jpg",
        "id": k,
        "box": [{"x": 10 * k, **_KEY, "rectanglelabels": ["pan"], **_PICTURE}],
        "outline": [{"points": [[1, 2], [9, 2], [5, 8]], "polygonlabels": ["egg"], **_PICTURE}],
        "annotator": 1,
        "annotation_id": k,
        "lead_time": 4.5,
    }
    for k, name in enumerate(("soup_02_0003", "stew"), start=1)
]

_FRAME = pd.read_csv(io.StringIO(TABLE))

EXAMPLES = {
    "yc2bb": YC2BB,
    "yc2bb captions": captions({"a": [(3, 8, "boil it")]}),
    "yc2bb older": {
        "database": {"a": {"annotations": {"4": {"0": {"label": "pan", "boxes": {"0": HERE}}}}}}
    },
    "submission-zip": encode_zip({"submission_yc2_bb.json": json.dumps(YC2BB).encode()}),
    "table": TABLE,
    "table-json": json.dumps({"video": "a", "label": "pan", "frame": 1, **HERE}) + "\n",
    "table-pandas": _FRAME.to_json(),
    "table-parquet": _FRAME.to_parquet(),
    "vatic": VATIC,
    "vatic-xml": VATIC_XML,
    "vatic-json": VATIC_JSON,
    "vatic-matlab": _matlab(),
    "vatic-labelme": LABELME,
    "vatic-database": DATABASE,
    "mturk": as_csv(
        [assignment(1), assignment(2, shapes=[{"vertices": [{"x": 1, "y": 300}] * 3}])]
    ),
    "mturk-api": MTURK_API,
    "cvat": CVAT,
    "label-studio": LABEL_STUDIO,
    "label-studio stills": LABEL_STUDIO_MIN,
    "mot": MOT,
    "coco": COCO,
    "coco-results": COCO_RESULTS,
    "stills-xml": VOC,
    "labelme": LABELME_JSON,
    "sagemaker": SAGEMAKER,
    "groundingyoutube": GROUNDING_YOUTUBE,
    "anet-entities": ANET,
    "anet-submission": {"results": {"v_a": {"0": ANET_GROUNDING}}, "eval_mode": "GT"},
    "captions-json": {"v_a": {"duration": 9, "timestamps": [[3, 8]], "sentences": ["boil it"]}},
    "captions-parquet": pd.DataFrame(
        {"video": ["a"], "start": [3], "end": [8], "sentence": ["boil it"]}
    ).to_parquet(),
    "captions-csv": "video_id,start,end,sentence\na,3,8,boil it\na,9,12,stir it\nb,0,2,fry\n",
}
"""By the format's name, and then what variety of it."""
