"""The rivals: what a sweep may set, and how long a setting should take on a link."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.tasks.rules import WORKERS

Setting = Mapping[str, Any]

# What TCP's headers and acknowledgements leave of a link.
PAYLOAD_SHARE = 0.93
# In updates, what the busiest interface carries in a round. A server receives, and then sends.
RING, SERVER = 2 * (WORKERS - 1) / WORKERS, 2 * WORKERS


@dataclass(frozen=True)
class Profile:
    steps: int
    metric: str
    shapes: Sequence[Sequence[int]]
    """Of the trained tensors."""
    step_seconds: float
    """On a core of its own."""

    @property
    def shared_step_seconds(self) -> float:
        """With all workers on this machine."""
        return self.step_seconds * max(1, WORKERS / len(os.sched_getaffinity(0)))

    @property
    def periods(self) -> list[int]:
        halves = (self.steps >> shift for shift in range(self.steps.bit_length()))
        return sorted({1, *(period for period in halves if self.steps % period == 0)})


def whole(profile: Profile, _: Setting) -> float:
    return 4 * sum(map(math.prod, profile.shapes))


def signs(profile: Profile, setting: Setting) -> float:
    """An entry is a sign and the Rice code of a gap."""
    density: float = setting["density"]
    return whole(profile, setting) / 32 * density * (2.5 - math.log2(density))


def factors(profile: Profile, setting: Setting) -> float:
    """A tensor stays whole unless its factors are under half its size."""
    sizes = (
        (setting["rank"] * (rows + math.prod(rest)), rows * math.prod(rest))
        for rows, *rest in profile.shapes
    )
    return 4.0 * sum(small if 2 * small < full else full for small, full in sizes)


@dataclass(frozen=True)
class Rival:
    title: str
    crossings: float
    round_seconds: float
    """Roughly what a round of a small model costs on an unshaped link. It steers the sweep."""
    update_bytes: Callable[[Profile, Setting], float] = whole
    periodic: bool = False
    first_slowdown: float = 2
    """The sweep starts from the shortest period that slows the steps no more than this."""
    ladders: Mapping[str, Sequence[float]] = field(default_factory=dict)
    start: Setting = field(default_factory=dict)

    def exchange_seconds(self, profile: Profile, setting: Setting, mbit: float) -> float:
        bits = 8 * self.crossings * self.update_bytes(profile, setting)
        return bits / (mbit * 1e6 * PAYLOAD_SHARE)

    def step_seconds(self, profile: Profile, setting: Setting, mbit: float) -> float:
        """With its share of a round. One site alone gets no more of the machine than any other."""
        period: int = setting.get("period", 1)
        hidden = int(setting.get("overlap", 0) * period) * profile.shared_step_seconds
        waiting = max(0.0, self.exchange_seconds(profile, setting, mbit) - hidden)
        return profile.shared_step_seconds + (waiting + self.round_seconds) / period


MOMENTA = (0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.98)
RIVALS = {
    "sync": Rival("Synchronous (DDP)", RING, 0.003),
    "alone": Rival("One site alone", 0, 0, ladders={"length": (1, 2, 4)}, start={"length": 1}),
    "diloco": Rival(
        "torchft, DiLoCo",
        RING,
        0.015,
        periodic=True,
        ladders={
            "momentum": MOMENTA,
            "rate": (0.1, 0.2, 0.4, 0.7, 1, 1.4, 2, 2.8, 4),
            "overlap": (0, 0.25, 0.5, 0.75),
        },
        start={"momentum": 0.6, "rate": 1, "overlap": 0},
    ),
    "ternary": Rival(
        "covey, fedavg with ternary",
        SERVER,
        0.005,
        signs,
        periodic=True,
        ladders={"density": (0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 1)},
        start={"density": 0.1},
    ),
    "fedavg": Rival("Flower, FedAvg", SERVER, 0.015, periodic=True, first_slowdown=6),
    "fedadam": Rival(
        "Flower, FedAdam",
        SERVER,
        0.015,
        periodic=True,
        first_slowdown=6,
        ladders={"rate": (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1), "momentum": MOMENTA},
        start={"rate": 0.03, "momentum": 0.6},
    ),
    "powersgd": Rival(
        "DDP with PowerSGD",
        RING,
        0.03,
        factors,
        ladders={"rank": (1, 2, 4, 8, 16, 32)},
        start={"rank": 2},
    ),
}
