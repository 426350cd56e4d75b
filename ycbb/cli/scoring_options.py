"""The options of every command that takes predictions, as the library declares them."""

from pathlib import Path
from typing import Annotated, Any, TypedDict

from ycbb.cli import options as opt
from ycbb.cli.groups import Group
from ycbb.cli.options import about
from ycbb.scoring.methods import READING_OPTIONS, ReadingOptions
from ycbb.scoring.scorer import PROTOCOLS


class ProtocolOption(TypedDict, total=False):
    protocol: Annotated[
        str,
        about(
            f"The rules of scoring: {', '.join(PROTOCOLS)}. Default: the reference's own, "
            "or standard."
        ),
    ]


class RuleOptions(ProtocolOption, total=False):
    iou: Annotated[
        float,
        about(
            "The IoU that a box must exceed to be a hit. Default: the reference's own, or 0.5.",
            "--iou",
        ),
    ]


class ReferenceOptions(TypedDict, total=False):
    reference: opt.Reference
    captions: opt.Captions
    split: opt.Split
    vocabulary: opt.Vocabulary


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def for_one_method() -> dict[str, Any]:
    return {
        name: Annotated[kind, about(meaning, _flag(name))]
        for name, (kind, meaning) in READING_OPTIONS.items()
    }


def _for_several() -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, (kind, meaning) in READING_OPTIONS.items():
        if kind is bool:
            alone = about(f"Apply {_flag(name)} to this method only. Repeatable.", metavar="NAME")
            options[name] = for_one_method()[name]
            options[f"{name}_for"] = Annotated[list[str], alone]
        else:
            each = about(f"{meaning} NAME=VALUE sets it for one method.", metavar="[NAME=]VALUE")
            options[name] = Annotated[list[str], each]
    return options


Videos = Annotated[
    Path | None,
    about("The folder of videos, whose sizes --coordinates native needs."),
]
Reading = Annotated[ReadingOptions, Group(for_one_method())]
Readings = Annotated[dict[str, Any], Group(_for_several())]
