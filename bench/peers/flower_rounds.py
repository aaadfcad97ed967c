"""Flower's FedAvg server for a fixed number of steps: `ADDRESS TASK START END`.

START and END are .npz files of weights. It prints a line once it listens."""

import json
import sys
from typing import Any

import flwr
import numpy as np


def serve(address: str, task: dict[str, Any], start: str, end: str) -> None:
    rounds = task["steps"] // task["period"]

    def evaluate(done: int, arrays: list[Any], _: object) -> None:
        if done == 0:
            print("listening", flush=True)
        elif done == rounds:
            np.savez(end, *arrays)

    strategy = flwr.server.strategy.FedAvg(
        fraction_evaluate=0,
        min_fit_clients=task["workers"],
        min_evaluate_clients=0,
        min_available_clients=task["workers"],
        accept_failures=False,
        initial_parameters=flwr.common.ndarrays_to_parameters(list(np.load(start).values())),
        evaluate_fn=evaluate,
    )
    config = flwr.server.ServerConfig(num_rounds=rounds)
    flwr.server.start_server(server_address=address, config=config, strategy=strategy)


if __name__ == "__main__":
    serve(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3], sys.argv[4])
