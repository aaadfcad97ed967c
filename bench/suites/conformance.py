"""ONNX's own tests of its operators, through `infer` and through the importer."""

import json
import subprocess
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from bench import report
from bench.runs import PROGRAM, Job, arguments_for

ONE_NODE: dict[str, Any] = {"cluster.workers": 1, "cluster.launch": "inline"}


def covey(command: str, job: Job, out: Path) -> subprocess.CompletedProcess[str]:
    line = [str(PROGRAM), command, "--json", "--out", str(out), *arguments_for({**ONE_NODE, **job})]
    return subprocess.run(line, capture_output=True, text=True, errors="replace", timeout=120)


def plain(value: Any) -> Any:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


def agree(found: Any, wanted: Any, case: Any) -> bool:
    if found is None or wanted is None:
        return found is wanted
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(
            agree(*pair, case) for pair in zip(found, wanted, strict=True)
        )
    wanted = np.asarray(plain(wanted))
    if isinstance(found, dict):
        kind, shape, raw = found["type"], found["shape"], bytes.fromhex(found["bytes"])
        found = numpy_helper.to_array(TensorProto(data_type=kind, dims=shape, raw_data=raw))
    found = np.asarray(found)
    if found.size == 0 or wanted.size == 0:
        return bool(found.size == wanted.size)
    if found.shape != wanted.shape and (found.size, wanted.size) != (1, 1):
        return False
    if wanted.dtype.kind in "OUS":
        return bool((found.astype(str) == wanted.astype(str)).all())
    return bool(
        np.allclose(found.astype("d"), wanted.astype("d"), case.rtol, case.atol, equal_nan=True)
    )


def runtime_outputs(model: Any, inputs: list[Any]) -> list[Any] | None:
    names = [value.name for value in model.graph.input]
    feed = {name: plain(value) for name, value in zip(names, inputs, strict=True)}
    feed = {name: np.asarray(v) if isinstance(v, np.generic) else v for name, v in feed.items()}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return list(
            onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
        )
    except Exception:  # It has a class of its own for each kind of refusal.
        return None


def encoded(value: Any, port: Any) -> Any:
    if port.type.HasField("optional_type"):
        return numpy_helper.from_optional(value, port.name)
    if isinstance(value, list):
        return numpy_helper.from_list(value, port.name)
    return numpy_helper.from_array(np.asarray(plain(value)), port.name)


def through_infer(case: Any, folder: Path) -> str:
    """Returns what went wrong, if anything did."""
    inputs, wanted = case.data_sets[0]
    onnx.save(case.model, folder / "model.onnx")
    files = [folder / f"input_{index}.pb" for index in range(len(inputs))]
    for file, value, port in zip(files, inputs, case.model.graph.input, strict=True):
        file.write_bytes(encoded(value, port).SerializeToString())
    job: Job = {"model.source": str(folder / "model.onnx")}
    done = covey(
        "infer",
        dict(job) | ({"infer.input": list(map(str, files))} if files else {}),
        folder / "out",
    )
    if done.returncode != 0 or json.loads(done.stdout)["failed"]:
        return done.stderr.strip().splitlines()[-1]
    for port, expected in zip(case.model.graph.output, wanted, strict=True):
        stem = folder / "out" / port.name.replace("/", "_").replace(":", "_")
        if Path(f"{stem}.npy").exists():
            readings = [np.load(f"{stem}.npy")]
        else:
            # A value has a line for each row, if it has as many as the input.
            rows = [json.loads(line) for line in Path(f"{stem}.jsonl").read_text().splitlines()]
            readings = [rows, rows[0]] if len(rows) == 1 else [rows]
        if not any(agree(reading, expected, case) for reading in readings):
            return f'"{port.name}" differs'
    return ""


