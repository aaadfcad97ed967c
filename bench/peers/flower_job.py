"""Flower's FedAvg on the LeNet-5 task: `server ADDRESS TASK`, or `client ADDRESS TASK RANK`.

It uses `start_server` and `start_client`. They hold one gRPC stream open, and so neither poll nor
start a process for each round, as a SuperNode does. A client prints a line after its first step."""

import json
import sys
from typing import Any

import flwr
import torch

from bench.peers.lenet_task import (
    Task,
    batches_of,
    model_for,
    optimizer_for,
    samples_of,
    training,
    weights_of,
)


def load(model: Any, arrays: list[Any]) -> None:
    with torch.no_grad():
        for weights, array in zip(model.parameters(), arrays, strict=True):
            weights.copy_(torch.from_numpy(array))


def serve(address: str, task: Task) -> None:
    strategy = flwr.server.strategy.FedAvg(
        fraction_evaluate=0,
        min_fit_clients=task["workers"],
        min_evaluate_clients=0,
        min_available_clients=task["workers"],
        initial_parameters=flwr.common.ndarrays_to_parameters(weights_of(model_for(task))),
    )
    config = flwr.server.ServerConfig(num_rounds=10**6)
    flwr.server.start_server(server_address=address, config=config, strategy=strategy)


def take_part(address: str, task: Task, rank: int) -> None:
    model = model_for(task)
    steps = training(model, optimizer_for(model, task), batches_of(task, rank))
    samples = len(samples_of(task, rank)[1])

    class Client(flwr.client.NumPyClient):  # type: ignore[misc]
        taken = 0

        def fit(self, parameters: list[Any], config: object) -> Any:
            load(model, parameters)
            for _ in range(task["period"]):
                next(steps)
                self.taken += 1
                if self.taken == 1:
                    print("stepped", flush=True)
            return weights_of(model), samples, {}

    flwr.client.start_client(server_address=address, client=Client().to_client(), insecure=True)


if __name__ == "__main__":
    if sys.argv[1] == "server":
        serve(sys.argv[2], json.loads(sys.argv[3]))
    else:
        take_part(sys.argv[2], json.loads(sys.argv[3]), int(sys.argv[4]))
