"""Check predictions, and pack them for a leaderboard."""

from pathlib import Path
from typing import Unpack

from ycbb.core.benchmark import vocabulary_of
from ycbb.core.errors import counted
from ycbb.core.messages import Words, option
from ycbb.core.storage.files import protecting_inputs, write_file
from ycbb.core.storage.suffixes import suffix_of
from ycbb.formats.inputs import Data, StrPath, captioned
from ycbb.formats.official import locations
from ycbb.formats.yc2bb import submission_zip, writer
from ycbb.report.results import Result
from ycbb.scoring.loading import predictions_to_judge
from ycbb.scoring.methods import takes_reading
from ycbb.scoring.protocols import OWN_PROTOCOL, protocol_for
from ycbb.scoring.reading.options import Reading, ReadingOptions
from ycbb.scoring.submission import prepare


@takes_reading()
@protecting_inputs()
def submit(
    predictions: Data,
    out: StrPath,
    *,
    reference: Data | None = None,
    captions: Data | None = None,
    videos: StrPath | None = None,
    allow_missing: bool = False,
    protocol: str = OWN_PROTOCOL,
    vocabulary: StrPath | None = None,
    name: str | None = None,
    authors: str | None = None,
    link: str | None = None,
    supervision: str | None = None,
    proposals: str | None = None,
    **reading: Unpack[ReadingOptions],
) -> Result:
    """Check predictions against the public test file, and zip them unless some are missing.

    The method is described by `name`, `authors`, `link`, `supervision` and `proposals`.
    """
    from ycbb.leaderboard.method import describe

    suffix_of(out, [".zip"], "a submission", "`ycbb convert` writes other formats.")
    how = Reading.parse(**reading, videos=videos)
    told = {"supervision": supervision, "proposals": proposals}
    description = describe(None, Path(out).stem, name=name, authors=authors, link=link, **told)
    reference = locations.find_reference(locations.PUBLIC_TEST) if reference is None else reference
    wanted = captioned(reference, captions)
    rules, classes = protocol_for(wanted, protocol), vocabulary_of(wanted, vocabulary)
    given = predictions_to_judge(wanted, predictions, classes, how, rules)
    result = prepare(wanted, given, rules, classes, how)
    missing = [gap for own in result.gaps.values() for gap in own]
    lines: list[Words] = [
        own[0] + f", and {counted(len(own) - 1, f'other {kind}')}" * (len(own) > 1)
        for kind, own in result.gaps.items()
        if own
    ]
    lines += ["The JSON output lists every gap."] * (len(missing) > len(lines))
    slots = counted(result.slots, "object frame")
    gaps = f"{result.missing_slots:,} of {slots} are missing"
    if written := allow_missing or not missing:
        files = {
            submission_zip.SUBMISSION: writer.encode(result.dataset, versioned=False),
            submission_zip.DESCRIPTION: description.encode(),
        }
        write_file(Path(out), submission_zip.encode_zip(files))
        outcome = (
            f". {gaps}, and count as misses" if missing else f", with a prediction for all {slots}"
        )
        lines.append(f"Wrote {out}{outcome}.")
    else:
        remedy = "Add them, or fill them with misses using " + option("allow_missing", True) + "."
        lines.append(f"Nothing was written: {gaps}. " + remedy)
    facts = {"written": written, "slots": result.slots, "missing_slots": result.missing_slots}
    return Result(
        facts | {"missing": missing, "warnings": result.warnings},
        lines,
        written,
        dataset=result.dataset,
    )
