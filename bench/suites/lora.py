"""MiniLM with LoRA on Banking77: three sites with uneven classes, beside pooled training."""

import csv
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy

from bench import needs, report, scripts
from bench.runs import ROOT, Job, Run, train

Rows = list[tuple[str, str]]

SITES = 3
ALPHA = 0.5
BATCH = 16
STEPS = 200
# These are held out of every run, so that settings can be chosen without the test set.
VALIDATION = 1000
TUNING_SEED, TEST_SEED = 0, 1
JOBS: dict[str, Job] = {"covey, the default job": {}, "covey, sync": {"strategy.name": "sync"}}


def read(file: Path) -> Rows:
    with file.open(newline="", encoding="utf-8") as lines:
        return [(row["text"], row["category"]) for row in csv.DictReader(lines)]


def write(file: Path, rows: Rows) -> None:
    with file.open("w", newline="", encoding="utf-8") as lines:
        csv.writer(lines).writerows([("text", "label"), *rows])


def deal(rows: Rows, labels: Sequence[str], seed: int) -> list[Rows]:
    """Each class is divided among the sites in shares from a Dirichlet distribution."""
    random = numpy.random.default_rng(seed)
    shares = {label: random.dirichlet([ALPHA] * SITES) for label in labels}
    sites: list[Rows] = [[] for _ in range(SITES)]
    for row in rows:
        sites[random.choice(SITES, p=shares[row[1]])].append(row)
    return sites


def prepare(folder: Path, seed: int) -> None:
    """The tuning seed is scored on the validation set, and any other on the test set."""
    source = needs.banking77()
    rows = read(source / "train.csv")
    rows = [rows[index] for index in numpy.random.default_rng(0).permutation(len(rows))]
    validation, rows = rows[:VALIDATION], rows[VALIDATION:]
    labels = sorted({label for _, label in rows})
    (folder / "labels.txt").write_text("\n".join(labels))
    write(folder / "pooled.csv", rows)
    write(folder / "scored.csv", validation if seed == TUNING_SEED else read(source / "test.csv"))
    for rank, own in enumerate(deal(rows, labels, seed)):
        write(folder / f"site-{rank}.csv", own)
        print(f"site {rank}: {len(own):,} texts of {len({label for _, label in own})} classes")


def script(folder: Path, seed: int, data: str, batch: int) -> list[str]:
    """Each site reads its own file. All end with the same model, so the first one scores it."""
    python = shlex.join([*scripts.interpreter(), str(ROOT / "examples/lora.py")])
    options = f"labels.txt --steps {STEPS} --batch {batch} --seed {seed}"
    scoring = '$([ "${COVEY_RANK:-0}" != 0 ] || echo --test scored.csv)'
    line = f"cd {shlex.quote(str(folder))} && exec {python} {data} {options} {scoring}"
    return ["sh", "-c", line]


def percent_right(folder: Path) -> float:
    results = folder / "adapter-0/test_results.json"
    accuracy = float(json.loads(results.read_text())["eval_accuracy"])
    results.unlink()
    return 100 * accuracy


def pooled(folder: Path, seed: int) -> float:
    """Each step takes as many texts as the sites do together."""
    subprocess.run(script(folder, seed, "pooled.csv", SITES * BATCH), stdout=sys.stderr, check=True)
    return percent_right(folder)


def across_sites(folder: Path, seed: int, job: Job) -> tuple[float, Run]:
    command = script(folder, seed, "site-$COVEY_RANK.csv", BATCH)
    result = train({**job, "cluster.workers": SITES}, script=command)
    return percent_right(folder), result


def run() -> None:
    seed = int(os.environ.get("COVEY_SEED", TEST_SEED))
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        folder = Path(scratch)
        prepare(folder, seed)
        theirs = pooled(folder, seed)
        ours = {name: across_sites(folder, seed, job) for name, job in JOBS.items()}
    scored = "validation" if seed == TUNING_SEED else "test"
    report.table(
        f"all-MiniLM-L6-v2 with LoRA, {STEPS} steps of {SITES} x {BATCH} texts, seed {seed}",
        ["Run", f"Accuracy on the {scored} set, %", "Synchronisations", "MB"],
        [("Pooled", f"{theirs:.2f}", "", "")]
        + [
            (name, f"{accuracy:.2f}", result.summary["syncs"], result.payload / 1e6)
            for name, (accuracy, result) in ours.items()
        ],
    )
    for name, (accuracy, _) in ours.items():
        report.target(f"{name}: points below pooled training", theirs - accuracy, most=1)
