"""A Label Studio of our own on loopback, which calls nobody, and its users."""

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import requests

_QUIET = {"LATEST_VERSION_CHECK": "false", "COLLECT_ANALYTICS": "false"}
_QUIET |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
_PATIENCE_S = 600


@contextmanager
def running(program: Path, data: Path) -> Iterator[str]:
    """Its address."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    data.mkdir(parents=True, exist_ok=True)
    command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1"]
    command += ["--port", str(port), "--data-dir", data]
    environment = os.environ | _QUIET | {"LABEL_STUDIO_BASE_DATA_DIR": str(data)}
    with (data / "server.log").open("w") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + _PATIENCE_S
        while not _answers(url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Label Studio did not start:\n{Path(log.name).read_text()}")
            time.sleep(1)
        yield url
    finally:
        server.terminate()
        server.wait()


def _answers(url: str) -> bool:
    with suppress(requests.ConnectionError), requests.Session() as session:
        session.trust_env = False
        return session.get(f"{url}/health", timeout=60).ok
    return False


class User:
    """Signed up through the form, as a worker is."""

    def __init__(self, url: str, email: str) -> None:
        self.url, self.email, self.session = url, email, requests.Session()
        self.session.trust_env = False
        self.session.get(f"{url}/user/signup/")
        form = {"email": email, "password": secrets.token_hex(12), "allow_newsletters": "false"}
        form["csrfmiddlewaretoken"] = self.session.cookies["csrftoken"]
        self.session.post(f"{url}/user/signup/", data=form).raise_for_status()
        self.id = self.call("GET", "current-user/whoami")["id"]

    def call(self, method: str, path: str, body: Any = None) -> Any:
        reply = self.session.request(method, f"{self.url}/api/{path}", json=body)
        if not reply.ok:
            raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text[:2000]}")
        return reply.json()

    def next_task(self, project: int) -> Any:
        """What the labelling page would show this user next, or None."""
        reply = self.session.get(f"{self.url}/api/projects/{project}/next")
        if reply.status_code == HTTPStatus.NOT_FOUND:
            return None
        reply.raise_for_status()
        return reply.json()
