"""Today's program beside the released one: hashes, mixed clusters, speed, traffic and memory."""

import hashlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from bench import report
from bench.needs import Unavailable
from bench.processes import status_bytes
from bench.runs import PROGRAM, ROOT, Job, arguments_for
from bench.timing import timed

sys.path.append(str(ROOT / "tests/release"))
from program import Process, Program, poll, sets  # noqa: E402
from stored import resume  # noqa: E402

COMMIT = "27af6d2"
FIXTURES = ROOT / "tests/release/0.1.0"
TURNS = 5

SEEDED: Job = {"seed": 7, "stop.steps": 60, "data.batch": 8}
MLP: Job = {"model.source": "mlp", "model.hidden": [2000, 16], "data.source": "inputs/points.npz"}
IMPORTED: Job = {
    "model.source": "inputs/net.onnx",
    "model.classes": 3,
    "model.freeze": ["conv1", "bn1"],
    "data.source": "inputs/pictures",
    "data.augment": ["flip", "crop"],
}
TABLE: Job = {**MLP, "data.source": "inputs/table.csv", "data.target": "price"}
LENET: Job = {"model.source": "lenet5", "data.source": "fashion-mnist"}


def strategy(name: str, **keys: Any) -> Job:
    """FDA's lag is fixed, since `auto` may read a clock."""
    usual = {"fda": {"theta": 0.3, "lag": 2}, "sync": {}}.get(name, {"period": 6})
    return {f"strategy.{key}": value for key, value in {"name": name, **usual, **keys}.items()}


JOBS: list[tuple[str, Job, Job]] = [
    ("lenet5", LENET, strategy("fda")),
    ("lenet5", LENET, strategy("sync", compress="adacomp", servers=2)),
    ("mlp", MLP, strategy("fda", monitor="sketch", lag=0, schedule="sequential")),
    ("mlp", MLP, strategy("fda", compress="adacomp", lag=6, state_batch=3, servers=3)),
    ("mlp", MLP, strategy("fda", monitor="sketch", compress="ternary", schedule="layerwise")),
    ("mlp", MLP, strategy("fda", compress="dryden", compress_download="none", max_round=5)),
    ("mlp", MLP, {**strategy("sync", schedule="ibatch"), "optimizer.name": "nesterov"}),
    ("mlp", MLP, {**strategy("sync", compress="local-selection"), "optimizer.schedule": "cosine"}),
    ("mlp", MLP, {**strategy("fedavg", sample=0.67), "data.split": "dirichlet"}),
    ("mlp", MLP, {**strategy("fedavgm", compress="dryden"), "optimizer.name": "sgd"}),
    ("mlp", MLP, {**strategy("fedadam", servers=2), "data.split": "sorted"}),
    ("mlp", MLP, strategy("fedadam", sample=0.67, compress="adacomp", compress_download="adacomp")),
    ("table", TABLE, {**strategy("fedavg"), "optimizer.name": "adamw"}),
    ("imported", IMPORTED, strategy("fda", theta=0.01, compress="adacomp")),
    ("imported", IMPORTED, {**strategy("sync", servers=2), "optimizer.name": "momentum"}),
]

MEASURED: dict[str, tuple[Job, int]] = {
    "`lenet5`, `sync`": ({**LENET, **strategy("sync")}, 500),
    "`lenet5`, FDA with `adacomp`": (
        {**LENET, **strategy("fda", theta=3, lag=20, compress="adacomp")},
        1000,
    ),
    "10 MB `mlp`, `sync`": (
        {**LENET, "model.source": "mlp", "model.hidden": [3200], **strategy("sync")},
        50,
    ),
}

Case = tuple[str, Callable[[], str], Callable[[], str]]
"""A name, and what gives the released hash and today's."""

Nodes = Mapping[str, Path]
"""The binary of each node that joins. The one named `server` is a server."""


