"""Campaigns through a running Label Studio, by the commands of docs/quality.md."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

import ycbb
from tools.round_trip import editor
from tools.round_trip.checks import check, manual, run, worst_px
from tools.round_trip.scenes import SIZE, Box, Scene
from tools.round_trip.server import User


def _results(words: dict[str, dict[int, Box]], shift: float = 0) -> list[dict[str, Any]]:
    """As the editor saves a careful worker's tracks: keyframes only where a box changes course."""
    results = []
    for word, boxes in words.items():
        keys = []
        for frame, box in boxes.items():
            before, after = boxes.get(frame - 1), boxes.get(frame + 1)
            if before and after and np.allclose(np.add(before, after) / 2, box):
                continue
            x, y, right, bottom = (np.add(box, shift) * 100 / (SIZE * 2)).tolist()
            shape = {"x": x, "y": y, "width": right - x, "height": bottom - y, "rotation": 0}
            keys.append(shape | {"frame": frame + 1, "time": frame + 1, "enabled": bool(after)})
        value = {"labels": [word], "sequence": keys}
        names = {"from_name": "box", "to_name": "video", "type": "videorectangle"}
        results.append({"id": word, **names, "value": value})
    return results


class Studio:
    def __init__(self, url: str, python: Path) -> None:
        self.builder, self.python = User(url, "builder@example.org"), python
        self.workers = [User(url, f"worker{k}@example.org") for k in (1, 2, 3)]
        self._key = self.builder.call("POST", "token/")["token"]

    def upload(self, folder: str = "") -> dict[str, int]:
        """By the manual's script. Returns the newest project of each title."""
        script = manual("py")[0].replace('"*/project.json"', f'"{folder}*/project.json"')
        access = {"LABEL_STUDIO_URL": self.builder.url, "LABEL_STUDIO_API_KEY": self._key}
        environment = os.environ | access | {"NO_PROXY": "127.0.0.1"}
        subprocess.run([self.python, "-c", script], env=environment, check=True)
        projects = sorted(self.builder.call("GET", "projects")["results"], key=lambda p: p["id"])
        return {each["title"]: each["id"] for each in projects}

    def export(self, project: int, kind: str = "JSON", more: str = "") -> list[dict[str, Any]]:
        query = f"exportType={kind}&download_all_tasks=true{more}"
        return self.builder.call("GET", f"projects/{project}/export?{query}")

    def save(self, path: str, project: int, kind: str = "JSON", more: str = "") -> str:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(json.dumps(self.export(project, kind, more)) + "\n")
        return path

    def tasks(self, project: int) -> dict[int, int]:
        """The id of each segment's task."""
        return {task["data"]["ycbb"]["segment"]: task["id"] for task in self.export(project)}

    def answer(self, user: User, project: int, truth: Any, shift: float = 0) -> None:
        for segment, task in self.tasks(project).items():
            body = {"result": _results(truth[segment], shift), "lead_time": 60 + 10 * segment}
            user.call("POST", f"tasks/{task}/annotations/", body)


