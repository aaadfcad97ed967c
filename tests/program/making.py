"""Small models and data."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser

onnxruntime.set_default_logger_severity(4)


def write_model(text, opset=17, producer="", **weights):
    """Writes m.onnx. A tuple stands for random floats of that shape."""
    sets = f'["" : {opset}, "ai.onnx.ml" : 4]'
    model = parser.parse_model(f"<ir_version: 10, opset_import: {sets}> g {text}")
    model.producer_name = producer
    random = np.random.default_rng(0)
    for name, value in weights.items():
        if isinstance(value, tuple):
            value = random.normal(0, 0.3, value).astype("f")
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    onnx.save(model, "m.onnx")
    return model


def answer(file, values):
    session = onnxruntime.InferenceSession(file)
    return session.run(None, {session.get_inputs()[0].name: values})[0]


def notes_of(run):
    return json.loads(onnx.load(f"{run}/model.onnx").metadata_props[0].value)


def write_table(file, columns, mode="w"):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    with Path(file).open(mode) as out:
        out.writelines(",".join(map(str, row)) + "\n" for row in rows[mode == "a" :])


def separable(labels, rows=60, seed=0):
    """Columns in which each label has a direction of its own."""
    random = np.random.default_rng(seed)
    chosen = [labels[row % len(labels)] for row in range(rows)]
    values = random.normal(0, 0.1, (rows, 4))
    values[range(rows), [ord(str(label)[-1]) % 4 for label in chosen]] += 1
    return {**dict(zip("pqrs", values.T.round(3), strict=True)), "label": chosen}


def cross_entropy(logits, labels):
    logits = logits.astype("d").reshape(len(labels), -1)
    logits -= logits.max(1, keepdims=True)
    return (np.log(np.exp(logits).sum(1)) - logits[range(len(labels)), labels]).mean()
