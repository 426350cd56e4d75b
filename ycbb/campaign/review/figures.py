"""What the review page draws of an answer, and of a merged segment."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from threading import Lock

import numpy as np

from ycbb.campaign.pages import drawings, gold_page
from ycbb.campaign.pages.drawings import OTHER, WORKER, Layer, Outline
from ycbb.campaign.pages.pictures import Picture, Pictures, Place
from ycbb.campaign.state import State
from ycbb.core.dataset import Dataset
from ycbb.core.names import Key
from ycbb.report.pages import rendered

_FRAMES_AT_ONCE = 16
_MOST_OTHERS = 12
_MOST_EMPTY_FRAMES = 300
_OTHERS = {OTHER: "Other workers"}


class Figures:
    def __init__(
        self, state: State, pictures: Pictures, address_of: Callable[[Place], str]
    ) -> None:
        self._state = state
        self._pictures = pictures
        self._address_of = address_of
        self._decoding = Lock()
        self._stretch = lru_cache(maxsize=32)(self._load_stretch)
        self._starts = np.cumsum([0, *(len(part.answers) for part in state.parts)]).tolist()

    def picture(self, place: Place) -> Picture | None:
        """Return a frame of one of the campaign's segments. Nothing else can be asked for."""
        video, number, frame = place
        work = self._state.work
        row = work.segment_rows.get((video, number))
        if row is None or not 0 <= frame < max(work.segments.frames[row], 1):
            return None
        with self._decoding:
            return self._stretch(row, frame - frame % _FRAMES_AT_ONCE).get(place)

    def _load_stretch(self, row: int, first: int) -> dict[Place, Picture]:
        work = self._state.work
        frames = range(first, min(first + _FRAMES_AT_ONCE, max(work.segments.frames[row], 1)))
        places = [(*work.segment_keys[row], frame) for frame in frames]
        return self._pictures.load(places, 2 * drawings.SIDE_PX)

    def answer(self, number: int) -> Dataset:
        """Return one answer, by its number among all those of the campaign."""
        part = bisect_right(self._starts, number) - 1
        return self._state.parts[part].one_answer(number - self._starts[part])

    def of_answer(self, number: int) -> str:
        """Draw an answer on the gold where that judged it, and otherwise among the others."""
        own = self.answer(number)
        key = own.segment_keys[0]
        check = self._state.check
        if check and number in check.compared.by_answer:
            findings = check.compared.findings(number, only_misses=False)
            sentence_for = partial(gold_page.sentence_on, least_iou=check.rule.iou)
            layers = drawings.layers_of(findings, sentence_for) or _layers_of(own)
            return self._html(key, layers, check.sizes[key], gold_page.KEY)
        layers = _layers_of(own)
        self._add_others(layers, key, number)
        legend = {f"{WORKER} plain": "This answer"} | _OTHERS
        return self._html(key, layers, tuple(own.segment_size[0]), legend)

    def of_segment(self, merged: Dataset) -> str:
        key = merged.segment_keys[0]
        layers = _layers_of(merged)
        self._add_others(layers, key, None)
        legend = {f"{WORKER} plain": "Merged", OTHER: "Each worker's"}
        return self._html(key, layers, tuple(merged.segment_size[0]), legend)

    def _add_others(self, layers: list[Layer], key: Key, apart_from: int | None) -> None:
        work = self._state.work
        row = work.segment_rows.get(key, -1)
        by_frame = {layer.frame: layer for layer in layers}
        answers = range(*np.searchsorted(work.answers.segment, [row, row + 1]))
        shown = (each for each in answers if each != apart_from)
        for answer, _ in zip(shown, range(_MOST_OTHERS), strict=False):
            for _, frame, xyxy in _boxes_of(work.one_answer(answer)):
                if frame in by_frame:
                    by_frame[frame].outlines.append(Outline.of(OTHER, "plain", None, xyxy))

    def _html(
        self, key: Key, layers: list[Layer], size: tuple[float, float], legend: dict[str, str]
    ) -> str:
        if picture := self.picture((*key, layers[0].frame)):
            size = picture.size if np.isnan(size).any() else size
            for layer in layers:
                layer.image = self._address_of((*key, layer.frame))
        return rendered("figure.html", drawing=drawings.drawing_of(layers, size), key=legend)


def _boxes_of(answer: Dataset) -> Iterable[tuple[int, int, list[float]]]:
    boxes = answer.boxes.take(answer.in_view)
    return zip(boxes.track.tolist(), boxes.frame.tolist(), boxes.xyxy.tolist(), strict=True)


def _layers_of(answer: Dataset) -> list[Layer]:
    """Make a layer for each frame. Empty ones matter too, since an object may have been missed."""
    drawn = set(answer.boxes.frame.tolist())
    every = np.arange(min(answer.segments.frames[0], len(drawn) + _MOST_EMPTY_FRAMES))
    shown = every[answer.answers.shows(np.zeros(len(every), int), every)].tolist()
    frames = sorted({*drawn, *shown}) or [int(answer.answers.start_frame[0])]
    layers = {frame: Layer(frame, f"frame {frame}", []) for frame in frames}
    for track, frame, xyxy in _boxes_of(answer):
        layers[frame].outlines.append(Outline.of(WORKER, "plain", track, xyxy))
        layers[frame].sentences.append((track, answer.tracks.label[track] or "no label"))
    return list(layers.values())