def _begin(studio: Studio, scene: Scene, options: str = "") -> int:
    """Up to the workers' turn. Returns their project."""
    for folder in ("bundle", "exports", "workers"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("videos").mkdir(exist_ok=True)
    scene.write_video(Path("videos", f"{scene.name}.mp4"))
    Path("captions.csv").write_text(scene.captions)
    run(manual("bash")[0] + options)
    projects = studio.upload()
    studio.answer(studio.builder, projects["gold"], scene.true_boxes())
    studio.save("gold.json", projects["gold"])
    return projects["batch1"]


def _finish(codes: tuple[int, ...]) -> list[Any]:
    first, *rest = manual("bash")[1].splitlines()
    return [run(first, codes), *map(run, rest)]


def _look(studio: Studio, project: int, frames: int, most_px: float, picture: Path) -> None:
    path = f"/projects/{project}/data?task={studio.tasks(project)[0]}"
    with editor.opened(studio.workers[0], path) as page:
        offsets = editor.offsets_from_the_cup(page, frames)
        check("in Chromium, each frame's box is on the cup", max(offsets) <= most_px, offsets)
        page.screenshot(path=picture)
        page.reload()
        editor.wait_for_task(page)
        reached, shown = editor.play(page, frames + 3)
        check(
            "the clip plays to its end",
            reached == frames and shown > 1,
            f"({shown} pictures of {frames} frames)",
        )


def as_in_the_manual(studio: Studio, scene: Scene, pictures: Path) -> None:
    truth, project = scene.true_boxes(), _begin(studio, scene)
    for worker, shift in zip(studio.workers, (0, 2, -2), strict=True):
        studio.answer(worker, project, truth, shift)
    _look(studio, project, len(truth[0]["cup"]), 6, pictures / f"{scene.name}.png")
    studio.save("exports/project-at-noon.json", project)
    verdict, _, _ = _finish((0,))
    check("all three pass the gold", [each["passed"] for each in verdict["attempts"]] == [True] * 3)
    off = worst_px(ycbb.load("dataset.json"), {0: truth[0]}, "segment == 0")
    check("the merged boxes are within a pixel", off <= 1, f"({off:.2g} px)")


def with_starting_boxes(studio: Studio, scene: Scene, pictures: Path) -> None:
    """Two workers correct the model's boxes. The third, in the editor, mostly does not."""
    Path("model.csv").write_text(scene.model_boxes())
    truth, project = scene.true_boxes(), _begin(studio, scene, " --start-from model.csv")
    first, second, lazy = studio.workers
    with editor.opened(lazy, f"/projects/{project}/data?labeling=1") as page:
        for segment in studio.tasks(project):
            if segment == 1:
                editor.draw(page, "lid", truth[1]["lid"][0])
            editor.press(page, "skip" if segment == 0 else "submit")
            page.wait_for_timeout(4000)
    studio.answer(first, project, truth)
    studio.answer(second, project, truth, 1.5)
    _look(studio, project, len(truth[0]["cup"]), 3, pictures / f"{scene.name}.png")

    exports = {
        "JSON": studio.save("exports/export.json", project),
        "JSON_MIN": studio.save("export-min.json", project, "JSON_MIN"),
        "interpolated JSON": studio.save(
            "dense.json", project, more="&interpolate_key_frames=true"
        ),
    }
    for kind, file in exports.items():
        off = worst_px(ycbb.load(file), truth, f"worker == '{first.id}'")
        check(f"{kind} gives the boxes back, on their frames", off <= 1, f"({off:.2g} px)")
    work, lid = ycbb.load("exports"), {1: {"lid": dict.fromkeys(range(5), truth[1]["lid"][0])}}
    off = worst_px(work, lid, f"worker == '{lazy.id}' and label == 'lid'")
    check("a box drawn with the mouse comes back", off <= 1, f"({off:.2g} px)")
    check("the skipped task is cancelled", list(work.answers.status).count("cancelled") == 1)

    verdict, workers, _ = _finish((1,))
    passed = {each["worker"] for each in verdict["attempts"] if each["passed"]}
    check("the careful two pass the gold", passed == {str(first.id), str(second.id)}, passed)
    left = {each["worker"]: each.get("wrong_starting_boxes_left") for each in workers["workers"]}
    meant = {str(first.id): 0, str(second.id): 0, str(lazy.id): 11}
    check("`workers` counts the wrong starting boxes that were left", left == meant, left)
    merged = {segment: truth[segment] for segment in (0, 2)}
    off = worst_px(ycbb.load("dataset.json"), merged, "segment != 1")
    check("the merged boxes are within a pixel", off <= 1, f"({off:.2g} px)")

    queue = "--queue dataset.review.csv --to label-studio -o bundle"
    run(f"ycbb tasks captions.csv --videos videos {queue}")
    review = studio.upload("review/")["review"]
    studio.answer(studio.builder, review, truth)
    studio.save("verified.json", review)
    run("ycbb merge exports --gold gold.json --verified verified.json -o final.json")
    off = worst_px(ycbb.load("final.json"), merged, "segment != 1")
    check("a verifier's boxes replace the merged ones", off <= 0.01, f"({off:.2g} px)")


def converted(studio: Studio) -> None:
    """`convert --to label-studio`, for clips and for stills, with an occluded box in each."""
    from ycbb.formats.label_studio.writer import STILL_CONFIG, VIDEO_CONFIG

    for config, frames in ((VIDEO_CONFIG, (0, 1, 3)), (STILL_CONFIG, (0,))):
        rows = [f"a,pan,{k},{10 + k},20.5,110,120,{int(k < 2)},720,405" for k in frames]
        head = "video,label,frame,xtl,ytl,xbr,ybr,occluded,width,height"
        Path("boxes.csv").write_text("\n".join([head, *rows]))
        Path("scored.csv").write_text("\n".join([f"{head},score", *(f"{r},0.5" for r in rows)]))
        body = {"title": "converted", "label_config": config}
        project = studio.builder.call("POST", "projects", body)["id"]
        counts = []
        for table in ("boxes.csv", "scored.csv"):
            run(f"ycbb convert {table} --to label-studio -o tasks.json")
            tasks = json.loads(Path("tasks.json").read_bytes())
            reply = studio.builder.call("POST", f"projects/{project}/import", tasks)
            counts.append((reply["annotation_count"], reply["prediction_count"]))
        columns = ["video", "label", "frame", "xtl", "ytl", "xbr", "ybr", "occluded"]
        given, *back = (
            ycbb.load(file).to_pandas()[columns].round(4)
            for file in (
                "boxes.csv",
                studio.save("back.json", project),
                studio.save("back-min.json", project, "JSON_MIN"),
            )
        )
        holds = counts == [(1, 0), (0, 1)] and all(map(given.equals, back))
        check(f"converted tasks with frames {frames} are imported, and come back alike", holds)
