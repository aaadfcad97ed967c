"""torchft's DiLoCo in a race, on Gloo. Its quantised transfers need a GPU."""

import itertools
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as distributed
import torchft
from torchft.coordination import LighthouseServer
from torchft.local_sgd import DiLoCo

from bench.peers.judging import Order, Recorder
from bench.tasks.rules import MERGED_SHARE, WORKERS
from bench.tasks.task import Task, trained


def serve(_model: Any, _recorder: Recorder, order: Order) -> None:
    lighthouse = LighthouseServer(order["address"], WORKERS)
    while len(list(Path(order["folder"]).glob("done-*"))) < WORKERS:
        time.sleep(0.5)
    lighthouse.shutdown()


def work(task: Task, model: Any, recorder: Recorder, order: Order, rank: int) -> None:
    setting, host, patience = order["setting"], order["addresses"][rank + 1], timedelta(minutes=10)
    period, momentum = setting["period"], setting["momentum"]
    late = int(setting["overlap"] * period)
    store = distributed.TCPStore(host, 0, is_master=True, wait_for_workers=False)
    manager = torchft.Manager(
        torchft.ProcessGroupGloo(patience),
        load_state_dict=None,
        state_dict=None,
        min_replica_size=WORKERS,
        use_async_quorum=False,
        timeout=patience,
        quorum_timeout=patience,
        rank=0,
        world_size=1,
        store_addr=host,
        store_port=store.port,
        lighthouse_addr=f"http://{order['address']}",
        replica_id=f"site{rank}",
        hostname=host,
        heartbeat_interval=timedelta(seconds=1),
        init_sync=False,
    )
    optimizer, schedule = task.optimizer(model)
    outer = torch.optim.SGD(trained(model), setting["rate"], momentum, nesterov=momentum > 0)

    def after_round(*_: object) -> None:
        """Only now, before a late result is merged, does the model hold the shared weights."""
        if rank == 0 and recorder.due(step := period * manager.current_step()):
            recorder.keep(step, model)

    outer.register_step_post_hook(after_round)
    with DiLoCo(
        manager,
        [torch.nn.ParameterList(trained(model))],
        optimizer,
        outer,
        period,
        use_bucketization=True,
        fragment_sync_delay=late,
        fragment_update_alpha=MERGED_SHARE if late else 0,
    ):
        # The first quorum connects the workers, which is not on the clock.
        manager.start_quorum()
        recorder.start(rank)
        for _ in itertools.islice(task.train(model, optimizer, schedule, rank), order["steps"]):
            pass
    if manager.current_step() != order["steps"] // period:
        raise RuntimeError(f"torchft committed only {manager.current_step()} rounds")
    manager.shutdown()
    Path(order["folder"], f"done-{rank}").touch()
    if rank == 0:
        recorder.report(model)
