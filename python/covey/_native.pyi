"""The types of python/native/module.cpp."""

import enum
from collections.abc import Callable

from torch import Tensor as Array

VERSION: str
MAX_STATISTICS: int

class Role(enum.Enum):
    TRAINED = 0
    STATISTIC = 1
    FROZEN = 2
    CONSTANT = 3

class Kind(enum.Enum):
    CONVOLUTION = 0
    DENSE = 1
    RECURRENT = 2
    NORMALISATION = 3

class Type(enum.Enum):
    float32 = 1
    uint8 = 2
    int8 = 3
    int16 = 5
    int32 = 6
    int64 = 7
    bool = 9
    float16 = 10
    float64 = 11
    bfloat16 = 16

class Gradients(enum.Enum):
    AVERAGED = 0
    OVERFLOW = 1
    OWN_OVERFLOW = 2
    STOPPED = 3

class Tensor:
    def __init__(
        self,
        name: str,
        shape: list[int],
        type: Type,
        role: Role,
        layer: str,
        kind: Kind,
        aliases: list[str],
        digest: str,
    ) -> None: ...

class Options:
    address: str
    name: str
    rank: int | None
    tls: str
    state: str | None
    required: list[str]
    sent_log: str
    lingers: bool
    warn: Callable[[str], None]

class Connection:
    name: str
    rank: int
    size: int
    averages_gradients: bool
    needs_direction: bool
    steps: int
    holds_old_checkpoint: bool
    def __init__(self, options: Options) -> None: ...
    def introduce(
        self,
        tensors: list[Tensor],
        statistics: list[float],
        samples: int,
        weights: Array,
        constants: Array,
        /,
    ) -> bytearray | None: ...
    def start(self, store: object, staging: Array, /) -> bool: ...
    def step(self) -> bool: ...
    def push_gradients(self, layer: int, /) -> None: ...
    def average_gradients(self) -> Gradients: ...
    def log(self, figures: list[tuple[str, float]], /) -> bool: ...
    def finish(self) -> None: ...
    def leave(self, reason: str, /) -> None: ...

def sha256(data: Array, /) -> str: ...
