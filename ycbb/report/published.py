"""Macro box accuracies from the literature, in percent, as their sources report them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reported:
    name: str
    validation: float
    test: float
    protocol: str
    proposals: str
    source: str
    model: str | None = None
    """ycbb's name for it, where it is a row of Zhou et al.'s Table 1."""


_TABLE_1 = "official", "COCO Faster R-CNN", "Zhou et al. 2018, Table 1"
REPORTED = (
    Reported("Random", 13.30, 14.18, *_TABLE_1, "random"),
    Reported("GroundeR", 19.63, 19.94, *_TABLE_1, "grounder"),
    Reported("DVSA", 30.51, 30.80, *_TABLE_1, "dvsa"),
    Reported("Loss weighting", 30.07, 31.23, *_TABLE_1, "loss-weighting"),
    Reported("Object interaction", 29.61, 30.06, *_TABLE_1, "object-interaction"),
    Reported("Full model", 30.31, 31.73, *_TABLE_1, "full"),
    Reported("Upper bound", 57.77, 58.56, *_TABLE_1, "oracle"),
    Reported(
        "Full model, after 149 annotations were added",
        30.1,
        32.0,
        "official",
        "COCO Faster R-CNN",
        "MichiganCOG/Video-Grounding-from-Text",
    ),
    Reported("NAFAE", 39.48, 40.62, "nafae", "Visual Genome VGG16", "jshi31/NAFAE"),
    Reported(
        "Causal intervention",
        42.12,
        43.22,
        "official, on the older layout",
        "Visual Genome VGG16",
        "ppj567/WSVOG_Causal_Intervention",
    ),
)
