"""Print pip constraints that hold each dependency at the lowest version that ycbb declares."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (
    *project["dependencies"],
    *extras["video"],
    *extras["baselines"],
    *extras["tables"],
):
    name, lowest = re.fullmatch(r"([\w-]+)>=([0-9.]+)(?:,<.*)?", requirement).groups()
    print(f"{name}=={lowest}")
