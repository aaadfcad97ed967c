"""Starts the program, and watches it."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import tritonclient.http as triton
from tritonclient.utils import np_to_triton_dtype

DEADLINE = 120


def until(condition):
    deadline = time.monotonic() + DEADLINE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def lines_of(file):
    return [json.loads(line) for line in Path(file).read_text().splitlines()]


class Process:
    def __init__(self, name, line):
        self._out, self._err = Path(f".{name}.out").absolute(), Path(f".{name}.err").absolute()
        with self._out.open("w") as out, self._err.open("w") as err:
            self.popen = subprocess.Popen(line, stdout=out, stderr=err, start_new_session=True)

    @property
    def errors(self):
        return self._err.read_text()

    @property
    def output(self):
        return self._out.read_text()

    @property
    def summary(self):
        return json.loads(self.output)

    def children(self):
        lists = Path(f"/proc/{self.popen.pid}/task").glob("*/children")
        return sorted(int(child) for file in lists for child in file.read_text().split())

    def wait(self, status=0):
        assert self.popen.wait(DEADLINE) == status, self.errors
        return self

    def says(self, pattern):
        until(lambda: self.popen.poll() is not None or re.search(pattern, self.errors))
        found = re.search(pattern, self.errors)
        assert found, self.errors
        return found

    @property
    def address(self):
        return self.says(r"(?:--join|covey inspect) (\S+)")[1].strip("'")

    def kill(self):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()


class Server:
    def __init__(self, process):
        self.process = process
        self.name, self.address = process.says(r'Serving "(.*)" at http://(\S+)').groups()
        self.client = triton.InferenceServerClient(self.address)
        self.metadata = self.client.get_model_metadata(self.name)

    def ask(self, values, binary=True, **parameters):
        """Returns every output."""
        name = self.metadata["inputs"][0]["name"]
        given = triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype))
        given.set_data_from_numpy(values, binary)
        names = [output["name"] for output in self.metadata["outputs"]]
        wanted = [triton.InferRequestedOutput(name, binary) for name in names]
        result = self.client.infer(self.name, [given], outputs=wanted, parameters=parameters)
        return [result.as_numpy(name) for name in names]


class Covey:
    """Keys are KEY=VALUE, as for --set. Unless they list nodes, a job has one inline node."""

    def __init__(self):
        self._processes = []

    def start(self, *words, keys=None, before=()):
        if keys is not None and not any(key.startswith("node=") for key in keys):
            keys = ["cluster.workers=1", "cluster.launch=inline", *keys]
        line = [*before, os.environ["COVEY_PROGRAM"], *words]
        line += [f"--set={key}" for key in keys or ()]
        self._processes.append(Process(len(self._processes), line))
        return self._processes[-1]

    def train(self, *keys, out="run", status=0):
        usual = ["data.batch=4", "stop.steps=3", "strategy.name=sync"]
        return self.start("train", "--json", "--out", out, keys=[*usual, *keys]).wait(status)

    def infer(self, *keys, out="results", status=0):
        return self.start("infer", "--json", "--out", out, keys=keys).wait(status)

    def serve(self, *keys):
        return Server(self.start("serve", keys=["serve.listen=127.0.0.1:0", *keys]))

    def close(self):
        for process in self._processes:
            process.kill()
