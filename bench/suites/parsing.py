"""A million rows of 50 mixed columns, until all nodes are ready, beside pandas.read_csv."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bench import report
from bench.runs import PROGRAM, arguments_for

ROWS = 1_000_000
PEER = """
import sys, pandas
print("Imported", file=sys.stderr)
pandas.read_csv(sys.argv[1])
print("Read", file=sys.stderr)
"""


def write_table(file: Path) -> None:
    """Synthetic: an identifier, 33 numbers, 10 categories, 3 booleans, 2 dates and a label."""
    random = np.random.default_rng(0)
    count = ROWS // 20
    words = np.array([f"kind {index}" for index in range(12)])
    days = np.datetime_as_string(np.datetime64("2015-01-01") + np.arange(3000))
    for first in range(0, ROWS, count):
        columns: dict[str, object] = {
            "id": np.char.add("P", np.arange(first, first + count).astype(str))
        }
        for index in range(23):
            values = (random.normal(size=count) * 10.0 ** (index % 4)).round(3)
            columns[f"real {index}"] = np.where(random.random(count) < 0.03, np.nan, values)
        columns |= {f"count {index}": random.integers(1000, size=count) for index in range(10)}
        columns |= {f"category {index}": random.choice(words, count) for index in range(10)}
        columns |= {f"flag {index}": random.random(count) < 0.3 for index in range(3)}
        columns |= {f"date {index}": random.choice(days, count) for index in range(2)}
        columns["label"] = random.choice(["no", "yes"], count)
        pd.DataFrame(columns).to_csv(file, mode="a", header=first == 0, index=False)


def measured(command: list[str | Path], first: str | None, last: str) -> list[float]:
    """The seconds from the start, or one line of standard error, to another. Then the whole
    command's CPU seconds, and the MB of its largest process."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    timed = ["/usr/bin/time", "-f", "%U %S %M", *command]
    times: dict[str | None, float] = {None: time.monotonic()}
    with subprocess.Popen(timed, env=environment, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            times[line.split()[0]] = time.monotonic()
    user, system, kilobytes = map(float, line.split())
    return [times[last] - times[first], user + system, kilobytes / 1000]


def covey(file: Path, workers: int) -> list[float]:
    """Training begins once every node has its rows, and the columns are agreed."""
    job = {"data.source": str(file), "cluster.workers": workers, "stop.steps": 1}
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        command: list[str | Path] = [
            PROGRAM,
            "train",
            "--out",
            f"{scratch}/run",
            *arguments_for(job),
        ]
        return measured(command, None, "Training")


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        file = Path(scratch) / "table.csv"
        write_table(file)
        pandas: list[str | Path] = [sys.executable, "-c", PEER, file]
        trials = [
            [measured(pandas, "Imported", "Read"), covey(file, 1), covey(file, 5)] for _ in range(3)
        ]
        title = f"{ROWS:,} rows, {file.stat().st_size / 1e6:.0f} MB"
    peer, one, five = np.median(trials, axis=0)
    report.table(
        title,
        ["Reader", "Seconds", "CPU seconds in all", "Largest process, MB"],
        [["pandas.read_csv", *peer], ["covey, 1 worker", *one], ["covey, 5 workers", *five]],
    )
    report.target("time, as a multiple of pandas'", one[0] / peer[0], most=1)
    report.target("the largest process, MB", five[2], most=100)
    report.target("CPU time with five workers, as a multiple of one's", five[1] / one[1], most=1.5)
