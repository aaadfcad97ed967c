"""Flower's FedAvg and FedAdam in a race.

It uses `start_server` and `start_client`. They hold one gRPC stream open, and so neither poll nor
start a process for each round, as a SuperNode does."""

from typing import Any

import flwr.client
import flwr.server
import numpy as np
from flwr.common import ndarrays_to_parameters
from flwr.server.strategy import FedAdam, FedAvg

from bench.peers.judging import Order, Recorder, restore, state_of
from bench.tasks.rules import ADAM_BETA_2, ADAM_TAU, WORKERS
from bench.tasks.task import Task, statistics


def arrays_of(model: Any) -> list[Any]:
    return [tensor.numpy().copy() for tensor in state_of(model)]


def strategy_for(model: Any, order: Order, **options: Any) -> Any:
    if order["contender"] == "fedavg":
        return FedAvg(**options)
    kept = len(statistics(model))

    class Adam(FedAdam):  # type: ignore[misc]
        """Flower's own would send float64, and could step a running variance below zero."""

        def aggregate_fit(self, number: int, results: Any, failures: Any) -> Any:
            super().aggregate_fit(number, results, failures)
            arrays: list[Any] = [array.astype(np.float32) for array in self.current_weights]
            if kept:
                sent = (flwr.common.parameters_to_ndarrays(fit.parameters) for _, fit in results)
                each = zip(*(own[-kept:] for own in sent), strict=True)
                arrays[-kept:] = [np.mean(owns, axis=0) for owns in each]
            self.current_weights: list[Any] = arrays
            return ndarrays_to_parameters(arrays), {}

    rate, momentum = order["setting"]["rate"], order["setting"]["momentum"]
    return Adam(eta=rate, beta_1=momentum, beta_2=ADAM_BETA_2, tau=ADAM_TAU, **options)


def serve(model: Any, recorder: Recorder, order: Order) -> None:
    period = order["setting"]["period"]

    def after_round(number: int, arrays: list[Any], _: object) -> None:
        if number and recorder.due(number * period):
            restore(model, arrays)
            recorder.keep(number * period, model)

    strategy = strategy_for(
        model,
        order,
        fraction_evaluate=0,
        min_fit_clients=WORKERS,
        min_evaluate_clients=0,
        min_available_clients=WORKERS,
        accept_failures=False,
        initial_parameters=ndarrays_to_parameters(arrays_of(model)),
        evaluate_fn=after_round,
    )
    config = flwr.server.ServerConfig(num_rounds=order["steps"] // period)
    flwr.server.start_server(server_address=order["address"], config=config, strategy=strategy)
    recorder.report(model)


def work(task: Task, model: Any, recorder: Recorder, order: Order, rank: int) -> None:
    steps = task.train(model, *task.optimizer(model), rank)

    class Client(flwr.client.NumPyClient):  # type: ignore[misc]
        started = False

        def fit(self, parameters: list[Any], config: object) -> Any:
            restore(model, parameters)
            if not self.started:
                self.started = True
                recorder.start(rank)
            for _ in range(order["setting"]["period"]):
                next(steps)
            # All workers weigh the same, as they do under the other contenders.
            return arrays_of(model), 1, {}

    client = Client().to_client()
    flwr.client.start_client(server_address=order["address"], client=client, insecure=True)
