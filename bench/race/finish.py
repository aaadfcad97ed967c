"""What it takes a contender to reach a task's target on real links."""

import hashlib
import json
import math
import os
from dataclasses import dataclass
from functools import cache

from bench.race import quick, real
from bench.race.cache import Result, file_of, remembered
from bench.race.rivals import RIVALS, Setting
from bench.runs import PROGRAM
from bench.tasks.rules import PLAIN_STEPS, TUNING_SEED

# A run that should take longer is timed over a few rounds, and takes its steps from the quick form.
LONGEST_SECONDS = 100
PACE_SECONDS = 5


@dataclass(frozen=True)
class Finish:
    """Where the target was missed, the figures are those at the run's end, or else infinite."""

    reached: bool
    steps: float
    seconds: float
    megabytes: float
    other_cores: float
    extrapolated: bool


@cache
def auto_keys() -> Setting:
    """None, unless an idea is being tried."""
    return dict(json.loads(os.environ.get("COVEY_KEYS", "{}")))


@cache
def covey_version() -> str:
    package = real.PACKAGE / "covey"
    files = [PROGRAM, *sorted(package.glob("*.py")), *sorted(package.glob("*.so"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def whole_run(
    task: str, seed: int, contender: str, setting: Setting, mbit: float, again: bool = False
) -> Result:
    """Only the results of `auto` are dropped when covey changes."""
    kind = f"auto-{covey_version()}" if contender == "auto" else contender
    steps, target = quick.profile(task).steps, quick.reference(task, seed)["target"]
    return remembered(
        file_of(task, seed, f"real-{kind}", {**setting, "mbit": mbit}),
        lambda: real.run(task, seed, contender, setting, mbit, steps, target),
        again,
    )


def few_rounds(task: str, rival: str, setting: Setting, mbit: float, again: bool = False) -> Result:
    profile, period = quick.profile(task), setting.get("period", 1)
    rounds = int(PACE_SECONDS / (period * RIVALS[rival].step_seconds(profile, setting, mbit)))
    fewest = 2 * PLAIN_STEPS + 2 if rival == "powersgd" else 2
    steps = min(profile.steps, period * max(fewest, rounds))
    return remembered(
        file_of(task, TUNING_SEED, f"pace-{rival}", {**setting, "mbit": mbit}),
        lambda: real.run(task, TUNING_SEED, rival, setting, mbit, steps, None),
        again,
    )


def extrapolate(run: Result, figure: str, step: int) -> float:
    """At the pace of the run's second half, since the first rounds are unlike the rest."""
    marks = run["marks"]
    middle, last = marks[(len(marks) - 1) // 2], marks[-1]
    if step <= last["step"]:
        return float(next(mark[figure] for mark in marks if mark["step"] >= step))
    pace = (last[figure] - middle[figure]) / (last["step"] - middle["step"])
    return float(last[figure] + pace * (step - last["step"]))


def is_extrapolated(task: str, contender: str, setting: Setting, mbit: float) -> bool:
    """One site alone is timed beside three others, so that it has the same share of the cores."""
    if contender in ("auto", "alone"):
        return contender == "alone"
    profile = quick.profile(task)
    return profile.steps * RIVALS[contender].step_seconds(profile, setting, mbit) > LONGEST_SECONDS


def finish(
    task: str, seed: int, contender: str, setting: Setting, mbit: float, again: bool
) -> Finish:
    if not is_extrapolated(task, contender, setting, mbit):
        run = whole_run(task, seed, contender, setting, mbit, again)
        reached = run["first"] is not None
        mark = run["marks"][run["first"] if reached else -1]
        figures = mark["step"], mark["seconds"], mark["bytes"] / 1e6
        return Finish(reached, *figures, run["other_cores"], extrapolated=False)
    limit = quick.profile(task).steps * setting.get("length", 1) + 1
    step = quick.trial(task, seed, contender, setting, limit)["reached"]
    if step is None:
        return Finish(False, math.inf, math.inf, math.inf, 0, extrapolated=True)
    run = few_rounds(task, contender, setting, mbit, again)
    seconds, sent = (extrapolate(run, figure, step) for figure in ("seconds", "bytes"))
    megabytes = 0 if contender == "alone" else sent / 1e6
    return Finish(True, step, seconds, megabytes, run["other_cores"], extrapolated=True)
