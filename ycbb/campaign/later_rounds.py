"""Deal what a campaign still lacks into new batches, each with a gold clip."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ycbb.campaign.bundles import tasks
from ycbb.campaign.bundles.batches import Row, asked_words, key_of, next_number
from ycbb.campaign.folder import ONE_BOX, Folder
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted, listed
from ycbb.core.messages import Message
from ycbb.core.names import Key
from ycbb.core.vocabulary import Vocabulary

_AS_FIRST_ASKED = "video", "segment", "start_s", "end_s", "objects", "sentence", "marked"


@dataclass
class LaterRound:
    folder: Folder
    vocabulary: Vocabulary
    wanted: Mapping[Key, int]
    """How many more answers each segment needs."""
    contested: Set[Key]
    batch_size: int
    seed: int
    reused: list[Key] = field(default_factory=list)

    def deal(self, clips: Dataset, available: set[Key], gold: Dataset | None) -> list[Row]:
        secret = {key for key in available if not self.folder.is_public(key)}
        secret -= {*self.folder.record.shown_gold, *self.contested}
        reusable = [key for key in self.folder.gold_keys if key in secret]
        ready = [key for key in self._unused_gold(gold) if key in secret] + reusable
        finished = sorted(self._earlier.keys() & secret - {*self.wanted, *self.folder.gold_keys})

        rows: list[Row] = []
        golds: list[Key] = []
        first = next_number(self.folder.tasks)
        for number, (copies, keys) in enumerate(self._batches(available), start=first):
            if ready:
                chosen = [ready.pop(0)]
            else:
                # The builder annotates one of the tasks, or else a finished one. Failing that,
                # gold that another batch has too checks more than none does.
                own = [key for key in keys if key in secret and len(keys) > 1]
                pool = own or [key for key in finished if key not in golds]
                chosen = sorted(pool, key=partial(self._misfit, clips))[:1] or golds[:1]
            golds += chosen
            facts = {"batch": f"batch{number}", "copies": copies}
            for key in dict.fromkeys([*chosen, *keys]):
                rows.append(self._row(clips, key) | facts | {"gold": int(key in chosen)})
        self.reused = [key for key in reusable if key in golds]
        return rows

    @cached_property
    def _earlier(self) -> dict[Key, Row]:
        """The task with which each segment first went out."""
        return {key_of(row): row for row in reversed(self.folder.tasks)}

    def _unused_gold(self, gold: Dataset | None) -> list[Key]:
        known = [] if gold is None else [gold.segment_keys[s] for s in np.unique(gold.box_segment)]
        used = set(self.folder.gold_keys)
        return [key for key in known if key not in used]

    def _misfit(self, clips: Dataset, key: Key) -> tuple[bool, int]:
        sentence = clips.segments.sentence[clips.segment_rows[key]] or ""
        return key in self._earlier, tasks.misfit_as_gold(self.vocabulary.mentions(sentence))

    def _row(self, clips: Dataset, key: Key) -> Row:
        """A segment that went out before asks for the same words, so that its answers compare."""
        row = tasks.manifest_row(clips, clips.segment_rows[key], self.vocabulary)
        earlier = self._earlier.get(key)
        if earlier is None or earlier["sentence"] != row["sentence"]:
            return row
        return row | {name: earlier[name] for name in _AS_FIRST_ASKED}

    def _batches(self, available: set[Key]) -> Iterator[tuple[int, list[Key]]]:
        rng = np.random.default_rng([self.seed, len(self.folder.rounds)])
        for copies in sorted(set(self.wanted.values()), reverse=True):
            keys = sorted(key for key in available if self.wanted.get(key) == copies)
            count = -(-len(keys) // self.batch_size)
            for part in np.array_split(rng.permutation(len(keys)), count) if keys else ():
                yield copies, [keys[k] for k in sorted(part)]

    def lines(self, rows: list[Row], answered_by: Mapping[Key, Set[str]]) -> Iterator[str]:
        if self.reused:
            places = listed(f"video {video}, segment {number}" for video, number in self.reused[:1])
            yield (
                f"Reused {counted(len(self.reused), 'gold clip')} that no worker's page has shown, "
                f"such as {places}. A worker who has done it before may know it again."
            )
        again = {key_of(row) for row in rows if not row["gold"]} & set(
            map(key_of, self.folder.tasks)
        )
        if again:
            yield (
                f"{counted(len(again), 'segment')} went out again, for more answers that count. "
                "Have workers stop on the earlier batches, or some will be done twice."
            )
        for batch in dict.fromkeys(row["batch"] for row in rows):
            own = [key_of(row) for row in rows if row["batch"] == batch and not row["gold"]]
            if names := sorted(set[str]().union(*(answered_by.get(key, ()) for key in own))):
                yield (
                    f"Give {batch} to someone other than {listed(names, 5)}. A second answer by "
                    "the same worker only replaces their first."
                )


def one_box_batches(
    vocabulary: Vocabulary, batch_size: int, clips: Dataset, available: set[Key], _: Dataset | None
) -> list[Row]:
    """Each is done once and has no gold, since the round after it corrects and checks the work."""
    rows = [
        row for row in tasks.with_words(clips, vocabulary) if clips.segment_keys[row] in available
    ]
    return [
        tasks.manifest_row(clips, row, vocabulary)
        | {"batch": f"{ONE_BOX}{k // batch_size + 1}", "copies": 1, "gold": 0}
        for k, row in enumerate(rows)
    ]


def words_added_since(folder: Folder, vocabulary: Vocabulary) -> list[Message]:
    """A warning, if the vocabulary now has words of sentences that went out without them."""
    captions = folder.captions
    sentences = dict(zip(captions.segment_keys, captions.segments.sentence, strict=True))
    latest = {
        key_of(row): row for each in folder.rounds if not each.is_withdrawn for row in each.rows
    }
    unasked = {
        key_of(row): new
        for key, row in latest.items()
        if (
            new := {each.name for each in vocabulary.mentions(sentences.get(key) or "")}
            - set(map(vocabulary.name_of, asked_words(row)))
        )
    }
    text = (
        f"{counted(len(unasked), 'segment')} went out before its sentence or the vocabulary had "
        f"{listed(sorted(set[str]().union(*unasked.values())))}, so workers are not asked to box "
        "that there. A verifier will be."
    )
    return [Message("words added", text)] if unasked else []
