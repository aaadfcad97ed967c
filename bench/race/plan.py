"""How much of each race is run. The defaults suit two cores, and the environment overrides them.

COVEY_TASKS, COVEY_SEEDS, COVEY_LINKS   lists with commas; with no seeds, only the sweeps are run
COVEY_CONTENDERS   those that are swept and run: `auto` and the keys of `RIVALS`
COVEY_TRIALS       the most settings in one sweep; with 0, only those in the cache
COVEY_FINALISTS    how many rivals, from the quickest in the sweeps, run with their own packages
COVEY_AGAIN        contenders to time again, by turns; `best` is the quickest rival
COVEY_KEYS         job keys for `auto`, as a JSON object
COVEY_RESULTS      the cache's folder, in place of build/bench/results
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bench import needs
from bench.race.rivals import RIVALS
from bench.tasks.rules import TEST_SEEDS

SLOW, FAST = 20, 1000


@dataclass(frozen=True)
class Effort:
    trials: int
    finalists: int
    seeds: Sequence[int] = TEST_SEEDS


EFFORTS: Mapping[str, Mapping[int, Effort]] = {
    "gpt": {SLOW: Effort(12, 2), FAST: Effort(3, 1)},
    "lenet": {SLOW: Effort(12, 2), FAST: Effort(3, 1)},
    "lora": {SLOW: Effort(3, 1, TEST_SEEDS[:1]), FAST: Effort(1, 1, TEST_SEEDS[:1])},
    "resnet": {SLOW: Effort(3, 1, TEST_SEEDS[:1]), FAST: Effort(1, 1, TEST_SEEDS[:1])},
}


def chosen(variable: str, choices: Iterable[object], default: str | None = None) -> list[str]:
    """By default, all."""
    names = list(map(str, choices))
    text = os.environ.get(variable, default)
    given = names if text is None else text.replace(",", " ").split()
    if unknown := [name for name in given if name not in names]:
        raise needs.Unavailable(f"{variable} has {unknown[0]}; it takes {', '.join(names)}")
    return given


def tasks() -> list[str]:
    """Checks now for what they need, so that no run fails an hour later."""
    names = chosen("COVEY_TASKS", EFFORTS)
    for name, data in (("gpt", needs.shakespeare), ("lora", needs.banking77)):
        if name in names:
            data()
    needs.root()
    return names


def links() -> list[int]:
    return list(map(int, chosen("COVEY_LINKS", (SLOW, FAST))))


def contenders() -> list[str]:
    return chosen("COVEY_CONTENDERS", [*RIVALS, "auto"])


def again() -> list[str]:
    return chosen("COVEY_AGAIN", [*RIVALS, "auto", "best"], "")


def effort(task: str, mbit: int) -> Effort:
    usual = EFFORTS[task][mbit]
    return Effort(
        int(os.environ.get("COVEY_TRIALS", usual.trials)),
        int(os.environ.get("COVEY_FINALISTS", usual.finalists)),
        list(map(int, chosen("COVEY_SEEDS", range(10), " ".join(map(str, usual.seeds))))),
    )
