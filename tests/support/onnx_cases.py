"""Writes small ONNX models into a folder: valid ones, each with items and ONNX Runtime's answers to
them, and damaged ones."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper, parser

FOLDER = Path(sys.argv[1])
RANDOM = np.random.default_rng(0)


def reals(*shape: int) -> Any:
    return RANDOM.normal(size=shape).astype(np.float32)


def build(text: str, opset: int = 17, ir: int = 8, **weights: Any) -> Any:
    imports = f'["" : {opset}, "local" : 1]' if "local" in text else f'["" : {opset}]'
    model = parser.parse_model(f"<ir_version: {ir}, opset_import: {imports}> {text}")
    for name, values in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


def save(name: str, model: Any, external: bool = False) -> Path:
    path = FOLDER / f"{name}.onnx"
    onnx.save(
        model,
        path,
        save_as_external_data=external,
        location=f"{name}.onnx.data",
        size_threshold=100,
        convert_attribute=True,
    )
    return path


def valid(name: str, model: Any, *items: list[Any], external: bool = False) -> None:
    """NAME.items holds each item's inputs and then its outputs: a line, and then the bytes."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [value.name for value in session.get_inputs()]
    save(name, model, external)
    with open(FOLDER / f"{name}.items", "wb") as out:
        for item in items:
            for array in item + session.run(None, dict(zip(names, item, strict=True))):
                kind = helper.np_dtype_to_tensor_dtype(array.dtype)
                line = " ".join(map(str, [kind, array.ndim, *array.shape]))
                out.write(line.encode() + b"\n" + array.tobytes())


def residual(opset: int = 17, ir: int = 8) -> Any:
    text = """g (float[N, 8, H, W] x) => (float[N, 8] y) {
        a = Conv <pads = [1, 1, 1, 1]> (x, first)
        b = Relu(a)
        unused = Neg(b)
        c = Conv <pads = [1, 1, 1, 1]> (b, second)
        d = Add(c, b)
        e = Conv <pads = [1, 1, 1, 1]> (d, first)
        f = Add(e, x)
        p = GlobalAveragePool(f)
        y = Flatten(p)
    }"""
    return build(text, opset, ir, first=reals(8, 8, 3, 3), second=reals(8, 8, 3, 3))


def write_residuals() -> None:
    items = [[reals(1, 8, 6, 6)], [reals(3, 8, 4, 9)]]
    model = residual()
    helper.set_model_props(model, {"labels": "cat,dog"})
    valid("inline", model, *items)
    valid("external", model, *items, external=True)

    model = residual(opset=7, ir=3)
    for tensor in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(tensor.name, 1, tensor.dims))
        tensor.float_data.extend(numpy_helper.to_array(tensor).ravel())
        tensor.ClearField("raw_data")
    valid("old", model, *items)

    model = residual(opset=22, ir=10)
    model.graph.node.reverse()
    valid("unsorted", model, *items)


def write_constants() -> None:
    text = """g (float[2, 20] x) => (float[2, 4, 5] y, float[2, 20] x, float[20, 20] t,
                                      float[2, 20] a, int64[2] size) {
        w = Constant <value = float[1] {0}> ()
        t = Transpose(w)
        size = Shape(x)
        a = MatMul(x, t)
        real_table = Cast <to = 1> (table)
        b = MatMul(a, real_table)
        c = MatMul(b, t)
        zero = Constant <value_ints = [0]> ()
        rest = Constant <value_ints = [4, 5]> ()
        rows = Gather(size, zero)
        shape = Concat <axis = 0> (rows, rest)
        y = Reshape(c, shape)
    }"""
    model = build(text)
    model.graph.node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(reals(20, 20)))
    model.graph.initializer.append(helper.make_tensor("table", 7, [20, 20], range(-200, 200)))
    valid("constants", model, [reals(2, 20)], [reals(2, 20)])


