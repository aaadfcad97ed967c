"""Under `auto`, where the sites' data differ: what this site's gradients have beyond the mean."""

from collections.abc import Callable
from typing import Any

import torch
from torch.optim import Optimizer

from covey._site import local

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Correction:
    """It is taken from the gradients just before an optimiser uses them."""

    def __init__(self) -> None:
        self._values: dict[int, torch.Tensor] = {}

    def add(self, tensor: torch.Tensor, kept: float, change: torch.Tensor) -> None:
        weights = local(tensor)
        if id(tensor) not in self._values:
            self._values[id(tensor)] = torch.zeros_like(weights, dtype=torch.float32)
        values = self._values[id(tensor)]
        torch.add(change.to(values.device), values, alpha=kept, out=values)

    def before_step(
        self, optimizer: Optimizer, arguments: tuple[Any, ...], named: dict[str, Any]
    ) -> Arguments | None:
        """A closure computes the gradients within the step, so one that corrects them is returned
        in its place. The first argument is the optimiser."""
        if not self._values:
            return None
        if callable(named.get("closure")):
            return arguments, {**named, "closure": self._after(named["closure"], optimizer)}
        if len(arguments) > 1 and callable(arguments[1]):
            return (optimizer, self._after(arguments[1], optimizer), *arguments[2:]), named
        self._subtract(optimizer)
        return None

    def _after(self, closure: Callable[[], Any], optimizer: Optimizer) -> Callable[[], Any]:
        def corrected() -> Any:
            loss = closure()
            self._subtract(optimizer)
            return loss

        return corrected

    def _subtract(self, optimizer: Optimizer) -> None:
        pairs = [
            (local(tensor.grad), self._values[id(tensor)])
            for group in optimizer.param_groups
            for tensor in group["params"]
            if id(tensor) in self._values and tensor.grad is not None and not tensor.grad.is_sparse
        ]
        if not pairs:
            return
        gradients, values = map(list, zip(*pairs, strict=True))
        # A fused optimiser is given its gradients as a GradScaler left them.
        if (scale := getattr(optimizer, "grad_scale", None)) is not None:
            values = [each * scale.to(each.device) for each in values]
        torch._foreach_sub_(gradients, values)
