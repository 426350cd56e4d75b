"""Send the batches that Label Studio lacks, and fetch every answer.

Each step first asks the server what it has, so a run that was killed can simply be repeated.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import msgspec

from ycbb.campaign.bundles.batches import key_of
from ycbb.campaign.bundles.tools import OPEN_TO_ALL
from ycbb.campaign.folder import EXPORTS, Folder, Round
from ycbb.campaign.label_studio.projects import RECORD, places, projects_of
from ycbb.campaign.label_studio.server import Project, Server, User
from ycbb.core.errors import InputError, counted, listed
from ycbb.core.messages import Message
from ycbb.core.names import hash_of
from ycbb.core.progress import steps
from ycbb.core.storage.files import read_bytes
from ycbb.core.storage.guard import (
    write_editable,
)
from ycbb.core.tables import GOLD
from ycbb.formats.label_studio.layouts import STAMP_KEY
from ycbb.formats.label_studio.writer import CLIPS, LOCAL_FILES, encode_tasks
from ycbb.formats.parsing.json_documents import parse_json_as
from ycbb.formats.parsing.source import Source
from ycbb.report.results import Result, data_frame, not_in_json, result
from ycbb.report.tables import Block, Table

if TYPE_CHECKING:
    import pandas as pd

Json = dict[str, Any]
_TASKS_AT_ONCE = 200
_LONGEST_TITLE = 50
_EVERYONE = 10_000
"""More workers than will ever answer one batch."""
_MARK = "ycbb campaign"
_ANSWER_KEYS = "id", "result", "was_cancelled", "lead_time", "created_at", "updated_at"
_DELETED = "deleted_in_label_studio"


class _Task(msgspec.Struct):
    data: Json
    annotations: list[Json] = []
    predictions: list[Any] = []
    id: int | None = None

    @property
    def key(self) -> str | None:
        """The task's key, or None for one that ycbb did not make."""
        stamp = self.data.get(STAMP_KEY)
        return repr((stamp.get("video"), stamp.get("segment"))) if isinstance(stamp, dict) else None


class _Upload(msgspec.Struct):
    file: str


class _Uploaded(msgspec.Struct):
    file_upload_ids: list[int]


@result
class Synced(Result):
    """Its table has a row for each project."""

    sent: int
    """How many tasks were sent."""
    received: int
    """How many answers are new, or have changed."""
    projects: list[Json]
    next_command: str = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        rows = [
            [p["title"], f"{p['tasks']:,}", f"{p['answers']:,}", p["url"]] for p in self.projects
        ]
        yield Table("Projects", ["Project", "Tasks", "Answers", "Address"], rows)
        yield (
            f"Sent {counted(self.sent, 'task')}, and received "
            f"{counted(self.received, 'new answer')}. `{self.next_command}` says what to do next."
        )

    def to_pandas(self) -> "pd.DataFrame":
        return data_frame(self.projects)


@dataclass
class _Tally:
    sent: int = 0
    received: int = 0
    projects: list[Json] = field(default_factory=list)
    warnings: list[Message] = field(default_factory=list)


def sync(folder: Folder, url: str | None) -> Synced:
    if folder.record.tool != "label-studio":
        raise InputError(
            "this campaign is for CVAT, to which ycbb does not connect",
            file=folder.path,
            remedy=f"Export each finished project from CVAT into {folder.path / EXPORTS}.",
        )
    with closing(Server(url)) as server:
        return _Sync(folder, server).run()


