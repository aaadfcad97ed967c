"""The tensors that are not trained: statistics, constants and frozen parameters."""

import torch

from covey import _native
from covey._errors import warn
from covey._model import Entry, Model
from covey._site import Site, is_sharded, local

DIGEST_DIGITS = 12


class Buffers:
    def __init__(self, model: Model, site: Site) -> None:
        self._model = model
        self._site = site
        # A module may replace a buffer where another would write to it.
        owners = {
            id(buffer): (module, key)
            for module in model.modules
            for key, buffer in module._buffers.items()
        }
        self._owners = [owners.get(id(entry.tensor)) for entry in model.statistics]
        self._committed: list[float] = []
        self._watched: list[tuple[Entry, int, str]] = []

    def statistics(self) -> list[torch.Tensor]:
        return [
            (getattr(*owner) if owner else entry.tensor).data
            for entry, owner in zip(self._model.statistics, self._owners, strict=True)
        ]

    def read_statistics(self) -> list[float]:
        self.check_unchanged()
        parts = [_as_floats(tensor) for tensor in self.statistics()]
        values: list[float] = (
            torch.cat([p.to(parts[0].device) for p in parts]).tolist() if parts else []
        )
        return values

    def write_statistics(self, committed: list[float], own: list[float]) -> None:
        """The model goes on with `own`."""
        self._committed = committed
        self._set_statistics(own)

    def restore_statistics(self) -> None:
        self._set_statistics(self._committed)

    def _set_statistics(self, values: list[float]) -> None:
        if not values:
            return
        tensors = self.statistics()
        flat = torch.tensor(values, dtype=torch.float32, device=tensors[0].device)
        for tensor, mean in zip(
            tensors, flat.split_with_sizes([t.numel() for t in tensors]), strict=True
        ):
            mean = mean.to(tensor.device)
            # An entry on which all workers agree keeps its bits, which a float may not hold.
            agreed = (mean == _as_floats(tensor)).view(tensor.shape)
            mean = mean if tensor.is_floating_point() else mean.round()
            tensor.copy_(torch.where(agreed, tensor, mean.view(tensor.shape).to(tensor.dtype)))

    def constants(self) -> torch.Tensor:
        """Their bytes, end to end."""
        parts = [_bytes_of(entry.tensor.data) for entry in self._model.constants]
        return torch.cat([torch.empty(0, dtype=torch.uint8, device="cpu"), *parts])

    def write_constants(self, data: bytearray) -> None:
        start = 0
        for entry in self._model.constants:
            tensor = entry.tensor.data
            if size := tensor.numel() * tensor.element_size():
                values = torch.frombuffer(data[start : start + size], dtype=tensor.dtype)
                tensor.copy_(values.view(tensor.shape))
            start += size

    def frozen_digests(self) -> dict[str, str]:
        digests = {}
        for entry in self._model.frozen:
            # PEFT keeps a new head's random weights here, and uses only its trained copy.
            if ".original_module." in entry.name:
                continue
            values = local(entry.tensor)
            if is_sharded(entry.tensor):
                whole = torch.empty(entry.tensor.shape, dtype=values.dtype, device="cpu")
                self._site.gather(entry.tensor, values, whole)
                values = whole
            digests[entry.name] = _digest_of(values) if self._site.leads else ""
        return digests

    def watch(self, digests: dict[str, str]) -> None:
        """From now on, a tensor that does not travel is expected to stay as it is."""
        for entry in self._model.frozen + self._model.constants if self._site.leads else []:
            known = None if is_sharded(entry.tensor) else digests.get(entry.name)
            digest = known or _digest_of(local(entry.tensor))
            self._watched.append((entry, entry.tensor._version, digest))

    def check_unchanged(self) -> None:
        for at, (entry, version, digest) in enumerate(self._watched):
            if entry.tensor._version == version:
                continue
            self._watched[at] = entry, entry.tensor._version, digest
            if _digest_of(local(entry.tensor)) != digest:
                self._watched = []
                what = (
                    "was frozen" if entry.role is _native.Role.FROZEN else "counted as a constant"
                )
                warn(
                    f'"{entry.name}" {what} when the model was attached, and has changed since; '
                    "such changes stay on this worker, and are not in the job's model"
                )
                return


def _as_floats(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.reshape(-1).float()


def _bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to_dense().cpu().contiguous().view(-1).view(torch.uint8)


def _digest_of(values: torch.Tensor) -> str:
    # Adding zero drops the sign of a zero, as gathering a sharded tensor does.
    plain = values + 0 if values.is_floating_point() and values.element_size() > 1 else values
    return _native.sha256(_bytes_of(plain))[:DIGEST_DIGITS]
