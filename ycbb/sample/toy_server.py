"""A toy chat server for the drawn clips of `ycbb sample`. It finds each object by its colour.

Run `python toy_server.py [PORT]`. It has OpenAI's chat API, and two models: toy-sharp looks at
the whole picture, and toy-blurry only at a thumbnail of it.
"""

import base64
import io
import json
import re
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

COLOURS = {
    "tomato": (215, 40, 40),
    "egg": (250, 215, 60),
    "cucumber": (40, 140, 60),
    "carrot": (245, 130, 20),
    "pan": (50, 50, 55),
    "bowl": (40, 90, 200),
    "plate": (160, 80, 190),
}
WIDTHS = {"toy-sharp": 360, "toy-blurry": 36}


def reply(picture: Image.Image, prompt: str, width: int) -> str:
    """The box around the pixels of the named object's colour, in thousandths of the picture."""
    word = next((each for each in re.findall(r'"(\w+)"', prompt) if each in COLOURS), None)
    if word is None:
        return "[]"
    size = width, round(width * picture.height / picture.width)
    pixels = np.asarray(picture.convert("RGB").resize(size, Image.Resampling.BOX), int)
    rows, columns = np.nonzero(np.abs(pixels - COLOURS[word]).sum(axis=2) < 50)
    if not len(rows):
        return "[]"
    left, right = np.percentile(columns, (0.5, 99.5))
    top, bottom = np.percentile(rows, (0.5, 99.5))
    box = np.array([left, top, right + 1, bottom + 1]) / (size * 2) * 1000
    return json.dumps([{"label": word, "box": box.round().astype(int).tolist()}])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        image, text = request["messages"][-1]["content"]
        data = base64.b64decode(image["image_url"]["url"].partition(",")[2])
        answer: object = {"error": {"message": f"The models are {' and '.join(WIDTHS)}."}}
        if width := WIDTHS.get(request["model"]):
            content = reply(Image.open(io.BytesIO(data)), text["text"], width)
            answer = {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}
        self.send_response(200 if width else 404)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 64
    try:
        server = ThreadingHTTPServer(("127.0.0.1", int([*sys.argv, "8123"][1])), Handler)
    except (OSError, OverflowError, ValueError) as error:
        sys.exit(f"That port cannot be used ({error}). Give another: python {sys.argv[0]} 8124")
    print(f"Serving at http://127.0.0.1:{server.server_port}/v1. Press Ctrl+C to stop.", flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_forever()
