"""Share a value among the processes of torchrun."""

from typing import Any

from torch import distributed


def from_all_ranks(value: Any) -> list[Any]:
    """In the order of the ranks. Every process must call it."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values
