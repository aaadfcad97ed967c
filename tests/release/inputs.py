"""The fixtures' data and model. All of it is synthetic: drawn from a seeded generator."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser
from PIL import Image

RANDOM = np.random.default_rng(0)
COLOURS = {"ant": (60, 0, 0), "bee": (0, 60, 0), "cat": (0, 0, 60)}
PROBLEMS = {
    "schedule": {
        "overhead": 1,
        "pull": [1, 1, 6],
        "forward": [4, 4, 1],
        "backward": [4, 4, 1],
        "push": [1, 1, 6],
    },
    "partition": {
        "layers": [{"cost": 4, "memory": 10, "pin": 0}, {"cost": 2}],
        "tensors": [{"from": 0, "to": [1], "bytes": 100}],
        "nodes": [{"rate": 2, "memory": 64}, {"rate": 1}],
        "bandwidth": [[0, 40], [50, 0]],
        "max_splits": 3,
    },
}


def write_model(path: Path) -> None:
    """Its layers have the names that apps/jobs/fine-tune.toml freezes."""
    model = parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        net (float[N, 3, 8, 8] picture) => (float[N, 2] scores) {
            a = Conv <pads = [1, 1, 1, 1]> (picture, conv1_w)
            b = BatchNormalization (a, bn1_w, bn1_b, bn1_mean, bn1_var)
            c = Relu (b)
            d = Conv <pads = [1, 1, 1, 1]> (c, layer1_w)
            e = Add (c, d)
            f = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (e)
            g = Conv (f, layer2_w)
            h = BatchNormalization (g, bn2_w, bn2_b, bn2_mean, bn2_var)
            i = Relu (h)
            j = GlobalAveragePool (i)
            k = Flatten (j)
            scores = Gemm <transB = 1> (k, fc_w, fc_b)
        }""")
    shapes = {
        "conv1_w": (8, 3, 3, 3),
        "layer1_w": (8, 8, 3, 3),
        "layer2_w": (8, 8, 3, 3),
        "fc_w": (2, 8),
        "fc_b": (2,),
    }
    weights = {name: RANDOM.normal(size=shape) / 6 for name, shape in shapes.items()}
    for layer in ("bn1", "bn2"):
        for part, value in {"w": 1, "b": 0, "mean": 0, "var": 1}.items():
            weights[f"{layer}_{part}"] = np.full(8, value)
    for name, values in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    onnx.save(model, path)


def write_lookup(folder: Path) -> None:
    """A model, and keys of which it refuses the last."""
    model = parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        lookup (int64[N] key) => (float[N] value) <float[2] table = {1, 2}> {
            value = Gather (table, key)
        }""")
    onnx.save(model, folder / "lookup.onnx")
    np.save(folder / "keys.npy", np.array([0, 1, 7]))


def write_inputs(folder: Path) -> None:
    folder.mkdir()
    write_model(folder / "net.onnx")
    for name, colour in COLOURS.items():
        (folder / "pictures" / name).mkdir(parents=True)
        for number in range(8):
            pixels = (RANDOM.integers(190, size=(8, 8, 3)) + colour).astype(np.uint8)
            Image.fromarray(pixels).save(folder / "pictures" / name / f"{number}.png")
    np.save(folder / "items.npy", RANDOM.random((4, 3, 8, 8), np.float32))

    labels = RANDOM.integers(3, size=300)
    points = RANDOM.normal(size=(3, 12))[labels] + RANDOM.normal(size=(300, 12))
    np.savez(folder / "points.npz", x=points.astype(np.float32), y=labels.astype(np.uint8))

    cells = RANDOM.normal(size=(120, 3))
    rows = [f"{n},{a:.3f},{b:.3f},{c:.3f},{a - 2 * b + c:.3f}" for n, (a, b, c) in enumerate(cells)]
    (folder / "table.csv").write_text("\n".join(["id,width,depth,height,price", *rows, ""]))

    for name, problem in PROBLEMS.items():
        (folder / f"{name}.json").write_text(json.dumps(problem) + "\n")