def released_binary() -> Path:
    if given := os.environ.get("COVEY_RELEASE"):
        return Path(given).resolve()
    source = ROOT / "build" / f"release-{COMMIT}"
    if not (source / "build/covey").exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
        if archive.returncode != 0:
            raise Unavailable(f"this checkout lacks commit {COMMIT}; set COVEY_RELEASE to a binary")
        source.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-xC", source], input=archive.stdout, check=True)
        (source / "build").mkdir(exist_ok=True)
        if not (runtime := source / "build/onnxruntime").is_symlink():
            runtime.symlink_to(ROOT / "build/onnxruntime")
        subprocess.run([source / "dev", "build"], check=True)
    return source / "build/covey"


@contextmanager
def among_fixtures(binary: Path) -> Iterator[Program]:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        shutil.copytree(FIXTURES, scratch, dirs_exist_ok=True)
        yield Program(binary.resolve(), Path(scratch))


@contextmanager
def cluster(covey: Program, nodes: Nodes, *words: str) -> Iterator[list[Process]]:
    """Gives the coordinator, and then the nodes."""
    listed = [
        {"name": name, "launch": "join", "role": "server" if name == "server" else "worker"}
        for name in nodes
    ]
    with ExitStack() as running:
        job = [*words, "--json", "--out=run", *sets(), *arguments_for({"node": listed})]
        started = [running.enter_context(covey.start(*job))]
        for name, binary in nodes.items():
            node = ["node", "--join", started[0].address(), f"--name={name}", "--allow=inputs"]
            started.append(running.enter_context(Program(binary, covey.folder).start(*node)))
        yield started


def resumed_hash(name: str, binary: Path) -> str:
    with among_fixtures(binary) as covey:
        return str(resume(covey, name)[0]["model_sha256"])


def trained_hash(job: Job, binary: Path) -> str:
    with among_fixtures(binary) as covey:
        summary = covey.result(
            "train", *sets("cluster.workers=3"), *arguments_for({**SEEDED, **job})
        )
        return str(summary["model_sha256"])


def cluster_hash(job: Job, coordinator: Path, nodes: Nodes) -> str:
    """Trains, and then resumes for as long again. No node may leave or lose its state."""
    settings = arguments_for({**SEEDED, **job})
    with among_fixtures(coordinator) as covey:
        for more in ([], ["--resume", f"--set=stop.steps={2 * SEEDED['stop.steps']}"]):
            with cluster(covey, nodes, "train", *settings, *more) as (training, *_):
                summary = json.loads(training.finish())
            if summary["left"] or summary["joined"]:
                raise AssertionError(f"the membership changed:\n{training.log()}")
        return str(summary["model_sha256"])


def pipeline_hash(placement: Any, coordinator: Path, nodes: Nodes) -> str:
    job = {
        "model.source": "runs/imported",
        "infer.input": "inputs/pictures",
        "infer.placement": placement,
    }
    with among_fixtures(coordinator) as covey:
        with cluster(covey, nodes, "infer", *arguments_for(job)) as (pipeline, *_):
            if json.loads(pipeline.finish())["left"]:
                raise AssertionError(f"a node was lost:\n{pipeline.log()}")
        return hashlib.sha256((covey.folder / "run/scores.npy").read_bytes()).hexdigest()


def compare(title: str, cases: Sequence[Case]) -> int:
    """Returns the number of cases that differ."""
    rows = []
    for name, released, today in cases:
        expected = released()
        try:
            result = today()
        except (AssertionError, subprocess.TimeoutExpired) as error:
            print(f"{name}: {error}", file=sys.stderr)
            result = "failed"
        rows.append((name, expected[:12], result[:12], "yes" if result == expected else "NO"))
    report.table(title, ["Case", "Released", "Today", "Same"], rows)
    return sum(row[-1] == "NO" for row in rows)


def compare_fixtures(old: Path, new: Path) -> int:
    names = sorted(run.name for run in FIXTURES.glob("runs/*"))
    cases = [(n, partial(resumed_hash, n, old), partial(resumed_hash, n, new)) for n in names]
    return compare("Stored runs, resumed to their end", cases)


