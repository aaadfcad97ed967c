"""Results on disk: a folder for each definition of a task, and a JSON file for each run."""

import ast
import hashlib
import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from bench.runs import ROOT

FOLDER = Path(os.environ.get("COVEY_RESULTS", ROOT / "build" / "bench" / "results"))
TASKS = ROOT / "bench" / "tasks"

Result = dict[str, Any]


@cache
def folder_of(task: str) -> Path:
    """Comments and layout are no part of a definition."""
    sources = ((TASKS / f"{name}.py").read_text() for name in ("rules", "task", task))
    definition = "".join(ast.unparse(ast.parse(source)) for source in sources)
    return FOLDER / f"{task}-{hashlib.sha256(definition.encode()).hexdigest()[:10]}"


def file_of(task: str, seed: int, kind: str, setting: Mapping[str, Any]) -> Path:
    words = [kind, *(f"{key}={value}" for key, value in sorted(setting.items())), f"seed={seed}"]
    return folder_of(task) / f"{','.join(words)}.json"


def read(file: Path) -> Result | None:
    return json.loads(file.read_text()) if file.exists() else None


def remembered(
    file: Path, measure: Callable[[], Result], serves: Callable[[Result], bool] = lambda _: True
) -> Result:
    if (known := read(file)) and serves(known):
        return known
    result = measure()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(result))
    draft.replace(file)
    brief = {key: value for key, value in result.items() if not isinstance(value, list)}
    print(f"  {file.parent.name}/{file.stem}: {brief}", file=sys.stderr, flush=True)
    return result
