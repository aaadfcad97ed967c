"""The sums that FDA's linear monitor needs, computed on the weights' own device."""

from dataclasses import dataclass, field

import torch

# Entries at a time. On a CPU they stay in the cache; elsewhere they are worth a kernel's launch.
CPU_BUCKET = 1 << 17
DEVICE_BUCKET = 1 << 23


@dataclass
class _Bucket:
    """Consecutive rows of one or more tensors of one type."""

    start: int
    dtype: torch.dtype
    size: int = 0
    rows: list[tuple[int, slice | None]] = field(default_factory=list)
    views: list[torch.Tensor] = field(default_factory=list)


class DriftMeter:
    def __init__(
        self,
        weights: list[torch.Tensor],
        counted: list[bool],
        global_model: torch.Tensor,
        direction: torch.Tensor,
    ) -> None:
        """`global_model` and `direction` hold values for `weights`, end to end."""
        device = global_model.device
        self._global = global_model
        self._direction = direction
        self._buckets = _buckets_of(
            weights, counted, CPU_BUCKET if device.type == "cpu" else DEVICE_BUCKET
        )
        self._scratch = torch.empty(
            2, max((bucket.size for bucket in self._buckets), default=0), device=device
        )
        self._sums = torch.zeros(len(self._buckets), 2, device=device)
        for bucket in self._buckets:
            shapes = [_rows_of(weights[index], rows).shape for index, rows in bucket.rows]
            flat = self._scratch[0, : bucket.size].split_with_sizes(
                [shape.numel() for shape in shapes]
            )
            bucket.views = [part.view(shape) for part, shape in zip(flat, shapes, strict=True)]
        self._late = _LateSums() if device.type == "cuda" else None

    def restart(self) -> None:
        if self._late:
            self._late = _LateSums()

    def measure(self, weights: list[torch.Tensor]) -> list[float]:
        """The drift's squared norm, and its product with the direction."""
        for bucket, (norm, product) in zip(self._buckets, self._sums, strict=True):
            span = slice(bucket.start, bucket.start + bucket.size)
            drift, other = self._scratch[:, : bucket.size]
            base = rounded(self._global[span], bucket.dtype)
            parts = [_rows_of(weights[index], rows) for index, rows in bucket.rows]
            if len(parts) == 1 and parts[0].device == base.device:
                torch.sub(parts[0], base.view(parts[0].shape), out=bucket.views[0])
            else:
                torch._foreach_copy_(bucket.views, parts)
                drift.sub_(base)
            torch.dot(drift, drift, out=norm)
            torch.dot(drift, other.copy_(self._direction[span]), out=product)
        totals = self._sums.sum(0)
        sums: list[float] = self._late.exchange(totals) if self._late else totals.tolist()
        return sums


class _LateSums:
    """Gives each step the sums of the step before, so that the host never waits for a GPU."""

    def __init__(self) -> None:
        self._host = torch.zeros(2, pin_memory=True)
        self._copied = torch.cuda.Event()  # type: ignore[no-untyped-call]

    def exchange(self, totals: torch.Tensor) -> list[float]:
        self._copied.synchronize()
        earlier: list[float] = self._host.tolist()
        self._host.copy_(totals, non_blocking=True)
        self._copied.record(torch.cuda.current_stream(totals.device))
        return earlier


def rounded(values: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """What weights of that type held after they were set to `values`."""
    return values if dtype.itemsize >= 4 else values.to(dtype).float()


def _rows_of(tensor: torch.Tensor, rows: slice | None) -> torch.Tensor:
    return tensor if rows is None else tensor[rows]


def _buckets_of(weights: list[torch.Tensor], counted: list[bool], limit: int) -> list[_Bucket]:
    buckets: list[_Bucket] = []
    end = 0
    for index, tensor in enumerate(weights):
        pieces: list[slice | None] = [None]
        if tensor.numel() > limit:
            step = max(1, limit * len(tensor) // tensor.numel())
            pieces = [slice(row, row + step) for row in range(0, len(tensor), step)]
        for rows in pieces:
            size = _rows_of(tensor, rows).numel()
            start, end = end, end + size
            if not counted[index]:
                continue
            last = buckets[-1] if buckets else None
            follows = last and last.dtype == tensor.dtype and last.start + last.size == start
            if not (last and follows and last.size + size <= limit):
                buckets.append(_Bucket(start, tensor.dtype))
            buckets[-1].rows.append((index, rows))
            buckets[-1].size += size
    return buckets
