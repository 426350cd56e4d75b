"""Label Studio's API. The token goes to that one address, and into no message."""

import os
import re
import time
from collections.abc import Iterator
from itertools import count
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
import requests

from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Words, option

URL = "LABEL_STUDIO_URL"
TOKEN = "LABEL_STUDIO_API_KEY"
Shape = TypeVar("Shape")
_CONNECT_S = 10
_REPLY_S = 600
_RENEW_AFTER_S = 200
"""An access token is good for 300 s."""
_GO_ON = "What has been done is kept, so run the command again"
_NEW_TOKEN = f"Make a personal access token under Account & Settings, and put it in {TOKEN}."


class User(msgspec.Struct):
    id: int
    email: str | None = None


class Project(msgspec.Struct):
    id: int
    title: str | None = None
    description: str | None = None
    created_by: User | None = None


class _Projects(msgspec.Struct):
    results: list[Project]
    next: str | None = None


class _Access(msgspec.Struct):
    access: str


def _address(url: str | None) -> str:
    if not (url := (url or os.environ.get(URL, "")).strip()):
        remedy: Words = (
            "Give it as " + option("url") + f" or in {URL}, such as http://localhost:8080."
        )
        raise InputError("Label Studio's address is not known", remedy=remedy)
    match = re.fullmatch(r"(https?://[^/@?#\s]+)((?:/[^?#\s]*)?)([?#].*)?", url, re.IGNORECASE)
    if not match:
        remedy = "Write it as http://localhost:8080, with no name or password."
        raise InputError("Label Studio's address cannot be read", remedy=remedy)
    # People paste the address of the page that they have open.
    return match[1] + re.sub(r"/(projects|api|user)(/.*)?$", "", match[2]).rstrip("/")


class Server:
    def __init__(self, url: str | None) -> None:
        self.url = _address(url)
        self._token = os.environ.get(TOKEN, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            fault = "does not hold a token" if self._token else "is not set"
            raise InputError(f"{TOKEN} {fault}", remedy=_NEW_TOKEN)
        self._session = requests.Session()
        self._header = ""
        self._renewed = -float("inf")

    def close(self) -> None:
        self._session.close()

    def call(self, method: str, path: str, shape: type[Shape], **request: Any) -> Shape:
        if time.monotonic() - self._renewed > _RENEW_AFTER_S:
            self._sign_in()
        reply = self._send(method, path, self._header, **request)
        if reply.status_code == requests.codes.unauthorized:
            self._sign_in()
            reply = self._send(method, path, self._header, **request)
        return self._content(reply, shape)

    def projects(self) -> Iterator[Project]:
        for page in count(1):
            found = self.call("GET", "projects", _Projects, params={"page": page, "page_size": 100})
            yield from found.results
            if not (found.next and found.results):
                return

    def _sign_in(self) -> None:
        """A personal token is traded for one that expires. A legacy token is used as it is."""
        reply = self._send("POST", "token/refresh", None, json={"refresh": self._token})
        is_personal = reply.status_code not in (400, 401, 403, 404)
        access = self._content(reply, _Access).access if is_personal else None
        self._header = f"Bearer {access}" if access else f"Token {self._token}"
        self._renewed = time.monotonic()

    def _send(
        self, method: str, path: str, header: str | None, **request: Any
    ) -> requests.Response:
        def signed(prepared: requests.PreparedRequest) -> requests.PreparedRequest:
            prepared.headers.update({"Authorization": header} if header else {})
            return prepared

        try:
            return self._session.request(
                method,
                f"{self.url}/api/{path}",
                auth=signed,
                timeout=(_CONNECT_S, _REPLY_S),
                allow_redirects=False,
                **request,
            )
        except (requests.RequestException, ValueError) as error:
            cause = "Label Studio cannot be reached there"
            if isinstance(error, requests.exceptions.SSLError):
                cause = "no secure connection to Label Studio can be made"
            elif isinstance(error, requests.ReadTimeout):
                cause = f"Label Studio did not answer within {_REPLY_S} seconds"
            remedy = f"Check the address, and that it is running. {_GO_ON}."
            raise InputError(cause, file=self.url, remedy=remedy) from None

    def _content(self, reply: requests.Response, shape: type[Shape]) -> Shape:
        code = reply.status_code
        asked = f"{reply.request.method} {urlsplit(reply.url).path}"
        if code in (401, 403):
            raise InputError(
                f"Label Studio refuses the token in {TOKEN} (HTTP {code})",
                file=self.url,
                remedy=_NEW_TOKEN,
            )
        if reply.is_redirect:
            cause = (
                f"the server sends {asked} on to {quoted(self._told(reply.headers['location']))}"
            )
            raise InputError(cause, file=self.url, remedy="Give Label Studio's own address.")
        is_json = "json" in reply.headers.get("content-type", "")
        if code >= 500 or (not reply.ok and (is_json or code != 404)):
            said = f": {self._told(reply.text)[:400]}" if is_json else ""
            cause = f"Label Studio answered {asked} with HTTP {code}{said}"
            raise InputError(cause, file=self.url, remedy=f"{_GO_ON} once that is put right.")
        try:
            return msgspec.json.decode(reply.content if reply.ok else b"", type=shape)
        except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
            cause = f"the answer to {asked} is not Label Studio's (HTTP {code})"
            raise InputError(cause, file=self.url, remedy="Check the address.") from None

    def _told(self, text: str) -> str:
        for secret in filter(None, (self._token, self._header.partition(" ")[2])):
            text = text.replace(secret, "[the token]")
        return " ".join(text.split())
