import json

import pytest

import ycbb
from tests.builders import as_csv, read, rows_of, write
from tests.formats.examples import MTURK_API, SHAPE, TASK_ANSWERS, assignment
from tests.running import as_json, process, refusal, succeeds

BOX = ("pan", 0, 10, 20, 40, 60)
ANSWER = "Answer.result.boundingBoxes"


def imported(rows, *options):
    result = as_json("import-mturk", write("batch.csv", as_csv(rows)), "-o", "out.json", *options)
    return result, ycbb.load("out.json")


def without(row, prefix):
    return {key: value for key, value in row.items() if not key.startswith(prefix)}


def test_an_assignment_keeps_its_facts():
    _, dataset = imported([assignment()])
    assert rows_of(dataset) == [BOX]
    assert (dataset.segment_keys, dataset.videos.size.tolist()) == ([("a b", 0)], [[200, 100]])
    names = "worker", "assignment", "batch", "status", "submitted_at", "work_time_s"
    facts = [dataset.answers.columns[name][0] for name in names]
    assert facts == ["W1", "A1", "77", "submitted", "2019-11-23T17:35:06Z", 30]


@pytest.mark.parametrize(
    "answer",
    [
        {"Answer.annotation_data": json.dumps([SHAPE])},
        {"Answer.taskAnswers": TASK_ANSWERS},
        {"Answer.comment": "fun", "Answer.odd": json.dumps([SHAPE], indent=1)},
    ],
)
def test_the_answer_column_is_found_by_content(answer):
    assert rows_of(read(as_csv([without(assignment(), "Answer") | answer]))) == [BOX]


def test_a_totals_row_is_named():
    row = without(assignment(), "Input")
    total = dict.fromkeys(row, "") | {"HITId": "Total", "WorkTimeInSeconds": 30}
    assert imported([row, total])[0] == imported([row])[0]


def test_a_polygon_is_clipped_before_it_is_boxed():
    vertices = [{"x": x, "y": y} for x, y in ((180, 10), (220, 10), (220, 50))]
    row = assignment(shapes=[{"label": "egg", "vertices": vertices}])
    row["Answer.result.polygons"] = row.pop(ANSWER)
    assert rows_of(read(as_csv([row]))) == [("egg", 0, 180, 10, 200, 30)]


def test_every_row_is_accounted_for():
    odd = [SHAPE | {"width": 0}, SHAPE | {"left": 190}]
    rows = [
        assignment(1, shapes=[]),
        assignment(2, shapes=odd),
        assignment(3, AssignmentStatus="Rejected"),
    ]
    result, dataset = imported(rows)
    assert (result["rows"], result["answers"], result["boxes"]) == (3, 3, 3)
    for key in ("empty_answers", "rejected_answers", "zero_size_boxes", "out_of_frame_boxes"):
        assert result[key] == 1
    assert dataset.answers.status.tolist() == ["submitted", "submitted", "rejected"]
    assert "line 3" in result["warnings"][0]


def test_per_frame_tasks_join_into_segments():
    _, dataset = imported([assignment(k, f"frames/-a_b_02_000{k}.jpg") for k in (1, 3)])
    assert dataset.segment_keys == [("-a_b", 2)]
    assert dataset.boxes.frame.tolist() == dataset.answers.start_frame.tolist() == [0, 2]
    assert dataset.answers.stop_frame.tolist() == [1, 3]


def test_without_an_input_column_the_hit_is_the_video():
    assert read(as_csv([without(assignment(), "Input")])).segment_keys == [("H1", 0)]


def test_two_candidate_columns_need_an_option():
    rows = [assignment(k, f"a{k}.jpg", **{"Input.mask": f"m{k}.png"}) for k in (1, 2)]
    path = write("batch.csv", as_csv(rows))
    assert "--input-column" in refusal("import-mturk", path, "-o", "out.json")
    assert imported(rows, "--input-column", "mask")[1].videos.id.tolist() == ["m1", "m2"]


def test_an_untouched_download_has_short_rows():
    header, body = as_csv([assignment()]).split("\r\n", 1)
    assert rows_of(read(f"{header},Approve,Reject\n{body}")) == [BOX]


def test_shifted_status_columns_are_found():
    row = without(assignment(AssignmentStatus="", AcceptTime="Approved"), "Work")
    assert read(as_csv([row])).answers.status.tolist() == ["approved"]


def test_a_batch_downloaded_twice_counts_once():
    write("new.csv", as_csv([assignment(AssignmentStatus="Approved")]))
    result, dataset = imported([assignment()], "new.csv")
    assert result["set_aside"] == {"repeated_assignments": 1}
    assert dataset.answers.status.tolist() == ["approved"]


def test_a_cell_of_megabytes_is_ordinary():
    assert len(read(as_csv([assignment(shapes=[SHAPE] * 50_000)])).boxes) == 50_000


@pytest.mark.parametrize("cell", ['[{"left": 1, "top": 2', '[{"left": 1, "top": 2}]'])
def test_a_damaged_answer_names_its_line(cell):
    path = write("batch.csv", as_csv([assignment(1), assignment(2, **{ANSWER: cell})]))
    assert "batch.csv: line 3: " in refusal("import-mturk", path, "-o", "out.json")


def test_saved_api_responses():
    dataset = read(MTURK_API)
    assert rows_of(dataset) == [BOX]
    assert dataset.videos.size.tolist() == [[200, 100]]
    assert dataset.answers.accepted_at.tolist() == ["2019-11-23T17:34:36Z"]
    assert dataset.answers.work_time_s.tolist() == [30]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Mon Jul 01 23:00:00 PDT 2019", "2019-07-02T06:00:00Z"),
        ("2019-07-01 23:00:00-07:00", "2019-07-02T06:00:00Z"),
        ("23/11/2019 09:34", "2019-11-23T09:34:00"),
        ("11/23/19 9:34 PM", "2019-11-23T21:34:00"),
        ("01/02/2019 09:34", None),
        (f"Sat Nov 23 09:{'9' * 30}:36 PST 2019", None),
    ],
)
def test_spellings_of_a_time(written, meant):
    dataset = read(as_csv([assignment(SubmitTime=written)]))
    assert dataset.answers.submitted_at.tolist() == [meant]
    assert bool(dataset.origin.warnings) == (meant is None)


def test_the_hosts_zone_plays_no_part():
    write("a.csv", as_csv([assignment(AcceptTime="Nov 23 2019 09:34:36 PST")]))
    succeeds("import-mturk", "a.csv", "-o", "here.json")
    process("import-mturk", "a.csv", "-o", "there.json", env={"TZ": "PST-8"})
    times = [ycbb.load(name).answers.accepted_at[0] for name in ("here.json", "there.json")]
    assert times == ["2019-11-23T17:34:36Z"] * 2
