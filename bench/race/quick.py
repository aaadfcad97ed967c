"""The quick form: all workers in one process. It tells the steps to a target, but not the time."""

import json
import subprocess
from functools import cache
from typing import Any

from bench import scripts
from bench.race.cache import Result, file_of, read, remembered
from bench.race.rivals import Profile, Setting
from bench.runs import ROOT
from bench.tasks.rules import TUNING_SEED


@cache
def server() -> subprocess.Popen[str]:
    """It stays, since PyTorch is slow to load, and ends when its input closes."""
    command, pipe = scripts.command("quick_form"), subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True)


def ask(call: str, task: str, seed: int, **arguments: Any) -> Result:
    process = server()
    assert process.stdin and process.stdout
    print(json.dumps([call, task, seed, arguments]), file=process.stdin, flush=True)
    if line := process.stdout.readline():
        return dict(json.loads(line))
    raise RuntimeError(f"the quick form failed in a {call} of {task}")


def profile(task: str) -> Profile:
    file = file_of(task, TUNING_SEED, "profile", {})
    found = remembered(file, lambda: ask("profile", task, TUNING_SEED))
    return Profile(found["steps"], found["metric"], found["shapes"], found["step_seconds"])


def reference(task: str, seed: int) -> Result:
    """Synchronous training's `final` score, the `target`, and the step that `reached` it."""
    return remembered(file_of(task, seed, "quick-sync", {}), lambda: ask("reference", task, seed))


def known_trial(
    task: str, seed: int, rival: str, setting: Setting, limit: int | None
) -> Result | None:
    """What `trial` would give, if the cache has it."""
    known = read(file_of(task, seed, f"quick-{rival}", setting))
    if known is None or known.get("stopped") is None:
        return known
    return known if limit is not None and (known["reached"] or known["stopped"] >= limit) else None


def trial(task: str, seed: int, rival: str, setting: Setting, limit: int | None = None) -> Result:
    """The step that `reached` the target. With a limit on the steps, it is `stopped` there or at
    the target. A run that went to its end has a `final` score, unless it diverged."""
    if rival == "sync":
        return reference(task, seed)
    target = reference(task, seed)["target"]
    return remembered(
        file_of(task, seed, f"quick-{rival}", setting),
        lambda: ask("trial", task, seed, rival=rival, setting=setting, target=target, limit=limit),
        again=known_trial(task, seed, rival, setting, limit) is None,
    )
