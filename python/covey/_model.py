"""Sorts a model's tensors by what is to happen to them."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from covey import _native
from covey._errors import InputError, warn
from covey._native import Kind, Role

AVERAGED_TYPES = (torch.float32, torch.bfloat16, torch.float16, torch.float64)
# A larger buffer of several axes is usually a mask or a table, and would cost every round its size.
LARGEST_STATISTIC = 4096


@dataclass
class Entry:
    name: str
    tensor: torch.Tensor
    role: Role
    aliases: list[str] = field(default_factory=list)

    @property
    def layer(self) -> str:
        return self.name.rpartition(".")[0] or self.name

    def describe(self, digest: str) -> _native.Tensor:
        axes = self.tensor.ndim
        kind = Kind.CONVOLUTION if axes > 2 else Kind.DENSE if axes == 2 else Kind.NORMALISATION
        type_ = _stored_type(self.tensor) or _native.Type.uint8
        shape = list(self.tensor.shape)
        return _native.Tensor(
            self.name, shape, type_, self.role, self.layer, kind, self.aliases, digest
        )


class Model:
    """Several modules count as one, under the names that a ModuleList or ModuleDict gives them."""

    def __init__(self, given: object) -> None:
        roots = _roots_of(given)
        self.modules = [module for root in roots.values() for module in root.modules()]
        by_identity: dict[int, Entry] = {}
        for prefix, root in roots.items():
            for key, tensor in _unwrapped(root).state_dict(keep_vars=True).items():
                if not isinstance(tensor, torch.Tensor):
                    continue
                name = prefix + key.replace("_orig_mod.", "")
                if id(tensor) in by_identity:
                    by_identity[id(tensor)].aliases.append(name)
                else:
                    by_identity[id(tensor)] = Entry(name, tensor, _role_of(name, tensor))
            for name, parameter in root.named_parameters():
                if parameter.requires_grad and id(parameter) not in by_identity:
                    raise InputError(
                        f'"{name}" is trained, but is not in the state_dict as it is; '
                        "in place of FullyShardedDataParallel, use fully_shard"
                    )
        self.entries = list(by_identity.values())
        self.trained, self.statistics, self.constants, self.frozen = (
            [entry for entry in self.entries if entry.role is role]
            for role in (Role.TRAINED, Role.STATISTIC, Role.CONSTANT, Role.FROZEN)
        )
        if not self.trained:
            raise InputError("the model has no parameter with requires_grad, so nothing to train")
        if (count := sum(e.tensor.numel() for e in self.statistics)) > _native.MAX_STATISTICS:
            raise InputError(
                f"the model's small buffers have {count:,} entries, and at most "
                f"{_native.MAX_STATISTICS:,} can be averaged; register some with persistent=False"
            )

    def layer_numbers(self) -> list[int]:
        """For each trained tensor. Those of one module are scheduled together."""
        layers = itertools.groupby(self.trained, lambda entry: entry.layer)
        return [number for number, (_, entries) in enumerate(layers) for _ in entries]

    def optimizers_of(self, given: object) -> list[torch.optim.Optimizer]:
        """Without their trainers' wrappers."""
        listed: Sequence[Any] = (
            given if isinstance(given, Sequence) else [] if given is None else [given]
        )
        found = []
        for optimizer in listed:
            while isinstance(inner := _wrapped_by(optimizer), torch.optim.Optimizer):
                optimizer = inner
            if not isinstance(optimizer, torch.optim.Optimizer):
                raise InputError(
                    f"optimizer must be a torch.optim.Optimizer, not a {type(optimizer).__name__}; "
                    "leave it out, and call the worker's step() after each step"
                )
            found.append(optimizer)
        stepped = {
            id(parameter)
            for optimizer in found
            for group in optimizer.param_groups
            for parameter in group["params"]
            if parameter.requires_grad
        }
        outside = stepped - {id(entry.tensor) for entry in self.trained}
        if outside and outside == stepped:
            raise InputError("the optimizer trains none of this model's parameters")
        if outside:
            warn(
                f"the optimizer trains {len(outside)} tensors that are not in the model; they stay "
                "on this worker, unless attach gets their module too"
            )
        return found


def _roots_of(given: object) -> dict[str, nn.Module]:
    if isinstance(given, nn.Module):
        return {"": given}
    if isinstance(given, Mapping | list | tuple):
        named = given.items() if isinstance(given, Mapping) else enumerate(given)
        roots = {f"{key}.": module for key, module in named}
        if all(isinstance(module, nn.Module) for module in roots.values()):
            return roots
    raise InputError(
        f"model must be a torch.nn.Module, or a list of them, not a {type(given).__name__}"
    )


def _unwrapped(module: nn.Module) -> nn.Module:
    if isinstance(module, nn.parallel.DistributedDataParallel | nn.DataParallel):
        return _unwrapped(module.module)
    compiled = module._modules.get("_orig_mod")
    return module if compiled is None else _unwrapped(compiled)


def _stored_type(tensor: torch.Tensor) -> _native.Type | None:
    return _native.Type.__members__.get(str(tensor.dtype).removeprefix("torch."))


def _role_of(name: str, tensor: torch.Tensor) -> Role:
    if nn.parameter.is_lazy(tensor) or tensor.is_meta:
        raise InputError(
            f'"{name}" has no values yet; load the model, or run it on one batch, before attach'
        )
    averaged = tensor.dtype in AVERAGED_TYPES
    if tensor.numel() == 0:
        return Role.CONSTANT if _stored_type(tensor) else Role.FROZEN
    if isinstance(tensor, nn.Parameter):
        if tensor.requires_grad and not averaged:
            raise InputError(f'"{name}" is of {tensor.dtype}, and only real numbers are averaged')
        return Role.TRAINED if tensor.requires_grad else Role.FROZEN
    if tensor.is_sparse or not _stored_type(tensor):
        return Role.FROZEN
    # Statistics travel as float32.
    if averaged:
        is_small = tensor.ndim < 2 or tensor.numel() <= LARGEST_STATISTIC
        return Role.STATISTIC if is_small and tensor.isfinite().all() else Role.CONSTANT
    is_counter = tensor.ndim == 0 and tensor.dtype in (torch.int32, torch.int64)
    return Role.STATISTIC if is_counter and tensor.abs() < 2**24 else Role.CONSTANT


def _wrapped_by(optimizer: object) -> object:
    """The first name is Opacus's, and the second that of Accelerate and Lightning."""
    return getattr(optimizer, "original_optimizer", None) or getattr(optimizer, "optimizer", None)
