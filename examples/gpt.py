"""Trains a small GPT on the bytes of a text file, and lets it write a few lines."""

import argparse
from pathlib import Path

import covey
import torch
from torch import nn

CONTEXT, WIDTH, HEADS, LAYERS = 64, 128, 4, 4


class GPT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(256, WIDTH)
        self.places = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                WIDTH, HEADS, 4 * WIDTH, 0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(LAYERS)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        length = tokens.shape[1]
        mask = nn.Transformer.generate_square_subsequent_mask(length, tokens.device)
        hidden = self.tokens(tokens) + self.places.weight[:length]
        for block in self.blocks:
            hidden = block(hidden, mask, is_causal=True)
        logits: torch.Tensor = self.head(hidden)
        return logits


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", type=Path)
parser.add_argument("--steps", type=int, default=2000)
parser.add_argument("--batch", type=int, default=16)
args = parser.parse_args()

text = args.text.read_bytes()
if len(text) <= CONTEXT:
    parser.error(f"{args.text} must have more than {CONTEXT} bytes")
windows = torch.frombuffer(bytearray(text), dtype=torch.uint8).unfold(0, CONTEXT + 1, 1)

torch.manual_seed(covey.rank())
device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
model = GPT().to(device)
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
worker = covey.attach(model, optimizer, samples=len(windows))

for step in range(1, args.steps + 1):
    batch = windows[torch.randint(len(windows), (args.batch,))].to(device, torch.long)
    loss = criterion(model(batch[:, :-1]).mT, batch[:, 1:])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 50 == 0 or step == args.steps:
        print(f"step {step}: loss {loss.item():.3f}")
        worker.log(loss=loss)
    if worker.stopped:
        break
worker.finish()

written = list(text[:16])
with torch.no_grad():
    for _ in range(200):
        odds = model(torch.tensor([written[-CONTEXT:]], device=device))[0, -1].softmax(0)
        written.append(int(odds.multinomial(1)))
print(bytes(written).decode(errors="replace"))
