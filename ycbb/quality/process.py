"""How a dataset was annotated, in figures that name nobody. A merge states it for the card."""

import msgspec

from ycbb.core.dataset import Dataset
from ycbb.core.tables import PROCESS


class Process(msgspec.Struct, frozen=True):
    workers: int
    pass_rule: str | None
    """What each box had to do on the gold. None where nobody was checked."""
    passed: int
    """Workers who passed in some batch."""
    failed: int
    """Workers who failed in some batch, and passed in none."""
    accepted_by_person: int
    """Answers that a person accepted, although the gold did not."""
    agreement: float | None
    segments_without_boxes: int

    @classmethod
    def of(cls, dataset: Dataset) -> "Process | None":
        try:
            return msgspec.convert(dataset.extra.get(PROCESS), cls)
        except msgspec.ValidationError:
            return None

    @classmethod
    def states_a_check(cls, content: bytes) -> bool:
        """Whether this dataset's file says that its workers were checked against gold."""
        head = msgspec.defstruct("Head", [(PROCESS, cls)])
        try:
            return getattr(msgspec.json.decode(content, type=head), PROCESS).pass_rule is not None
        except msgspec.DecodeError:
            return False

    def stated_in(self, dataset: Dataset) -> Dataset:
        return dataset.replace(extra={**dataset.extra, PROCESS: msgspec.to_builtins(self)})