def compare_jobs(old: Path, new: Path) -> int:
    cases = []
    for name, model, method in JOBS:
        label = " ".join(
            [name, *(f"{key.removeprefix('strategy.')}={v}" for key, v in method.items())]
        )
        train = partial(trained_hash, {**model, **method})
        cases.append((label, partial(train, old), partial(train, new)))
    return compare("Seeded jobs", cases)


def compare_clusters(old: Path, new: Path) -> int:
    built_in = partial(cluster_hash, {**MLP, **strategy("fda", compress="adacomp")})
    imported = partial(cluster_hash, {**IMPORTED, **strategy("fda", theta=0.01, monitor="sketch")})
    served = partial(cluster_hash, {**MLP, **strategy("fedadam", compress="ternary", servers=2)})
    mixed = {"a": old, "b": new}
    jobs: list[tuple[str, Callable[[Path, Nodes], str], Nodes]] = [
        ("workers, FDA with `adacomp`", built_in, mixed),
        ("workers, `sync`", partial(cluster_hash, {**MLP, **strategy("sync")}), mixed),
        ("workers, imported model", imported, mixed),
        ("workers, released server", served, {**mixed, "server": old}),
        ("workers, today's server", served, {**mixed, "server": new}),
        ("stations, cut twice", partial(pipeline_hash, [3, 7]), {**mixed, "c": old}),
        ("stations, replicated", partial(pipeline_hash, "replicate"), mixed),
    ]
    cases = []
    for name, job, nodes in jobs:
        all_released = cache(partial(job, old, dict.fromkeys(nodes, old)))
        for whose, coordinator in {"today's": new, "released": old}.items():
            label = f"{whose} coordinator; mixed {name}"
            cases.append((label, all_released, partial(job, coordinator, nodes)))
    return compare("Mixed clusters, beside one that is all released", cases)


def costs(job: Job, binary: Path) -> list[float]:
    """Milliseconds a step, and MB on the wire and at the peak of a worker and the coordinator."""
    peaks = [0, 0, 0]

    def ended() -> bool:
        for at, process in enumerate(processes):
            peaks[at] = max(peaks[at], status_bytes(process.child.pid, "VmHWM"))
        return processes[0].child.poll() is not None

    with (
        among_fixtures(binary) as covey,
        cluster(covey, {"a": binary, "b": binary}, "train", *arguments_for(job)) as processes,
    ):
        poll(ended, processes[0].log)
        summary = json.loads(processes[0].finish())
    sizes = (summary["bytes"]["wire"], max(peaks[1:]), peaks[0])
    return [summary["step_ms"], *(size / 1e6 for size in sizes)]


def compare_costs(old: Path, new: Path) -> None:
    figures = {"ms a step": 1.05, "wire MB": 1.01, "worker's MB": 1.05, "coordinator's MB": 1.05}
    rows: list[tuple[Any, ...]] = []
    for name, (job, steps) in MEASURED.items():
        turns = []
        for turn in range(TURNS):
            order = -1 if turn % 2 else 1  # Neither side always goes first.
            turns.append([costs(timed(job, steps), side) for side in [old, new][::order]][::order])
        for at, figure in enumerate(figures):
            medians = [statistics.median(turn[side][at] for turn in turns) for side in (0, 1)]
            ratios = sorted(today[at] / released[at] for released, today in turns)
            rows.append((name, figure, *medians, statistics.median(ratios), ratios[0], ratios[-1]))
    head = ["Job", "Figure", "Released", "Today", "Ratio", "Least", "Most"]
    report.table(f"Two workers; the medians of {TURNS} turns", head, rows)
    for figure, most in figures.items():
        worst = max(row[4] for row in rows if row[1] == figure)
        report.target(f"{figure} over the release's", worst, most=most)


def run() -> None:
    old, new = released_binary(), PROGRAM.resolve()
    differing = sum(part(old, new) for part in (compare_fixtures, compare_jobs, compare_clusters))
    compare_costs(old, new)
    if differing:
        sys.exit(f"error: {differing} results differ from the release's")
