"""Generated scenes in which a phrase's noun is never enough.

Each image has pairs of objects of one kind. A pair differs in colour ("red bowl") or, with one
colour, in side ("left pan"). Every proposal shows such an object, so that being an object tells
nothing, and a tenth of the named objects have no proposal.
"""

import numpy as np

from ycbb.baselines.features.store import Manifest, Store, consecutive_index
from ycbb.core.dataset import Dataset, assemble
from ycbb.core.tables import Answers, Boxes, Segments, Tracks, Videos

NOUNS = (
    "bowl",
    "pan",
    "pot",
    "cup",
    "plate",
    "lid",
    "knife",
    "spoon",
    "jar",
    "tray",
    "whisk",
    "board",
)
COLOURS = ("red", "blue", "green", "yellow", "white", "black")
PROPOSALS, CHANNELS = 12, 64
_PHRASES, _CELL, _UNCOVERED = 2, 100, 0.1


def _scenes(
    name: str, images: int, rng: np.random.Generator, directions: np.ndarray, noise: float
) -> tuple[Dataset, dict[str, np.ndarray]]:
    pairs = PROPOSALS // 2
    noun = rng.random((images, len(NOUNS))).argsort(1)[:, :pairs, None].repeat(2, axis=2)
    by_side = rng.random((images, pairs)) < 0.4
    colour = rng.integers(len(COLOURS), size=(images, pairs, 2))
    other = (colour[..., 0] + rng.integers(1, len(COLOURS), (images, pairs))) % len(COLOURS)
    colour[..., 1] = np.where(by_side, colour[..., 0], other)
    features = (
        directions[noun]
        + directions[len(NOUNS) + colour]
        + noise * rng.normal(size=(*noun.shape, CHANNELS))
    )
    # One of each pair lies in each half of a grid of 4 by 3 cells.
    cell = rng.random((images, pairs, 2)).argsort(1)
    corner = np.stack([cell % 2 + [0, 2], cell // 2], axis=-1) * _CELL + rng.integers(
        0, 20, (*cell.shape, 2)
    )
    boxes = np.concatenate([corner, corner + 80], axis=-1).astype(float)

    image, pair = np.divmod(np.arange(images * _PHRASES), _PHRASES)
    side = rng.integers(2, size=len(image))
    named = image, pair, side
    kinds = np.where(by_side[image, pair], "side", "colour")
    words = np.where(
        kinds == "side", np.array(["left", "right"])[side], np.array(COLOURS)[colour[named]]
    )
    labels = [
        f"{'the ' * (k % 3 == 0)}{word} {NOUNS[n]}"
        for k, (word, n) in enumerate(zip(words, noun[named], strict=True))
    ]
    truth = boxes[named] + 55 * (rng.random((len(image), 1)) < _UNCOVERED)
    dataset = assemble(
        Videos.of(
            id=[f"{name}{k}" for k in range(images)], width=4 * _CELL, height=3 * _CELL, subset=name
        ),
        Segments.of(video=np.arange(images), frames=1),
        Answers.of(segment=np.arange(images)),
        Tracks.of({"phrase_types": kinds.tolist()}, answer=image, label=labels, length=1),
        Boxes.of(track=np.arange(len(image)), xyxy=truth),
    )
    order = rng.random((images, PROPOSALS)).argsort(1)[..., None]
    arrays = {"features": features, "boxes": boxes}
    return dataset, {
        key: np.take_along_axis(value.reshape(images, PROPOSALS, -1), order, 1)
        for key, value in arrays.items()
    }


def phrase_store(
    store: Store,
    training: int,
    validation: int,
    seed: int,
    noise: float = 0.3,
    shuffled: bool = False,
) -> Store:
    """`shuffled` deals the validation phrases out to other boxes."""
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(len(NOUNS) + len(COLOURS), CHANNELS))
    for name, images in (("training", training), ("validation", validation)):
        dataset, arrays = _scenes(name, images, rng, directions, noise)
        if shuffled and name == "validation":
            dataset = dataset.replace(
                tracks=dataset.tracks.replace(label=rng.permutation(dataset.tracks.label))
            )
        manifest = Manifest(source="generated", proposals=PROPOSALS, channels=CHANNELS)
        split = store.prepare(
            manifest, {name: (dataset, consecutive_index(dataset.segments.frames))}
        )[name]
        split.write(np.arange(images), arrays)
        split.finish()
    return store
