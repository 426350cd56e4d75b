"""What gold teaches a merge, labels that differ, and verifiers."""

import pytest
from hypothesis import given, settings, strategies as st

import ycbb
from tests.builders import read_csv, rows_of, write
from tests.quality.campaigns import CASES, frame_of, said, track


def merged(*tracks, **options):
    return ycbb.Campaign(frame_of(*tracks)).merge(**options)


def test_gold_tells_an_inventor_from_a_thorough_worker():
    tracks = [track(f"i{k}", "thorough", x + k % 5) for k in range(30) for x in (0, 200)]
    tracks += [track(f"i{k}", "wild", x + 7 + k % 3) for k in range(30) for x in (0, 500)]
    gold = frame_of(*(track(f"i{k}", None, x) for k in range(15) for x in (0, 200)))
    result = ycbb.Campaign(frame_of(*tracks), gold=gold).merge()
    assert result.answers_used == 60
    assert (result.to_pandas().xtl // 100).value_counts().to_dict() == {0: 30, 2: 30}


def test_gold_tells_which_of_two_workers_is_precise():
    tracks = [track(f"i{k}", w, x + k) for k in range(9) for w, x in (("loose", 20), ("fine", 2))]
    gold = frame_of(*(track(f"i{k}", None, k) for k in range(8)))
    for given_gold, expected in ((None, 19), (gold, 10)):
        assert (
            ycbb.Campaign(frame_of(*tracks), gold=given_gold).merge().to_pandas().xtl.iloc[-1]
            == expected
        )


def test_rejected_work_is_never_used_and_its_segments_are_queued():
    gold = frame_of(*(track(f"i{k}", None, x) for k in range(9) for x in range(0, 1200, 200)))
    tracks = [track(f"i{k}", w, x + k) for k in range(9) for w, x in (("terse", 0), ("spam", 100))]
    tracks += [track(name, name) for name in ("terse", "spam", "untested")]
    campaign = ycbb.Campaign(frame_of(*tracks), gold=gold)
    assert campaign.workers().decision_counts["reject"] == 20
    result = campaign.merge(out="out.json")
    assert result.dataset.videos.id[9:].tolist() == ["untested"]
    assert result.segments_left_out == {"every answer is rejected": 2}
    queued = {row["video"]: row["left_out"] for row in read_csv("out.review.csv")}
    assert queued["spam"] == queued["terse"] == "every answer is rejected"


def test_a_disputed_name_is_one_object_and_the_vote_is_recorded():
    result = merged(
        track("v", "a", 0, 3, "pot"), track("v", "b", 3, 3), track("v", "c", 6, 3, "Pans")
    )
    assert rows_of(result.dataset, "label xtl") == [("pan", 3), ("pan", 12), ("pan", 21)]
    assert result.dataset.tracks.extra["label_votes"].tolist() == [{"pan": 2, "pot": 1}]


def test_a_tied_vote_does_not_depend_on_the_order():
    tracks = track("v", "a", 0, label="pot"), track("v", "b", 3)
    assert [merged(*tracks[::step]).dataset.tracks.label.tolist() for step in (1, -1)] == [
        ["pan"]
    ] * 2


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["oil", "pan", "oil pan"]), max_size=4))
def test_two_tracks_of_one_worker_are_never_one_object(others):
    drawn = enumerate(["oil pan", "oil pan", *others])
    tracks = [track("v", f"w{k}", 3 * k, 2, label) for k, own in drawn for label in own.split()]
    assert all(len(votes) == 1 for votes in merged(*tracks).dataset.tracks.extra["label_votes"])


@pytest.mark.parametrize("clue", ["sentence", "other segments", None])
def test_oil_and_pan_stay_apart_where_no_worker_drew_both(clue):
    sentence = "pour oil into the pan" if clue == "sentence" else None
    tracks = [
        track("v", w, 3 * k, label=label, sentence=sentence)
        for k, (w, label) in enumerate(zip("abcd", ["oil", "pan"] * 2, strict=True))
    ]
    if clue == "other segments":
        tracks += [
            track(f"u{k}", w, x + k, label=label)
            for k in range(5)
            for w, x in (("a", 0), ("b", 4))
            for label in ("oil", "pan")
        ]
    assert merged(*tracks).to_pandas().query("video == 'v'").shape[0] == (2 if clue else 1)


def test_a_verified_range_keeps_the_objects_identity():
    folder = CASES / "verified-range"
    result = ycbb.Campaign(folder / "ans.csv").merge(verified=folder / "ver.csv")
    assert (result.tracks, result.boxes) == (1, 10)
    assert rows_of(result.dataset, "xtl xbr")[3:6] == [(27, 128), (32, 133), (37, 138)]
    assert ycbb.score(result, folder / "perfect.csv").box_accuracy == 1


def test_a_bare_row_corrects_one_box():
    folder = CASES / "verified-box"
    result = ycbb.Campaign(folder / "a.csv").merge(verified=folder / "fix.csv")
    assert rows_of(result.dataset, "object xtl") == [(0, 10), (0, 15), (0, 10), *[(1, 200)] * 3]


TWO_PANS = track("v", "w", 0, 2), track("v", "w", 300, 2)


def test_bare_rows_remove_correct_and_add():
    rows = (
        track("v", "x", 300, outside=1),
        track("v", "x", 5, 2, outside=0)[1:],
        track("v", "x", 0, label="oil", outside=0),
    )
    result = merged(*TWO_PANS, verified=frame_of(*rows))
    assert rows_of(result.dataset, "object label frame xtl") == [
        (0, "pan", 0, 0),
        (0, "pan", 1, 14),
        (1, "pan", 1, 309),
        (2, "oil", 0, 0),
    ]


def test_a_bare_row_far_from_any_box_moves_only_an_object_that_it_must_mean():
    far = track("v", "x", 600)
    moved = merged(TWO_PANS[0], verified=frame_of(far))
    assert (moved.boxes, said(moved, "replaced a box far away")) == (2, 1)
    assert merged(TWO_PANS[0], verified=frame_of(track("v", "x", 600, object=1))).boxes == 3
    assert merged(*TWO_PANS, verified=frame_of(track("v", "x", 5), far)).boxes == 5


def test_a_row_that_removes_nothing_is_pointed_out():
    result = merged(*TWO_PANS, verified=frame_of(track("v", "x", 600, outside=1)))
    assert (result.boxes, said(result, "changed nothing")) == (4, 1)


def test_a_dump_replaces_all_and_objects_keep_their_places():
    dump = '0 305 0 405 100 0 0 0 0 "pan"\n1 5 0 105 100 0 0 0 0 "pan"\n'
    result = merged(*TWO_PANS, track("v", "w", 600, 2, "oil"), verified=write("v_00.txt", dump))
    assert rows_of(result.dataset, "object xtl") == [(0, 5), (1, 305)]
    assert said(result, "(2 of 6)") == 1