class _Sync:
    def __init__(self, folder: Folder, server: Server) -> None:
        self.folder = folder
        self.server = server
        self.done = _Tally()
        self.projects = sorted(server.projects(), key=lambda each: each.id)
        self.emails = {each.id: each.email for each in server.call("GET", "users", list[User])}
        self.record = projects_of(folder)

    def run(self) -> Synced:
        for round_ in self.folder.rounds:
            self._refuse_another_copy(round_)
        self._remember()  # Its id must outlast a kill before any project bears it.
        for round_ in self.folder.rounds:
            for batch, place in steps(places(self.folder, round_).items(), "Syncing batches"):
                self._batch(round_, batch, place)
        if self.done.sent:
            self.done.warnings.append(Message("open to all", OPEN_TO_ALL))
        done = self.done
        return Synced(
            sent=done.sent,
            received=done.received,
            projects=done.projects,
            next_command=self.folder.command("status"),
            messages=done.warnings,
        )

    def _mark(self, place: str) -> str:
        return f"{_MARK} {self.record.id}, {place}."

    def _refuse_another_copy(self, round_: Round) -> None:
        """Two clones of a campaign may each have made a round of this name."""
        for batch, place in places(self.folder, round_).items():
            marked = [p for p in self.projects if self._mark(place) in (p.description or "")]
            if marked and place not in self.record.sent:
                ours = {task.key for task in _read(round_.homes[batch] / "tasks.json", list[_Task])}
                if {task.key for task in self._export(marked[0])} - {*ours, None}:
                    raise InputError(
                        f"another copy of this campaign has sent other tasks as {place}",
                        file=self.folder.path,
                        remedy="Go on with that copy, or bring this one up to date from it.",
                    )

    def _remember(self, **changes: Any) -> None:
        self.record = self.record.model_copy(
            update=changes | {"format_version": self.record.VERSION}
        )
        self.record.write(self.folder.path / RECORD)

    def _title(self, plain: str, round_: Round, place: str) -> str:
        """Name a project after the campaign and its batch, within Label Studio's limit."""
        is_later_gold = place.endswith(f"/{GOLD}")
        own = f"{plain} of {round_.name}" if is_later_gold else plain
        campaign = self.folder.title[: max(_LONGEST_TITLE - len(own) - 1, 0)]
        return f"{campaign} {own}".strip()[:_LONGEST_TITLE]

    def _send_the_rest(
        self, project: Project, place: str, settings: Json, tasks: list[_Task], there: list[_Task]
    ) -> None:
        keys = {task.key for task in there}
        self._send(project, settings, [task for task in tasks if task.key not in keys])
        builder = project.created_by.email if project.created_by else None
        builders = sorted({*self.record.builders, *filter(None, [builder])})
        uncapped = [each for each in self.record.uncapped if each != place]
        self._remember(sent=[*self.record.sent, place], builders=builders, uncapped=uncapped)

    def _batch(self, round_: Round, batch: str, place: str) -> None:
        if round_.is_withdrawn and place not in self.record.sent:
            return
        home = round_.homes[batch]
        mark = self._mark(place)
        settings = _read(home / "project.json", Json)
        tasks = _read(home / "tasks.json", list[_Task])
        plain = str(settings.get("title") or batch)
        title = self._title(plain, round_, place)
        saved = self.folder.path / EXPORTS / f"label-studio/{place}.json"
        project = self._find(mark, {plain, title}, tasks)
        if project is None and place in self.record.sent:
            if not round_.is_withdrawn and (batch != GOLD or not saved.is_file()):
                self.done.warnings.append(_gone(place, self.folder))
            return
        if project is None:
            for task in tasks:
                self._clip(task)
            # With our config in place, Label Studio refuses the clips.
            body = {"title": title, "description": mark}
            project = self.server.call("POST", "projects", Project, json=body)
        there = self._export(project)
        if place not in self.record.sent:
            self._send_the_rest(project, place, settings, tasks, there)
        elif lacking := {task.key for task in tasks} - {task.key for task in there}:
            self.done.warnings.append(
                Message(
                    "tasks missing",
                    f"The project {project.title} lacks {counted(len(lacking), 'task')} of "
                    f"{place}. To send them again, remove {place} from "
                    f"{self.folder.path / RECORD}.",
                )
            )
        if batch != GOLD and place not in self.record.uncapped:
            self._uncap_gold(project, round_, batch)
            self._remember(uncapped=[*self.record.uncapped, place])
        answers = self._receive(saved, place, there)
        if batch == GOLD and answers:
            self.done.warnings += self._about_gold(project, answers, len(tasks))
        address = f"{self.server.url}/projects/{project.id}"
        facts = {"batch": batch, "title": project.title, "url": address}
        self.done.projects.append(facts | {"tasks": len(tasks), "answers": sum(map(len, answers))})

    def _uncap_gold(self, project: Project, round_: Round, batch: str) -> None:
        """A project stops offering a task that has its answers, but late joiners need gold."""
        gold = {
            repr(key_of(row)) for row in round_.rows if row["batch"] == batch and row.get("gold")
        }
        for task in self._export(project) if gold else ():
            if task.key in gold and task.id is not None:
                body = {"overlap": _EVERYONE, "is_labeled": False}
                self.server.call("PATCH", f"tasks/{task.id}", Json, json=body)

    def _find(self, mark: str, titles: set[str], tasks: list[_Task]) -> Project | None:
        """One that was made by hand, or has lost its mark, is known by its title and tasks."""
        marked = (each for each in self.projects if mark in (each.description or ""))
        alike = (
            each
            for each in self.projects
            if each.title in titles and _MARK not in (each.description or "")
            if _stamps(self._export(each)) == _stamps(tasks)
        )
        return next(marked, None) or next(alike, None)

    def _export(self, project: Project) -> list[_Task]:
        query = {"exportType": "JSON", "download_all_tasks": "true"}
        return self.server.call("GET", f"projects/{project.id}/export", list[_Task], params=query)

    def _clip(self, task: _Task) -> tuple[str, Path]:
        """The key of the task's data that names its clip or picture, and that file."""
        key = "video" if "video" in task.data else "image"
        name = unquote(str(task.data.get(key)).removeprefix(LOCAL_FILES)).removeprefix(f"{CLIPS}/")
        path = self.folder.path / CLIPS / Path(name).name
        if not path.is_file():
            remedy = "Restore it, or run the `ycbb tasks` command that made the campaign again."
            raise InputError("this clip is missing", file=path, remedy=remedy)
        return key, path

    def _send(self, project: Project, settings: Json, tasks: list[_Task]) -> None:
        if not tasks:
            return
        server = self.server
        at = f"projects/{project.id}"
        uploads = server.call("GET", f"{at}/file-uploads", list[_Upload], params={"all": "true"})
        # The server puts a random word and a hyphen before each name.
        uploaded = {each.file.rpartition("-")[2]: each.file for each in uploads}
        bodies = []
        for task in steps(tasks, "Uploading clips"):
            key, path = self._clip(task)
            content = path.read_bytes()
            if (name := hash_of(content)[:20] + path.suffix) not in uploaded:
                request: Json = {"params": {"commit_to_project": "false"}}
                request["files"] = {"file": (name, content)}
                (number,) = server.call(
                    "POST", f"{at}/import", _Uploaded, **request
                ).file_upload_ids
                uploaded[name] = server.call("GET", f"import/file-upload/{number}", _Upload).file
            data = task.data | {key: f"/data/{uploaded[name]}"}
            bodies.append({"data": data, "predictions": task.predictions})
        own = {key: value for key, value in settings.items() if key not in ("title", "description")}
        server.call("PATCH", at, Project, json=own)
        for start in range(0, len(bodies), _TASKS_AT_ONCE):
            server.call("POST", f"{at}/import", Json, json=bodies[start : start + _TASKS_AT_ONCE])
        self.done.sent += len(bodies)

    def _receive(self, path: Path, place: str, there: list[_Task]) -> list[list[Json]]:
        """Each answered task's answers. One that the server has lost since is kept."""
        known = {task.key: task for task in (_read(path, list[_Task]) if path.is_file() else ())}
        old = {repr(a.get("id")): a for task in known.values() for a in task.annotations}
        new: dict[str | None, dict[str, Json]] = {key: {} for key in known}
        for task in there:
            for answer in map(self._named, task.annotations if task.key else ()):
                known.setdefault(task.key, task)
                new.setdefault(task.key, {})[repr(answer["id"])] = answer
                self.done.received += answer != old.get(repr(answer["id"]))
        deleted = 0
        for key, task in known.items():
            for answer in task.annotations:
                if (id_ := repr(answer.get("id"))) in old and id_ not in new[key]:
                    deleted += _DELETED not in answer
                    new[key][id_] = answer | {_DELETED: True}
        if deleted:
            self.done.warnings.append(
                Message(
                    "answers deleted",
                    f"{counted(deleted, 'answer')} in {place} have been deleted in Label Studio, "
                    "which any user can do. The campaign keeps them; reject one in decisions.csv "
                    "to drop it.",
                )
            )
        answers = {
            key: [own[id_] for id_ in sorted(own)] for key, own in sorted(new.items(), key=str)
        }
        if answers:
            content = [
                {"data": known[key].data, "annotations": own} for key, own in answers.items()
            ]
            write_editable(path, encode_tasks(content), noun="export")
        return list(answers.values())

    def _named(self, answer: Json) -> Json:
        user = answer.get("completed_by")
        if isinstance(user, int):
            user = {"id": user, "email": self.emails.get(user)}
        return {key: answer.get(key) for key in _ANSWER_KEYS} | {"completed_by": user}

    def _about_gold(
        self, project: Project, answers: list[list[Json]], tasks: int
    ) -> Iterator[Message]:
        users = (each["completed_by"] for own in answers for each in own)
        authors = {str(user.get("email") or user.get("id")) for user in users if user}
        if others := sorted(authors - set(self.record.builders)):
            yield Message(
                "gold by others",
                f"The gold in {project.title} has answers by {listed(others)}, who did not "
                "make the project. Where its maker has given no answer, theirs is the gold, "
                "unless they also answer a batch.",
            )
        elif len(answers) >= tasks:
            yield Message(
                "gold is readable",
                f"The campaign now has the gold. Delete the project {project.title} in Label "
                "Studio, since every worker can read it.",
            )


def _read(path: Path, shape: Any) -> Any:
    return parse_json_as(Source(str(path), read_bytes(path, protect=False)), shape)


def _stamps(tasks: list[_Task]) -> list[bytes]:
    return sorted(msgspec.json.encode(task.data.get(STAMP_KEY), order="sorted") for task in tasks)


def _gone(place: str, folder: Folder) -> Message:
    return Message(
        "project gone",
        f"The project of {place} is not on this server, so it was deleted or is on another. Its "
        f"answers so far are kept. To send it again, remove it from {folder.path / RECORD}.",
        examples=(place,),
        noun="batch",
    )
