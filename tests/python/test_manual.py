"""The manual's commands for scripts, on its own first script."""

import re
import shlex
import sys
from pathlib import Path

import torch
from conftest import PROGRAM
from safetensors.torch import load_file

PAGE = (Path(__file__).parents[2] / "docs/scripts.md").read_text()


def start(jobs, beginning, *replacements):
    """Starts the page's first command that begins so."""
    script = re.search(r"(?ms)^```python\n(.*?)^```", PAGE)[1]
    (jobs.folder / "train.py").write_text(script)
    line = re.search(rf"(?m)^covey ({beginning}.*)", PAGE)[1]
    for old, new in [("python", sys.executable), *replacements]:
        line = line.replace(old, new)
    return jobs.start(PROGRAM, *shlex.split(line))


def assert_learnt(file):
    torch.testing.assert_close(load_file(file)["weight"], torch.ones(1, 10), atol=1e-3, rtol=0)


def test_on_one_machine(jobs):
    start(jobs, "train --set cluster.workers").wait()
    assert_learnt(jobs.folder / "run/model.safetensors")


def test_on_several_machines(jobs):
    start(jobs, "certs").wait()
    job = start(jobs, "train --set model.source=script", ("0.0.0.0:7000", "127.0.0.1:0"))
    here = "desk:7000", job.address
    sites = [start(jobs, "node", here, ("north", name)) for name in ("north", "south")]
    for process in (*sites, job):
        process.wait()
    assert_learnt(jobs.folder / "runs/001/model.safetensors")
