"""Results as Ultralytics writes them, where an image's id is its file's stem."""

from collections import Counter
from collections.abc import Sequence

from ycbb.core.dataset import Dataset
from ycbb.core.names import frame_name
from ycbb.formats.building.classes import Classes
from ycbb.formats.building.images import Address
from ycbb.formats.coco.numbering import Id, Numbering
from ycbb.formats.parsing.source import Source


def numbering_by_name(
    source: Source, reference: Dataset, usual: Numbering, rows: Sequence[tuple[Id, Id]]
) -> Numbering | None:
    """Number the reference by stems, if only that fits these pairs of an image and a category."""
    ids = {str(image) for image, _ in rows}
    if ids <= set(map(str, usual.images)) and b'"file_name"' not in source.head:
        return None
    by_stem: dict[Id, Address] = {}
    for address in usual.images.values():
        is_still = reference.segments.frames[reference.segment_rows[address[:2]]] <= 1
        by_stem[frame_name(*address).removesuffix(".jpg")] = address
        if is_still and address[1] == 0:
            stem = address[0]
            by_stem |= {
                stem: address,
                (stem.lstrip("0") or "0") if stem.isdigit() else stem: address,
            }
    if not ids <= by_stem.keys():
        return None
    images = {image: by_stem[image] for image in ids}
    classes = reference.origin.detail(Classes)
    if not classes or not classes.names:
        return Numbering(dict(sorted(images.items())), usual.categories)
    first = _first_class(source, reference, classes.names, [(images[str(i)], c) for i, c in rows])
    return Numbering(dict(sorted(images.items())), dict(enumerate(classes.names, first)))


def _first_class(
    source: Source, reference: Dataset, names: list[str], rows: list[tuple[Address, Id]]
) -> int:
    """Its releases differ in whether classes count from 0 or from 1."""
    used = {str(category) for _, category in rows}
    if b'"label"' in source.head or "0" in used or str(len(names)) in used:
        return int("0" not in used)
    keys = reference.segment_keys
    present = set(
        zip((keys[s] for s in reference.track_segment), reference.tracks.label, strict=True)
    )
    fits = Counter[int]()
    for first in (0, 1):
        name_of = {str(number): name for number, name in enumerate(names, first)}
        fits[first] = sum((at[:2], name_of.get(str(c))) in present for at, c in rows)
    if max(fits.values()) <= 2 * min(fits.values()):
        raise source.error(
            "nothing tells whether category_id counts from 0 or from 1",
            remedy='Give each result its class\'s name, as "label".',
        )
    return int(fits[1] > fits[0])
