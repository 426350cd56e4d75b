"""The dataset card. It is given only the public part, so no figure can tell of a test box."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ycbb.core.arrays import present
from ycbb.core.errors import counted
from ycbb.core.messages import Message
from ycbb.core.splits import TESTING, VALIDATION
from ycbb.core.tables import DOUBTFUL, TRACKED, UNTOUCHED
from ycbb.publishing.class_file import CLASS_FILE
from ycbb.publishing.details import QUESTIONS, Details, Question
from ycbb.publishing.hub_files import FOLDER
from ycbb.publishing.private_paths import SPLIT_HISTORY
from ycbb.report.tables import Table, markdown_text
from ycbb.stats.distributions import TOPICS
from ycbb.stats.summary import Statistics
from ycbb.stats.tables import summary_table

CARD = "README.md"
GAP = "TODO"
_AT_THE_TOP = "creators", "url", "version", "date", "licence"
_MOST_CLASSES = 200
_LAYOUT = """\
Each split is one JSON file in the layout of YouCook2-BoundingBox:
`database` > video > `segments` > number > `objects`, each with a `label` and a box for every frame.
A box is `xtl`, `ytl`, `xbr` and `ybr`, in pixels of a frame of `rwidth` by `rheight`. It is not
scored where `outside` or `occluded` is 1, and is `{}` where it is withheld.
"""


def annotation_path(split: str) -> str:
    return f"annotations/{split}.json"


@dataclass(frozen=True)
class Card:
    statistics: Statistics
    details: Details
    how_split: str
    front_matter: str
    quality: Sequence[str]
    """Sentences on how the boxes were checked."""

    @property
    def summary(self) -> str:
        dataset = self.statistics.whole.dataset
        return (
            f"Video object grounding annotations: {counted(len(dataset.tracks), 'object')} in "
            f"{counted(len(dataset.segments), 'segment')} of "
            f"{counted(len(dataset.videos), 'video')}, with "
            f"{counted(len(dataset.boxes), 'public box')}."
        )

    @property
    def class_counts(self) -> dict[str, Counter[str]]:
        """The objects of each class, by split."""
        return {
            split: Counter(name for names in each.objects.values() for name in names)
            for split, each in self.statistics.subsets.items()
        }

    def files(self) -> tuple[dict[str, bytes], list[Message]]:
        """The card and its figures, and what could not be drawn."""
        from ycbb.stats.figures import figure_warnings, topic_files  # matplotlib starts slowly.

        statistics = self.statistics
        drawn = [(topic, data) for topic in TOPICS if (data := topic.build(statistics))]
        subsets = {name: each.summary() for name, each in statistics.subsets.items()}
        table = summary_table(statistics.whole.summary(), subsets)
        figures = {
            f"figures/{name}": content
            for topic, data in drawn
            for name, content in topic_files(topic, data, ["png"])[0].items()
        }
        asked = {question.key: question for question in QUESTIONS}
        name = asked.pop("name")
        description = asked.pop("description")
        withheld = (
            " The test split's boxes are withheld, so whatever is measured on boxes leaves it out."
        )
        parts = [
            self.front_matter,
            f"# {' '.join(self._answer(name).split())}",
            self._answer(description),
            self.summary,
            "\n".join(
                f"- **{asked[key].heading}:** {' '.join(self._answer(asked[key]).split())}"
                for key in _AT_THE_TOP
            ),
            "## Files",
            self._files_table().markdown(),
            _LAYOUT,
            self._timing(),
            *self._doubts(),
            *self._drawn_by_models(),
            *self._use(),
            *self._quality(),
            "## Splits",
            f"No video is in two splits. {self.how_split}",
            "## Statistics",
            "Two numbers are a mean and a standard deviation." + withheld * (TESTING in subsets),
            table.markdown(),
            *(f"### {t.title}\n\n![{t.title}](figures/{t.name}.png)" for t, _ in drawn),
            "### Objects by class",
            self._class_table().markdown(),
            *(
                f"## {question.heading}\n\n{self._answer(question)}"
                for key, question in asked.items()
                if key not in _AT_THE_TOP
            ),
        ]
        text = "\n\n".join(part.strip() for part in parts) + "\n"
        return {CARD: text.encode(), **figures}, figure_warnings(drawn)

    def _answer(self, question: Question) -> str:
        if (answer := self.details.get(question.key)) is None:
            return f"**{GAP}:** {question.text}"
        if question.key == "citation":
            return "Cite as:\n\n" + "\n".join(f"    {line}" for line in answer.splitlines())
        if re.fullmatch(r"https?://[^\s<>]+", answer):
            return f"<{answer}>"
        return "\n".join(map(markdown_text, answer.splitlines()))

    def _timing(self) -> str:
        dataset = self.statistics.whole.dataset
        if (dataset.segments.frames <= 1).all() and not present(dataset.segments.start_s).any():
            return "Each segment has a single frame, which is numbered 0."
        rates = np.unique(dataset.segment_fps)
        rate = f"{rates[0]:g}" if len(rates) == 1 else "fps"
        divided = "" if rate == "1" else f" / {rate}"
        text = (
            "Frames count from 0 within their segment. Frame k shows the moment "
            f"`start_s + (k + 0.5){divided}` seconds into the video, where "
            "`start_s` is the segment's start in `tables/segments.csv`."
        )
        if np.isnan(dataset.videos.fps).any():
            text += " Where the annotations state no `fps`, this assumes one frame a second."
        if np.isnan(dataset.segments.start_s).any():
            text += " Where `start_s` is blank, the annotations did not state it."
        return text

    def _drawn_by_models(self) -> list[str]:
        dataset = self.statistics.whole.dataset
        kinds = {
            TRACKED: "were drawn by a tracker, and not by a person",
            UNTOUCHED: "are starting boxes, which annotators were shown and left as they were",
        }
        return [
            f"**{count:,} of the {dataset.in_view.sum():,} public boxes in view {what}.** They "
            f'have `"{mark}": true` in the JSON files.'
            for mark, what in kinds.items()
            if (count := (dataset.boxes.marked(mark) & dataset.in_view).sum())
        ]

    def _quality(self) -> list[str]:
        items = "".join(f"- {line}\n" for line in self.quality)
        return ["## How the boxes were checked", items] if items else []

    def _doubts(self) -> list[str]:
        marks = self.statistics.whole.dataset.segments.cells(DOUBTFUL).astype(bool)
        text = (
            f"**Doubtful segments: {marks.sum():,} of {len(marks):,}.** Some of their boxes rest "
            "only on annotators who failed a check on known answers or never took one, and nobody "
            'has verified them. They have `"doubtful": true` in the JSON files, and a 1 in that '
            "column of `tables/segments.csv`."
        )
        return [text] if marks.any() else []

    def _files_table(self) -> Table:
        rows = [
            [
                annotation_path(split),
                f"The {split} split, {counted(len(each.dataset.videos), 'video')}"
                + (", without its boxes" if split == TESTING else ""),
            ]
            for split, each in self.statistics.subsets.items()
        ]
        rows += [
            [CLASS_FILE, "The classes, and the words of each"],
            ["tables/", "The same videos, segments, objects and boxes as CSV"],
            [f"{FOLDER}/", "Those tables by split, for Hugging Face's datasets.load_dataset"],
            ["figures/", "The figures below, and the numbers that they show"],
            ["croissant.json", "The files and tables, described for programs"],
            [SPLIT_HISTORY, "Every video's split, by a hash of its id, for later versions to keep"],
            ["SHA256SUMS", "Checksums, for sha256sum -c SHA256SUMS"],
        ]
        return Table("Files", ["Path", "Holds"], rows)

    def _use(self) -> list[str]:
        subsets = self.statistics.subsets
        commands = []
        if VALIDATION in subsets and len(subsets[VALIDATION].dataset.boxes):
            commands.append(
                f"ycbb score predictions.json --reference {annotation_path(VALIDATION)}"
            )
        if TESTING in subsets:
            reference = annotation_path(TESTING)
            commands.append(
                f"ycbb submit test_predictions.json -o entry.zip --reference {reference}"
            )
        block = "".join(f"{command}\n" for command in commands)
        return ["With the ycbb toolkit:", f"```sh\n{block}```"] if commands else []

    def _class_table(self) -> Table:
        counts = self.class_counts
        total = sum(counts.values(), Counter[str]())
        names = sorted(total, key=lambda name: (-total[name], name))
        rows = [[n, *(f"{own[n]:,}" for own in counts.values())] for n in names[:_MOST_CLASSES]]
        if rest := names[_MOST_CLASSES:]:
            sums = (sum(own[name] for name in rest) for own in counts.values())
            rows.append([f"{len(rest):,} other classes", *(f"{each:,}" for each in sums)])
        return Table("Objects by class", ["Class", *counts], rows)
