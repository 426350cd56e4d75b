"""Group overlapping tracks into objects, by average linkage. An answer has one track of each."""

import heapq
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ycbb.core.arrays import Bools, Floats, Ints
from ycbb.core.dataset import Dataset
from ycbb.core.grouping import find, group_rows, group_sum, join
from ycbb.core.vocabulary import Vocabulary

SAME_OBJECT_IOU = 1 / 3
"""Two equal boxes have this IoU when each covers half of the other."""
_PRIOR_MEETINGS = 4
"""Two labels start out like the campaign's others, with the weight of this many meetings."""


class Linker:
    """Tracks `a` and `b` overlap by `similarity`; each answer saw the frames of its window."""

    def __init__(
        self, dataset: Dataset, windows: list[tuple[int, int]], a: Ints, b: Ints, similarity: Floats
    ) -> None:
        self.dataset = dataset
        self.windows = windows
        self.a = a
        self.b = b
        self.similarity = similarity

    def link(self, cluster: Ints, used: Bools, apart: Bools | None = None) -> Ints:
        """Join clusters along the `used` edges, and never two that an `apart` edge runs between.

        Without `apart`, each track starts as a cluster of its own.
        """
        rows = np.flatnonzero(used if apart is None else used | apart)
        ends = np.sort([cluster[self.a[rows]], cluster[self.b[rows]]], axis=0)
        weight = np.where(used[rows], self.similarity[rows], -np.inf)
        between = ends[0] != ends[1]
        rows = rows[between]
        ends = ends[:, between]
        weight = weight[between]
        root = np.arange(len(cluster))
        if apart is None:
            root, is_settled = _cliques(ends, weight, len(cluster))
            left = ~(is_settled[ends[0]] | is_settled[ends[1]])
            rows = rows[left]
            ends = ends[:, left]
            weight = weight[left]
        segment = self.dataset.track_segment[self.a[rows]]
        pair, first = group_rows(segment, *ends)
        links = list(zip(*ends[:, first].tolist(), np.bincount(pair, weight).tolist(), strict=True))
        answers = defaultdict(set)
        for own, answer in zip(cluster.tolist(), self.dataset.tracks.answer.tolist(), strict=True):
            answers[own].add(answer)
        cuts = np.flatnonzero(np.diff(segment[first])) + 1
        for start, stop in zip([0, *cuts], [*cuts, len(links)], strict=True):
            for own, members in _link(links[start:stop], answers, self.windows).items():
                root[members] = own
        return group_rows(root[cluster])[0]

    def link_across(self, cluster: Ints, comparable: Bools, same_class: Bools) -> Ints:
        """Only the segments that have a possible mix-up are gone over again."""
        segment = self.dataset.track_segment[self.a]
        close = self.similarity >= SAME_OBJECT_IOU
        again = np.isin(segment, segment[comparable & ~same_class & close])
        return (
            self.link(cluster, again & comparable, again & ~comparable & close)
            if again.any()
            else cluster
        )

    def mixed_up(
        self, cluster: Ints, class_: Ints, names: list[str], vocabulary: Vocabulary
    ) -> Bools:
        """The edges between two labels that are taken for two names of one thing.

        Clusters of two labels meet where they share a place. If they are two things, as oil and
        its pan are, some worker has usually drawn both. If they are one, usually nobody has.
        A sentence that names both settles it.
        """
        a = self.a
        b = self.b
        answer = self.dataset.tracks.answer
        across = np.flatnonzero(class_[a] != class_[b])
        a = a[across]
        b = b[across]
        ends = np.sort([cluster[a], cluster[b]], axis=0)
        meeting, first = group_rows(*ends)
        closeness = np.bincount(meeting, self.similarity[across]) / np.bincount(meeting)
        met = closeness >= SAME_OBJECT_IOU
        own, track = join(ends[0, first], cluster)
        members = np.sort(cluster * len(self.windows) + answer)
        drew_both = find(members, ends[1, first][own] * len(self.windows) + answer[track]) >= 0
        are_two = met & (group_sum(own, drew_both, len(first)) > 0)
        labels, _ = group_rows(*np.sort([class_[a[first]], class_[b[first]]], axis=0))
        usual = are_two.sum() / (met.sum() + _PRIOR_MEETINGS)
        share = (np.bincount(labels, are_two) + _PRIOR_MEETINGS * usual) / (
            np.bincount(labels, met) + _PRIOR_MEETINGS
        )
        is_one = (share[labels] < 0.5) & ~are_two
        sentences = self.dataset.segments.sentence[self.dataset.track_segment[a[first]]]
        for k in np.flatnonzero(is_one & sentences.astype(bool)):
            named = {mention.name for mention in vocabulary.mentions(sentences[k])}
            is_one[k] = not {names[class_[a[first[k]]]], names[class_[b[first[k]]]]} <= named
        marked = np.zeros(len(self.a), bool)
        marked[across] = is_one[meeting]
        return marked


