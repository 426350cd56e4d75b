"""The options that many calls share, so that one idea has one name."""

from pathlib import Path
from typing import Annotated

from ycbb.core.options import Help, Section
from ycbb.formats.inputs import Data, StrPath

Captions = Annotated[Data | None, Help("A file with each segment's sentence, start and end.")]
Split = Annotated[str | None, Help("Use only this subset: training, validation or testing.")]
Seed = Annotated[int, Help("The seed of all random choices.")]
Vocabulary = Annotated[
    StrPath | None,
    Help(
        "A file that lists the classes, one to a line. Default: the data's own, or YC2-BB's 67.",
        typed_as=list[Path],
    ),
]
Reference = Annotated[
    Data | None,
    Help(
        "The file of true boxes. Default: $YCBB_REFERENCE, or else YC2-BB's validation file, as "
        "`ycbb download` fetches it."
    ),
]
Sample = Annotated[
    int | None,
    Help("Ask only this many questions, chosen at random. `ycbb score` then estimates the rest."),
]
Device = Annotated[str, Help("Where the model runs: auto, cpu, cuda or cuda:N.", Section.MACHINE)]
