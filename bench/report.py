"""Tables on standard output, and plots under build/bench."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bench.runs import ROOT

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "covey", "font.size": 9})


def cell(value: Any) -> str:
    if not isinstance(value, float | int):
        return str(value)
    if value == float("inf"):
        return "missed"
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def target(claim: str, measured: float, *, least: float = -1e300, most: float = 1e300) -> None:
    verdict = "met" if least <= measured <= most else "MISSED"
    bound = f"at least {least:g}" if least > -1e300 else f"at most {most:g}"
    print(f"{verdict}: {claim}: {cell(measured)} ({bound})", flush=True)


def save(figure: Figure, name: str) -> None:
    path = ROOT / "build" / "bench" / f"{name}.svg"
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Date": None, "Creator": None}, facecolor="white")
    print(f"plot: {path.relative_to(ROOT)}")
