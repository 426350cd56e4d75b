"""What "it" and "them" stand for."""

from ycbb.core.dataset import Dataset
from ycbb.core.vocabulary import REFERRING_WORDS, Vocabulary

_UNRESOLVED = "food"


def resolved_names(dataset: Dataset, vocabulary: Vocabulary) -> list[str]:
    """Each track's class, with a referring word replaced by an object named before it.

    That is the first object of its own sentence, which in an instruction is the one acted on
    ("put the chicken in a bowl and freeze it"), or else the first of the step before.
    """
    names = [vocabulary.name_of(label) for label in dataset.tracks.label]
    own: dict[int, list[int]] = {segment: [] for segment in range(len(dataset.segments))}
    for track, segment in enumerate(dataset.track_segment.tolist()):
        own[segment].append(track)
    subject: dict[str, str] = {}
    for segment in sorted(own, key=dataset.segment_keys.__getitem__):
        video, listed = dataset.segment_keys[segment][0], [names[track] for track in own[segment]]
        said = [
            mention.name
            for mention in vocabulary.mentions(dataset.segments.sentence[segment] or "")
        ]
        said = said if set(listed) <= set(said) else listed
        for position, track in enumerate(own[segment]):
            if (word := listed[position]) in REFERRING_WORDS:
                places = [k for k, name in enumerate(said) if name == word]
                place = places[min(listed[:position].count(word), len(places) - 1)]
                names[track] = next(
                    (n for n in said[:place] if n not in REFERRING_WORDS),
                    subject.get(video, _UNRESOLVED),
                )
        if said and said[0] not in REFERRING_WORDS:
            subject[video] = said[0]
    return names
