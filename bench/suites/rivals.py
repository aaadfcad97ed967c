"""Time and bytes of `auto` to each task's target on real links, beside its tuned rivals."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import median

from bench import report
from bench.race import plan
from bench.race.finish import Finish, auto_keys, finish
from bench.race.plan import FAST, SLOW
from bench.race.rivals import RIVALS, Setting
from bench.race.sweep import Sweep

Finishes = Mapping[str, Sequence[Finish]]


@cache
def sweep(task: str, rival: str, mbit: int) -> Sweep:
    """On the fast link, it starts from what was best on the slow one."""
    start = RIVALS[rival].start if mbit == SLOW else sweep(task, rival, SLOW).best.setting
    return Sweep(task, rival, mbit, plan.effort(task, mbit).trials, start)


def in_words(setting: Setting) -> str:
    return ", ".join(f"{key} {value}" for key, value in sorted(setting.items()))


def seconds_in_words(one: Finish) -> str:
    missed = not one.reached and one.seconds < math.inf
    return report.cell(one.seconds) + (" (missed)" if missed else "")


def middle(finishes: Sequence[Finish], figure: str = "seconds") -> float:
    return float(median(getattr(one, figure) for one in finishes))


def finalists(task: str, mbit: int) -> dict[str, Setting]:
    """The quickest in the sweeps, and those that a claim names."""
    sweeps = {name: sweep(task, name, mbit) for name in plan.contenders() if name != "auto"}
    if unswept := [name for name, found in sweeps.items() if not found.tried]:
        print(f"\nnot swept for {task} at {mbit} Mbit: {', '.join(unswept)}")
    sweeps = {name: found for name, found in sweeps.items() if found.tried}
    order = sorted(sweeps, key=lambda name: (sweeps[name].best.seconds, sweeps[name].best.short))
    report.table(
        f"{task}, {mbit} Mbit: sweeps in the quick form, on the validation set",
        ["Rival", "Best setting", "Tried", "All its neighbours too", "Steps", "Predicted seconds"],
        [
            (RIVALS[name].title, in_words(found.best.setting), len(found.tried))
            + ("yes" if found.complete else "NO", found.best.steps, found.best.seconds)
            for name, found in ((name, sweeps[name]) for name in order)
        ],
    )
    names = [name for name in order if name != "alone"][: plan.effort(task, mbit).finalists]
    names += ["sync", "alone", *(["diloco"] if (task, mbit) == ("gpt", SLOW) else [])]
    return {name: sweeps[name].best.setting for name in order if name in names}


def race(task: str, mbit: int, settings: Mapping[str, Setting]) -> Finishes:
    """Those that are timed again take turns, so that a busy spell slows them alike."""
    seeds, again = plan.effort(task, mbit).seeds, plan.again()

    def finishes_of(name: str) -> list[Finish]:
        return [finish(task, seed, name, settings[name], mbit, False) for seed in seeds]

    if "best" in again and (rivals := [name for name in settings if name != "auto"]):
        again.append(min(rivals, key=lambda name: middle(finishes_of(name))))
    for seed in seeds:
        for name in settings:
            finish(task, seed, name, settings[name], mbit, name in again)
    return {name: finishes_of(name) for name in settings}


def judge(task: str, mbit: int, finishes: Finishes) -> None:
    """A rival that ends short of the target is taken to reach it there. `auto` is not."""

    def check(claim: str, rival: str, least: float, figure: str = "seconds") -> None:
        if rival in finishes:
            ours = median(
                getattr(one, figure) if one.reached else math.inf for one in finishes["auto"]
            )
            ratio = 0 if ours == math.inf else middle(finishes[rival], figure) / ours
            if ratio == math.inf:
                print(f"met: {task}, {mbit} Mbit: {RIVALS[rival].title} missed the target")
            else:
                claim = f"{task}, {mbit} Mbit: times {claim} than {RIVALS[rival].title}"
                report.target(claim, ratio, least=least)

    if rivals := [name for name in finishes if name not in ("auto", "alone")]:
        best = min(rivals, key=lambda name: middle(finishes[name]))
        check("sooner", best, 1 / 1.05 if mbit == FAST else 1)
    check("sooner", "alone", 1)
    if mbit == SLOW:
        check("sooner", "sync", 10)
    if (task, mbit) == ("gpt", SLOW):
        check("sooner", "diloco", 1.5)
        check("fewer bytes", "diloco", 5, "megabytes")


def compare(task: str, mbit: int) -> None:
    settings = finalists(task, mbit)
    if not (seeds := plan.effort(task, mbit).seeds):
        return
    if "auto" in plan.contenders():
        settings["auto"] = auto_keys()
    finishes = race(task, mbit, settings)
    report.table(
        f"{task}, {mbit} Mbit: to the target, medians of seeds {', '.join(map(str, seeds))}",
        ["Contender", "Setting", "Run", "Steps", "Seconds", "By seed", "MB", "Cores of other work"],
        [
            (
                "covey, auto" if name == "auto" else RIVALS[name].title,
                in_words(settings[name]),
                "extrapolated" if each[0].extrapolated else "whole",
                middle(each, "steps"),
                middle(each),
                ", ".join(seconds_in_words(one) for one in each),
                middle(each, "megabytes"),
                f"{max(one.other_cores for one in each):.1f}",
            )
            for name, each in finishes.items()
        ],
    )
    if "auto" in finishes:
        judge(task, mbit, finishes)


def run() -> None:
    for task in plan.tasks():
        for mbit in plan.links():
            compare(task, mbit)
