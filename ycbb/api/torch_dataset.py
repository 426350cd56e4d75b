"""Frames or features, words and boxes, for a user's own training loop."""

from pathlib import Path

from ycbb.api import inputs
from ycbb.api.inputs import Data, StrPath
from ycbb.baselines.features.store import Store
from ycbb.baselines.segment_dataset import SegmentDataset
from ycbb.core.errors import InputError, listed
from ycbb.core.splits import only_split
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource


class TorchDataset(SegmentDataset):
    """An item for each segment, from a feature store or else from a folder of videos or frames."""

    def __init__(
        self,
        folder: StrPath,
        annotations: Data | None = None,
        *,
        captions: Data | None = None,
        split: str | None = None,
    ) -> None:
        if (store := Store(Path(folder))).exists:
            if annotations is not None or captions is not None:
                raise InputError("a feature store has its own annotations", file=store.folder)
            if split is None and len(store.split_names) != 1:
                remedy = f"Choose with `split=`: {listed(store.split_names)}."
                raise InputError("the store has several splits", file=store.folder, remedy=remedy)
            part = store.split(split or store.split_names[0])
            super().__init__(part.dataset, part)
            return
        if annotations is None:
            cause = "this is no feature store, so it needs `annotations=`"
            raise InputError(cause, file=store.folder)
        dataset = only_split(inputs.captioned(annotations, captions), split)
        super().__init__(dataset, FrameSource(dataset, MediaFolder(Path(folder))))
