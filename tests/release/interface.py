"""Exercises every command, JSON output and HTTP route, and notes the fields that they have."""

import json
import re
import urllib.error
import urllib.request
from collections.abc import Callable
from itertools import count
from typing import Any

from program import Program, json_lines, poll, sets
from stored import FDA, IMPORTED, POINTS, TABLE

Fields = dict[str, list[str]]  # From a path, such as `train.bytes.up`, to its JSON types.

TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
KINDS = ("event", "role", "cat", "ph")  # Elements of a list have other fields for each value.
SAMPLES_OF_A_LIVE_JOB = 40
PIPELINE = [
    "model.source=inputs/net.onnx",
    "infer.input=inputs/items.npy",
    "node=[{name='gate'}, {name='shed'}]",
    "infer.placement=[3]",
]


class Interface:
    def __init__(self, covey: Program, released: Fields | None = None) -> None:
        self.covey = covey
        self.released = released
        self.fields: Fields = {}

    def note(self, path: str, value: Any) -> None:
        kind = TYPES.get(type(value), "number")
        self.fields[path] = sorted({kind, *self.fields.get(path, [])})
        if isinstance(value, dict):
            for key, inner in value.items():
                self.note(f"{path}.{key}", inner)
        for inner in value if isinstance(value, list) else []:
            tags = [str(inner[key]) for key in KINDS if isinstance(inner, dict) and key in inner]
            self.note(f"{path}[{','.join(tags)}]", inner)

    def broken(self, prefix: str = "") -> list[str]:
        """Released fields that are gone or have another type. Null stands for "not known yet"."""
        faults = []
        for path, types in (self.released or {}).items():
            now = self.fields.get(path, [])
            known_now = set(now) - {"null"}
            if known_now:
                kept = types == ["null"] or known_now <= set(types)
            else:
                kept = bool(now) and "null" in types
            if path.startswith(prefix) and not kept:
                faults.append(f"{path} was {types}, and is {now or 'missing'}")
        return faults

    def watch(self, prefix: str, sample: Callable[[], None]) -> None:
        """A live job's fields appear as it goes on, so this samples until all have been seen."""
        samples = count(1)

        def enough() -> bool:
            sample()
            if self.released is None:
                return next(samples) == SAMPLES_OF_A_LIVE_JOB
            return not self.broken(prefix)

        poll(enough, lambda: "\n".join(self.broken(prefix)))

    def route(self, prefix: str, site: str, route: str, body: Any = None) -> None:
        data = None if body is None else json.dumps(body).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = direct.open(site + route, data, timeout=60)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            text, kind = reply.read().decode(), reply.headers.get_content_type()
        path = f"{prefix} {'POST' if data else 'GET'} {route} {reply.status}"
        if text and kind == "application/json":
            self.note(path, json.loads(text))
        else:
            self.note(f"{path} {kind}" if text else path, text)
        if route == "/metrics":
            for name, metric_type in re.findall(r"(?m)^# TYPE (\S+) (\S+)", text):
                self.note(f"{path} {name} {metric_type}", 0)
            for name, labels in re.findall(r"(?m)^(\w+)(\{.*\})", text):
                self.note(f"{path} {name}", dict(re.findall(r'(\w+)="([^"]*)"', labels)))

    def watch_job(self, prefix: str, address: str, site: str) -> None:
        def browse() -> None:
            self.route(prefix, site, "/api/state")
            self.route(prefix, site, "/metrics")

        # In this order, since the dashboard reuses a recent inspection, which has no timelines.
        self.watch(f"{prefix} GET", browse)
        path = f"{prefix} inspect"
        self.watch(path, lambda: self.note(path, self.covey.result("inspect", address)))

    def note_folder(self, name: str) -> None:
        folder = self.covey.folder / name
        for file in folder.iterdir():
            path = f"{name}/{re.sub(r'(?<=tfevents).*', '', file.name)}"
            if file.suffix == ".jsonl":
                self.note(path, json_lines(file))
            else:
                self.note(path, json.loads(file.read_text()) if file.suffix == ".json" else "")

    def commands(self, *command: str) -> None:
        options, _, inner = self.covey.run(*command, "--help").partition("Subcommands:")
        for names in re.findall(r"(?m)^  (-\S+)", options):
            for option in names.split(","):
                self.note(" ".join(["covey", *command, option]), "")
        for name in re.findall(r"(?m)^  (\w+)", inner.partition("Example:")[0]):
            self.commands(*command, name)

    def tools(self) -> None:
        self.note("profile", self.covey.result("profile", "inputs/net.onnx", "--batch=1"))
        for problem in ("schedule", "partition"):
            self.note(problem, self.covey.result("plan", problem, f"inputs/{problem}.json"))
        self.covey.run("certs", "certs", "shed")
        for file in self.covey.folder.glob("certs/**/*"):
            self.note(str(file.relative_to(self.covey.folder)), "")

    def checks(self) -> None:
        job = [*POINTS, "cluster.workers=1"]
        self.note("check training", self.covey.result("check", *sets(*job)))
        self.note("check pipeline", self.covey.result("check", *sets(*PIPELINE)))

    def finished_training(self) -> None:
        own_data = "node=[{name='gate', data='inputs/pictures', count=2}]"
        jobs = {
            "scored-by-workers": [*IMPORTED, *FDA, own_data, "strategy.compress=ternary"],
            "regression": [*TABLE, "strategy.name=sync", "cluster.workers=2", "stop.loss=0.001"],
        }
        for name, job in jobs.items():
            words = ["train", *sets(*job, "stop.steps=20"), f"--out={name}"]
            self.note(f"train {name}", self.covey.result(*words, f"--trace={name}.json"))
            self.covey.run("train", "--resume", f"--out={name}", "--set=stop.steps=40")
            self.note_folder(name)
            self.note_trace(name)
        self.covey.run("report", *jobs, "--out=report.html")
        for column in (self.covey.folder / "report.csv").read_text().splitlines()[0].split(","):
            self.note(f"report.csv {column}", "")

    def note_trace(self, name: str) -> None:
        trace = json.loads((self.covey.folder / f"{name}.json").read_text())
        self.note(f"trace of {name}", trace)
        for event in trace["traceEvents"]:
            self.note(f"trace of {name}: {event['name']}", "")

    def live_training(self) -> None:
        nodes = "node=[{name='desk'}, {name='shed', launch='join'}]"
        endless = ["stop.steps=100000000", "stop.evaluate_every=8", "network.latency=10ms"]
        slow = ["model.hidden=[4000]", "network.bandwidth=50Mbit"]  # Else no transfer can be timed.
        job = sets(*POINTS, *FDA, *endless, *slow, nodes, "cluster.http=127.0.0.1:0")
        with self.covey.start("train", *job, "--out=training", "-v") as training:
            site = training.wait_for(r"(http://\S+)\s")[1]
            node = ["node", "--join", training.address(), "--allow=inputs"]
            with self.covey.start(*node):
                training.wait_for('"evaluation"')
            training.wait_for('"pause"')
            with self.covey.start(*node):
                training.wait_for('"joined"')
                self.watch_job("live training", training.address(), site)
                for route in ("/", "/api/access", "/absent"):
                    self.route("dashboard", site, route)
                self.route("dashboard", site, "/", {})
                training.interrupt()
        self.note_folder("training")

    def finished_pipeline(self) -> None:
        job = sets(*PIPELINE, "infer.input=inputs/pictures", "infer.top=1")
        self.note("infer", self.covey.result("infer", *job, "--out=pipeline"))
        self.note_folder("pipeline")

    def serving(self) -> None:
        job = sets(*PIPELINE, "serve.listen=127.0.0.1:0", "cluster.http=127.0.0.1:0")
        tensor = {"name": "picture", "datatype": "FP32", "shape": [1, 3, 8, 8], "data": [0.5] * 192}
        with self.covey.start("serve", *job) as server:
            dashboard = server.wait_for(r"dashboard is at (\S+)\s")[1]
            site = server.wait_for(r"Serving.* (http://[\d.:]+)\D")[1]
            for route in ("", "/health/live", "/health/ready", "/models/absent"):
                self.route("serve", site, f"/v2{route}")
            for model in ("/v2/models/net", "/v2/models/net/versions/1"):
                for route in ("", "/ready", "/infer"):
                    self.route("serve", site, model + route)
                self.route("serve", site, f"{model}/infer", {"id": "7", "inputs": [tensor]})
                self.route("serve", site, f"{model}/infer", {"inputs": []})
            self.watch_job("live pipeline", server.address(), dashboard)


PARTS: list[Callable[[Interface], None]] = [
    Interface.commands,
    Interface.tools,
    Interface.checks,
    Interface.finished_training,
    Interface.live_training,
    Interface.finished_pipeline,
    Interface.serving,
]
