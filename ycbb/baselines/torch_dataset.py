"""Frames or features, words and boxes, for a user's own training loop."""

from collections.abc import Callable
from pathlib import Path

from ycbb.baselines.features.store import Store
from ycbb.baselines.segment_dataset import Item, SegmentDataset
from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import InputError, listed
from ycbb.core.messages import option
from ycbb.formats.inputs import Data, StrPath
from ycbb.formats.official.references import reference_and_split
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
        vocabulary: StrPath | None = None,
        transform: Callable[[Item], Item] | None = None,
    ) -> None:
        """`transform` is given each item, a dict, and returns the item to use."""
        if (store := Store(Path(folder))).exists:
            if annotations is not None or captions is not None:
                raise InputError("a feature store has its own annotations", file=store.folder)
            if split is None and len(store.split_names) != 1:
                remedy = "Choose with " + option("split") + f": {listed(store.split_names)}."
                raise InputError("the store has several splits", file=store.folder, remedy=remedy)
            part = store.split(split or store.split_names[0])
            super().__init__(part.dataset, part, vocabulary_of(part.dataset, vocabulary), transform)
            return
        if annotations is None:
            cause = "this is no feature store, so it needs " + option("annotations")
            raise InputError(cause, file=store.folder)
        _, dataset = reference_and_split(annotations, split, captions, captioned_if_official=True)
        source = FrameSource(dataset, MediaFolder(Path(folder)))
        super().__init__(dataset, source, vocabulary_of(dataset, vocabulary), transform)
