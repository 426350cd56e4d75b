"""The options that several of a campaign's calls share. None means that one was not given."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from ycbb.core.options import Help, Section
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath
from ycbb.scoring.reading.options import ReadingOptions

Gold = Annotated[
    Data | None,
    Help("Clips whose right boxes are known, to check workers against. Any format will do."),
]
SkipContested = Annotated[
    bool | None,
    Help(
        "Ignore gold boxes that have no area, or that nearly every worker misses. Default: yes.",
        Section.GOLD,
    ),
]
Verified = Annotated[
    Data | None, Help("Verifiers' answers, which replace the workers' boxes.", Section.VERIFYING)
]
Top = Annotated[
    int,
    Help(
        "Pick this many verifiers: the accurate workers with the most accepted segments.",
        Section.VERIFYING,
    ),
]
DecisionFiles = Annotated[
    StrPath | Sequence[StrPath] | None,
    Help("A decisions.csv from `ycbb workers`, with your edits."),
]
Copies = Annotated[
    int | None,
    Help("How many answers that count each segment needs. Default: the campaign's, or 1."),
]


class PassOptions(TypedDict, total=False):
    """The part of the rule for passing that workers are told."""

    iou: Annotated[
        float | None,
        Help("The least IoU of a box that matches the gold. Default: 0.5.", Section.GOLD),
    ]
    allowed_misses: Annotated[
        int | None, Help("The most misses that still pass. Default: 1.", Section.GOLD)
    ]


class RuleOptions(PassOptions, total=False):
    miss_unit: Annotated[
        str | None,
        Help("What counts as one miss: box (the default), frame or track.", Section.GOLD),
    ]
    tolerance: Annotated[
        float | None,
        Help("With --miss-unit track, the share of its frames that is forgiven.", Section.GOLD),
    ]
    bar: Annotated[
        float | None,
        Help(
            "A worker passes on gold images if their F1 score is surely over this. Default: 0.5.",
            Section.GOLD,
        ),
    ]
    confidence: Annotated[
        float | None,
        Help(
            "How sure it must be that a score is over or under the bar. Default: 0.9.", Section.GOLD
        ),
    ]


class PictureOptions(TypedDict, total=False):
    """Where the pages find their pictures and sentences."""

    frames: Annotated[StrPath | None, Help("A folder of frames to draw on.", Section.PICTURES)]
    videos: Annotated[StrPath | None, Help("A folder of videos to draw on.", Section.PICTURES)]
    captions: opt.Captions


class BatchOptions(TypedDict, total=False):
    gold: Gold
    batch_size: Annotated[
        int | None,
        Help("The most tasks in a batch, besides its gold. Default: 100.", Section.BATCHES),
    ]
    seed: Annotated[int | None, Help("The seed by which batches are dealt.", Section.BATCHES)]
    split: opt.Split
    vocabulary: opt.Vocabulary


class RoundOptions(BatchOptions, ReadingOptions, total=False):
    """A campaign remembers these. The `ReadingOptions` are for `start_from`."""

    copies: Copies
    name: Annotated[str | None, Help("The campaign's name, which its release takes too.")]
    start_from: Annotated[Data | None, Help("A model's boxes, for workers to correct.")]
    queue: Annotated[
        StrPath | None, Help("Make tasks for verifiers from this review queue of `ycbb merge`.")
    ]


class BundleOptions(RoundOptions, PassOptions, total=False):
    one_box: Annotated[bool, Help("Ask first for one box for each object, for `ycbb track`.")]
