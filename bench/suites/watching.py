"""How quickly inspection answers, what watching costs a run, and how its history grows."""

import gzip
import json
import os
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import report
from bench.coordinator import BASE, Coordinator, write_table
from bench.processes import cpu_seconds, status_bytes
from bench.runs import PROGRAM, Job, inspect
from bench.timing import timed

NEVER = 10**9
LENET: Job = timed({"data.source": "fashion-mnist", "checkpoint.every": NEVER}, NEVER)


@contextmanager
def running(scratch: Path, job: Job) -> Iterator[Coordinator]:
    run = Coordinator(scratch, {**job, "cluster.http": "127.0.0.1:0", "cluster.timeout": 60})
    with run.process:
        try:
            while "training" not in json.dumps(inspect(run.address())["nodes"][0]):
                time.sleep(0.2)
            yield run
        finally:
            run.process.terminate()


def fetch_state(run: Coordinator) -> bytes:
    """As the page does every second, and as compressed."""
    url = run.said("The dashboard is at ") + "/api/state"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers={"Accept-Encoding": "gzip"})) as reply:
        return bytes(reply.read())


def answer_times(scratch: Path) -> None:
    long_step = {**LENET, "model.source": "vgg16s", "data.batch": 64, "strategy.name": "sync"}
    rows = []
    for name, job in (("lenet5", LENET), ("vgg16s, steps of over a second", long_step)):
        times, silent = [], 0
        with running(scratch, job) as run:
            for _ in range(30):
                began = time.monotonic()
                nodes = inspect(run.address())["nodes"]
                times.append(1000 * (time.monotonic() - began))
                silent += sum(node["status"] != "up" for node in nodes)
                time.sleep(0.1)
        rows.append((name, statistics.median(times), max(times), silent))
    head = ["Five workers on", "Median ms", "Most", "Missing answers"]
    report.table("A whole `covey inspect`, 30 times", head, rows)
    report.target("ms for an inspection", max(row[2] for row in rows), most=200)


def watch(run: Coordinator, seconds: int, watched: bool) -> tuple[float, float]:
    """Steps a second, and the cores that the job and `covey inspect` kept busy."""

    def reading() -> tuple[int, float, float]:
        nodes = inspect(run.address())["nodes"]
        step = max(actor.get("step", 0) for actor in nodes[0]["actors"])
        return step, sum(cpu_seconds(node["pid"]) for node in nodes), time.monotonic()

    before = reading()
    command = [str(PROGRAM), "inspect", run.address(), "--watch"] if watched else ["sleep", "1h"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as watcher:
        for _ in range(seconds):
            if watched:
                fetch_state(run)
            time.sleep(1)
        own = cpu_seconds(watcher.pid)
        watcher.terminate()
    steps, cpu, elapsed = (b - a for a, b in zip(before, reading(), strict=True))
    return steps / elapsed, (cpu + own) / elapsed


def cost(scratch: Path) -> None:
    """Watching comes and goes within one run, since the machine's speed drifts. It drifts by more
    than the cost even so, which shows clearly only as CPU time, beside workers that mostly sleep.
    No browser runs, as that would be on another machine."""
    with running(scratch, LENET) as run:
        turns = [(watch(run, 2, False)[0], watch(run, 2, True)[0]) for _ in range(12)]
    losses = [100 * (1 - watched / alone) for alone, watched in turns]
    error = statistics.stdev(losses) / len(losses) ** 0.5
    print(f"\nwatching costs {statistics.mean(losses):.2f}% of the steps, give or take {error:.2f}")
    with running(scratch, {**LENET, "node": [{"count": 5, "slowdown": 300}]}) as run:
        alone, watched = (watch(run, 10, watched)[1] for watched in (False, True))
    share = 100 * (watched - alone) / len(os.sched_getaffinity(0))
    report.target("% of this machine's CPU time that watching takes", share, most=2)


def history(scratch: Path) -> None:
    tiny = {**BASE, "model.hidden": [2], "data.batch": 1, "strategy.name": "fda"}
    tiny |= {"strategy.lag": 20, "strategy.max_round": 50, "stop.steps": NEVER}
    rows = []
    for workers, steps in ((2, 10_000), (2, 1_000_000), (60, 5_000)):
        with running(scratch, {**tiny, "cluster.workers": workers}) as run:
            while run.step() < steps:
                time.sleep(0.05)
            began = time.monotonic()
            state = fetch_state(run)
            took = 1000 * (time.monotonic() - began)
            log = (run.out / "metrics.jsonl").stat().st_size
            memory = status_bytes(run.process.pid, "VmRSS")
        sizes = (len(gzip.decompress(state)) / 1e3, len(state) / 1e3, log / 1e6, memory / 1e6)
        rows.append((workers, steps, took, *sizes))
    head = ["Workers", "Steps", "State, ms", "kB", "Compressed", "metrics.jsonl, MB", "Resident MB"]
    report.table("A synchronisation every 50 steps, on a synthetic table", head, rows)


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as name:
        write_table(Path(name))
        for measure in (answer_times, cost, history):
            measure(Path(name))
