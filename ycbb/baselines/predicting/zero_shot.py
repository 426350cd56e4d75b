"""Ground each label with the detector's text tower, from the stored features alone."""

import numpy as np
import torch

from ycbb.baselines.features.detectors.base import load_detector, logits
from ycbb.baselines.features.queries import Queries
from ycbb.baselines.hardware import hardware
from ycbb.baselines.features.referring import resolved_names
from ycbb.core.arrays import Floats
from ycbb.core.errors import InputError
from ycbb.core.grouping import factorize
from ycbb.core.vocabulary import Vocabulary


def zero_shot_scores(queries: Queries, vocabulary: Vocabulary, device: str) -> Floats:
    split, manifest = queries.split, queries.split.manifest
    if not manifest.weights:
        cause = "these features come from no detector with a text tower"
        raise InputError(
            cause, file=split.folder.parent, remedy="Make a store with `ycbb extract`."
        )
    name_of_track, names = factorize(resolved_names(queries.dataset, vocabulary))
    with hardware(device) as machine, torch.inference_mode():
        detector = load_detector(manifest.source, machine)
        if detector.fingerprint != manifest.weights:
            raise InputError(
                "the detector has changed since the store was made",
                file=manifest.source,
                remedy="Extract again.",
            )
        texts = detector.embed(names).cpu()
    scores = np.zeros((len(queries.row), manifest.proposals), np.float32)
    for chunk in queries.chunks:
        rows = queries.row[chunk.slots]
        features, calibration = (
            torch.from_numpy(split.array(name)[rows]).float()
            for name in ("features", "calibration")
        )
        scores[chunk.slots] = logits(
            features, calibration, texts[name_of_track[queries.track[chunk.slots]], None]
        )[..., 0].numpy()
    return scores
