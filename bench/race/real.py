"""Runs a contender's own package on shaped links, with a host for each worker and the server.

The clock starts when all workers hold the initial model. Later ones are kept with their times, and
scored after the run. Bytes are what all interfaces have sent since the launch."""

import json
import os
import resource
import tempfile
import time
from pathlib import Path

from bench import peer_environment
from bench.namespaces import ADDRESS, Network, network
from bench.race.cache import Result
from bench.race.rivals import Setting
from bench.runs import ROOT, Job
from bench.tasks.rules import WORKERS

PACKAGE = ROOT / "build" / "python"
DEADLINE_SECONDS = 3600


def job_for(contender: str, setting: Setting) -> Job | None:
    """For covey's contenders. `auto` is what a script gets when no key is set."""
    if contender == "ternary":
        keys = {"name": "fedavg", "compress": "ternary", **setting}
        return {f"strategy.{key}": value for key, value in keys.items()}
    return setting if contender == "auto" else None


def busy_seconds() -> float:
    """Of all cores, with what the hypervisor gave to others."""
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + stolen) / os.sysconf("SC_CLK_TCK")


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def carry_out(net: Network, order: Result) -> Result:
    """Returns what covey's coordinator has to say."""
    # The hosts reach no model hub, and the quick form has downloaded what they need.
    prefix = [*net.inside(net.hosts[0]), "env", f"PYTHONPATH={PACKAGE}", "HF_HUB_OFFLINE=1"]
    with peer_environment.start(prefix, "race_hosts", json.dumps(order)) as hosts:

        def await_hosts(*_: object) -> None:
            hosts.communicate(timeout=DEADLINE_SECONDS)
            if hosts.returncode:
                raise RuntimeError(f"{order['contender']} failed; see build/bench/peers.log")

        try:
            if (job := job_for(order["contender"], order["setting"])) is None:
                await_hosts()
                return {}
            job = {"model.source": "script", "cluster.workers": WORKERS, **job}
            run = net.train(job, await_hosts, options=[])
            return {"summary": run.summary, "log": run.log}
        finally:
            hosts.kill()


def run(
    task: str,
    seed: int,
    contender: str,
    setting: Setting,
    mbit: float,
    steps: int,
    target: float | None,
) -> Result:
    """Gives `marks`, each with a shared model's step, seconds and bytes. With a target, `first` is
    the index of the first that reached it, and `final` the score of the last. `other_cores` is the
    mean load that other work put on the machine meanwhile."""
    peer_environment.interpreter()
    began, busy, used = time.monotonic(), busy_seconds(), children_seconds()
    with (
        network(WORKERS) as net,
        net.counters() as counters,
        tempfile.TemporaryDirectory(prefix="covey-bench-") as folder,
    ):
        net.shape(mbit)
        order = {"task": task, "seed": seed, "contender": contender, "setting": setting}
        order |= {"steps": steps, "target": target, "folder": folder, "counters": str(counters)}
        order |= {"address": ADDRESS, "addresses": net.addresses, "namespaces": net.hosts}
        said = carry_out(net, order)
        result: Result = json.loads(Path(folder, "result.json").read_text())
        starts = [json.loads(file.read_text()) for file in Path(folder).glob("start-*.json")]
    for mark in result["marks"]:
        mark["seconds"] -= min(start["seconds"] for start in starts)
    wall, used = time.monotonic() - began, children_seconds() - used
    return {
        **result,
        **said,
        "start_bytes": min(start["bytes"] for start in starts),
        "wall_seconds": wall,
        "cpu_seconds": used,
        "other_cores": max(0, busy_seconds() - busy - used) / wall,
    }
