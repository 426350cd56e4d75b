"""Campaigns through a running Label Studio, by the commands of docs/campaigns.md."""

import json
import shutil
from pathlib import Path
from typing import Any

import ycbb
from tools.round_trip import editor
from tools.round_trip.checks import check, manual, run, worst_px
from tools.round_trip.scenes import Scene
from tools.round_trip.studio import Studio


def _begin(studio: Studio, scene: Scene, options: str = "") -> dict[str, int]:
    """Up to the workers' turn. Returns the projects."""
    shutil.rmtree("campaign", ignore_errors=True)
    Path("videos").mkdir(exist_ok=True)
    scene.write_video(Path("videos", f"{scene.name}.mp4"))
    Path("captions.csv").write_text(scene.captions)
    run(manual("bash")[0] + options)
    projects = studio.sync()
    studio.answer(studio.builder, projects["gold"], scene.true_boxes())
    return projects


def _finish() -> dict[str, Any]:
    """The manual's commands for answers that have come, and the JSON of each by its name."""
    lines = "".join(manual("bash")[1:3]).splitlines()
    return {line.split()[1]: run(line) for line in lines}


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
    truth, project = scene.true_boxes(), _begin(studio, scene)["batch1"]
    for worker, shift in zip(studio.workers, (0, 2, -2), strict=True):
        studio.answer(worker, project, truth, shift)
    _look(studio, project, len(truth[0]["cup"]), 6, pictures / f"{scene.name}.png")
    outcomes = [each["gold"] for each in _finish()["status"]["workers"]]
    check("all three pass the gold", outcomes == [{"batch1": "passed"}] * 3)
    off = worst_px(ycbb.load("campaign/dataset.json"), {0: truth[0]}, "segment == 0")
    check("the merged boxes are within a pixel", off <= 1, f"({off:.2g} px)")


def with_starting_boxes(studio: Studio, scene: Scene, pictures: Path) -> None:
    """Two workers correct the model's boxes. The third, in the editor, mostly does not."""
    Path("model.csv").write_text(scene.model_boxes())
    truth, projects = scene.true_boxes(), _begin(studio, scene, " --start-from model.csv")
    project, (first, second, lazy) = projects["batch1"], studio.workers
    studio.save("gold.json", projects["gold"])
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
        "JSON": studio.save("export.json", project),
        "JSON_MIN": studio.save("export-min.json", project, "JSON_MIN"),
        "interpolated JSON": studio.save(
            "dense.json", project, more="&interpolate_key_frames=true"
        ),
    }
    for kind, file in exports.items():
        off = worst_px(ycbb.load(file), truth, f"worker == '{first.id}'")
        check(f"{kind} gives the boxes back, on their frames", off <= 1, f"({off:.2g} px)")
    work, lid = ycbb.load("export.json"), {1: {"lid": dict.fromkeys(range(5), truth[1]["lid"][0])}}
    off = worst_px(work, lid, f"worker == '{lazy.id}' and label == 'lid'")
    check("a box drawn with the mouse comes back", off <= 1, f"({off:.2g} px)")
    check("the skipped task is cancelled", list(work.answers.status).count("cancelled") == 1)

    workers = _finish()["workers"]["workers"]
    attempts = run("ycbb validate-worker campaign", (1,))["attempts"]
    passed = {each["worker"] for each in attempts if each["passed"]}
    check("the careful two pass the gold", passed == {first.email, second.email}, passed)
    left = {each["worker"]: each.get("wrong_starting_boxes_left") for each in workers}
    meant = {first.email: 0, second.email: 0, lazy.email: 11}
    check("`workers` counts the wrong starting boxes that were left", left == meant, left)
    off = worst_px(ycbb.load("campaign/dataset.json"), truth, "segment >= 0")
    check("the merged boxes are within a pixel", off <= 1, f"({off:.2g} px)")

    run("ycbb tasks campaign --queue campaign/dataset.review.csv")
    review = studio.sync()["review"]
    studio.answer(studio.builder, review, truth)
    studio.save("verified.json", review)
    _finish()
    off = worst_px(ycbb.load("campaign/dataset.json"), truth, "segment >= 0")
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