def write_types() -> None:
    text = """g (int64[N, T] ids, bool[N, T] mask, float scale, uint8[1] ignored)
              => (float[N, 8] y, int64[K] kept, int64 count, float16[N, 8] half) {
        e = Gather(table, ids)
        kept_at = NonZero(mask)
        pairs = Transpose(kept_at)
        kept = GatherND(ids, pairs)
        count = Size(kept)
        parts = SplitToSequence <axis = 1> (e)
        joined = ConcatFromSequence <axis = 1> (parts)
        mean = ReduceMean <axes = [1], keepdims = 0> (joined)
        y = Mul(mean, scale)
        half = Cast <to = 10> (y)
    }"""
    items = [
        [RANDOM.integers(50, size=shape), reals(*shape) > limit, reals(), np.zeros(1, np.uint8)]
        for shape, limit in [((1, 4), -9), ((3, 7), 0), ((2, 2), 9)]
    ]
    valid("types", build(text, table=reals(50, 8)), *items)


def write_control_flow() -> None:
    text = """g (float[1, 20] x, bool flag, int64 turns) => (float[R, 20] y, float[T, 1, 20] z) {
        a = Relu(x)
        b = Tanh(x)
        c = If(flag) <
            then_branch = yes () => (float[1, 20] once) { once = MatMul(a, w) },
            else_branch = no () => (float[2, 20] twice) { twice = Concat <axis = 0> (a, b) }>
        y = Neg(c)
        last, steps = Loop(turns, , a) <
            body = turn (int64 i, bool go, float[1, 20] v)
                   => (bool on, float[1, 20] next, float[1, 20] step) {
                on = Identity(go)
                m = MatMul(v, inner)
                next = Add(m, b)
                step = Identity(next)
            }>
        z = Neg(steps)
    }"""
    model = build(text, w=reals(20, 20))
    body = model.graph.node[4].attribute[0].g
    body.initializer.append(numpy_helper.from_array(reals(20, 20), "inner"))
    items = [[reals(1, 20), np.array(flag), np.array(n)] for flag, n in [(True, 1), (False, 3)]]
    valid("control_flow", model, *items, external=True)


def write_functions() -> None:
    text = """g (float[N, 20] x) => (float[N, 20] y) {
        a = local.Twice(x)
        b = Relu(a)
        y = local.Dense(b)
    }
    <domain: "local", opset_import: ["" : 17]>
    Dense (v) => (r) {
        w = Constant <value = float[1] {0}> ()
        r = MatMul(v, w)
    }
    <domain: "local", opset_import: ["" : 17, "local" : 1]>
    Twice (v) => (r) {
        m = local.Dense(v)
        r = local.Dense(m)
    }"""
    model = build(text)
    model.functions[0].node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(reals(20, 20)))
    valid("functions", model, [reals(1, 20)], [reals(4, 20)])


def write_unanswered() -> None:
    text = """g (float[1] x) => (float[8] y) {
        noise = RandomUniform <shape = [8]> ()
        a = Add(x, noise)
        y = Sub(a, noise)
    }"""
    save("random", build(text))
    text = """g (float[64, 256] x) => (float[64, 256] y) {
        a = Neg(x)
        y = MatMul(a, w)
    }"""
    save("heavy", build(text, w=reals(256, 256)))
    signature = "g (float[1] x) => (float[1] y)"
    save("unknown_operator", build(signature + "{ y = Conjure(x) }"))
    save("cycle", build(signature + "{ a = Add(x, y) y = Neg(a) }"))
    save("dangling", build(signature + "{ y = Add(x, ghost) }"))


def write_misplaced_weights() -> None:
    folder = FOLDER / "inner"
    folder.mkdir()
    weights = (FOLDER / "external.onnx.data").read_bytes()
    (folder / "whole.data").write_bytes(weights)
    (folder / "short.data").write_bytes(weights[:-1])
    os.symlink("../external.onnx.data", folder / "link.data")
    changes = {
        "missing": {"location": "gone.data"},
        "short": {"location": "short.data"},
        "parent": {"location": "../external.onnx.data"},
        "absolute": {"location": str(FOLDER / "external.onnx.data")},
        "link": {"location": "link.data"},
        "far_offset": {"offset": str(2**64 - 8)},
        "negative_offset": {"offset": "-4"},
        "wrong_length": {"length": "2000"},
    }
    for name, change in changes.items():
        model = onnx.load(FOLDER / "external.onnx", load_external_data=False)
        for tensor in model.graph.initializer:
            for entry in tensor.external_data:
                entry.value = ({"location": "whole.data"} | change).get(entry.key, entry.value)
        (folder / f"{name}.onnx").write_bytes(model.SerializeToString())


write_residuals()
write_constants()
write_types()
write_control_flow()
write_functions()
write_unanswered()
write_misplaced_weights()
