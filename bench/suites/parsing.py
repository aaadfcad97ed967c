"""A million rows of 50 mixed columns, from the file to a first step, beside pandas.read_csv."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from bench import report
from bench.runs import PROGRAM, arguments_for

ROWS = 1_000_000
PEER = """
import sys, time, pandas
start = time.monotonic()
pandas.read_csv(sys.argv[1])
print(time.monotonic() - start)
"""


def write_table(file: Path) -> None:
    """Synthetic: an identifier, 33 numbers, 10 categories, 3 booleans, 2 dates and a label."""
    random = np.random.default_rng(0)
    count = ROWS // 20
    words = np.array([f"kind {index}" for index in range(12)])
    days = np.datetime_as_string(np.datetime64("2015-01-01") + np.arange(3000))
    for first in range(0, ROWS, count):
        columns = {"id": np.char.add("P", np.arange(first, first + count).astype(str))}
        for index in range(23):
            values = (random.normal(size=count) * 10.0 ** (index % 4)).round(3)
            columns[f"real {index}"] = np.where(random.random(count) < 0.03, np.nan, values)
        columns |= {f"count {index}": random.integers(1000, size=count) for index in range(10)}
        columns |= {f"category {index}": random.choice(words, count) for index in range(10)}
        columns |= {f"flag {index}": random.random(count) < 0.3 for index in range(3)}
        columns |= {f"date {index}": random.choice(days, count) for index in range(2)}
        columns["label"] = random.choice(["no", "yes"], count)
        pd.DataFrame(columns).to_csv(file, mode="a", header=first == 0, index=False)


def measured(*command: str | Path) -> tuple[str, list[float]]:
    """The output, with the seconds, the CPU seconds of all processes, and the largest one's MB."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%e %U %S %M", *command],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    elapsed, user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return done.stdout, [elapsed, user + system, kilobytes / 1000]


def first_step(file: Path, workers: int) -> list[float]:
    """The whole of a run of one step, which also scores a tenth of the rows and exports a model."""
    job = {"data.source": str(file), "cluster.workers": workers, "stop.steps": 1}
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        return measured(PROGRAM, "train", "--out", f"{scratch}/run", *arguments_for(job))[1]


def read_csv(file: Path) -> list[float]:
    """The seconds are those of the call alone."""
    output, figures = measured(sys.executable, "-c", PEER, file)
    return [float(output), *figures[1:]]


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        file = Path(scratch) / "table.csv"
        write_table(file)
        trials = [[read_csv(file), first_step(file, 1), first_step(file, 5)] for _ in range(3)]
        title = f"{ROWS:,} rows, {file.stat().st_size / 1e6:.0f} MB"
    peer, one, five = np.median(trials, axis=0)
    report.table(
        title,
        ["Reader", "Seconds", "CPU seconds", "Largest process, MB"],
        [["pandas.read_csv", *peer], ["covey, 1 worker", *one], ["covey, 5 workers", *five]],
    )
    report.target("time, as a multiple of pandas'", five[0] / peer[0], most=1)
    report.target("the largest process, MB", five[2], most=100)
    report.target("CPU time with five workers, as a multiple of one's", five[1] / one[1], most=1.5)
