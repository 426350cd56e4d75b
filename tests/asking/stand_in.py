"""A server on loopback that knows each picture, and answers in a family's form with its true boxes.

The forms are written from each family's published output, and share no code with ycbb's reader.
"""

import base64
import io
import json
import re
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

from ycbb.core.vocabulary import load_vocabulary
from ycbb.video.media_folder import MediaFolder
from ycbb.video.sampling import FrameSource

MODELS = {
    "qwen2-vl": "Qwen/Qwen2-VL-7B-Instruct",
    "qwen2.5-vl": "qwen2.5vl:7b",
    "qwen3-vl": "Qwen/Qwen3-VL-8B-Instruct",
    "gemini": "models/gemini-2.5-flash",
    "internvl": "OpenGVLab/InternVL3-8B",
    "deepseek-vl2": "deepseek-ai/deepseek-vl2-tiny",
    "glm": "zai-org/GLM-4.5V",
    "paligemma": "google/paligemma2-3b-mix-448",
    "florence-2": "microsoft/Florence-2-large",
    "molmo": "allenai/Molmo-7B-D-0924",
    "molmo-2": "allenai/Molmo2-8B",
    "kimi-vl": "moonshotai/Kimi-VL-A3B-Instruct",
    "plain": "our-own-model",
}
_ASKED = re.compile(
    r'(?:every|the|query) "(.*?)"|(?:ref\|?|start\|)>(.*?)<|(?:^detect |GROUNDING>)(.*)'
)


def written(family, label, boxes, size):
    """`boxes` are fractions of the picture, which has this size."""

    def scaled(extent, order=(0, 1, 2, 3)):
        return [
            np.rint(np.multiply(box, extent))[list(order)].astype(int).tolist() for box in boxes
        ]

    def as_json(key, values):
        return f"```json\n{json.dumps([{key: box, 'label': label} for box in values])}\n```"

    if family == "molmo-2":
        return in_a_clip(family, label, [(None, boxes)], size)
    if family == "kimi-vl":
        return str(np.round(boxes, 3).tolist())
    if family == "molmo":
        pairs = (
            f'x{k}="{50 * (b[0] + b[2]):.1f}" y{k}="{50 * (b[1] + b[3]):.1f}"'
            for k, b in enumerate(boxes, 1)
        )
        return (
            f'<points {" ".join(pairs)} alt="{label}">{label}</points>'
            if boxes
            else "There are none."
        )
    y_first, corners = (1, 0, 3, 2), "<|box_start|>({},{}),({},{})<|box_end|>"
    return {
        "qwen2-vl": f"<|object_ref_start|>{label}<|object_ref_end|>"
        + "".join(corners.format(*box) for box in scaled(1000)),
        "qwen2.5-vl": as_json("bbox_2d", scaled([round(side / 28) * 28 for side in size] * 2)),
        "qwen3-vl": as_json("bbox_2d", scaled(1000)),
        "gemini": as_json("box_2d", scaled(1000, y_first)),
        "internvl": f"<ref>{label}</ref><box>{scaled(1000)}</box>",
        "deepseek-vl2": f"<|ref|>{label}<|/ref|><|det|>{scaled(999)}<|/det|>",
        "glm": f"<think>I see it.</think><|begin_of_box|>{scaled(1000)}<|end_of_box|>",
        "paligemma": " ; ".join(
            "".join(f"<loc{min(n, 1023):04}>" for n in box) + f" {label}"
            for box in scaled(1024, y_first)
        ),
        "florence-2": label + "".join(f"<loc_{min(int(1000 * n), 999)}>" for b in boxes for n in b),
        "plain": as_json("box", scaled(1000)),
    }[family]


def in_a_clip(family, label, frames, size):
    """`frames` has the text before each picture, and that picture's boxes."""
    if family == "molmo-2":
        entries = (
            f"{k} "
            + " ".join(
                f"{n} {500 * (b[0] + b[2]):03.0f} {500 * (b[1] + b[3]):03.0f}"
                for n, b in enumerate(boxes, 1)
            )
            for k, (_, boxes) in enumerate(frames, 1)
            if boxes
        )
        coords = ";".join(entries)
        return f'<points coords="{coords}">{label}</points>' if coords else "There are none."
    entries = []
    for mark, boxes in frames:
        single = written(
            family if family in ("qwen2.5-vl", "qwen3-vl", "gemini") else "plain",
            label,
            boxes,
            size,
        )
        if family == "gemini":
            moment = {"timestamp": mark}
        elif family == "internvl":
            moment = {"frame": int(mark.strip("Frame: "))}
        else:
            moment = {"time": float(mark[1:].split()[0])}
        entries += [moment | each for each in json.loads(single.strip("`json"))]
    return f"```json\n{json.dumps(entries)}\n```"


