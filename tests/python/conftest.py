"""Runs small scripts as the workers of real jobs."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import covey
import pytest
import torch
from safetensors.torch import load_file

PROGRAM = Path(covey.__file__).parent / "bin/covey"
DEADLINE = 180

PRELUDE = """\
import os, sys, time
import torch
from torch import nn
import covey
from common import *
"""


class Process:
    """Its output goes to files, so that a test can watch it."""

    def __init__(self, folder, name, line):
        self._out, self._err = folder / f"{name}.out", folder / f"{name}.err"
        path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
        own = {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "XDG_STATE_HOME": str(folder / "state")}
        with self._out.open("w") as out, self._err.open("w") as err:
            self.popen = subprocess.Popen(
                [str(word) for word in line],
                cwd=folder,
                stdout=out,
                stderr=err,
                env=os.environ | own,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._out.read_text()

    @property
    def errors(self):
        return self._err.read_text()

    @property
    def summary(self):
        return json.loads(self.output)

    def wait(self, status=0):
        """With None, any status but 0 will do."""
        found = self.popen.wait(DEADLINE)
        assert found != 0 if status is None else found == status, self.errors
        return self

    def says(self, pattern):
        deadline = time.monotonic() + DEADLINE
        while True:
            over = self.popen.poll() is not None or time.monotonic() > deadline
            if found := re.search(pattern, self.errors):
                return found
            assert not over, self.errors
            time.sleep(0.02)

    @property
    def address(self):
        return self.says(r"covey inspect (\S+)")[1]

    def signal(self, number):
        """To its whole group, as a terminal would."""
        os.killpg(self.popen.pid, number)


class Jobs:
    def __init__(self, folder):
        self.folder = folder
        self._processes = []

    def start(self, *line):
        self._processes.append(Process(self.folder, str(len(self._processes)), line))
        return self._processes[-1]

    def script(self, *parts):
        """Returns the command that runs it."""
        file = self.folder / f"script{len(list(self.folder.glob('script*.py')))}.py"
        file.write_text(PRELUDE + "".join(textwrap.dedent(part) for part in parts))
        return [sys.executable, file]

    def train(self, command, *keys, workers=2, options=()):
        """With no command, the workers must join."""
        keys = [f"cluster.workers={workers}", *keys] + ([] if command else ["model.source=script"])
        settings = [word for key in keys for word in ("--set", key)]
        tail = ["--", *command] if command else []
        return self.start(PROGRAM, "train", "--out", "run", "--json", *options, *settings, *tail)

    def node(self, job, command, *options):
        return self.start(PROGRAM, "node", "--join", job.address, *options, "--", *command)

    def saved(self, name):
        """What a script passed to `save`."""
        return torch.load(self.folder / f"{name}.pt")

    def model(self):
        return load_file(self.folder / "run/model.safetensors")

    def events(self, kind):
        lines = (self.folder / "run/metrics.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def close(self):
        for process in self._processes:
            if process.popen.poll() is None:
                process.signal(signal.SIGKILL)
                process.popen.wait()


@pytest.fixture
def jobs(tmp_path):
    started = Jobs(tmp_path)
    yield started
    started.close()
