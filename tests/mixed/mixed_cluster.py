"""A node of another architecture joins a job: HERE_PROGRAM OTHER_COMMAND..."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

HERE, *OTHER = sys.argv[1:]
NODES = ["node=[{name='desk'}, {name='pi', launch='join'}]", "cluster.timeout=120"]


def run(verb: str, out: Path, settings: list[str], guest: list[str]) -> Any:
    command = [HERE, verb, "--json", "--out", str(out), *(f"--set={s}" for s in NODES + settings)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as job:
        try:
            assert job.stderr
            line = next(line for line in job.stderr if line.startswith("Waiting for: covey "))
            subprocess.run([*guest, *line.split()[3:]], check=True)
            summary, errors = job.communicate()
        finally:
            job.kill()
    assert job.returncode == 0, errors
    return json.loads(summary)


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    os.environ["XDG_STATE_HOME"] = os.environ["XDG_CACHE_HOME"] = name
    training = ["stop.steps=30", "data.batch=8", "strategy.max_round=10", "optimizer.name=momentum"]
    training += ["optimizer.rate=0.02", "strategy.lag=0"]
    mixed = run("train", scratch / "mixed", training, OTHER)
    plain = run("train", scratch / "plain", training, [HERE])
    print(f"loss {mixed['loss']} with the other node, and {plain['loss']} without")
    assert mixed["left"] == [] and mixed["bytes"]["up"] == plain["bytes"]["up"]
    assert plain["loss"] < 2.2 and abs(mixed["loss"] / plain["loss"] - 1) < 1e-3

    packed = Path("/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz").read_bytes()
    pixels = np.frombuffer(gzip.decompress(packed), np.uint8, 20 * 784, 16)
    items = pixels.reshape(-1, 1, 28, 28).astype(np.float32) / 255
    np.save(scratch / "items.npy", items)
    model = scratch / "mixed" / "model.onnx"
    inference = [f"model.source={model}", f"infer.input={scratch}/items.npy", "infer.placement=[3]"]
    summary = run("infer", scratch / "pipeline", inference, OTHER)
    assert [stage["node"] for stage in summary["stages"]] == ["desk", "pi"]
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"input": items})
    np.testing.assert_allclose(np.load(scratch / "pipeline" / "logits.npy"), expected, atol=1e-4)
