"""Time and bytes to an accuracy on real 20 Mbit links, beside Flower's FedAvg."""

import subprocess

from bench import peer_environment, race, report
from bench.namespaces import ADDRESS, Network, network
from bench.race import Finish, Heat, Settings

PERIODS = (375, 125, 750)


def start_server(net: Network, task: str) -> subprocess.Popen[str]:
    server = peer_environment.start(net.inside(net.hosts[0]), "flower_job", "server", ADDRESS, task)
    net.await_listener(server)
    return server


def start_client(net: Network, task: str, rank: int) -> subprocess.Popen[str]:
    inside = net.inside(net.hosts[rank + 1])
    return peer_environment.start(inside, "flower_job", "client", ADDRESS, task, rank)


def flower(heat: Heat, settings: Settings) -> Finish:
    task = race.task_of(heat, settings)
    with network(race.WORKERS) as net:
        net.shape(race.MBIT)
        return race.peer_finish(
            net,
            lambda: [
                start_server(net, task),
                *(start_client(net, task, rank) for rank in range(race.WORKERS)),
            ],
        )


def run() -> None:
    choices = [{"rate": 0.003, "period": period} for period in PERIODS]
    choices.append({"rate": 0.001, "period": PERIODS[0]})
    fixed = {"strategy.name": "fedavg", "optimizer.rate": 0.003}
    for split in race.TARGETS:
        theirs = race.compete("Flower, FedAvg", flower, split, choices)
        ours = race.covey_at_its_best(split)
        plain = [race.fda(0.003, theta, "none") for theta in (100, 30)]
        periodic = [{**fixed, "strategy.period": period} for period in PERIODS[::2]]
        others = [
            race.compete("covey, FDA, uncompressed", race.covey, split, plain, seeds=1),
            race.compete(
                "covey, a fixed period, uncompressed", race.covey, split, periodic, seeds=1
            ),
        ]
        race.show(split, [theirs, ours, *others])
        for claim, figure, least in (("sooner", "seconds", 2), ("fewer bytes", "megabytes", 5)):
            ratio = theirs.median(figure) / ours.median(figure)
            report.target(f"times {claim} than Flower, {split}", ratio, least=least)
