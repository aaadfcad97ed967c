"""Time to an accuracy on real 20 Mbit links, beside PyTorch's DDP, plain and with PowerSGD."""

import subprocess
import tempfile
from functools import partial

from bench import peer_environment, race, report
from bench.namespaces import Network, network
from bench.race import Finish, Heat, Settings


def start_ranks(net: Network, kind: str, scratch: str, task: str) -> list[subprocess.Popen[str]]:
    """DDP has no server, so the first host stays empty."""
    return [
        peer_environment.start(net.inside(host), "ddp_job", kind, f"{scratch}/meeting", task, rank)
        for rank, host in enumerate(net.hosts[1:])
    ]


def ddp(heat: Heat, settings: Settings, shaped: bool = True) -> Finish:
    task = race.task_of(heat, settings)
    with network(race.WORKERS) as net, tempfile.TemporaryDirectory() as scratch:
        if shaped:
            net.shape(race.MBIT)
        return race.peer_finish(net, lambda: start_ranks(net, "race", scratch, task))


def run() -> None:
    # Its steps do not depend on the links, so the rate is found on fast ones.
    rates = [{"rate": rate} for rate in (0.003, 0.001)]
    rate = race.compete("DDP, unshaped", partial(ddp, shaped=False), "iid", rates, seeds=1).settings
    plain = race.compete("DDP", ddp, "iid", [rate], seeds=1)
    ranks = [{**rate, "rank": rank} for rank in (2, 1, 4)]
    compressed = race.compete("DDP, PowerSGD", ddp, "iid", ranks, seeds=1)
    ours = race.covey_at_its_best("iid")
    race.show("iid", [plain, compressed, ours])
    for theirs, least in ((plain, 10), (compressed, 2)):
        ratio = theirs.median("seconds") / ours.median("seconds")
        report.target(f"times sooner than {theirs.name}", ratio, least=least)
