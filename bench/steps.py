"""Runs covey_steps: SGD on one learner, with no cluster around it."""

import json
import subprocess
from pathlib import Path
from typing import Any

from bench.runs import MICRO


def steps(model: str | Path, *flags: str, **options: Any) -> dict[str, Any]:
    """What the driver prints, with its standard error under "warnings"."""
    command = [str(MICRO / "covey_steps"), str(model), *flags]
    for key, value in options.items():
        command += [f"--{key}", *map(str, value if isinstance(value, tuple) else (value,))]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return {**json.loads(done.stdout), "warnings": done.stderr}
