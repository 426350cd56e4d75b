"""What only a person knows of a dataset. ycbb asks for each fact, and never fills one in."""

import datetime
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from ycbb.core.errors import InputError, in_words, quoted
from ycbb.core.limits import check_version
from ycbb.core.messages import Message, option
from ycbb.core.storage.files import decode, read_bytes

DETAILS = "details.yaml"
_VERSION = 1
Details = Mapping[str, str]
"""The answers that were given, by key."""


@dataclass(frozen=True)
class Question:
    key: str
    heading: str
    text: str
    croissant: str | None = None
    """The property that takes the answer."""


QUESTIONS = (
    Question("name", "Name", "What is the dataset called?", "name"),
    Question("description", "Purpose", "What is it, and what was it made for?", "description"),
    Question(
        "creators", "Creators", "Which people made it? Put semicolons between them.", "creator"
    ),
    Question("url", "Home page", "At which web address will it be?", "url"),
    Question("version", "Version", "Which version is this, such as 1.0.0?", "version"),
    Question("date", "Published", "On which day is it published, as YYYY-MM-DD?", "datePublished"),
    Question("licence", "Licence", "Under which licence? Give its name or address.", "license"),
    Question("citation", "Citation", "How should it be cited?", "citeAs"),
    Question(
        "videos",
        "The videos",
        "Where are the videos from, under what terms, and how does a user get them?",
        "rai:dataCollection",
    ),
    Question(
        "annotation",
        "Annotation",
        "Who drew the boxes, with what instructions, and how was their work checked?",
        "rai:dataAnnotationProtocol",
    ),
    Question("pay", "Pay", "How, and how much, were the annotators paid?"),
    Question(
        "consent",
        "Consent",
        "Did those filmed, and the annotators, consent? Was there an ethics review?",
    ),
    Question(
        "personal_information",
        "Personal information",
        "Can people be identified, or is anything else sensitive?",
        "rai:personalSensitiveInformation",
    ),
    Question("uses", "Uses", "Which uses is it fit for, and which not?", "rai:dataUseCases"),
    Question("biases", "Biases", "Who or what is over- or under-represented?", "rai:dataBiases"),
    Question(
        "limitations", "Limitations", "What errors and gaps are known?", "rai:dataLimitations"
    ),
    Question(
        "maintenance",
        "Maintenance",
        "Who keeps it, how are they reached, and how will corrections be announced?",
        "rai:dataReleaseMaintenancePlan",
    ),
)
_OTHER_SPELLINGS = {"license": "licence"}


def blank_form() -> str:
    head = (
        "# Answer under each key, indented, and run `ycbb release` again. Answers are published\n"
        "# in README.md and croissant.json. What you leave empty is marked in the card as a gap.\n"
        f"format_version: {_VERSION}\n"
    )
    return head + "".join(f"\n# {each.text}\n{each.key}: |\n  \n" for each in QUESTIONS)


@dataclass(frozen=True)
class Form:
    answers: Details
    path: Path
    """Where the gaps are to be answered."""
    copies: dict[Path, bytes]
    """Forms to write with the release. None replaces one that has answers."""
    warnings: list[Message]


def form_for(
    private: Path, given: Path | None, previous: Path | None, campaign: Path | None
) -> Form:
    """Take the first form with answers: given, this release's, the last one's, the campaign's."""
    home = (campaign or private) / DETAILS
    others = [folder / DETAILS for folder in (private, previous, campaign) if folder]
    source, answers = _first_with_answers([given] if given else filter(Path.exists, others))
    if source and source.resolve() in ((private / DETAILS).resolve(), home.resolve()):
        return Form(answers, given or source, {}, [])

    copies = {}
    if source and not (home.exists() and _has_answers(home)):
        copies[home] = _text_of(source).encode()
    elif not home.exists():
        copies[home] = blank_form().encode()
    warnings = _about_carrying_over(source, answers, previous, home) if not given else []
    return Form(answers, given or home, copies, warnings)


def _first_with_answers(paths: Iterable[Path]) -> tuple[Path | None, Details]:
    for path in paths:
        if answers := read_details(path):
            return path, answers
    return None, {}


def _about_carrying_over(
    source: Path | None, answers: Details, previous: Path | None, home: Path
) -> list[Message]:
    if previous and source:
        text = f"The answers in {source} were carried over to {home}."
        if repeated := [key for key in ("version", "date") if key in answers]:
            text += f" Change the {in_words(repeated, 'and')} there, and release again."
        return [Message("answers carried over", text)]
    if previous and not (previous / DETAILS).exists():
        words = (
            f"There is no {previous / DETAILS}, so the earlier release's answers were not "
            "carried over. Name that file with " + option("details") + "."
        )
        return [Message("no earlier answers", words)]
    return []


def _text_of(path: Path) -> str:
    """A blank form that was read may be replaced by a filled one."""
    return decode(read_bytes(path, protect=False), path)


def _has_answers(path: Path) -> bool:
    return path.read_bytes().replace(b"\r\n", b"\n") != blank_form().encode()


def read_details(path: Path) -> Details:
    try:
        # Nodes hold every value as it was typed, so that version 1.10 is not 1.1.
        root = yaml.compose(_text_of(path), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"not valid YAML: {getattr(error, 'problem', 'it cannot be read')}",
            file=path,
            place=mark and f"line {mark.line + 1}",
            remedy="Write `key: |`, and the answer on the lines below it, indented with spaces.",
        ) from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise InputError("expected lines of `key: answer`", file=path)
    answers: dict[str, str] = {}
    for name, value in root.value if root else ():
        key = str(name.value).strip().lower()
        key = _OTHER_SPELLINGS.get(key, key)
        text = _text(value)
        if key == "format_version":
            check_version(int(text) if text and text.isdecimal() else text, _VERSION, "form", path)
        elif fault := _fault(key, text, answers):
            raise InputError(fault, file=path, place=f"line {name.start_mark.line + 1}")
        elif text:
            answers[key] = text
    return answers


def _text(node: yaml.Node) -> str | None:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    if not all(isinstance(item, yaml.ScalarNode) for item in items):
        return None
    return "; ".join(item.value.strip() for item in items if not item.tag.endswith(":null"))


def _fault(key: str, text: str | None, earlier: Details) -> str | None:
    keys = [question.key for question in QUESTIONS]
    if key not in keys:
        return f"there is no key {quoted(key)}; the keys are {', '.join(keys)}"
    if text is None:
        return f"{key} must be text"
    if not text:
        return None
    if key in earlier:
        return f"{key} is answered twice"
    if key == "url" and not re.fullmatch(r"https?://\S+", text, re.IGNORECASE):
        return f"url must be an http or https address, not {quoted(text)}"
    if key == "date" and not _is_day(text):
        return f"date must be a day as YYYY-MM-DD, not {quoted(text)}"
    return None


def _is_day(text: str) -> bool:
    try:
        return datetime.date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
