"""A masked round of LeNet-5 at 5 and 50 workers, beside a plain one and Flower's SecAgg+."""

from statistics import median

from bench import peer_environment, report
from bench.runs import Job, Run, train

ONE_CORE = ["taskset", "-c", "0"]
TURNS = 3
PERIOD = 20
MASKS = {"privacy.secure": True}


def run_of(workers: int, period: int, rounds: int, keys: Job) -> Run:
    job = {"cluster.workers": workers, "cluster.launch": "inline", "cluster.timeout": 120}
    job |= {"strategy.name": "fedavg", "strategy.period": period, "stop.steps": period * rounds}
    return train({**job, "stop.evaluate_every": 10**9, **keys}, ONE_CORE)


def round_ms(finished: Run) -> float:
    first, *rest = finished.events("sync")
    return float(1000 * (rest[-1]["seconds"] - first["seconds"]) / len(rest))


def flower_ms(workers: int) -> float:
    """Each client has as many neighbours as covey's."""
    shares = min(workers, 2 * (workers.bit_length() + 1) + 1)
    with peer_environment.start(ONE_CORE, "flower_secagg", workers, shares, 2) as peer:
        return 1000 * float(peer_environment.answer_of(peer))


def measure(workers: int) -> None:
    rounds = max(3, 100 // workers)
    turns = [
        [round_ms(run_of(workers, PERIOD, rounds, keys)) for keys in ({}, MASKS)]
        + [round_ms(run_of(workers, 1, 20, MASKS)), flower_ms(workers)]
        for _ in range(TURNS)
    ]
    report.table(
        f"{workers} workers on one core: ms a round, medians of {TURNS} turns",
        [f"{PERIOD} steps, plain", "Masked", "One step, masked", "SecAgg+, no step"],
        [[median(column) for column in zip(*turns, strict=True)]],
    )
    report.target("masked over plain", median(t[1] / t[0] for t in turns), most=1.25)
    report.target("times as fast as SecAgg+", median(t[3] / t[2] for t in turns), least=5)
    plain, masked, shared = (
        run_of(workers, 1, 100, keys).summary["bytes"]
        for keys in ({}, MASKS, {**MASKS, "strategy.compress": "shared"})
    )
    for name, sent, most in (("masks", masked, 0.6), ("the shared code", shared, 0.05)):
        payload = (sent["up"] + sent["down"]) / (plain["up"] + plain["down"])
        report.target(f"payload with {name}, over plain floats", payload, most=most)
        report.target("the same on the wire", sent["wire"] / plain["wire"], most=most)


def run() -> None:
    for workers in (5, 50):
        measure(workers)
