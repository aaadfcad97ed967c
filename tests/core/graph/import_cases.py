"""`write FOLDER` makes small ONNX models. A valid one comes with NAME.inputs and NAME.outputs, the
raw floats of some single runs in ONNX Runtime. `check FOLDER NAME...` runs each NAME.back.onnx on
those inputs as one batch, and fails unless it has the original's answers and tensors."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser

FOLDER = Path(sys.argv[2])
RANDOM = np.random.default_rng(0)
SAMPLES = 3


def save(name: str, text: str, opset: int = 17, **weights: Any) -> Path:
    """A tuple stands for random floats of that shape, and a list for those integers."""
    header = f'<ir_version: 8, opset_import: ["" : {opset}], producer_name: "pytorch">'
    model = parser.parse_model(f"{header} g {text}")
    for key, given in weights.items():
        values = np.asarray(given, "f" if isinstance(given, float) else None)
        if isinstance(given, tuple):
            values = RANDOM.uniform(0.1 if key.endswith("var") else -0.6, 0.6, given).astype("f")
        model.graph.initializer.append(numpy_helper.from_array(values, key))
    # The text format has no dots or colons in its names.
    for tensor in model.graph.initializer:
        tensor.name = spelled(tensor.name)
    for node in model.graph.node:
        node.input[:], node.output[:] = map(spelled, node.input), map(spelled, node.output)
    onnx.save(model, FOLDER / f"{name}.onnx")
    return FOLDER / f"{name}.onnx"


def spelled(name: str) -> str:
    return name.replace("onnx__", "onnx::").replace("__", ".")


def run(file: Path, batch: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(file, options).run(None, {"x": batch})[0]


def valid(name: str, text: str, opset: int = 17, **weights: Any) -> None:
    save(name, text, opset, **weights)
    record(name)


def record(name: str) -> None:
    file = FOLDER / f"{name}.onnx"
    stated = onnx.load(file).graph.input[0].type.tensor_type
    shape = [SAMPLES, *(axis.dim_value for axis in stated.shape.dim[1:])]
    is_text = stated.elem_type == onnx.TensorProto.INT64
    inputs = RANDOM.integers(5, size=shape) if is_text else RANDOM.normal(size=shape).astype("f")
    np.save(FOLDER / f"{name}.npy", inputs)
    planes = np.moveaxis(inputs, -1, 1) if name == "channels_last" else inputs
    planes.astype("f").tofile(FOLDER / f"{name}.inputs")
    np.stack([run(file, one[None]) for one in inputs]).tofile(FOLDER / f"{name}.outputs")


def write_images() -> None:
    text = """(float[1, 3, 7, 6] x) => (float[1, 4] y) {
        bn__bias = Identity(bn__running_mean)
        a = Conv <pads = [1, 1, 1, 1]> (x, conv__weight)
        b = BatchNormalization(a, bn__weight, bn__bias, bn__running_mean, bn__running_var)
        c = Relu(b)
        d = Conv <group = 3, pads = [2, 2, 2, 2], dilations = [2, 2]> (c, grouped__weight)
        e = Add(c, d)
        f = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (e)
        p = GlobalAveragePool(f)
        flat = Reshape(p, all)
        strided = Gather(flat, places)
        q = Reshape(strided, row)
        r = Gemm <transB = 1> (q, fc__weight, fc__bias)
        y = Softmax(r)
    }"""
    norm = {f"bn__{role}": (6,) for role in ("weight", "running_mean", "running_var")}
    sizes = {"conv__weight": (6, 3, 3, 3), "grouped__weight": (6, 2, 3, 3), "fc__weight": (4, 6)}
    shapes = {"all": [-1], "places": np.arange(6).reshape(1, 6, 1, 1), "row": [1, 6]}
    valid("residual", text, 17, **norm, **sizes, **shapes, fc__bias=(4,))

    text = """(float[N, 8, 6, 3] x) => (float[N, 4] y) {
        a = Transpose <perm = [0, 3, 1, 2]> (x)
        b = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (a, kernel)
        c = Transpose <perm = [0, 2, 3, 1]> (b)
        d = Add(c, shift)
        e = Pad(d, pads)
        f = Transpose <perm = [0, 3, 1, 2]> (e)
        h = AveragePool <kernel_shape = [2, 2], pads = [1, 0, 0, 0]> (f)
        i = Transpose <perm = [0, 2, 3, 1]> (h)
        j = Reshape(i, rows)
        k = MatMul(j, matrix)
        y = Add(k, bias)
    }"""
    sizes = {"kernel": (5, 3, 3, 3), "shift": (1, 1, 1, 5), "matrix": (75, 4), "bias": (4,)}
    valid("channels_last", text, 13, **sizes, pads=[0, 1, 0, 0, 0, 0, 1, 0], rows=[-1, 75])

    text = """(float[1, 4, 3, 5] x) => (float[1, 60] y) {
        a = Conv(x, w)
        b = Reshape(a, groups)
        c = Transpose <perm = [0, 2, 1, 3, 4]> (b)
        size = Shape(x)
        d = Reshape(c, size)
        left, right = Split <axis = 1> (d)
        mean = ReduceMean <axes = [2, 3]> (left)
        gate = HardSigmoid(mean)
        gated = Mul(right, gate)
        swished = HardSwish(left)
        clipped = Clip(swished, , top)
        e = Concat <axis = 1> (gated, clipped)
        f = LeakyRelu <alpha = 0.2> (e)
        y = Flatten(f)
    }"""
    valid("shuffle", text, w=(4, 4, 1, 1), groups=[1, 2, 2, 3, 5], top=0.1)

    text = "{ a = MatMul(x, w) b = Elu(a) c = MatMul(b, v) y = Elu <alpha = 0.3> (c) }"
    valid("elu", "(float[1, 4] x) => (float[1, 6] y)" + text, w=(4, 5), v=(5, 6))


def write_sequences() -> None:
    text = """(float[1, 2, 9] x) => (float[1, 4] y) {
        a = Conv <pads = [1, 0]> (x, w)
        b = MaxPool <kernel_shape = [2], strides = [2]> (a)
        c = Transpose <perm = [0, 2, 1]> (b)
        mean = ReduceMean <axes = [-1]> (c)
        centred = Sub(c, mean)
        square = Pow(centred, two)
        variance = ReduceMean <axes = [-1]> (square)
        safe = Add(variance, epsilon)
        deviation = Sqrt(safe)
        unit = Div(centred, deviation)
        scaled = Mul(unit, scale)
        d = Add(scaled, shift)
        e = Div(d, root)
        f = Erf(e)
        h = Add(f, one)
        i = Mul(d, h)
        j = Mul(i, half)
        k = Reshape(j, rows)
        turned = Transpose(matrix)
        l = MatMul(k, turned)
        y = Reshape(l, row)
    }"""
    numbers = {"two": 2.0, "epsilon": 1e-5, "root": 2**0.5, "one": 1.0, "half": 0.5}
    sizes = {"w": (5, 2, 3), "scale": (5,), "shift": (5,), "matrix": (1, 5)}
    valid("spelled_out", text, 13, **numbers, **sizes, rows=[-1, 5], row=[1, 4])

    text = """(int64[1, 6] x) => (float[1, 6, 5] y) {
        a = Gather(table, x)
        b = Transpose <perm = [1, 0, 2]> (a)
        i, f, c, o = Split(lstm__weight_ih_l0)
        gates = Concat <axis = 0> (i, o, f, c)
        w = Unsqueeze(gates, zero)
        states = LSTM <hidden_size = 2> (b, w, r)
        d = Squeeze(states, one)
        e = Transpose <perm = [1, 0, 2]> (d)
        y = MatMul(e, head)
    }"""
    sizes = {"table": (5, 3), "lstm__weight_ih_l0": (8, 3), "r": (1, 8, 2), "head": (2, 5)}
    valid("text", text, 17, **sizes, zero=[0], one=[1])


def write_wide() -> None:
    """Its tensors are too large to stay inside the graph of a package."""
    text = """(float[1, 20] x) => (float[1, 30] y) {
        a = MatMul(x, first)
        shift = Constant <value = float[1] {0}> ()
        b = Add(a, shift)
        y = MatMul(b, second)
    }"""
    file = save("wide", text, first=(20, 301), second=(301, 30))
    model = onnx.load(file)
    shift = RANDOM.uniform(-0.1, 0.1, 301).astype("f")
    model.graph.node[1].attribute[0].t.CopyFrom(numpy_helper.from_array(shift, "shift"))
    model.graph.node[0].doc_string = "A package leaves this out. " * 100
    onnx.save(model, file)
    record("wide")
    where: Any = {"save_as_external_data": True, "location": "wide.data", "convert_attribute": True}
    onnx.save(model, FOLDER / "wide_external.onnx", **where)


def write_folded() -> None:
    image = "(float[1, 2, 3, 3] x) => (float[1, 4] y)"
    text = "{ a = Conv(x, onnx__Conv_1, onnx__Conv_2) y = Flatten(a) }"
    save("folded_legacy", image + text, onnx__Conv_1=(4, 2, 3, 3), onnx__Conv_2=(4,))
    save("folded_new", image + "{ getitem = Conv(x, w) y = Flatten(getitem) }", w=(4, 2, 3, 3))
    text = "{ a = Conv(x, w) b = Flatten(a) c = Sub(b, m) d = Mul(c, s) y = Add(d, t) }"
    save("folded_keras", image + text, w=(4, 2, 3, 3), m=(4,), s=(4,), t=(4,))


def write_refused() -> None:
    def dense(name: str, nodes: str, **weights: Any) -> None:
        text = f"(float[1, 4] x) => (float[1, 4] y) {{ a = MatMul(x, w) {nodes} }}"
        save(name, text, **{"w": (4, 4), **weights})

    dense("unsupported", "b = Sin(a) c = Sin(b) d = MatMul(c, a) y = SplitToSequence(d)")
    dense("batch_mean", "y = ReduceMean <axes = [0]> (a)")
    dense(
        "batch_moved", "b = Reshape(a, to) c = Transpose(b) y = Flatten <axis = 0> (c)", to=[2, 2]
    )
    dense("batch_constant", "b = Reshape(a, to) y = Add(b, t)", to=[2, 2], t=(2, 2))
    dense("tied", "y = MatMul(a, w)")
    dense("dangling", "y = Add(a, ghost)")
    dense("half", "y = Relu(a)", w=np.ones((4, 4), np.float16))
    dense("nan", "y = Relu(a)", w=np.full((4, 4), np.nan, np.float32))
    dense("misfit", "y = Relu(a)", w=(3, 4))
    dense("huge_constant", "t = ConstantOfShape(size) y = Add(a, t)", size=[1 << 20, 1 << 20])
    save("two_inputs", "(float[1, 4] x, float[1, 4] z) => (float[1, 4] y) { y = Add(x, z) }")

    model = onnx.load(FOLDER / "residual.onnx")
    model.graph.initializer[0].dims[0] = 1 << 40
    onnx.save(model, FOLDER / "terabytes.onnx")

    (FOLDER / "inner").mkdir()
    for name in ("external", "short", "missing"):
        where: Any = {
            "save_as_external_data": True,
            "location": f"{name}.data",
            "size_threshold": 100,
        }
        onnx.save(onnx.load(FOLDER / "residual.onnx"), FOLDER / f"{name}.onnx", **where)
    (FOLDER / "short.data").write_bytes((FOLDER / "short.data").read_bytes()[:-1])
    (FOLDER / "missing.data").unlink()
    (FOLDER / "inner/outside.onnx").write_bytes((FOLDER / "external.onnx").read_bytes())
    (FOLDER / "inner/external.data").symlink_to("../external.data")
    (FOLDER / "cache").mkdir()
    for name in ("external.onnx", "external.data"):
        (FOLDER / "cache" / name).symlink_to(f"../{name}")


def check(name: str) -> None:
    files = FOLDER / f"{name}.onnx", FOLDER / f"{name}.back.onnx"
    onnx.checker.check_model(files[1], full_check=True)
    found = run(files[1], np.load(FOLDER / f"{name}.npy")).ravel()
    np.testing.assert_allclose(found, np.fromfile(FOLDER / f"{name}.outputs", "f"), atol=1e-5)
    before, after = (
        {
            t.name: t.raw_data
            for t in onnx.load(file).graph.initializer
            if t.data_type == 1 and t.dims
        }
        for file in files
    )
    assert before.items() <= after.items(), f"{name}: {sorted(before)} became {sorted(after)}"


if sys.argv[1] == "write":
    write_images()
    write_sequences()
    write_wide()
    write_folded()
    write_refused()
for case in sys.argv[3:]:
    check(case)
