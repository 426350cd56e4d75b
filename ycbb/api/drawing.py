"""Drawing boxes on their frames."""

from collections.abc import Sequence
from pathlib import Path

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath
from ycbb.api.results import Result
from ycbb.api.scoring import Scorer
from ycbb.core.errors import counted
from ycbb.core.files import protecting_inputs
from ycbb.report.overlays import segments as overlays
from ycbb.video.finding import MediaFolder
from ycbb.video.sampling import FrameSource


def render(
    predictions: Data,
    videos: StrPath,
    out: StrPath,
    *,
    reference: Data | None = None,
    captions: Data | None = None,
    worst: int = 12,
    video: Sequence[str] = (),
    coordinates: str | None = None,
    frame_offset: int = 0,
    iou: float = 0.5,
    split: str | None = None,
    vocabulary: StrPath | None = None,
) -> Result:
    """Draw the `worst` segments on their frames, as a gallery, a contact sheet or a film."""
    inputs.check_range(1, 100, worst=worst)
    scorer = Scorer(reference, iou=iou, vocabulary=vocabulary, split=split)
    evaluation = scorer._evaluate(predictions, coordinates, frame_offset)
    with protecting_inputs(scorer._inputs):
        dataset = inputs.captioned(evaluation.outcomes.targets.reference, captions)
        source = FrameSource(dataset, MediaFolder(Path(videos)))
        count = overlays.render(evaluation.outcomes, source, Path(out), worst, video)
    warnings = [*evaluation.score.warnings, *source.coverage.passed_over()]
    line = f"Drew {counted(count, 'segment')} in {out}."
    return Result({"segments": count, "warnings": warnings}, [line])