def _cliques(ends: Ints, similarity: Floats, count: int) -> tuple[Ints, Bools]:
    """The root of each track, and those that are settled: the usual case, done without a loop.

    Tracks that are all close to each other, and to no other, end as one object in any order.
    """
    low, high = ends[:, similarity >= SAME_OBJECT_IOU]
    root = np.arange(count)
    np.minimum.at(root, high, low)
    size = np.bincount(root, minlength=count)
    inside = root[low] == root[high]
    is_clique = np.bincount(root[low[inside]], minlength=count) == size * (size - 1) // 2
    is_clique[root[low[~inside]]] = is_clique[root[high[~inside]]] = False
    return np.where(is_clique[root], root, np.arange(count)), is_clique[root]


def _link(
    links: Sequence[tuple[int, int, float]],
    answers: dict[int, set[int]],
    windows: list[tuple[int, int]],
) -> dict[int, list[int]]:
    """Join the most similar clusters first. `links` has the summed similarity of each two."""
    clusters = _Clusters(links, answers, windows)
    members = clusters.members
    heap = [(-clusters.mean(a, b), a, b) for a, b, total in links if total >= SAME_OBJECT_IOU]
    heapq.heapify(heap)
    swept_at = len(members)
    while heap and -heap[0][0] >= SAME_OBJECT_IOU:
        negated, a, b = heapq.heappop(heap)
        if not (clusters.can_join(a, b) and -negated == clusters.mean(a, b)):
            continue
        clusters.join(a, b)
        for other, similarity in clusters.candidates_for(a):
            heapq.heappush(heap, (-similarity, a, other))
        if 2 * len(members) < swept_at:  # Popping what is stale one by one takes far longer.
            heap = [each for each in heap if each[1] in members and each[2] in members]
            swept_at = len(members)
            heapq.heapify(heap)
    return members


class _Clusters:
    """Average linkage, in which no cluster has two tracks of one answer."""

    def __init__(
        self,
        links: Sequence[tuple[int, int, float]],
        answers: dict[int, set[int]],
        windows: list[tuple[int, int]],
    ) -> None:
        self._answers = answers
        self._windows = windows
        self._sums: dict[int, dict[int, float]] = defaultdict(dict)
        for a, b, total in links:
            self._sums[a][b] = self._sums[b][a] = total
        self.members = {own: [own] for own in self._sums}
        seen = {windows[answer] for own in self._sums for answer in answers[own]}
        self._has_one_window = len(seen) == 1

    def mean(self, a: int, b: int) -> float:
        """Average the similarity over the pairs of tracks whose workers saw a frame in common."""
        ours = self._answers[a]
        theirs = self._answers[b]
        if self._has_one_window:
            return self._sums[a][b] / (len(ours) * len(theirs))
        pairs = [(self._windows[x], self._windows[y]) for x in ours for y in theirs]
        return self._sums[a][b] / max(sum(x[0] < y[1] and y[0] < x[1] for x, y in pairs), 1)

    def can_join(self, a: int, b: int) -> bool:
        exist = a in self.members and b in self.members
        return exist and self._answers[a].isdisjoint(self._answers[b])

    def join(self, a: int, b: int) -> None:
        sums = self._sums
        self.members[a] += self.members.pop(b)
        self._answers[a] |= self._answers.pop(b)
        del sums[a][b]
        for other, total in sums.pop(b).items():
            if other != a:
                del sums[other][b]
                sums[a][other] = sums[other][a] = sums[a].get(other, 0) + total

    def candidates_for(self, a: int) -> list[tuple[int, float]]:
        free = (b for b in self._sums[a] if self._answers[a].isdisjoint(self._answers[b]))
        return [(b, mean) for b in free if (mean := self.mean(a, b)) >= SAME_OBJECT_IOU]
