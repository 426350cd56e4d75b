"""A dataset's headline numbers, its faults and its conversion, as tables and lines."""

from typing import Any

from ycbb.report.tables import Table

_COUNTS = {
    "videos": "Videos",
    "segments": "Segments",
    "sentences": "Sentences",
    "tracks": "Objects (tracks)",
    "box_slots": "Object frames",
    "boxes": "Boxes",
    "visible_boxes": "Visible boxes",
    "tracked_boxes": "Boxes drawn by a tracker",
    "untouched_boxes": "Starting boxes that nobody touched",
    "never_visible_tracks": "Objects never visible",
}
_UNKNOWN_WITHOUT_BOXES = ("visible_boxes", "never_visible_tracks")
_SPREADS = {
    "duration_s": ("Segment duration (s)", 1, 1),
    "objects_per_sentence": ("Objects in a sentence", 1, 2),
    "objects_per_segment": ("Annotated objects in a segment", 1, 2),
    "visible_share": ("Visible (% of the segment), all objects", 100, 1),
    "visible_share_if_ever_visible": ("Visible (%), without never-visible objects", 100, 1),
    "box_share": ("Box area (% of the frame)", 100, 1),
    "frame_coverage": ("Frame covered (%)", 100, 1),
}


def _count(column: dict[str, Any], key: str) -> str:
    return "–" if key in _UNKNOWN_WITHOUT_BOXES and not column["boxes"] else f"{column[key]:,}"


def summary_table(whole: dict[str, Any], subsets: dict[str, dict[str, Any]]) -> Table:
    shown = subsets if len(subsets) > 1 else {}
    columns = [*shown.values(), whole]
    rows = [
        [title, *(_count(c, key) for c in columns)] for key, title in _COUNTS.items() if whole[key]
    ]
    for key, (title, scale, digits) in _SPREADS.items():
        if whole[key]["mean"] is not None:
            cells = [
                "–"
                if c[key]["mean"] is None
                else f"{c[key]['mean'] * scale:.{digits}f} ± {c[key]['std'] * scale:.{digits}f}"
                for c in columns
            ]
            rows.append([title, *cells])
    return Table("Summary", ["", *shown, "All"], rows)
