"""Prints the seconds of a round of Flower's SecAgg+ on LeNet-5: `CLIENTS SHARES ROUNDS`.

The server calls its clients directly, so nothing is serialised or sent, and they do not train."""

import copy
import logging
import sys
import time
from itertools import pairwise
from statistics import median
from types import SimpleNamespace
from typing import Any

import flwr
import numpy as np
from flwr.client.mod import secaggplus_mod
from flwr.server.workflow import DefaultWorkflow, SecAggPlusWorkflow
from flwr.supercore.task_identity import TaskIdentity

from bench.peers.pytorch_step import lenet5

SAMPLES, CHANGE = 1000, 0.01


class Client(flwr.client.NumPyClient):  # type: ignore[misc]
    def fit(self, parameters: list[Any], config: object) -> Any:
        return [each + np.float32(CHANGE) for each in parameters], SAMPLES, {}


def context_of(node: int) -> Any:
    return flwr.common.Context(1, node, {}, flwr.common.RecordDict(), {})


class DirectGrid:
    run = SimpleNamespace(run_id=1)

    def __init__(self, clients: int) -> None:
        self.contexts = {node: context_of(node) for node in range(2, clients + 2)}
        self.app = flwr.client.ClientApp(lambda context: Client().to_client(), [secaggplus_mod])

    def get_node_ids(self) -> list[int]:
        return list(self.contexts)

    def send_and_receive(self, messages: list[Any], timeout: object = None) -> list[Any]:
        # A client takes its message apart, and Flower gives all of them the same records.
        return [
            self.app(copy.deepcopy(each), self.contexts[each.metadata.dst_node_id])
            for each in messages
        ]


def main(clients: int, shares: int, rounds: int) -> None:
    logging.disable(logging.WARNING)
    TaskIdentity.run_id = TaskIdentity.node_id = TaskIdentity.task_id = 1
    weights = [each.detach().numpy() for each in lenet5().parameters()]
    ends = []

    def note_end(done: int, arrays: list[Any], _: object) -> None:
        ends.append(time.perf_counter())
        np.testing.assert_allclose(arrays[0], weights[0] + done * CHANGE, atol=1e-3)

    strategy = flwr.server.strategy.FedAvg(
        fraction_evaluate=0,
        min_fit_clients=clients,
        initial_parameters=flwr.common.ndarrays_to_parameters(weights),
        evaluate_fn=note_end,
    )
    context = flwr.server.LegacyContext(context_of(1), flwr.server.ServerConfig(rounds), strategy)
    secure = SecAggPlusWorkflow(shares, 2 * shares // 3 + 1, max_weight=SAMPLES)
    DefaultWorkflow(secure)(DirectGrid(clients), context)
    print(median(after - before for before, after in pairwise(ends)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
