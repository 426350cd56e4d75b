"""A command's options under headings, with the few that most people need first."""

from collections.abc import Iterator
from typing import Any

from typer.core import TyperCommand

_MOST_UNSORTED = 8
MAIN = "Options"
_WRITTEN = "How predictions are written"
_SECTIONS = {
    "More figures": "per_class by misses ap tubes boxes published floor",
    "The reference and its rules": "captions split vocabulary protocol iou skip_missing_videos",
    _WRITTEN: "coordinates frame_offset fps fill top_score as_given",
    "The same for one method": "fill_for top_score_for as_given_for",
    "Uncertainty": "resamples",
    "The method": "authors link supervision proposals",
    "Reading exports": "manifest size rescale worker_folders merge answer_column input_column",
    "Passing the gold": "allowed_misses miss_unit tolerance skip_contested bar confidence",
    "Pictures": "frames",
    "The model and the machine": "detector tracker precision resolution device workers compiled "
    "stream",
    "Output": "table json help",
}
_OWN_SECTIONS = {
    "score": {"Uncertainty": "seed", _WRITTEN: "videos"},
    "compare": {"Uncertainty": "seed", _WRITTEN: "videos"},
    "table": {"Uncertainty": "seed", "More figures": "iou", _WRITTEN: "videos"},
    "submit": {_WRITTEN: "videos"},
    "ask": {"Fine control": "family prompt all_frames concurrency max_tokens"},
    "tasks": {
        "Batches": "batch_size seed split",
        "Passing the gold": "iou",
        "The words to box": "vocabulary top",
        "Boxes to start from": "start_from one_box queue",
    },
    "import-vatic": {MAIN: "captions size", "Reading exports": "fps fill"},
    "convert": {MAIN: "captions", "Reading exports": "vocabulary", _WRITTEN: "videos"},
    "validate-worker": {
        "Passing the gold": "iou vocabulary start_from",
        "Pictures": "videos captions",
    },
    "workers": {"Passing the gold": "iou vocabulary start_from", "Pictures": "videos captions"},
    "merge": {
        "Passing the gold": "iou vocabulary start_from",
        "Verifying": "verified queue top verifier copies",
    },
    "diff": {MAIN: "tolerance", _WRITTEN: "videos"},
    "render": {MAIN: "boxes"},
    "ground": {MAIN: "fps", "Fine control": "threshold track vocabulary"},
    "track": {MAIN: "captions"},
    "extract": {
        MAIN: "captions split proposals vocabulary",
        "The model and the machine": "batch_size",
    },
    "predict": {MAIN: "split vocabulary"},
    "reproduce": {MAIN: "vocabulary"},
    "curve": {MAIN: "vocabulary"},
    "init": {"The site": "about data_link submit_to"},
    "train": {
        MAIN: "vocabulary",
        "Optimisation": "batch_size optimiser learning_rate momentum weight_decay clip_norm "
        "patience rate_factor frames proposals embedding_size",
        "The ranking models": "negatives encoder_layers dropout margin hinges loss_factor snippets "
        "attention_layers attention_heads attention_size attention_dropout confidence_size",
        "GroundeR": "supervision annotated attention_weight batch_norm spatial hidden_size "
        "min_word_count",
    },
}
"""Where a command files an option elsewhere than the others do."""


def sections_of(name: str, parameters: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    options = [each for each in parameters if each.param_type_name == "option"]
    tables = (_SECTIONS, _OWN_SECTIONS.get(name, {})) if len(options) > _MOST_UNSORTED else ()
    heading_of = {n: title for table in tables for title, own in table.items() for n in own.split()}
    titles = dict.fromkeys(
        [MAIN, *(t for t in _OWN_SECTIONS.get(name, ()) if t not in _SECTIONS), *_SECTIONS]
    )
    yield "Arguments", [each for each in parameters if each not in options]
    for title in titles:
        yield title, [each for each in options if heading_of.get(each.name, MAIN) == title]


class InSections(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, own in sections_of(self.name or "", self.get_params(ctx)):
            if rows := list(filter(None, (each.get_help_record(ctx) for each in own))):
                with formatter.section(title):
                    formatter.write_dl(rows)
