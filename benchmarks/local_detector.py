"""`ask --local` with the real OWL-ViT on the stills, against the pipeline of transformers."""

import time
from collections import defaultdict
from collections.abc import Iterator

import transformers

import ycbb
from benchmarks.measuring import Context, Row
from ycbb.baselines.features.detectors.base import DEFAULT, PLAIN_PROMPT
from ycbb.core.names import frame_name

NEEDS_DATA = True
_ZERO_SHOT_PLAIN = 0.619


def run(context: Context) -> Iterator[Row]:
    frames = context.data / "stills/frames"
    reference = context.data / "stills/validation.json"
    out = context.work / "detected.jsonl"
    out.unlink(missing_ok=True)
    started = time.perf_counter()
    ycbb.ask(frames, out, model=DEFAULT, local=True, reference=reference)
    ours = time.perf_counter() - started
    accuracy = ycbb.score(reference, out).micro_box_accuracy
    yield Row("micro box accuracy", accuracy, at_least=_ZERO_SHOT_PLAIN - 0.02)

    texts = defaultdict(set)
    for row in ycbb.load(out).to_pandas().itertuples():
        file = frames / frame_name(row.video, row.segment, row.frame)
        texts[str(file)].add(PLAIN_PROMPT.format(row.label))
    started = time.perf_counter()
    pipeline = transformers.pipeline("zero-shot-object-detection", DEFAULT)
    for file, own in texts.items():
        pipeline(file, candidate_labels=sorted(own), threshold=0, top_k=1)
    theirs = time.perf_counter() - started
    detail = f"{len(texts) / ours:.2f} against {len(texts) / theirs:.2f}, with loading"
    yield Row("frames a second / the pipeline's", theirs / ours, detail, at_least=2)
