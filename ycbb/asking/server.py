"""One call to a server with OpenAI's chat API. The key goes to that address, and nowhere else."""

import base64
import os
import random
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec
import requests
from PIL import Image
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from ycbb.asking.models import CallResult
from ycbb.core.errors import InputError, quoted
from ycbb.core.messages import Words, option
from ycbb.formats.replies.families import Family
from ycbb.video.images import as_jpeg

URL = "OPENAI_BASE_URL"
KEY = "OPENAI_API_KEY"
_CONNECT_S = 10
_REPLY_S = 600
_LONGEST_WAIT_S = 600
_TRIES = 8
_JPEG_QUALITY = 95
_BUSY = 408, 409, 425, 429
_SPENT = re.compile("per.?day|insufficient_quota", re.IGNORECASE)
_TOO_MANY_PICTURES = re.compile(r"(?i)too many images|at most [0-9]+ image|max\w* .{0,20}images")
_BAD_KEY = re.compile("api.?key", re.IGNORECASE)
_MODERATED = re.compile("moderat|flagged|content.?(policy|filter)|safety", re.IGNORECASE)
SYSTEM = "system"


class _Message(msgspec.Struct):
    content: str | list[dict[str, Any]] | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Part(msgspec.Struct):
    error: Any = None
    choices: list["_Part"] | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


