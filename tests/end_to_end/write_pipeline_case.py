"""Writes a model with skip connections and two outputs, items, and ONNX Runtime's answers."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from PIL import Image

folder = Path(sys.argv[1])
random = np.random.default_rng(0)
TEXT = """<ir_version: 8, opset_import: ["" : 17]>
g (float[BATCH, 3, 8, 8] x) => (float[BATCH, 3] y, float[BATCH, 64, 8, 8] "deep/features") {
    a = Conv <pads = [1, 1, 1, 1]> (x, first)
    b = Tanh(a)
    c = Conv <pads = [1, 1, 1, 1]> (b, second)
    "deep/features" = Add(c, b)
    e = Conv <pads = [1, 1, 1, 1]> ("deep/features", third)
    f = Add(e, x)
    p = GlobalAveragePool(f)
    y = Flatten(p)
}"""
weights = [
    onnx.numpy_helper.from_array(random.normal(0, 0.1, (*shape, 3, 3)).astype(np.float32), name)
    for name, shape in {"first": (64, 3), "second": (64, 64), "third": (3, 64)}.items()
]
for name, batch in {"model": "N", "fours": "4"}.items():
    model = onnx.parser.parse_model(TEXT.replace("BATCH", batch))
    model.graph.initializer.extend(weights)
    model.graph.node[1].name = '<script>alert(1)</script>"\n'
    onnx.save(model, folder / f"{name}.onnx")

pixels = random.integers(0, 256, (10, 8, 8, 3), np.uint8)
items = (pixels.transpose(0, 3, 1, 2) / 255).astype(np.float32)
np.save(folder / "items.npy", np.ascontiguousarray(items))
np.save(folder / "narrow.npy", items[..., :5])
(folder / "pictures").mkdir()
for number, picture in enumerate(pixels):
    Image.fromarray(picture).save(folder / "pictures" / f"{number}.png")

answers = onnxruntime.InferenceSession(folder / "model.onnx").run(None, {"x": items})
for name, answer in zip(["y", "deep_features"], answers, strict=True):
    np.save(folder / f"{name}.npy", answer)
