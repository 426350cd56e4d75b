"""A list of classes that a file refers to by their numbers."""

from ycbb.core.origin import Detail


class Classes(Detail, frozen=True):
    names: list[str]
    keypoint_values: int = 0
    """How many follow each box."""
