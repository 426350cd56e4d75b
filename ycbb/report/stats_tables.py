"""A dataset's headline numbers as a table."""

from typing import Any

from ycbb.report.tables import Table

_COUNTS = {
    "videos": "Videos",
    "segments": "Segments",
    "sentences": "Sentences",
    "tracks": "Objects (tracks)",
    "box_slots": "Box slots",
    "boxes": "Boxes",
    "visible_boxes": "Visible boxes",
}
_SPREADS = {
    "duration_s": ("Segment duration (s)", 1, 1),
    "objects_per_sentence": ("Objects in a sentence", 1, 2),
    "objects_per_segment": ("Annotated objects in a segment", 1, 2),
    "visible_share": ("Object visible (% of its segment)", 100, 1),
    "box_share": ("Box area (% of the frame)", 100, 1),
    "frame_coverage": ("Frame covered (%)", 100, 1),
}


def summary_table(whole: dict[str, Any], subsets: dict[str, dict[str, Any]]) -> Table:
    shown = subsets if len(subsets) > 1 else {}
    columns = [*shown.values(), whole]
    rows = [
        [title, *(f"{c[key]:,}" for c in columns)] for key, title in _COUNTS.items() if whole[key]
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
