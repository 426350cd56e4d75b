"""Read CVAT's XML 1.1: a task, job or project of videos, or a set of images."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from ycbb.core.arrays import Floats, Ints, objects
from ycbb.core.combine import combine
from ycbb.core.dataset import Dataset
from ycbb.core.errors import counted
from ycbb.core.limits import MAX_FRAME
from ycbb.core.names import is_clip_name, stem_of
from ycbb.core.tables import Boxes
from ycbb.formats.building.images import Image, from_images
from ycbb.formats.building.outlines import enclosing_boxes, rotated_corners
from ycbb.formats.building.parts import PartOfVideo, in_own_frames
from ycbb.formats.building.task_metadata import TaskMetadata
from ycbb.formats.building.track_xml import corners_of, flags_of, shapes_of, tracks_of
from ycbb.formats.cvat.shape_mode import with_shapes_linked
from ycbb.formats.cvat.stamping import stamp_of, stamped
from ycbb.formats.parsing.source import Place, Source
from ycbb.formats.parsing.xml_documents import parse_xml

_SHAPES = ("box", "polygon")


@dataclass(frozen=True)
class _Task:
    """The frames shown are range(start, stop, step)."""

    element: Element
    start: int
    stop: int
    step: int
    worker: str | None
    stamp: TaskMetadata | None


def read(source: Source) -> Dataset:
    root = parse_xml(source)
    tracks = root.findall("track")
    images = root.findall("image")
    if tracks and any(map(len, images)):
        remedy = 'Export as "CVAT for video 1.1" or "CVAT for images 1.1".'
        raise source.error("the file mixes tracks and annotated images", remedy=remedy)
    tracks = [track for track in tracks if not len(track) or any(s.tag in _SHAPES for s in track)]
    tasks = root.findall("meta/project/tasks/task")
    element = next(
        (e for tag in ("task", "job") for e in root.iterfind(f"meta/{tag}")), Element("task")
    )
    assignee = root.findtext("meta/project/assignee/username") or None
    if images and not tracks:
        dataset = _image_tasks(source, images, tasks, element, assignee)
    elif tasks:
        dataset = _project(source, [_task(source, task, assignee) for task in tasks], tracks)
    else:
        size = root.find("meta//original_size")
        dataset = _clip(source, _task(source, element), size, tracks, 0, None)
    return _with_unread_counted(source, root, dataset)


def _with_unread_counted(source: Source, root: Element, dataset: Dataset) -> Dataset:
    parents = *root.findall("track"), *root.findall("image")
    tags = Counter(shape.tag for each in parents for shape in each if shape.tag not in _SHAPES)
    others = {f"{tag}_shapes": count for tag, count in tags.items()}
    unread = [counted(count, f"{tag} shape") for tag, count in tags.items()]
    usual = "version", "meta", "track", "image"
    unread += dict.fromkeys(f"<{each.tag}>" for each in root if each.tag not in usual)
    dataset = source.accounted_for(dataset, unread)
    return dataset.replace(origin=dataset.origin.adding(set_aside=others))


def _task(source: Source, element: Element, assignee: str | None = None) -> _Task:
    """`assignee` is the project's, who has a copy of a batch to themselves."""
    found = re.search(r"step\s*=\s*([0-9]+)", element.findtext("frame_filter") or "")
    texts = [
        element.findtext("start_frame") or 0,
        element.findtext("size") or 0,
        found[1] if found else 1,
    ]
    values = source.numbers(texts, "start_frame, size or step", lambda _: "meta")
    start, size, step = source.whole(values, "start_frame, size or step", lambda _: "meta").tolist()
    step = max(step, 1)
    stop = start + (size - 1) * step + 1 if size else 0
    source.whole(np.array([stop]), "the frame count", lambda _: "meta", high=MAX_FRAME + 1)
    stamp = stamp_of(source, element)
    worker = element.findtext("assignee/username") or (assignee if stamp else None)
    return _Task(element, start, stop, step, worker, stamp)


def _project(source: Source, tasks: list[_Task], tracks: list[Element]) -> Dataset:
    """A project numbers frames on from one task to the next within a subset."""
    ids = [task.element.findtext("id") for task in tasks]
    for number, track in enumerate(tracks):
        if track.get("task_id") not in ids and len(tasks) > 1:
            raise source.error("its task_id is none of the project's tasks", f"track {number}")
    names = _task_names([task.element for task in tasks])
    clips = []
    offsets = Counter[str | None]()
    for task, key, name in zip(tasks, ids, names, strict=True):
        own = [track for track in tracks if track.get("task_id", key) == key]
        subset = task.element.findtext("subset")
        clip = _clip(source, task, task.element.find("original_size"), own, offsets[subset], name)
        clips.append(in_own_frames(clip) if is_clip_name(name) else clip)
        offsets[subset] += task.stop + task.step - 1
    return combine(clips)


def _task_names(tasks: list[Element]) -> list[str]:
    """Tasks of one name are told apart by id, unless the name is a segment's: those are answers."""
    names = [task.findtext("name") or f"task {task.findtext('id')}" for task in tasks]
    return [
        name if names.count(name) == 1 or is_clip_name(name) else f"{name} ({task.findtext('id')})"
        for name, task in zip(names, tasks, strict=True)
    ]


