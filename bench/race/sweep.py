"""Finds a rival's quickest setting for a link, in the quick form and with the tuning seed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bench.race import quick
from bench.race.rivals import RIVALS, Setting
from bench.tasks.rules import TUNING_SEED, shortfall


@dataclass(frozen=True)
class Trial:
    setting: Setting
    steps: float
    seconds: float
    """Predicted. Both are infinite for a setting that did not reach the target."""
    short: float
    """How far from the target such a setting ended."""

    def beats(self, other: "Trial") -> bool:
        return (self.seconds, self.short) < (other.seconds, other.short)


class Sweep:
    """Moves one key at a time along its ladder, until no neighbour of the best setting beats it,
    or it has made `most` trials. Beyond those, it goes on for as long as the cache has them."""

    def __init__(self, task: str, rival: str, mbit: float, most: int, start: Setting) -> None:
        self.task, self.name, self.mbit, self.most = task, rival, mbit, most
        self.rival, self.profile = RIVALS[rival], quick.profile(task)
        self.ladders: Mapping[str, Sequence[float]] = self.rival.ladders
        if self.rival.periodic:
            self.ladders = {"period": self.profile.periods, **self.ladders}
            start = {"period": self.first_period(start), **start}
        self.best = Trial(start, math.inf, math.inf, math.inf)
        self.tried: list[Setting] = []
        untried, moved = [("", start)], ""
        while untried and (trial := self.attempt(untried[0][1])):
            self.tried.append(trial.setting)
            if trial.beats(self.best):
                self.best, moved = trial, untried[0][0]
            untried = self.untried(moved)
        self.complete = not untried

    def first_period(self, start: Setting) -> int:
        for period in self.profile.periods:
            seconds = self.rival.step_seconds(self.profile, {**start, "period": period}, self.mbit)
            if seconds <= self.rival.first_slowdown * self.profile.shared_step_seconds:
                break
        return period

    def neighbours(self, key: str) -> Iterator[Setting]:
        ladder = self.ladders[key]
        at = ladder.index(self.best.setting[key])
        for value in (*ladder[max(0, at - 1) : at], *ladder[at + 1 : at + 2]):
            yield {**self.best.setting, key: value}

    def untried(self, moved: str) -> list[tuple[str, Setting]]:
        """The key that moved last goes on first, and then those after it."""
        keys = list(self.ladders)
        first = keys.index(moved) if moved else 0
        return [
            (key, setting)
            for key in keys[first:] + keys[:first]
            for setting in self.neighbours(key)
            if setting not in self.tried
        ]

    def attempt(self, setting: Setting) -> Trial | None:
        """Stops once the setting cannot beat the best."""
        each = self.rival.step_seconds(self.profile, setting, self.mbit)
        limit = int(
            min(self.best.seconds / each, self.profile.steps * setting.get("length", 1) + 1)
        )
        if limit < setting.get("period", 1):
            return Trial(setting, math.inf, math.inf, math.inf)
        run = quick.trial if len(self.tried) < self.most else quick.known_trial
        if not (found := run(self.task, TUNING_SEED, self.name, setting, limit)):
            return None
        if found["reached"]:
            return Trial(setting, found["reached"], found["reached"] * each, 0)
        short = math.inf
        if found["final"] is not None and math.isfinite(found["final"]):
            target = quick.reference(self.task, TUNING_SEED)["target"]
            short = shortfall(self.profile.metric, found["final"], target)
        return Trial(setting, math.inf, math.inf, short)
