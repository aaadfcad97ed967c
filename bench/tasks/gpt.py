"""A small character GPT, from scratch, on Shakespeare's plays. The sites' texts are alike."""

from typing import Any

import numpy as np
import torch
from torch import nn

from bench import needs
from bench.tasks.rules import WORKERS
from bench.tasks.task import Samples, Task

CONTEXT, WIDTH, HEADS, LAYERS = 32, 64, 2, 2
# The text is cut into passages of this many characters, and no sample spans two of them.
PASSAGE = 32 * CONTEXT + 1
WINDOWS = PASSAGE - CONTEXT
HELD_OUT_PASSAGES = 50


class Block(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, hidden: Any) -> Any:
        parts = self.project(hidden).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*parts, is_causal=True)
        hidden = hidden + self.merge(attended.transpose(1, 2).flatten(2))
        return hidden + self.feed(hidden)


class GPT(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, characters: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(0.1 * torch.randn(characters, WIDTH))
        self.places = nn.Parameter(0.1 * torch.randn(CONTEXT, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, characters))

    def forward(self, tokens: Any) -> Any:
        return self.head(self.blocks(nn.functional.embedding(tokens, self.tokens) + self.places))


def windows(passages: torch.Tensor, stride: int) -> Samples:
    both = passages.unfold(1, CONTEXT + 1, stride).flatten(0, 1)
    return both[:, :-1], both[:, 1:]


class Definition(Task):
    steps = 2048
    batch = 8
    rate = 0.006
    score_every = 32
    metric = "loss"

    def read(self) -> tuple[Samples, Samples, Samples]:
        text = np.fromfile(needs.shakespeare(), np.uint8)
        alphabet, tokens = np.unique(text, return_inverse=True)
        self.characters = len(alphabet)
        random = np.random.default_rng(0)
        whole = tokens[: len(tokens) - len(tokens) % PASSAGE].astype(np.uint8).reshape(-1, PASSAGE)
        passages = torch.tensor(random.permutation(whole))

        def held_out(part: int) -> Samples:
            inputs, labels = windows(passages.split(HELD_OUT_PASSAGES)[part].long(), CONTEXT)
            order = random.permutation(len(inputs))
            return inputs[order], labels[order]

        return windows(passages[2 * HELD_OUT_PASSAGES :], 1), held_out(0), held_out(1)

    def deal(self, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return np.repeat(random.permutation(len(labels) // WINDOWS) % WORKERS, WINDOWS)

    def network(self) -> Any:
        return GPT(self.characters)

    def prepare(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs.long()
