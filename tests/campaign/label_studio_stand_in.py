"""As much of Label Studio's API as `sync` uses, with the habits that were measured on 1.23.2.

Titles may repeat, an import is never checked for doubles, an upload fails once the project has a
config, and an export has only the users' ids.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import urlsplit

TOKEN = "personal-secret"
USERS = ["builder", "ada", "ben", "cy"]


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.projects, self.uploads, self.changes = {}, [], 0
        self.ids = count(1)
        self.lost_reply = None
        """The number of the change whose reply never arrives."""

    def titled(self, ending):
        (project,) = (each for each in self.projects.values() if each["title"].endswith(ending))
        return project

    def reply_to(self, method, path, body):
        _, id_, rest = re.fullmatch(r"([a-z]+)(?:/([0-9]+))?(/.*)?", path).groups()
        project = self.projects.get(int(id_ or 0))
        if path.startswith("tasks/"):
            tasks = (task for each in self.projects.values() for task in each["tasks"])
            next(task for task in tasks if task["id"] == int(id_)).update(json.loads(body))
            return 200, {}
        if path == "users":
            return 200, [{"id": k, "email": f"{n}@example.org"} for k, n in enumerate(USERS)]
        if path == "projects" and method == "GET":
            return 200, {"results": list(self.projects.values())}
        if path == "projects":
            id_, maker = (
                max(self.projects, default=0) + 1,
                {"id": 0, "email": "builder@example.org"},
            )
            self.projects[id_] = json.loads(body) | {"id": id_, "tasks": [], "created_by": maker}
            return 201, self.projects[id_]
        if path.startswith("import/file-upload"):
            return 200, {"file": self.uploads[int(path.rpartition("/")[2])]}
        if rest == "/export":
            return 200, project["tasks"]
        if rest == "/file-uploads":
            return 200, [{"file": f} for f in self.uploads if f.startswith(f"upload/{id_}/")]
        if method == "PATCH":
            project |= json.loads(body)
            return 200, project
        if name := re.search(rb'filename="(.*?)"', body):
            if "label_config" in project:
                return 400, {"detail": "Validation error"}
            self.uploads.append(f"upload/{id_}/{len(self.uploads):08x}-{name[1].decode()}")
            return 201, {"file_upload_ids": [len(self.uploads) - 1]}
        project["tasks"] += [
            task | {"annotations": [], "id": next(self.ids)} for task in json.loads(body)
        ]
        return 201, {}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        server, path = self.server, urlsplit(self.path).path.removeprefix("/api/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        code, reply = 401, {"detail": "Invalid token."}
        if path == "token/refresh":
            if json.loads(body)["refresh"] == TOKEN:
                code, reply = 200, {"access": "short-lived"}
        elif self.headers.get("Authorization") == "Bearer short-lived":
            code, reply = server.reply_to(self.command, path, body)
            server.changes += self.command != "GET"
            if self.command != "GET" and server.changes == server.lost_reply:
                return
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = respond  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def label_studio(monkeypatch):
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", TOKEN)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()
