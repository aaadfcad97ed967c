"""A worker in a race, for all contenders but Flower: `ORDER RANK`. covey gives its own ranks."""

import itertools
import json
import sys
from typing import Any

import torch
import torch.distributed as distributed
from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook
from torch.nn.parallel import DistributedDataParallel

from bench.peers.judging import Recorder
from bench.tasks.rules import MERGED_SHARE, PLAIN_STEPS, WORKERS
from bench.tasks.task import Task, load, trained

Order = dict[str, Any]


def under_gloo(task: Task, model: Any, recorder: Recorder, order: Order, rank: int) -> int:
    meeting = f"file://{order['folder']}/meeting"
    distributed.init_process_group("gloo", meeting, rank=rank, world_size=WORKERS)
    wrapped: Any = model
    if order["contender"] == "powersgd":
        # It views each gradient as a matrix, which another layout does not allow.
        model.to(memory_format=torch.contiguous_format)
    if order["contender"] != "alone":
        wrapped = DistributedDataParallel(model, gradient_as_bucket_view=True, init_sync=False)
    if order["contender"] == "powersgd":
        hook: Any = powerSGD_hook
        state = hook.PowerSGDState(None, order["setting"]["rank"], PLAIN_STEPS)
        wrapped.register_comm_hook(state, hook.powerSGD_hook)
    steps = task.train(wrapped, *task.optimizer(model), rank)
    distributed.barrier()
    recorder.start(rank)
    for step, _ in enumerate(itertools.islice(steps, order["steps"]), 1):
        if rank == 0 and recorder.due(step):
            recorder.keep(step, model)
    distributed.barrier()
    return rank


def under_torchft(task: Task, model: Any, recorder: Recorder, order: Order, rank: int) -> int:
    from datetime import timedelta

    import torchft
    from torchft.local_sgd import DiLoCo

    setting, host, patience = order["setting"], order["hosts"][rank], timedelta(minutes=10)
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
    return rank


def under_covey(task: Task, model: Any, recorder: Recorder, order: Order, _: int) -> int:
    import covey

    optimizer, schedule = task.optimizer(model)
    worker = covey.attach(model, optimizer)
    rank: int = covey.rank()
    steps = itertools.islice(task.train(model, optimizer, schedule, rank), order["steps"])
    period = order["setting"].get("period", 1)
    recorder.start(rank)
    for step, _loss in enumerate(steps, 1):
        if rank == 0 and step < order["steps"] and step % period == 0 and recorder.due(step):
            with worker.shared():
                recorder.keep(step, model)
    worker.finish()
    recorder.keep(order["steps"], model)
    return rank


def main() -> None:
    order = json.loads(sys.argv[1])
    task = load(order["task"], order["seed"])
    model, recorder = task.model(), Recorder(task, order)
    others = {"diloco": under_torchft, "ternary": under_covey, "auto": under_covey}
    train = others.get(order["contender"], under_gloo)
    if train(task, model, recorder, order, int(sys.argv[2])) == 0:
        recorder.report(model)


if __name__ == "__main__":
    main()