def _clip(
    source: Source,
    task: _Task,
    size: Element | None,
    elements: list[Element],
    offset: int,
    name: str | None,
) -> Dataset:
    sides = (None, None) if size is None else (size.findtext("width"), size.findtext("height"))
    video = task.stamp.video_row if task.stamp else source.size(*sides, "meta")
    track, shapes, place = shapes_of(
        [[s for s in e if s.tag in _SHAPES] for e in elements], "track"
    )
    frame = source.frames([shape.get("frame") for shape in shapes], place)
    if frame.min(initial=MAX_FRAME) >= offset + task.start:
        frame = frame - offset
    sizes = np.broadcast_to(
        [video.get("width", np.nan), video.get("height", np.nan)], (len(shapes), 2)
    )
    boxes = _boxes(source, track, shapes, place, sizes).replace(frame=frame)
    # A job's meta may count from the task's start rather than the video's; then it says nothing.
    fits = bool(
        (
            (frame >= task.start)
            & (frame <= task.stop - 1 + task.step)
            & ((frame - task.start) % task.step == 0)
        ).all()
    )
    partial = fits and (task.start > 0 or task.step > 1)
    shown = (
        {"start_frame": task.start, "stop_frame": task.stop, "frame_step": task.step}
        if partial
        else {}
    )
    stated = name or stem_of(task.element.findtext("name") or "") or None
    answer = {**shown, "worker": task.worker}
    clip = source.clip(
        tracks_of(elements), boxes, name=stated, frames=task.stop, video=video, answer=answer
    )
    if task.stamp:
        return with_shapes_linked(stamped(clip, task.stamp))
    if task.element.get("by") == "ycbb":
        return clip
    # A job's range is a share of its task, whose other jobs go on counting.
    if partial and task.element.tag == "task":
        clip = clip.replace(origin=clip.origin.with_detail(PartOfVideo()))
    return with_shapes_linked(clip)


def _image_tasks(
    source: Source,
    images: list[Element],
    tasks: list[Element],
    alone: Element,
    assignee: str | None,
) -> Dataset:
    """A task from a bundle is one answer to its segment, in whichever layout it is exported."""
    parts = []
    by_task = defaultdict(list)
    for image in images:
        by_task[image.get("task_id") if len(tasks) > 1 else None].append(image)
    for element in tasks or [alone]:
        key = element.findtext("id") if len(tasks) > 1 else None
        if key in by_task and (stamp := stamp_of(source, element)):
            clip = _images(source, by_task.pop(key), [], stamp)
            worker = _task(source, element, assignee).worker
            parts.append(
                stamped(clip.replace(answers=clip.answers.replace(worker=[worker])), stamp)
            )
    if by_task:
        rest = {id(image) for own in by_task.values() for image in own}
        parts.append(_images(source, [each for each in images if id(each) in rest], tasks))
    return combine(parts)


def _images(
    source: Source, elements: list[Element], tasks: list[Element], stamp: TaskMetadata | None = None
) -> Dataset:
    """Two tasks of a project may each have an image of one name, so a task acts as a folder."""
    folders = dict(zip((task.findtext("id") for task in tasks), _task_names(tasks), strict=True))
    images = [
        Image(
            "/".join(
                filter(
                    None,
                    (
                        folders.get(each.get("task_id"), each.get("task_id")),
                        each.get("name") or str(row),
                    ),
                )
            ),
            source.size(each.get("width"), each.get("height"), f"image {row}"),
            (stamp.video, stamp.segment, _frame_of(source, each, row)) if stamp else None,
        )
        for row, each in enumerate(elements)
    ]
    image, shapes, place = shapes_of(
        [[s for s in e if s.tag in _SHAPES] for e in elements], "image"
    )
    sizes = np.array([[i.size.get("width", np.nan), i.size.get("height", np.nan)] for i in images])
    boxes = _boxes(source, image, shapes, place, sizes[image])
    return from_images(source, images, boxes, objects(shape.get("label") for shape in shapes))


def _frame_of(source: Source, image: Element, row: int) -> int:
    """Find an image's frame by its name, since a project numbers images on from task to task."""
    number = stem_of(image.get("name", "")).rpartition("_")[2]
    place = f"image {row}".format
    return (
        int(source.whole(source.numbers([number], "its frame", place), "its frame", place, 1)[0])
        - 1
    )


def _boxes(
    source: Source, owner: Ints, shapes: Sequence[Element], place: Place, sizes: Floats
) -> Boxes:
    upright = np.array([row for row, shape in enumerate(shapes) if shape.tag == "box"], np.int64)
    xyxy = np.empty((len(shapes), 4))
    xyxy[upright] = corners_of(
        source, [shapes[row] for row in upright.tolist()], lambda k: place(upright[k])
    )
    rotation = source.numbers([shape.get("rotation", 0) for shape in shapes], "rotation", place)
    outlines = {
        row: rotated_corners(xyxy[row], rotation[row])
        for row in upright[rotation[upright] % 360 != 0]
    }
    for row in np.setdiff1d(np.arange(len(shapes)), upright):
        values = re.split("[;,]", shapes[row].get("points", ""))
        points = source.numbers(values, "each of the points", place(row).format)
        if len(points) % 2:
            raise source.error("the points must be x,y pairs", place(row))
        outlines[row] = points.reshape(-1, 2)
    extra = {}
    if outlines:
        xyxy[list(outlines)] = enclosing_boxes(list(outlines.values()), sizes[list(outlines)])
        extra["polygon"] = objects(
            outlines[k].tolist() if k in outlines else None for k in range(len(shapes))
        )
    attributes = [{a.get("name", ""): a.text or "" for a in s} if len(s) else None for s in shapes]
    if any(attributes):
        extra["attributes"] = objects(attributes)
    generated = ~source.flags([shape.get("keyframe", "1") for shape in shapes], "keyframe", place)
    return Boxes.of(
        extra, track=owner, xyxy=xyxy, generated=generated, **flags_of(source, shapes, place)
    )
