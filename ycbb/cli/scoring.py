"""`ycbb score` and `ycbb compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ycbb.cli import options as opt
from ycbb.cli.output import finish

if TYPE_CHECKING:
    from ycbb.scoring.evaluation import Evaluation

_REPORT_SLICES = ("size", "length", "word", "class", "recipe")


def evaluate_files(
    predictions: list[tuple[Path, str | None, int]],
    reference: Path | None,
    protocol: str,
    iou: float,
    vocabulary: Path | None,
    split: str | None,
) -> tuple[list["Evaluation"], set[str]]:
    """Evaluate each (file, coordinates, frame offset), and give the training split's phrases."""
    from ycbb.core.splits import only_split, training_phrases
    from ycbb.core.vocabulary import load_vocabulary
    from ycbb.formats.loading import load
    from ycbb.formats.parsing.source import Hints
    from ycbb.official import finding as official
    from ycbb.scoring.coordinates import Coordinates
    from ycbb.scoring.evaluation import evaluate
    from ycbb.scoring.protocols import protocol_named
    from ycbb.scoring.targets import Targets

    rules, classes = protocol_named(protocol, iou), load_vocabulary(vocabulary)
    conventions = [(path, Coordinates.parse(text, offset)) for path, text, offset in predictions]
    whole = load(reference or official.find_reference())
    targets = Targets.of(only_split(whole, split), rules, classes)
    hints = Hints(targets.reference, classes)
    evaluations = [evaluate(targets, load(path, hints), each) for path, each in conventions]
    return evaluations, training_phrases(whole) if split else set()


def score(
    predictions: opt.Predictions,
    reference: opt.Reference = None,
    protocol: opt.Protocol = "standard",
    iou: opt.Iou = 0.5,
    coordinates: opt.Coordinates = None,
    frame_offset: opt.FrameOffset = 0,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    ci: Annotated[
        bool, typer.Option("--ci", help="Add a 95% bootstrap interval over videos.")
    ] = False,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    per_class: Annotated[bool, typer.Option("--per-class", help="The same as --by class.")] = False,
    by: Annotated[
        list[str] | None,
        typer.Option(
            help="Slice by class, recipe, size, length, word, phrase-type or novelty. Repeatable."
        ),
    ] = None,
    misses: Annotated[
        bool, typer.Option("--misses", help="Add the kinds of miss, and accuracy against IoU.")
    ] = False,
    ap: Annotated[
        bool, typer.Option("--ap", help="Add COCO AP; the predictions need scores.")
    ] = False,
    out: Annotated[
        Path | None, opt.out_option("Write an HTML report with all of the analysis.")
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Score predictions against a reference.

    Example: ycbb score predictions.json --reference yc2_bb_val_annotations.json --ci
    """
    from ycbb.report.score_tables import detail_tables, headline_table, placement
    from ycbb.scoring.analysis.parts import Request, analyse

    (evaluation,), seen = evaluate_files(
        [(predictions, coordinates, frame_offset)], reference, protocol, iou, vocabulary, split
    )
    slices = [name.strip().lower() for text in by or () for name in text.split(",")]
    if per_class:
        slices.append("class")
    analysis = analyse(evaluation, Request(resamples * ci, seed, slices, misses, ap), seen)
    if out:
        from ycbb.core.files import write_file
        from ycbb.report.score_pages import score_page
        from ycbb.scoring.analysis.average_precision import has_scores

        scored = has_scores(evaluation.pairing.predictions) and not ap
        full = analyse(
            evaluation, Request(resamples, seed, [*slices, *_REPORT_SLICES], True, scored), seen
        )
        full.parts.update(
            {key: part for key, part in analysis.parts.items() if key not in full.parts}
        )
        write_file(out, score_page(full, predictions.name))
    tables = [headline_table(analysis), *detail_tables(analysis).values()]
    lines = filter(None, [placement(analysis), f"Signature: {analysis.score.signature}"])
    finish(analysis.to_dict(), json, [*tables, *lines], table)


def compare(
    a: Annotated[Path, typer.Argument(help="The predictions to compare against.")],
    b: Annotated[Path, typer.Argument(help="The other predictions. The difference is B less A.")],
    reference: opt.Reference = None,
    protocol: opt.Protocol = "standard",
    iou: opt.Iou = 0.5,
    coordinates: opt.Coordinates = None,
    coordinates_b: Annotated[
        str | None, typer.Option(help="B's coordinates, where they differ from A's.")
    ] = None,
    frame_offset: opt.FrameOffset = 0,
    frame_offset_b: Annotated[
        int | None, typer.Option(help="B's frame offset, where it differs from A's.")
    ] = None,
    split: opt.Split = None,
    vocabulary: opt.Vocabulary = None,
    resamples: opt.Resamples = 10_000,
    seed: opt.Seed = 0,
    out: Annotated[
        Path | None, opt.out_option("Write an HTML page, or the figure as .pdf or .png.")
    ] = None,
    table: opt.Style = opt.TableStyle.TEXT,
    json: opt.Json = False,
) -> None:
    """Give the paired difference between two sets of predictions, with its interval and p-value.

    Example: ycbb compare baseline.json ours.json --reference val.json -o gains.pdf
    """
    from dataclasses import asdict

    from ycbb.report.score_tables import comparison_tables
    from ycbb.scoring.analysis import comparison

    offset_b = frame_offset if frame_offset_b is None else frame_offset_b
    sides = [(a, coordinates, frame_offset), (b, coordinates_b or coordinates, offset_b)]
    (first, second), _ = evaluate_files(sides, reference, protocol, iou, vocabulary, split)
    result = comparison.compare(first, second, resamples, seed)
    names = (a.name, b.name) if a.name != b.name else (str(a), str(b))
    if out:
        from ycbb.core.files import write_file
        from ycbb.report.score_pages import changes_figure, comparison_page

        kind = out.suffix.lower()[1:]
        write_file(
            out,
            changes_figure(result, kind)
            if kind in ("pdf", "png")
            else comparison_page(result, names),
        )
    finish(
        asdict(result),
        json,
        [*comparison_tables(result, names), f"Signature: {result.signature}"],
        table,
    )
