"""Check predictions, and pack them for a leaderboard."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import counted
from ycbb.core.messages import option
from ycbb.core.options import Help, Section, check_keywords, output
from ycbb.core.storage.files import write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.formats import options as opt
from ycbb.formats.inputs import Data, StrPath, captioned
from ycbb.formats.official import locations
from ycbb.formats.yc2bb import submission_zip, writer
from ycbb.report.results import WithBoxes, not_in_json, public_call, result
from ycbb.report.tables import Block
from ycbb.scoring.loading import predictions_to_judge
from ycbb.scoring.protocols import ProtocolName, protocol_for
from ycbb.scoring.reading.options import NativeVideos, Reading, ReadingOptions
from ycbb.scoring.submission import prepare


class MethodOptions(TypedDict, total=False):
    name: Annotated[str | None, Help("The method's name.")]
    authors: Annotated[str | None, Help("Who made the method.", Section.METHOD)]
    link: Annotated[
        str | None, Help("An http or https address of its paper or code.", Section.METHOD)
    ]
    supervision: Annotated[
        str | None, Help("What it learned from: weak, semi, full or zero-shot.", Section.METHOD)
    ]
    proposals: Annotated[str | None, Help("Where its region proposals came from.", Section.METHOD)]


class SubmitOptions(MethodOptions, ReadingOptions, total=False): ...


@result
class Submitted(WithBoxes):
    written: bool
    slots: int
    """How many object frames the reference asks for."""
    missing_slots: int
    missing: list[str]
    """A sentence for each gap."""
    gaps: Mapping[str, Sequence[str]] = not_in_json()
    out: StrPath = not_in_json()

    @property
    def ok(self) -> bool:
        return self.written

    def _blocks(self) -> Iterator[Block]:
        for kind, own in self.gaps.items():
            if len(own) > 1:
                yield f"{own[0]}, and {counted(len(own) - 1, f'other {kind}')}"
            else:
                yield from own
        if any(len(own) > 1 for own in self.gaps.values()):
            yield "The JSON output lists every gap."
        slots = counted(self.slots, "object frame")
        gaps = f"{self.missing_slots:,} of {slots} are missing"
        if not self.written:
            remedy = "Add them, or fill them with misses using " + option("allow_missing", True)
            yield f"Nothing was written: {gaps}. " + remedy + "."
        elif self.missing:
            yield f"Wrote {self.out}. {gaps}, and count as misses."
        else:
            yield f"Wrote {self.out}, with a prediction for all {slots}."


@public_call
def submit(
    predictions: Data,
    out: Annotated[StrPath, output("The zip to write.")],
    *,
    reference: Annotated[
        Data | None,
        Help(
            "The file that lists what to predict. Default: $YCBB_REFERENCE, else the public test "
            "file from `ycbb download`."
        ),
    ] = None,
    allow_missing: Annotated[
        bool, Help("Pack the predictions even if some are missing. Those count as misses.")
    ] = False,
    captions: opt.Captions = None,
    protocol: ProtocolName = None,
    vocabulary: opt.Vocabulary = None,
    videos: NativeVideos = None,
    **options: Unpack[SubmitOptions],
) -> Submitted:
    """Check predictions against the public test file, and zip them unless some are missing."""
    from ycbb.leaderboard.method import describe

    check_keywords(options, SubmitOptions)
    suffix_of(out, [".zip"], "a submission", "`ycbb convert` writes other formats.")
    reading = Reading.among(options, videos)
    method: dict[str, Any] = {name: options.get(name) for name in MethodOptions.__annotations__}
    description = describe(None, Path(out).stem, **method)
    if reference is None:
        reference = locations.find_reference(locations.PUBLIC_TEST)
    wanted = captioned(reference, captions)
    rules = protocol_for(wanted, protocol)
    classes = vocabulary_of(wanted, vocabulary)
    given = predictions_to_judge(wanted, predictions, classes, reading, rules)
    packed = prepare(wanted, given, rules, classes, reading)
    missing = [gap for own in packed.gaps.values() for gap in own]
    may_write = allow_missing or not missing
    if may_write:
        files = {
            submission_zip.SUBMISSION: writer.encode(packed.dataset, versioned=False),
            submission_zip.DESCRIPTION: description.encode(),
        }
        write_file(Path(out), submission_zip.encode_zip(files))
    return Submitted(
        written=may_write,
        slots=packed.slots,
        missing_slots=packed.missing_slots,
        missing=missing,
        gaps=packed.gaps,
        dataset=packed.dataset,
        out=out,
        messages=packed.warnings,
    )