def trainable(case: Any) -> tuple[Any, Any] | None:
    """The test with its first input as a batch, the others as weights, and then a dense layer."""
    inputs, outputs = ([plain(value) for value in side] for side in case.data_sets[0])
    if not inputs or not all(isinstance(v, np.ndarray | np.generic) for v in (*inputs, outputs[0])):
        return None
    x, y = np.asarray(inputs[0]), np.asarray(outputs[0])
    if x.dtype != "f" or y.dtype != "f" or x.ndim < 2 or y.size == 0 or y.shape[:1] != x.shape[:1]:
        return None
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    weights = {port.name: value for port, value in zip(graph.input[1:], inputs[1:], strict=True)}
    weights["head"] = np.random.default_rng(0).normal(size=(y.size // len(y), 4)).astype("f")
    graph.initializer.extend(numpy_helper.from_array(np.asarray(v), k) for k, v in weights.items())
    graph.node.append(helper.make_node("Flatten", [graph.output[0].name], ["rows"]))
    graph.node.append(helper.make_node("MatMul", ["rows", "head"], ["scores"]))
    del graph.input[1:], graph.output[:]
    graph.output.append(helper.make_tensor_value_info("scores", TensorProto.FLOAT, [len(y), 4]))
    return model, x


def through_importer(case: Any, folder: Path) -> str:
    made = trainable(case)
    wanted = made and runtime_outputs(made[0], [made[1]])
    if not made or not wanted or not np.isfinite(made[1]).all() or not np.isfinite(wanted[0]).all():
        return "no batch of finite floats in and out"
    model, x = made
    onnx.save(model, folder / "trainable.onnx")
    twice, targets = np.concatenate([x, x]), np.concatenate(wanted * 2)
    np.savez(folder / "d.npz", x_train=twice, y_train=targets, x_test=x, y_test=wanted[0])
    job: Job = {
        "model.source": str(folder / "trainable.onnx"),
        "model.freeze_statistics": True,
        "data.source": str(folder / "d.npz"),
        "data.task": "regression",
        "data.batch": 2,
        "optimizer.rate": 1e-12,
        "strategy.name": "sync",
        "stop.steps": 1,
    }
    done = covey("train", job, folder / "run")
    if done.returncode != 0:
        by_check = "ONNX Runtime's" in done.stderr or "its export" in done.stderr
        return (
            "failed"
            if done.returncode != 2
            else "refused by the comparison"
            if by_check
            else "refused"
        )
    exported = runtime_outputs(onnx.load(folder / "run/model.onnx"), [x])
    bound = 1e-3 * np.abs(wanted[0]).max() + 1e-6
    is_right = exported and np.abs(exported[0] - wanted[0]).max() < bound
    is_random = any(
        node.op_type == "Dropout" or "training_mode" in str(node) for node in model.graph.node
    )
    if not is_right and is_random and "training" in case.name:
        return "in training mode, which an export is not"
    return "right" if is_right and json.loads(done.stdout)["loss"] < bound**2 else "wrong"


def attempt(case: Any) -> tuple[bool, str, str]:
    inputs, wanted = case.data_sets[0]
    found = runtime_outputs(case.model, inputs)
    passes = found is not None and all(
        agree(*pair, case) for pair in zip(found, wanted, strict=True)
    )
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        return passes, through_infer(case, Path(scratch)), through_importer(case, Path(scratch))


def run() -> None:
    onnxruntime.set_default_logger_severity(4)
    warnings.simplefilter("ignore")
    cases = collect_testcases(None)
    inferred: Counter[str] = Counter()
    imported: Counter[str] = Counter()
    with ThreadPoolExecutor(4) as pool:
        for case, (passes, fault, verdict) in zip(cases, pool.map(attempt, cases), strict=True):
            inferred[
                f"ONNX Runtime {'passes' if passes else 'fails'}, "
                f"covey {'fails' if fault else 'passes'}"
            ] += 1
            imported[verdict] += 1
            if passes and fault:
                print(f"  infer: {case.name}: {fault}", flush=True)
            if verdict in ("wrong", "failed", "refused by the comparison"):
                print(f"  import: {case.name}: {verdict}", flush=True)
    report.table(f"{len(cases)} tests through infer", ["Result", "Tests"], sorted(inferred.items()))
    report.table("Through the importer", ["Result", "Tests"], sorted(imported.items()))
    report.target("only ONNX Runtime passes", inferred["ONNX Runtime passes, covey fails"], most=0)
    report.target("neither right nor refused", imported["wrong"] + imported["failed"], most=0)
