"""The loss of char-lstm on the Jargon File beside PyTorch's, with and without AdaComp."""

import gzip
from pathlib import Path

from bench import report, trainable
from bench.needs import Unavailable
from bench.runs import Job, count_all

TEXT = Path("/usr/share/doc/jargon-text/jargon.txt.gz")
WIDTHS = (128, 128)
LENGTH = 32
WORKERS = 2
BATCH = 8
STEPS = 4000
RATE = 0.005
PLAIN: Job = {
    "model.source": "char-lstm",
    "model.hidden": list(WIDTHS),
    "data.source": str(TEXT),
    "data.length": LENGTH,
    "data.batch": BATCH,
    "cluster.workers": WORKERS,
    "strategy.name": "sync",
    "optimizer.rate": RATE,
    "optimizer.schedule": "cosine",
    "stop.steps": STEPS,
    "stop.evaluate_every": STEPS,
}
# As in the paper, only the upload is compressed.
ADACOMP: Job = {**PLAIN, "strategy.compress": "adacomp", "strategy.compress_download": "none"}


def pytorch_loss() -> float:
    """From PyTorch's own initial weights, on the same runs of characters."""
    import torch

    from bench.peers.pytorch_training import fit, score

    torch.manual_seed(0)
    torch.set_num_threads(1)
    with gzip.open(TEXT, "rt", encoding="utf-8") as file:
        text = file.read()
    numbers = {character: number for number, character in enumerate(sorted(set(text)))}
    runs = torch.tensor([numbers[c] for c in text]).unfold(0, LENGTH + 1, LENGTH + 1)
    train, test = runs.tensor_split([len(runs) - len(runs) // 10])
    net = trainable.char_lstm(len(numbers), WIDTHS)
    fit(net, (train[:, :-1], train[:, 1:]), STEPS, WORKERS * BATCH, RATE)
    return score(net, (test[:, :-1], test[:, 1:]))[0]


def run() -> None:
    if not TEXT.exists():
        raise Unavailable("install Debian's jargon-text")
    plain, packed = (result.summary for result in count_all([PLAIN, ADACOMP]))
    theirs = pytorch_loss()
    ratio = packed["compression"]["recurrent"]["up"]
    rows = [("PyTorch", theirs, 1), ("covey", plain["loss"], 1), ("AdaComp", packed["loss"], ratio)]
    report.table(
        f"char-lstm {list(WIDTHS)}, {STEPS} steps of {WORKERS * BATCH} x {LENGTH} characters",
        ["Run", "Test loss", "Over PyTorch's", "Compression of LSTM layers (paper: 200)"],
        [(name, f"{loss:.4f}", f"{loss / theirs:.3f}", times) for name, loss, times in rows],
    )
    for name, loss, _ in rows[1:]:
        report.target(f"{name}: % above PyTorch's loss", 100 * (loss / theirs - 1), most=2)
