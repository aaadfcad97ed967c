"""Bytes to 0.88 on Fashion-MNIST: sync, FDA, and FDA with compression."""

from bench import report
from bench.runs import ROOT, Job, count_seeds, median_to_target

JOBS: dict[str, Job] = {
    "sync": {"strategy.name": "sync", "stop.accuracy": 0.88},
    "fda": {"strategy.theta": "federated", "stop.accuracy": 0.88},
    "frugal.toml": {"file": ROOT / "apps/jobs/frugal.toml"},
}


def run() -> None:
    runs = count_seeds(JOBS)
    steps = {name: median_to_target(runs[name], "steps") for name in JOBS}
    syncs = {name: median_to_target(runs[name], "syncs") for name in JOBS}
    payload = {name: median_to_target(runs[name], lambda r: r.payload) for name in JOBS}
    wire = {
        name: median_to_target(runs[name], lambda r: r.summary["bytes"]["wire"]) for name in JOBS
    }
    report.table(
        "lenet5 on Fashion-MNIST to 0.88, five workers, median of three seeds",
        ["Job", "Steps", "Synchronisations", "Payload, MB", "Wire, MB"],
        [(name, steps[name], syncs[name], payload[name] / 1e6, wire[name] / 1e6) for name in JOBS],
    )
    report.target("sync's payload over FDA's", payload["sync"] / payload["fda"], least=70)
    report.target("sync's wire bytes over frugal's", wire["sync"] / wire["frugal.toml"], least=1000)
    report.target("frugal's steps over sync's", steps["frugal.toml"] / steps["sync"], most=5)
