"""What a score on YC2-BB is worth: the figures in the literature, and a blind box's."""

from typing import Any

from msgspec import Struct

from ycbb.core.errors import in_words
from ycbb.core.vocabulary import load_vocabulary
from ycbb.scoring.accuracy import blind_accuracy
from ycbb.scoring.outcomes import Outcomes
from ycbb.scoring.score import Yardsticks
from ycbb.scoring.targets import Targets

_VALIDATION_DIGESTS = {"official": ("45df7c63", "b26ace09"), "nafae": ("a892857b", "45ece190")}
"""Of the 2019 and 2018 files, as each protocol compares them. `standard` is as `official`."""


class Reported(Struct, frozen=True):
    """Macro box accuracy in percent, as its source reports it."""

    name: str
    validation: float
    test: float
    protocol: str
    proposals: str
    source: str
    model: str | None = None
    """ycbb's name for it, where it is a row of Zhou et al.'s Table 1."""


class Paper(Struct, frozen=True):
    key: str
    authors: tuple[str, ...]
    title: str
    venue: str
    year: int

    @property
    def citation(self) -> str:
        return f"{in_words(self.authors, 'and')}. {self.title}. {self.venue}, {self.year}."

    @property
    def bibtex(self) -> str:
        kind, where = (
            ("article", "journal") if "arXiv" in self.venue else ("inproceedings", "booktitle")
        )
        fields = {"author": " and ".join(self.authors), "title": self.title, where: self.venue}
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        return f"@{kind}{{{self.key},\n{lines}  year = {{{self.year}}}\n}}"


_ZHOU = Paper(
    "zhou2018weakly",
    ("Luowei Zhou", "Nathan Louis", "Jason J. Corso"),
    "Weakly-Supervised Video Object Grounding from Text by Loss Weighting and Object Interaction",
    "BMVC",
    2018,
)
_PAPERS = {
    "Zhou et al. 2018, Table 1": _ZHOU,
    "MichiganCOG/Video-Grounding-from-Text": _ZHOU,
    "jshi31/NAFAE": Paper(
        "shi2019not",
        ("Jing Shi", "Jia Xu", "Boqing Gong", "Chenliang Xu"),
        "Not All Frames Are Equal: Weakly-Supervised Video Grounding with Contextual Similarity "
        "and Visual Clustering Losses",
        "CVPR",
        2019,
    ),
    "ppj567/WSVOG_Causal_Intervention": Paper(
        "wang2021weakly",
        ("Wei Wang", "Junyu Gao", "Changsheng Xu"),
        "Weakly-Supervised Video Object Grounding via Causal Intervention",
        "arXiv:2112.00475",
        2021,
    ),
}
"""By the place from which a figure was taken, which for most is the paper's repository."""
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
        "Full model, 2019",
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


def yardsticks(outcomes: Outcomes) -> Yardsticks | None:
    """Return None unless the official validation split was scored whole, as papers do."""
    targets = outcomes.targets
    if not (rows := comparable_rows(targets)):
        return None
    floor = blind_accuracy(targets) if outcomes.judged.all() else None
    return None if floor is None else {"fixed_box": floor, "published": rows}


def comparable_rows(targets: Targets) -> list[dict[str, Any]]:
    if targets.protocol.name not in ("standard", *_VALIDATION_DIGESTS):
        return []
    protocol = next(
        (k for k, known in _VALIDATION_DIGESTS.items() if targets.whole.digest in known), None
    )
    is_usual = targets.protocol.hit.threshold == 0.5 and (
        targets.vocabulary.signature == load_vocabulary().signature
    )
    return [
        {
            "name": row.name,
            "box_accuracy": round(row.validation / 100, 4),
            "proposals": row.proposals,
            "source": row.source,
            "citation": _PAPERS[row.source].citation,
            "cite_key": _PAPERS[row.source].key,
            "bibtex": _PAPERS[row.source].bibtex,
            "is_upper_bound": row.model == "oracle",
        }
        for row in REPORTED
        if protocol and is_usual and row.protocol.startswith(protocol)
    ]
