"""Time and memory of a short run on each format of data, and on ten times as much."""

import os
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from bench import report
from bench.processes import status_bytes
from bench.runs import PROGRAM

BLOCK = 1000
PIXELS = np.random.default_rng(0).integers(0, 4, (BLOCK, 28, 28), dtype=np.uint8)


def labels(count: int) -> np.ndarray:
    return np.arange(count) % 10


def arrays(folder: Path, count: int) -> Path:
    np.save(folder / "x.npy", np.tile(PIXELS, (count // BLOCK, 1, 1)))
    np.save(folder / "y.npy", labels(count))
    return folder


def archive(folder: Path, count: int) -> Path:
    arrays(folder, count)
    with zipfile.ZipFile(folder / "xy.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name in ("x.npy", "y.npy"):
            packed.write(folder / name, name)
    return folder / "xy.npz"


def table(folder: Path, count: int) -> Path:
    header = "".join(f"x{column}," for column in range(20)) + "label\n"
    rows = np.random.default_rng(0).random((BLOCK, 20))
    block = "".join("".join(f"{x:.4f}," for x in row) + f"{i % 10}\n" for i, row in enumerate(rows))
    (folder / "table.csv").write_text(header + block * (count // BLOCK))
    return folder


def pictures(folder: Path, count: int) -> Path:
    for label in range(10):
        first = folder / str(label) / "0.png"
        first.parent.mkdir()
        Image.fromarray(PIXELS[label]).save(first)
        for number in range(1, count // 10):
            os.link(first, first.with_stem(str(number)))
    return folder


def cifar(folder: Path, count: int) -> Path:
    records = np.zeros((count, 3073), np.uint8)
    records[:, 0] = labels(count)
    records.tofile(folder / "data_batch_1.bin")
    return folder


def text(folder: Path, count: int) -> Path:
    (folder / "text.txt").write_bytes((PIXELS + ord("a")).tobytes()[:BLOCK] * (count // BLOCK))
    return folder


Writer = Callable[[Path, int], Path]
FORMATS: dict[str, tuple[Writer, int]] = {
    "`.npy`, 28 × 28 bytes": (arrays, 60_000),
    "The same as a compressed `.npz`": (archive, 60_000),
    "CSV, 20 columns": (table, 60_000),
    "PNG folders": (pictures, 10_000),
    "CIFAR-10": (cifar, 10_000),
    "Text, in characters": (text, 1_000_000),
}


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """Sampled, since the peak that `wait` reports starts at that of the parent."""
    peak = 0.0
    while process.poll() is None:
        peak = max(peak, status_bytes(process.pid, "VmHWM") / 1e6)
        time.sleep(0.003)
    return peak


def measure(write: Writer, count: int) -> tuple[float, float, float]:
    """The megabytes of the files, the seconds of the whole command, and its peak megabytes."""
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        folder = Path(scratch, "data")
        folder.mkdir()
        source = write(folder, count)
        stored = sum(file.stat().st_size for file in (source, *source.rglob("*")) if file.is_file())
        command = [str(PROGRAM), "train", "--out", f"{scratch}/run"]
        model = "char-lstm" if write is text else "mlp"
        for setting in (
            *(f"data.source={source}", f"model.source={model}", "model.hidden=[16]"),
            *("stop.steps=100", "cluster.workers=1", "cluster.launch=inline"),
        ):
            command += ["--set", setting]
        with open(Path(scratch, "log"), "w+") as log:
            start = time.perf_counter()
            with subprocess.Popen(command, stdout=log, stderr=log) as process:
                peak = peak_megabytes(process)
            seconds = time.perf_counter() - start
            if process.returncode != 0:
                raise RuntimeError(Path(log.name).read_text())
        return stored / 1e6, seconds, peak


def run() -> None:
    rows, slowdowns, growths = [], [], []
    for name, (write, count) in FORMATS.items():
        usual, tenfold = measure(write, count), measure(write, 10 * count)
        pairs = [
            f"{report.cell(a)} → {report.cell(b)}" for a, b in zip(usual, tenfold, strict=True)
        ]
        rows.append((name, f"{count:,} → {10 * count:,}", *pairs))
        slowdowns.append(tenfold[1] / usual[1])
        growths.append(tenfold[2] / usual[2])
    report.table(
        "Synthetic data: reading it, 100 steps of a small model, and scoring a tenth of it",
        ["Format", "Samples", "Files, MB", "Seconds", "Peak memory, MB"],
        rows,
    )
    report.target("most growth in time", max(slowdowns), most=10)
    report.target("most growth in memory", max(growths), most=1.5)
