"""The processes of one worker, as under torchrun. The first leads, and talks to the job."""

import atexit
import datetime
import pickle
import time
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import PrefixStore

from covey._errors import InputError, JobError

T = TypeVar("T")

# The others wait for the leader while it waits for the job, which notices its own faults. A
# process that dies closes its sockets, and so ends the wait at once.
LONGEST_WAIT = datetime.timedelta(days=7)
SHORT_MESSAGE = 256
# After a collective, a thread of Gloo's takes the GIL to free its tensors. That aborts the process
# if the interpreter has begun to end.
SECONDS_FOR_GLOO_AT_EXIT = 0.5


def is_sharded(tensor: torch.Tensor) -> bool:
    return hasattr(tensor, "placements")


def local(tensor: Any) -> torch.Tensor:
    """This process's part. Writing to it does not disturb a graph that awaits its backward pass."""
    part: torch.Tensor = tensor._local_tensor if is_sharded(tensor) else tensor
    return part.data


class Site:
    """All processes must make the same calls in the same order."""

    def __init__(self) -> None:
        several = dist.is_available() and dist.is_initialized() and dist.get_world_size() > 1
        self.leads = not several or dist.get_rank() == 0
        # It is not registered, so that it outlives the script's destroy_process_group().
        self._group = several and dist.ProcessGroupGloo(
            PrefixStore("covey", dist.distributed_c10d._get_default_store()),
            dist.get_rank(),
            dist.get_world_size(),
            LONGEST_WAIT,
        )
        self.alone = not several
        if several:
            atexit.register(time.sleep, SECONDS_FOR_GLOO_AT_EXIT)
        self._parts: dict[int, tuple[tuple[slice, ...], bool]] = {}

    def register(self, name: str, tensor: Any) -> None:
        """Notes which part of a sharded tensor is here."""
        if not is_sharded(tensor):
            return
        from torch.distributed.tensor import Replicate, Shard
        from torch.distributed.tensor._utils import compute_local_shape_and_global_offset

        mesh, placements = tensor.device_mesh, tensor.placements
        if any(type(each) not in (Replicate, Shard) for each in placements):
            raise InputError(
                f'"{name}" is placed as {placements}; only Shard and Replicate will do'
            )
        shape, offset = compute_local_shape_and_global_offset(tensor.shape, mesh, placements)
        part = tuple(slice(start, start + n) for start, n in zip(offset, shape, strict=True))
        places = zip(placements, mesh.get_coordinate(), strict=True)
        self._parts[id(tensor)] = part, all(at == 0 for how, at in places if how.is_replicate())

    def owns(self, tensor: torch.Tensor) -> bool:
        """Of the processes that hold the same part, this is the one that counts."""
        return self._parts.get(id(tensor), ((), self.leads))[1]

    def gather(self, tensor: torch.Tensor, values: torch.Tensor, whole: torch.Tensor) -> None:
        """Puts `values`, which are laid out like `local(tensor)`, into the leader's `whole`."""
        if not is_sharded(tensor) or self.alone:
            whole.copy_(values)
            return
        whole.zero_()
        if self.owns(tensor):
            whole[self._parts[id(tensor)][0]] = values.view(whole[self._parts[id(tensor)][0]].shape)
        self._wait("reduce", whole, 0)

    def scatter(self, tensor: torch.Tensor, whole: torch.Tensor) -> torch.Tensor:
        """This process's part of the leader's `whole`."""
        self.broadcast(whole)
        if not is_sharded(tensor):
            return whole
        return whole[self._parts[id(tensor)][0]].reshape(local(tensor).shape)

    def broadcast(self, values: torch.Tensor) -> None:
        self._wait("broadcast", values, 0)

    def add_up(self, values: torch.Tensor) -> None:
        self._wait("allreduce", values)

    def share(self, value: T) -> T:
        """The leader's value."""
        if self.alone:
            return value
        text = pickle.dumps(value) if self.leads else b""
        # Nearly all fit in one message, which has the length first.
        head = bytearray(
            len(text).to_bytes(8, "little") + text.ljust(SHORT_MESSAGE)[:SHORT_MESSAGE]
        )
        self.broadcast(torch.frombuffer(head, dtype=torch.uint8))
        length = int.from_bytes(head[:8], "little")
        rest = bytearray(text.ljust(length)[SHORT_MESSAGE:])
        if rest:
            self.broadcast(torch.frombuffer(rest, dtype=torch.uint8))
        shared: T = value if self.leads else pickle.loads((head[8:] + rest)[:length])
        return shared

    def _wait(self, operation: str, *arguments: Any) -> None:
        if self.alone:
            return
        try:
            getattr(self._group, operation)(*arguments).wait()
        except RuntimeError as error:
            raise JobError("another process of this site is gone") from error
