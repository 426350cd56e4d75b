"""Read a pickle of plain values and sets.

`pickle.Unpickler` is not used, even with its globals restricted: a few bytes can make it allocate
gigabytes, or overflow the stack while it hashes a tuple. Here `pickletools` only splits the bytes
into opcodes, and nothing is imported or called.
"""

import pickletools
import warnings
from collections.abc import Iterable
from itertools import chain
from typing import Any

from ycbb.core.errors import ContentError, quoted
from ycbb.core.limits import MAX_NESTING
from ycbb.formats.parsing.source import Source

_LITERALS = frozenset(
    {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "FLOAT", "BINFLOAT"}
    | {"STRING", "BINSTRING", "SHORT_BINSTRING", "UNICODE", "BINUNICODE", "SHORT_BINUNICODE"}
    | {"BINBYTES", "SHORT_BINBYTES"}
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set, "EMPTY_TUPLE": tuple}
_SETS = {
    f"{module}.{kind.__name__}": kind
    for module in ("builtins", "__builtin__")
    for kind in (set, frozenset)
}
_TAKES = {"APPEND": 1, "SETITEM": 2, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_TAKES_TO_MARK = frozenset(
    {"APPENDS", "SETITEMS", "ADDITEMS", "LIST", "DICT", "TUPLE", "FROZENSET"}
)
_CONTAINERS = frozenset({list, dict, set, frozenset, tuple})
_FREE_VALUES = 100_000
_VALUES_A_BYTE = 4
"""A value may be referred to many times, so a small file can stand for a huge one."""
_MOST_WAITING = 20_000
"""Lists are filled a thousand values at a time, so a longer stack shows depth before its end."""
_REMEDY = (
    "Open it in Python, if you trust it, and give `ycbb.score` its boxes as an array or a "
    "DataFrame. Or save them as CSV."
)
_VATIC_REMEDY = "Export it again as text: `turkic dump SLUG -o SLUG.txt --merge`."


def remedy_for_pickle(source: Source) -> str:
    is_vatic = b"vision.annotations" in source.head or (
        b"xtl" in source.head and b"occluded" in source.head
    )
    return _VATIC_REMEDY if is_vatic else _REMEDY


def parse_pickle(source: Source) -> Any:
    machine = _Machine(source)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Of escapes in Python 2's text.
            value = machine.run()
    except ContentError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise machine.damaged() from None
    level = [value]
    for _ in range(MAX_NESTING + 1):
        if not (nested := [each for each in level if type(each) in _CONTAINERS]):
            return value
        machine.spend(sum(map(len, nested)))
        values = (each.values() for each in nested if type(each) is dict)
        level = list(chain(*nested, *values))
    raise machine.too_deep()


class _Machine:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.position = 0
        self.stack: list[Any] = []
        self.allowance = _FREE_VALUES + _VALUES_A_BYTE * len(source.data)
        self.measures: dict[int, tuple[int, int, object]] = {}
        """The depth and size of each hashable container by its id, and itself to keep that id."""

    def damaged(self) -> ContentError:
        remedy = "Write or download it again."
        place = f"byte {self.position}" if self.position else None
        return self.source.error("the pickle is cut short or damaged", place, remedy)

    def too_deep(self, or_else: str = "") -> ContentError:
        cause = f"the pickle is nested deeper than the limit of {MAX_NESTING}{or_else}"
        return self.source.error(cause)

    def spend(self, values: int) -> None:
        self.allowance -= values
        if self.allowance < 0:
            raise self.source.error("the pickle repeats its values past the limit of its size")

    def run(self) -> Any:
        if not self.source.data.rstrip().endswith(b"."):
            raise self.damaged()
        stack = self.stack
        marks: list[int] = []
        memo: dict[Any, Any] = {}
        for opcode, argument, position in pickletools.genops(self.source.data):
            name = opcode.name
            self.position = position or 0
            if name in _LITERALS:
                stack.append(argument)
            elif name in ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE"):
                memo[len(memo) if argument is None else argument] = stack[-1]
            elif name in ("GET", "BINGET", "LONG_BINGET"):
                stack.append(memo[argument])
                self.spend(self.measures.get(id(stack[-1]), (0, 0))[1])
            elif name == "MARK":
                marks.append(len(stack))
                if len(marks) > MAX_NESTING + 1:
                    raise self.too_deep()
            elif name in _TAKES or name in _TAKES_TO_MARK:
                start = -_TAKES[name] if name in _TAKES else marks.pop()
                items = stack[start:]
                del stack[start:]
                self._gather(name, items)
            elif name in _EMPTY:
                stack.append(_EMPTY[name]())
                if len(stack) > _MOST_WAITING:
                    raise self.too_deep(f", or has a tuple of over {_MOST_WAITING:,} values")
            elif name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            elif name not in ("PROTO", "FRAME", "STOP"):
                self._make_set(name, argument)
        (value,) = stack
        return value

    def _gather(self, name: str, items: list[Any]) -> None:
        stack = self.stack
        if name in ("APPEND", "APPENDS"):
            list.extend(stack[-1], items)
        elif name in ("SETITEM", "SETITEMS"):
            dict.update(stack[-1], zip(items[::2], items[1::2], strict=True))
        elif name == "ADDITEMS":
            set.update(stack[-1], items)
        elif name == "LIST":
            stack.append(items)
        elif name == "DICT":
            stack.append(dict(zip(items[::2], items[1::2], strict=True)))
        else:
            stack.append(self._measured(frozenset if name == "FROZENSET" else tuple, items))

    def _measured(self, kind: type, items: Iterable[Any]) -> Any:
        """Hashing recurses, so what can be hashed is held to the limits as it is made."""
        inner = [self.measures.get(id(item), (0, 1, None)) for item in items]
        depth = 1 + max((each[0] for each in inner), default=0)
        if depth > MAX_NESTING:
            raise self.too_deep()
        made = kind(items)
        self.measures[id(made)] = depth, 1 + sum(each[1] for each in inner), made
        return made

    def _make_set(self, name: str, argument: Any) -> None:
        """Before protocol 4, a set is written as a call of its type."""
        stack = self.stack
        place = f"byte {self.position}"
        if name in ("GLOBAL", "INST", "STACK_GLOBAL"):
            wanted = ".".join(stack[-2:]) if argument is None else argument.replace(" ", ".")
            if wanted not in _SETS or name == "INST":
                cause = f"the pickle names {quoted(wanted, 100)}, which ycbb never imports or runs"
                raise self.source.error(cause, place, remedy_for_pickle(self.source))
            stack[len(stack) - 2 * (argument is None) :] = [_SETS[wanted]]
        elif name == "REDUCE":
            arguments = stack.pop()
            kind = stack.pop()
            (items,) = arguments or ((),)
            if kind is not set and kind is not frozenset:
                raise self.damaged()
            self.spend(sum(self.measures.get(id(item), (0, 1))[1] for item in items))
            stack.append(self._measured(kind, items))
        else:
            cause = f"the pickle holds more than plain values and sets (the opcode {name})"
            raise self.source.error(cause, place, remedy_for_pickle(self.source))
