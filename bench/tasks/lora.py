"""MiniLM with LoRA on Banking77, with each class divided in Dirichlet(0.5) shares."""

import csv
from typing import Any

import numpy as np
import peft
import torch
import transformers
from torch import nn

from bench import needs
from bench.tasks.task import Samples, Task, dirichlet

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The lowest two of its six, so that a sweep fits on a small machine.
LAYERS = 2
VALIDATION = 1000
PADDING = 0


class Classifier(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, classes: int) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        base = transformers.AutoModel.from_pretrained(
            MODEL,
            add_pooling_layer=False,
            num_hidden_layers=LAYERS,
            hidden_dropout_prob=0,
            attention_probs_dropout_prob=0,
        )
        lora = peft.LoraConfig(target_modules="all-linear", r=8, lora_alpha=16)
        self.adapted = peft.get_peft_model(base, lora)
        self.head = nn.Linear(base.config.hidden_size, classes)

    def forward(self, tokens: Any) -> Any:
        """The head reads the mean of the tokens, as the model was trained to be read."""
        present = tokens != PADDING
        hidden = self.adapted(input_ids=tokens, attention_mask=present).last_hidden_state
        return self.head((hidden * present[..., None]).sum(1) / present.sum(1, keepdim=True))


def rows_of(file: str) -> list[dict[str, str]]:
    with (needs.banking77() / file).open(newline="", encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines))
    return [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]


class Definition(Task):
    steps = 384
    batch = 8
    rate = 0.003
    score_every = 12

    def read(self) -> tuple[Samples, Samples, Samples]:
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        rows = rows_of("train.csv")
        self.classes = sorted({row["category"] for row in rows})

        def samples(some: list[dict[str, str]]) -> Samples:
            tokens = tokenizer([row["text"] for row in some], padding=True)["input_ids"]
            labels = [self.classes.index(row["category"]) for row in some]
            return torch.tensor(tokens), torch.tensor(labels)

        return samples(rows[VALIDATION:]), samples(rows[:VALIDATION]), samples(rows_of("test.csv"))

    def deal(self, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return dirichlet(labels, 0.5, random)

    def network(self) -> Any:
        return Classifier(len(self.classes))

    def cut(self, inputs: torch.Tensor, chosen: np.ndarray, size: int) -> list[np.ndarray]:
        """Texts of like length need the least padding."""
        lengths = (inputs[chosen] != PADDING).sum(1).numpy()
        return super().cut(inputs, chosen[np.argsort(lengths, kind="stable")], size)

    def prepare(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs[:, : int((inputs != PADDING).sum(1).max())]
