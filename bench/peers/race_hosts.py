"""Runs a race's workers and its server, each in its host's network namespace: `ORDER`.

They are forked once the task is loaded, since that costs each about as much as a short race."""

import ctypes
import importlib
import json
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.peers.judging import Order, Recorder
from bench.tasks.rules import WORKERS
from bench.tasks.task import load

# Each has `work`, which returns when the worker is done. Some have `serve` too.
MODULES = {
    **dict.fromkeys(("sync", "powersgd", "alone"), "race_gloo"),
    **dict.fromkeys(("fedavg", "fedadam"), "race_flower"),
    **dict.fromkeys(("ternary", "auto"), "race_covey"),
    "diloco": "race_torchft",
}
PR_SET_PDEATHSIG = 1
SERVER_SECONDS = 60


def on_host(namespace: str, call: Callable[..., None], *arguments: Any) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if libc.setns(os.open(f"/run/netns/{namespace}", os.O_RDONLY), 0):
        raise OSError(ctypes.get_errno(), f"cannot enter the namespace {namespace}")
    call(*arguments)


def await_server(order: Order) -> None:
    """This process is on the server's host."""
    port, deadline = int(order["address"].split(":")[1]), time.monotonic() + SERVER_SECONDS
    while not any(f":{port:04X} " in file.read_text() for file in Path("/proc/net").glob("tcp*")):
        if time.monotonic() > deadline:
            print(f"no server listens at {order['address']}", file=sys.stderr, flush=True)
            os._exit(1)
        time.sleep(0.05)


def main() -> None:
    order = json.loads(sys.argv[1])
    contender = importlib.import_module(f"bench.peers.{MODULES[order['contender']]}")
    task = load(order["task"], order["seed"])
    model, recorder = task.model(), Recorder(task, order)
    # The first optimiser of a process imports much of PyTorch.
    task.optimizer(model)

    def start(host: int, *call: Any) -> Any:
        fork = multiprocessing.get_context("fork")
        process = fork.Process(target=on_host, args=(order["namespaces"][host], *call))
        process.start()
        return process

    running = (
        [start(0, contender.serve, model, recorder, order)] if "serve" in dir(contender) else []
    )
    if contender.__name__ != "bench.peers.race_gloo":
        await_server(order)
    for rank in range(WORKERS):
        running.append(start(rank + 1, contender.work, task, model, recorder, order, rank))
    while running:
        ended = multiprocessing.connection.wait([process.sentinel for process in running])
        for process in [process for process in running if process.sentinel in ended]:
            process.join()
            running.remove(process)
            if process.exitcode:
                os._exit(1)  # An orderly exit would wait for the others.


if __name__ == "__main__":
    main()
