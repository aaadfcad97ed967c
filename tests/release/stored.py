"""What a release stores, and how it is used again: run folders, a cached stage, job files."""

import json
import tomllib
from contextlib import ExitStack
from typing import Any

from program import Process, Program, json_lines, sets

POINTS = ["model.source=mlp", "model.hidden=[16]", "data.source=inputs/points.npz", "data.batch=8"]
IMPORTED = ["model.source=inputs/net.onnx", "model.classes=3", "data.batch=8"]
TABLE = [*POINTS, "data.source=inputs/table.csv", "data.target=price", "data.ignore=['id']"]
FDA = ["strategy.lag=2", "strategy.theta=0.02", "strategy.max_round=8"]

# A run whose node joins keeps that node's state in `states/NAME`.
RUNS = {
    "fda-adacomp": [*POINTS, *FDA, "strategy.compress=adacomp", "strategy.dense_bin=10"],
    "fedadam": [*POINTS, "strategy.name=fedadam", "strategy.period=4", "strategy.servers=2"],
    "sync": [*POINTS, "strategy.name=sync", "optimizer.schedule=cosine", "stop.steps=60"],
    "imported": [
        *IMPORTED,
        *FDA,
        "model.freeze=['conv1', 'bn1']",
        "data.source=inputs/pictures",
        "data.test=inputs/pictures",
        "data.mean=[0.4, 0.5, 0.6]",
        "data.std=0.25",
        "data.augment=['flip']",
    ],
    "table": [*TABLE, "strategy.name=fedavg", "strategy.period=4", "optimizer.name=momentum"],
    "joined": [
        *POINTS,
        *FDA,
        "strategy.monitor=sketch",
        "node=[{name='desk'}, {name='shed', launch='join'}]",
    ],
}

# Jobs whose resolved form pins the defaults: the shipped ones, and methods with their own keys.
FEW_NODES = [*POINTS, "cluster.workers=1", "cluster.launch=join"]
JOBS: dict[str, tuple[list[str], list[str]]] = {
    "default": (["train"], []),
    "demo": (["train", "jobs/demo.toml"], []),
    "edge": (["train", "jobs/edge.toml"], ["data.source=inputs/points.npz", "model.source=mlp"]),
    "frugal": (["train", "jobs/frugal.toml"], FEW_NODES),
    "two-machines": (["train", "jobs/two-machines.toml"], [*POINTS, "cluster.listen=127.0.0.1:0"]),
    "fine-tune": (
        ["train", "jobs/fine-tune.toml"],
        ["model.source=inputs/net.onnx", "node=[{name='gate', data='inputs/pictures'}]"],
    ),
    "pipeline": (["infer", "jobs/pipeline.toml"], [*IMPORTED[:1], "infer.input=inputs/items.npy"]),
    "fedavgm": (
        ["train"],
        [*FEW_NODES, "strategy.name=fedavgm", "optimizer.name=nesterov", "data.split=sorted"],
    ),
    "dryden": (
        ["train"],
        [*FEW_NODES, "strategy.compress=dryden", "optimizer.name=adamw", "data.split=label"],
    ),
    "adacomp": (
        ["train"],
        [
            *FEW_NODES,
            "strategy.compress=adacomp",
            "optimizer.schedule=step",
            "data.split=dirichlet",
        ],
    ),
}


def join(covey: Program, name: str, job: Process, nodes: ExitStack) -> None:
    if name == "joined":
        words = ["node", "--join", job.address(), "--name=shed", f"--state=states/{name}"]
        nodes.enter_context(covey.start(*words, "--allow=inputs"))


def stop_in_mid_run(covey: Program, name: str) -> None:
    """The latency leaves time for Ctrl-C between the first checkpoint and the end."""
    pace = ["network.latency=10ms", "checkpoint.every=12", "stop.steps=120"]
    settings = sets("cluster.workers=2", "optimizer.rate=0.005", *pace, *RUNS[name])
    with (
        covey.start("train", *settings, f"--out=runs/{name}", "--json", "-v") as job,
        ExitStack() as nodes,
    ):
        join(covey, name, job, nodes)
        job.wait_for('"checkpoint"')
        assert json.loads(job.interrupt())["ended"] == "interrupt"


def resume(covey: Program, name: str, *settings: str) -> tuple[Any, str]:
    """Returns the summary and the log."""
    words = ["train", "--resume", f"--out=runs/{name}", "--json", *sets(*settings)]
    with covey.start(*words) as job, ExitStack() as nodes:
        join(covey, name, job, nodes)
        return json.loads(job.finish()), job.log()


def classify(covey: Program) -> dict[str, Any]:
    """Runs the stored model as one stage. Only its notes give the preparation and the labels."""
    settings = ["model.source=runs/imported", "infer.input=inputs/pictures", "infer.top=3"]
    one_stage = ["cluster.workers=1", "infer.placement=single"]
    covey.result("infer", *sets(*settings, *one_stage), "--out=classified")
    results = json_lines(covey.folder / "classified/results.jsonl")
    return {
        f"{result['item']} {entry['label']}": entry["score"]
        for result in results
        for entry in result["top"]
    }


def resolve(covey: Program, name: str) -> str:
    """The job with its defaults filled in, which is written before the job announces itself."""
    words, settings = JOBS[name]
    with covey.start(*words, *(f"--set={s}" for s in settings), f"--out=resolved/{name}") as job:
        job.address()
    text = (covey.folder / "resolved" / name / "job.toml").read_text()
    assert tomllib.loads(text)
    return text.replace(str(covey.folder), "..")