def _thumbnail(picture):
    return np.asarray(picture.resize((16, 16), Image.Resampling.BOX), float).ravel()


class Oracle:
    """Finds a picture among a reference's frames by its look."""

    def __init__(self, reference, folder):
        source, self.boxes, thumbnails = FrameSource(reference, MediaFolder(folder)), [], []
        labels = list(map(load_vocabulary().name_of, reference.tracks.label[reference.boxes.track]))
        for video in range(len(reference.videos)):
            for segment, frame, picture in source.pictures(video, source.wanted(video)):
                here = (reference.box_segment == segment) & (reference.boxes.frame == frame)
                size = np.tile(source.size(video, picture), 2)
                rows = np.flatnonzero(here & reference.visible)
                self.boxes.append([(labels[k], reference.boxes.xyxy[k] / size) for k in rows])
                thumbnails.append(_thumbnail(picture))
        self._thumbnails = np.array(thumbnails)

    def reply(self, family, pictures, marks, prompt):
        name = load_vocabulary().name_of(label := "".join(_ASKED.findall(prompt)[-1]))
        found = []
        for picture in pictures:
            frame = np.abs(self._thumbnails - _thumbnail(picture)).sum(axis=1).argmin()
            found.append([box for own, box in self.boxes[frame] if own == name])
        if marks:
            return in_a_clip(family, label, list(zip(marks, found, strict=True)), pictures[0].size)
        return written(family, label, found[0], pictures[0].size)


class StandIn(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, oracle, key=None, delay_s=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.oracle, self.key, self.delay_s = oracle, key, delay_s
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.last, self.lock = 0, None, threading.Lock()
        self.answered = Counter()
        self.mishap = lambda number, body: None
        """May give a status, headers and a body in place of the answer, or the word "cut off"."""

    def respond(self, path, authorization, body):
        with self.lock:
            self.requests, self.last = self.requests + 1, body
            mishap = self.mishap(self.requests, body)
        family = next((k for k, name in MODELS.items() if name == body["model"]), None)
        if self.key and authorization != f"Bearer {self.key}":
            return 401, {}, {"error": {"message": f"Incorrect API key provided: {authorization}"}}
        if path.partition("?")[0] != "/v1/chat/completions" or not family:
            return 404, {}, {"error": {"message": "The model does not exist."}}
        if mishap and mishap != "cut off":
            return mishap
        started, content = time.monotonic(), body["messages"][-1]["content"]
        *marks, prompt = (part["text"] for part in content if "text" in part)
        urls = tuple(part["image_url"]["url"] for part in content if "image_url" in part)
        reply = "[]"
        if self.oracle:
            data = (base64.b64decode(url.removeprefix("data:image/jpeg;base64,")) for url in urls)
            reply = self.oracle.reply(
                family, [Image.open(io.BytesIO(d)) for d in data], marks, prompt
            )
            self.answered[hash(urls), prompt] += not mishap
        time.sleep(max(self.delay_s - (time.monotonic() - started), 0))
        choice = {"message": {"content": reply}, "finish_reason": "stop"}
        if mishap:
            choice = {
                "message": {"content": reply[: len(reply) * 2 // 3 if len(marks) > 1 else 14]},
                "finish_reason": "length",
            }
        return (
            200,
            {},
            {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}},
        )


def busy_now_and_then(number, _):
    if number % 13 == 3:
        return 429, {"Retry-After": "0"}, {"error": {"message": "Slow down."}}
    if number % 17 == 5:
        return 503, {}, {"error": {"details": [{"retryDelay": "0.01s"}]}}
    return "cut off" if number % 19 == 2 else None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.last_headers, self.server.last_path = self.headers, self.path
        code, headers, reply = self.server.respond(self.path, self.headers["Authorization"], body)
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(oracle, **options):
    with StandIn(oracle, **options) as server:
        server.handle_error = lambda *_: None  # A client that was killed has closed its socket.
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
