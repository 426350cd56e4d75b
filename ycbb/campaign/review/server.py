"""The review page's web server. It answers only on loopback, and only to those with its token."""

import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

import msgspec
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from ycbb.campaign.loading import Choices, Sources
from ycbb.campaign.options import PictureOptions
from ycbb.campaign.pages.pictures import Place
from ycbb.campaign.review.corrector import Edit
from ycbb.campaign.review.desk import Desk, Json
from ycbb.campaign.review.ledger import OUT_OF_DATE, Change
from ycbb.core.errors import InputError, counted
from ycbb.core.messages import as_flags, option
from ycbb.core.names import Key
from ycbb.quality.evidence import REVIEW
from ycbb.report.pages import page
from ycbb.report.results import Result, not_in_json, result
from ycbb.report.tables import Block

_LOOPBACK = "127.0.0.1"
_OWN_NAMES = _LOOPBACK, "localhost", "::1"
_MOST_REQUEST_BYTES = 32 * 2**20


class _SegmentChange(msgspec.Struct):
    version: str
    edit: Edit | None = None
    earlier: str | None = None


def _guard(app: Flask, token: str, nonce: str) -> None:
    @app.before_request
    def refuse_strangers() -> None:
        # Any port will do, since a tunnel may end on another. A foreign name is DNS rebinding.
        if urlsplit(f"//{request.host}").hostname not in _OWN_NAMES:
            abort(403, "This page is served only as localhost.")
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "Another site may not use this page.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that `ycbb review` printed, with its token.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; "
            "img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'"
        )
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(HTTPException)
    def explain_refusal(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or 500

    @app.errorhandler(msgspec.DecodeError)
    def explain_bad_request(error: Exception) -> tuple[Json, int]:
        return {"error": str(error)}, 400

    @app.errorhandler(InputError)
    def explain_stop(error: InputError) -> tuple[Json, int]:
        return {"error": as_flags(error.message)}, 409 if error.message.kind == OUT_OF_DATE else 422


def _segment() -> Key:
    return request.args.get("video", ""), request.args.get("segment", -1, int)


def _app_for(desk: Desk, token: str, decided: Event) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MOST_REQUEST_BYTES
    nonce = secrets.token_urlsafe(16)
    _guard(app, token, nonce)

    @app.get("/")
    def index() -> str:
        lead = f"Each step is saved at once, in {desk.folder}."
        return page("Review", lead, template="review.html", nonce=nonce)

    app.get("/news")(desk.news)
    app.get("/answers")(desk.answers)
    app.get("/answers/<key>")(desk.answer)
    app.get("/segments")(desk.segments)

    @app.post("/reopen")
    def reopen() -> Json:
        desk.reopen()
        return {}

    @app.post("/decisions")
    def decide() -> Json:
        saved = desk.decide(msgspec.json.decode(request.get_data(), type=list[Change]))
        decided.set()
        return saved

    @app.get("/segment")
    def segment() -> Json:
        return desk.segment(_segment())

    @app.post("/segment/<any(edit, confirm, restore):action>")
    def change_segment(action: str) -> Json:
        change = msgspec.json.decode(request.get_data(), type=_SegmentChange)
        if action == "restore":
            return desk.restore(_segment(), change.version, change.earlier)
        if (action == "edit") != (change.edit is not None):
            abort(400, "Only an edit has a box, and it must have one.")
        return desk.correct(_segment(), change.version, change.edit)

    @app.get("/picture")
    def picture() -> Response:
        found = desk.figures.picture((*_segment(), request.args.get("frame", -1, int)))
        if found is None:
            abort(404, "The campaign has no such picture.")
        return Response(found.jpeg, mimetype="image/jpeg")

    return app


class _QuietHandler(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        """Log nothing, since each address holds the token."""


class _Server:
    """Serves from one thread, and keeps decisions.csv up to date from another."""

    def __init__(self, desk: Desk, listener: socket.socket, token: str) -> None:
        self._desk = desk
        self._decided = Event()
        self.closed = Event()
        app = _app_for(desk, token, self._decided)
        self._http = make_server(
            _LOOPBACK, 0, app, threaded=True, request_handler=_QuietHandler, fd=listener.fileno()
        )
        Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        self._writer = Thread(target=self._keep_table_current, daemon=True)
        self._writer.start()

    def _keep_table_current(self) -> None:
        while self._decided.wait() and not self.closed.is_set():
            self._decided.clear()
            started = time.monotonic()
            self._rewrite_table()
            # In a large campaign, this leaves most of the time to the page.
            self.closed.wait(10 * (time.monotonic() - started))

    def _rewrite_table(self) -> None:
        with suppress(InputError):  # The log has every step, and every command reads it.
            self._desk.ledger.rewrite_table()

    def close(self) -> None:
        if self.closed.is_set():
            return
        self._http.shutdown()
        self.closed.set()
        self._decided.set()
        self._writer.join()
        self._rewrite_table()


@result
class Reviewing(Result):
    """The page is served until `close` is called, or a `with` block ends."""

    url: str
    """The page's address. Whoever has it, and can reach this machine's loopback, can decide."""
    folder: Path
    """Where the decisions are saved."""
    answers_to_review: int
    server: _Server = not_in_json()

    def _blocks(self) -> Iterator[Block]:
        port = urlsplit(self.url).port
        yield f"Open {self.url}"
        yield (
            f"{counted(self.answers_to_review, 'answer')} to review. Each step is saved at once, "
            f"in {self.folder}."
        )
        yield f"From another machine, first run: ssh -N -L {port}:{_LOOPBACK}:{port} THIS_MACHINE"
        yield "Stop with Ctrl+C. Then run `ycbb workers` before you pay anyone, and `ycbb merge`."

    def wait(self) -> None:
        """Block until the page is closed from another thread, or the program is interrupted."""
        while not self.server.closed.wait(0.5):
            pass

    def close(self) -> None:
        self.server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def serve(sources: Sources, choices: Choices, pictures: PictureOptions, port: int) -> Reviewing:
    token = secrets.token_urlsafe(24)

    def address_of(place: Place) -> str:
        query = dict(zip(("video", "segment", "frame"), place, strict=True), token=token)
        return f"/picture?{urlencode(query)}"

    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"the port {port} is taken, or may not be used",
            remedy="Choose another, or leave out " + option("port") + " to get a free one.",
        ) from error
    with listener:
        desk = Desk(sources, choices, pictures, address_of)
        state = desk.state
        return Reviewing(
            url=f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={token}",
            folder=desk.folder,
            answers_to_review=sum(each.decision == REVIEW for each in state.decisions),
            server=_Server(desk, listener, token),
            messages=[*state.review.warnings, *state.decided.warnings],
        )
