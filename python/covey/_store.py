"""PyTorch's parameter store: how covey's session reaches weights that stay where they are."""

import contextlib
import math
from collections.abc import Iterator

import torch
from torch import nn

from covey._buffers import Buffers
from covey._correction import Correction
from covey._drift import DriftMeter, rounded
from covey._model import Model
from covey._site import Site, is_sharded, local


class Store:
    """The methods are those of `staged_tensors` in core/sync/worker/staged_store.hpp.

    Beside the weights it holds the global model in float32, so that updates too small for a
    narrower type add up. Each process of a site has a store for its own part of the model.
    """

    def __init__(self, model: Model, site: Site, needs_direction: bool) -> None:
        self._site = site
        self._modules = model.modules
        self._tensors = [entry.tensor for entry in model.trained]
        self._sparse = {
            id(module.weight)
            for module in model.modules
            if isinstance(module, nn.Embedding | nn.EmbeddingBag) and module.sparse
        }
        self.buffers = Buffers(model, site)
        self.correction = Correction()
        self.sharded = any(is_sharded(tensor) for tensor in self._tensors)
        weights = self._weights()
        device = weights[0].device
        self._flat = torch.empty(
            sum(w.numel() for w in weights), dtype=torch.float32, device=device
        )
        self._global = _views(self._flat, weights)
        torch._foreach_copy_(self._global, weights)
        self.staging = torch.empty(
            max(tensor.numel() for tensor in self._tensors),
            dtype=torch.float32,
            device="cpu",
            pin_memory=device.type == "cuda",
        )
        self._staged_views = [self.staging[: t.numel()].view(t.shape) for t in self._tensors]
        self._meter = None
        if needs_direction and (site.leads or self.sharded):
            # Only its direction counts, for which few digits will do.
            self._flat_direction = torch.zeros_like(self._flat, dtype=torch.bfloat16)
            self._direction = _views(self._flat_direction, weights)
            self._squares = self._flat.new_zeros(len(weights))
            self._square = 0.0
            owned = [site.owns(tensor) for tensor in self._tensors]
            self._meter = DriftMeter(weights, owned, self._flat, self._flat_direction)

    def initial_weights(self) -> torch.Tensor:
        """The whole global model, on the leader's host."""
        if not self.sharded:
            return self._flat.cpu()
        whole = self.staging.new_empty(sum(t.numel() for t in self._tensors) * self._site.leads)
        start = 0
        for index, tensor in enumerate(self._tensors):
            self.read_global(index)
            if self._site.leads:
                whole[start : start + tensor.numel()] = self._staged(index).view(-1)
            start += tensor.numel()
        return whole

    def read_global(self, index: int) -> None:
        self._stage(index, self._global[index])

    def read_update(self, index: int) -> None:
        weights = local(self._tensors[index])
        base = rounded(self._global[index], weights.dtype)
        if not self.sharded and base.is_cpu and weights.is_cpu:
            torch.sub(base, weights, out=self._staged(index))
        else:
            self._stage(index, base - weights.to(base.device))

    def read_gradient(self, index: int) -> None:
        gradient = self._tensors[index].grad
        if gradient is None:
            self._staged(index).zero_()
        else:
            self._stage(index, local(gradient).to_dense())

    def write_global(self, index: int, with_weights: bool) -> None:
        tensor, base = self._tensors[index], self._global[index]
        values = self._site.scatter(tensor, self._staged(index)).to(base.device)
        if self._meter:
            change = base.sub_(values).view(-1)
            self._direction[index].copy_(base)
            self._squares[index] = torch.dot(change, change) * self._site.owns(tensor)
        base.copy_(values)
        if with_weights:
            local(tensor).copy_(base)

    def write_update(self, index: int) -> None:
        tensor = self._tensors[index]
        weights = local(tensor)
        base = rounded(self._global[index], weights.dtype)
        update = self._site.scatter(tensor, self._staged(index)).to(base.device)
        if weights.device == base.device:
            torch.sub(base, update, out=weights)
        else:
            weights.copy_(base - update)

    def add_correction(self, index: int, kept: float) -> None:
        tensor = self._tensors[index]
        self.correction.add(tensor, kept, self._site.scatter(tensor, self._staged(index)))

    def drop_correction(self) -> None:
        self.correction = Correction()

    def write_gradient(self, index: int) -> None:
        tensor = self._tensors[index]
        mean = self._site.scatter(tensor, self._staged(index))
        if tensor.grad is None and not self._staged(index).any():
            return  # No worker has used it, so the optimiser must skip it.
        if id(tensor) in self._sparse or (tensor.grad is not None and tensor.grad.is_sparse):
            tensor.grad = mean.to_sparse(1).to(tensor.device, tensor.dtype)
            return
        if tensor.grad is None:
            tensor.grad = torch.zeros_like(tensor)
        local(tensor.grad).copy_(mean)

    def spoil_gradients(self) -> None:
        """Makes a GradScaler skip this step, as the one on the worker that overflowed will."""
        for tensor in self._tensors:
            if tensor.grad is not None:
                values = local(tensor.grad)
                (values._values() if values.is_sparse else values).fill_(math.inf)

    def roll_back(self) -> None:
        self._reshard()
        torch._foreach_copy_(self._weights(), self._global)

    def begin_monitoring(self, reset: bool) -> None:
        self.buffers.check_unchanged()
        if not self._meter:
            return
        if reset:
            self._flat_direction.zero_()
            self._squares.zero_()
        self._square = float(self._squares.sum())
        self._meter.restart()

    def drift_sums(self) -> tuple[float, float]:
        assert self._meter
        sums = [*self._meter.measure(self._weights()), self._square]
        if self.sharded:
            totals = torch.tensor(sums, dtype=torch.float64, device="cpu")
            self._site.add_up(totals)
            sums = totals.tolist()
        norm, product, square = sums
        return norm, product / math.sqrt(square) if square > 0 else 0.0

    def read_statistics(self) -> list[float]:
        return self.buffers.read_statistics()

    def write_statistics(self, values: list[float]) -> None:
        self.buffers.write_statistics(values, values)

    def commit_statistics(self, committed: list[float], own: list[float]) -> None:
        self.buffers.write_statistics(committed, own)

    @contextlib.contextmanager
    def committed(self) -> Iterator[None]:
        """Within this, the model holds the global model."""
        self._reshard()
        tensors = self._weights() + self.buffers.statistics()
        own = [tensor.clone() for tensor in tensors]
        self.restore()
        try:
            yield
        finally:
            self._reshard()
            torch._foreach_copy_(self._weights() + self.buffers.statistics(), own)

    def restore(self) -> None:
        """Sets the weights and the statistics to the global model's."""
        self.roll_back()
        self.buffers.restore_statistics()

    def _weights(self) -> list[torch.Tensor]:
        return [local(tensor) for tensor in self._tensors]

    def _staged(self, index: int) -> torch.Tensor:
        return self._staged_views[index]

    def _stage(self, index: int, values: torch.Tensor) -> None:
        self._site.gather(self._tensors[index], values, self._staged(index))

    def _reshard(self) -> None:
        """After a forward pass alone, FSDP may still hold whole copies of the old weights."""
        for module in self._modules if self.sharded else []:
            if reshard := getattr(module, "reshard", None):
                reshard()


def _views(flat: torch.Tensor, like: list[torch.Tensor]) -> list[torch.Tensor]:
    parts = flat.split_with_sizes([tensor.numel() for tensor in like])
    return [part.view(tensor.shape) for part, tensor in zip(parts, like, strict=True)]
