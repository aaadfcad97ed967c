"""`write FOLDER` makes a small ONNX model and three nodes' pictures. `score MODEL FOLDER...` runs
an exported model in ONNX Runtime on each folder's test pictures, prepared as it asks."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser
from PIL import Image

RANDOM = np.random.default_rng(0)
COLOURS = {"ant": (150, 0, 0), "bee": (0, 150, 0), "cat": (0, 0, 150)}
NODES = {"gate": {"ant": 20, "bee": 20}, "shed": {"bee": 40, "cat": 40}, "barn": {"cat": 20}}


def write_model(path: Path, activation: str = "Relu", pool: str = "GlobalAveragePool") -> None:
    """The frozen `wide` makes the file longer than one message."""
    model = parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 17]>
        net (float[N, 3, 8, 8] picture) => (float[N, 2] scores) {{
            a = Conv <pads = [1, 1, 1, 1]> (picture, stem)
            b = BatchNormalization (a, scale, bias, mean, variance)
            c = {activation} (b)
            d = {pool} (c)
            e = Flatten (d)
            f = Gemm (e, wide_in)
            g = Gemm (f, wide_out)
            scores = Gemm (g, head, offset)
        }}""")
    weights = {
        "stem": RANDOM.normal(size=(8, 3, 3, 3)) / 5,
        "scale": np.ones(8),
        "bias": np.zeros(8),
        "mean": np.full(8, 5),
        "variance": np.full(8, 9),
        "wide_in": RANDOM.normal(size=(8, 8192)) / 3,
        "wide_out": RANDOM.normal(size=(8192, 8)) / 90,
        "head": RANDOM.normal(size=(8, 2)),
        "offset": np.zeros(2),
    }
    for name, values in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    onnx.save(model, path)


def write_pictures(folder: Path, counts: dict[str, int]) -> None:
    for name, count in counts.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            pixels = RANDOM.integers(100, size=(8, 8, 3)) + COLOURS[name]
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number}.png")


def write(folder: Path) -> None:
    write_model(folder / "net.onnx")
    write_model(folder / "other.onnx")
    write_model(folder / "odd.onnx", "Cosh", "GlobalLpPool")
    for node, counts in NODES.items():
        write_pictures(folder / node / "train", counts)
        write_pictures(folder / node / "test", {name: n // 4 for name, n in counts.items()})


def score(model: str, folders: list[str]) -> None:
    session = onnxruntime.InferenceSession(model)
    notes = json.loads(session.get_modelmeta().custom_metadata_map["covey.notes"])
    losses = []
    for folder in folders:
        files = sorted(Path(folder).glob("test/*/*.png"))
        pixels = np.stack([np.asarray(Image.open(file)) for file in files]) / 255
        inputs = ((pixels - notes["mean"]) / notes["std"]).transpose(0, 3, 1, 2)
        (logits,) = session.run(["scores"], {"picture": inputs.astype(np.float32)})
        labels = [notes["classes"].index(file.parent.name) for file in files]
        totals = np.log(np.exp(logits.astype(np.float64)).sum(axis=1))
        losses.append(float(np.mean(totals - logits[np.arange(len(files)), labels])))
    print(json.dumps(losses))


if sys.argv[1] == "write":
    write(Path(sys.argv[2]))
else:
    score(sys.argv[2], sys.argv[3:])
