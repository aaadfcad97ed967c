"""What the kernel tells of a running process."""

import os
import time
from pathlib import Path


def status_bytes(process: int, field: str) -> int:
    """Zero once the process has ended."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def cpu_seconds(process: int) -> float:
    """With threads that have ended, such as those of HTTP connections."""
    return time.clock_gettime(~process << 3 | 2)  # What clock_getcpuclockid gives on Linux.


def children_of(process: int) -> list[int]:
    lists = Path(f"/proc/{process}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def confine(process: int, cores: list[int]) -> None:
    """All its threads, and so those that they start."""
    for thread in Path(f"/proc/{process}/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)
