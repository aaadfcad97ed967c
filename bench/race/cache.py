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


def code_of(source: str) -> str:
    """Without its comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


@cache
def folder_of(task: str) -> Path:
    sources = ((TASKS / f"{name}.py").read_text() for name in ("rules", "task", task))
    definition = "".join(map(code_of, sources))
    return FOLDER / f"{task}-{hashlib.sha256(definition.encode()).hexdigest()[:10]}"


def file_of(task: str, seed: int, kind: str, setting: Mapping[str, Any]) -> Path:
    words = [kind, *(f"{key}={value}" for key, value in sorted(setting.items())), f"seed={seed}"]
    return folder_of(task) / f"{','.join(words)}.json"


def read(file: Path) -> Result | None:
    return json.loads(file.read_text()) if file.exists() else None


def remembered(file: Path, measure: Callable[[], Result], again: bool = False) -> Result:
    if not again and (known := read(file)):
        return known
    result = measure()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(result))
    draft.replace(file)
    brief = {key: value for key, value in result.items() if not isinstance(value, list | dict)}
    print(f"  {file.parent.name}/{file.stem}: {brief}", file=sys.stderr, flush=True)
    return result