def _address(url: str | None) -> tuple[str, str]:
    """Return the address, and apart from it the query, which may hold a key."""
    example = "such as http://localhost:8000/v1"
    if not (url := (url or os.environ.get(URL, "")).strip()):
        remedy: Words = "Give it as " + option("url") + f" or in {URL}, {example}."
        raise InputError("the server's address is not known", remedy=remedy)
    if not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?(\?[^#\s]*)?", url, re.IGNORECASE):
        remedy = f"Write a plain one, {example}, and put any key in {KEY}."
        raise InputError("the server's address cannot be read", remedy=remedy)
    base, _, query = url.partition("?")
    return base.rstrip("/").removesuffix("/chat/completions"), query


class Server:
    """A `Model` that any number of threads may call."""

    def __init__(
        self,
        url: str | None,
        model: str,
        family: Family,
        stop: threading.Event,
        settings: Mapping[str, Any],
    ) -> None:
        """`settings` are fields of the request, and the system prompt."""
        self.url, self._query = _address(url)
        self._model = model
        self._stop = stop
        self._key = os.environ.get(KEY, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"{KEY} does not hold a key", remedy="Check it for stray characters.")
        self._fields: dict[str, Any] = (
            {"skip_special_tokens": False} if family.has_special_tokens else {}
        )
        self._fields |= {name: value for name, value in settings.items() if name != SYSTEM}
        self._system = settings.get(SYSTEM)
        self.refused: set[str] = set()
        self._limit_field = "max_tokens"
        self._has_answered = False
        self._own = threading.local()

    def packed(self, picture: Image.Image) -> str:
        """Decoded pictures that waited in many threads would scatter the heap as a run went on."""
        jpeg = base64.b64encode(as_jpeg(picture, _JPEG_QUALITY)).decode()
        return f"data:image/jpeg;base64,{jpeg}"

    def __call__(
        self, pictures: Sequence[str], marks: Sequence[str], prompt: str, max_tokens: int
    ) -> CallResult:
        body = {"model": self._model, "messages": self._messages(pictures, marks, prompt)}
        fault = "the run was stopped"
        tries = 0
        while tries < _TRIES and not self._stop.is_set():
            fields = {name: v for name, v in self._fields.items() if name not in self.refused}
            fields[self._limit_field] = max_tokens
            response = self._post(body | fields)
            wait_s = None
            status = None if isinstance(response, str) else _status_of(response)
            if isinstance(response, str):
                fault = response
            elif status == 200:
                return self._with_request(self._said(response), fields)
            elif status in (400, 422) and self._adapted(response.text, fields):
                continue
            else:
                fault = f"HTTP {status}: {self._without_key(response.text)[:300]}"
                wait_s = _asked_wait_s(response)
                self._refuse_hopeless(response, fault, wait_s)
                if status and status < 500 and status not in _BUSY:
                    return self._with_request(CallResult(error=fault), fields)
            # A fault that is not the server's load seldom passes by itself.
            tries += 2 if status == 500 else 1
            if tries < _TRIES:
                # Calls that were turned away together should not come back together.
                own_s = min(2 ** (tries - 1), 60) * random.uniform(0.25, 0.5)
                self._stop.wait(own_s if wait_s is None else wait_s)
        return CallResult(error=fault)

    def _messages(self, pictures: Sequence[str], marks: Sequence[str], prompt: str) -> list[Any]:
        content: list[Any] = []
        for index, picture in enumerate(pictures):
            if marks:
                content.append({"type": "text", "text": marks[index]})
            content.append({"type": "image_url", "image_url": {"url": picture}})
        user = {"role": "user", "content": [*content, {"type": "text", "text": prompt}]}
        return [{"role": "system", "content": self._system}, user] if self._system else [user]

    def _with_request(self, said: CallResult, fields: dict[str, Any]) -> CallResult:
        said.sent = fields
        said.refused = sorted(self._fields.keys() - fields.keys()) or None
        return said

    def _post(self, body: dict[str, Any]) -> requests.Response | str:
        def signed(request: requests.PreparedRequest) -> requests.PreparedRequest:
            if self._key:
                request.headers["Authorization"] = f"Bearer {self._key}"
            if self._key and "api-version=" in self._query:  # As Azure takes it.
                request.headers["api-key"] = self._key
            return request

        session: requests.Session = getattr(self._own, "session", None) or requests.Session()
        self._own.session = session
        try:
            response = session.post(
                f"{self.url}/chat/completions",
                params=self._query,
                data=msgspec.json.encode(body),
                headers={"Content-Type": "application/json"},
                auth=signed,
                timeout=(_CONNECT_S, _REPLY_S),
                allow_redirects=False,
            )
        except requests.ReadTimeout:
            return f"no reply came within {_REPLY_S} seconds"
        except (requests.RequestException, ValueError) as error:
            if self._has_answered or "Connection aborted" in str(error):
                return "the connection was lost"
            remedy = "Check the address, and that the server is running."
            raise InputError(
                "no server can be reached there", file=self.url, remedy=remedy
            ) from None
        self._has_answered = True
        return response

    def _adapted(self, complaint: str, sent: dict[str, Any]) -> bool:
        """Servers differ in the fields that they take, and name the one that they refuse."""
        if "max_completion_tokens" in complaint and "max_tokens" in sent and "support" in complaint:
            self._limit_field = "max_completion_tokens"
            return True
        refused = [
            name
            for name in ("temperature", "skip_special_tokens")
            if name in sent and name in complaint
        ]
        self.refused.update(refused)
        return bool(refused)

    def _refuse_hopeless(
        self, response: requests.Response, fault: str, wait_s: float | None
    ) -> None:
        code = _status_of(response)
        text = response.text
        if _MODERATED.search(text) and code in (400, 403):
            return
        if code == 401 or (code in (400, 403) and _BAD_KEY.search(text)):
            cause = f"the server refuses the key in {KEY}" if self._key else f"{KEY} is not set"
            remedy: Words = f"Put a key for this server in {KEY}."
        elif code in (404, 405) or response.is_redirect:
            cause = f"the server has no model {quoted(self._model)} at this address"
            remedy = (
                "Check "
                + option("model")
                + ", and "
                + option("url")
                + (", which usually ends in /v1" if not urlsplit(self.url).path else "")
                + "."
            )
        elif code in (400, 413) and _TOO_MANY_PICTURES.search(text):
            cause = "the server takes fewer pictures in one call"
            remedy = "Give its limit as " + option("window") + "."
        elif (
            code == 402
            or (code == 429 and _SPENT.search(text) and "retry-after" not in response.headers)
            or (wait_s or 0) > _LONGEST_WAIT_S
        ):
            cause = "the server's quota is spent for now"
            remedy = "Try again later."
        else:
            return
        raise InputError(f"{cause} ({fault})", file=self.url, remedy=remedy)

    def _said(self, response: requests.Response) -> CallResult:
        try:
            completion = msgspec.json.decode(response.content, type=_Completion)
            choice = completion.choices[0]
            usage = completion.usage or _Usage()
        except (msgspec.MsgspecError, IndexError, UnicodeDecodeError):
            return CallResult(
                error=f"not a chat completion: {self._without_key(response.text)[:300]}"
            )
        message = choice.message
        tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
        if message.refusal and not message.content:
            return CallResult(None, "refusal", f"the model refused: {message.refusal}", *tokens)
        text = message.content or ""
        text = text if isinstance(text, str) else "".join(str(p.get("text", "")) for p in text)
        if isinstance(reasoning := message.reasoning or message.reasoning_content, str):
            is_over = text or choice.finish_reason != "length"
            closing = "</think>" if is_over else ""
            text = f"<think>{reasoning}{closing}{text}"
        text = text.replace(self._key, "[the key]") if len(self._key) > 11 else text
        return CallResult(text, choice.finish_reason or "stop", None, *tokens)

    def _without_key(self, text: str) -> str:
        # A server may repeat it with its marks escaped, as for JSON or an address.
        spelt = (c if c.isalnum() else rf"(?:\\*{re.escape(c)}|%..|\\u....)" for c in self._key)
        return " ".join(re.sub("".join(spelt) or "(?!)", "[the key]", text).split())


def _status_of(response: requests.Response) -> int:
    """Return 200 for a reply. A router may send its provider's error under that status."""
    if not response.ok or response.is_redirect:
        return response.status_code
    try:
        body = msgspec.json.decode(response.content, type=_Part)
    except (msgspec.MsgspecError, UnicodeDecodeError):
        return 200
    if not (error := body.error or next((each.error for each in body.choices or ()), None)):
        return 200
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch("[45][0-9]{2}", code) else 500


def _asked_wait_s(response: requests.Response) -> float | None:
    """Read the wait from the usual header, OpenAI's own, or the body as Gemini writes it."""
    headers = response.headers
    if in_body := re.search(r"retryDelay\W{1,9}([0-9]{1,9}(?:\.[0-9]+)?)s", response.text):
        return float(in_body[1])
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) * unit_s
    with suppress(InvalidHeader, KeyError):
        return Retry().parse_retry_after(headers["retry-after"])
    return None
