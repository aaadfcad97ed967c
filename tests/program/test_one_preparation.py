"""Whatever the data and its preparation, train, infer and serve give one score."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from making import cross_entropy, write_model, write_table
from PIL import Image

SAMPLES = 12
LABELS = np.arange(SAMPLES) // 4
TYPES = ["u1", "u1", "u1", "i1", "<i2", ">u2", "i4", "i8", "f2", "f4", ">f8"]


@dataclass
class Data:
    source: str
    raw: np.ndarray  # What a caller of `serve` has.
    channels: int  # Or columns.
    keys: list = field(default_factory=list)
    input: str = ""  # For `infer`, if it is not the source.
    model_axes: tuple = ()  # Of a model file. Empty for a built-in model.
    labels: np.ndarray = field(default_factory=lambda: LABELS)


def pick(random, options):
    return options[random.integers(len(options))]


def as_pictures(random, data, height, width, always_resized=False):
    """Chooses how pictures of bytes are prepared, and a model that takes the result."""
    order = pick(random, ["rgb", "bgr", "grey"])
    data.keys.append(f"data.channels={order}")
    if always_resized or random.random() < 0.5:
        height, width = int(random.integers(3, 9)), int(random.integers(5, 9))
        data.keys += [
            f"data.resize=[{height},{width}]",
            f"data.letterbox={pick(random, ['true', 'false'])}",
        ]
    if order == "grey":
        data.channels = 1
    shapes = [(), (data.channels, height, width)]
    if height > 4:
        shapes.append((height, width, data.channels))
    if data.channels == 1:
        shapes += [(height * width,)] + [(height, width)] * (height > 4)
    data.model_axes = pick(random, shapes)
    return data


def arrays(random):
    dtype = np.dtype(pick(random, TYPES))
    shapes = [(7,), (1,), (6, 5), (3, 7), (3, 6, 5), (6, 5, 3), (6, 5, 1), (1, 6, 5), (6, 5, 4)]
    axes = pick(random, [*shapes, (5, 6, 2), (4, 4, 4), (2, 3, 3), (3, 3, 3), (2, 2, 3, 2)])
    x = (random.random((SAMPLES, *axes)) * (255 if dtype == "u1" else 9)).astype(dtype)
    stored = np.asfortranarray(x) if random.random() < 0.3 else x
    data = Data("d.npz", x.astype(dtype.newbyteorder("=")), axes[0] if len(axes) == 1 else 1)
    if random.random() < 0.3:
        np.save("x.npy", stored)
        np.save("y.npy", LABELS)
        data.source = "x.npy"
    else:
        pick(random, [np.savez, np.savez_compressed])("d.npz", x=stored, y=LABELS)
    colours = {(6, 5): 1, (3, 6, 5): 3, (6, 5, 3): 3, (6, 5, 1): 1, (1, 6, 5): 1}
    if axes in colours:
        data.channels = colours[axes]
        if dtype == "u1":
            return as_pictures(random, data, 6, 5)
    data.model_axes = pick(random, [(), axes])
    if axes == (5, 6, 2):
        data.channels = 2 if data.model_axes else 5
    return data


def pictures(random):
    kind, files = pick(random, ["png", "jpg", "grey", "deep"]), []
    sizes_differ = random.random() < 0.5
    for index, label in enumerate(LABELS):
        size = (7 + index * sizes_differ, 6)
        pixels = random.integers(256, size=(*size, 3), dtype="u1")
        if kind in ("grey", "deep"):
            pixels = (
                pixels[..., 0] if kind == "grey" else random.integers(4096, size=size, dtype="u2")
            )
        files.append(Path(f"d/class{label}/{index:02}.{'jpg' if kind == 'jpg' else 'png'}"))
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(files[-1])
    raw = np.array([file.read_bytes() for file in files], object)
    return as_pictures(random, Data("d", raw, 3), 7, 6, sizes_differ)


def idx(random):
    x = random.integers(256, size=(SAMPLES, 6, 5), dtype="u1")
    Path("images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, *x.shape) + x.tobytes())
    Path("labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, SAMPLES) + bytes(list(LABELS)))
    return as_pictures(random, Data("images-idx3-ubyte", x, 1), 6, 5)


def cifar(random):
    x = random.integers(256, size=(SAMPLES, 3, 32, 32), dtype="u1")
    records = np.column_stack([LABELS.astype("u1"), x.reshape(SAMPLES, -1)])
    Path("test_batch.bin").write_bytes(records.tobytes())
    return as_pictures(random, Data("test_batch.bin", x, 3), 32, 32)


def table(random):
    count = int(random.integers(1, 9))
    x = random.normal(3, 2, (SAMPLES, count)).round(3)
    columns = {f"c{index}": x[:, index] for index in range(count)}
    write_table("d.csv", {**columns, "label": LABELS})
    write_table("new.csv", {"id": ["x"] * SAMPLES, **dict(reversed(columns.items()))})
    axes = pick(random, [(), (count,), (count, 1, 1)])
    return Data("d.csv", x, count, input=pick(random, ["", "new.csv"]), model_axes=axes)


def text(random):
    length, alphabet = int(random.integers(2, 9)), sorted("ab cé")
    rows = random.permutation(np.arange(SAMPLES * (length + 1)) % 5).reshape(SAMPLES, -1)
    runs = ["".join(alphabet[token] for token in row) for row in rows]
    Path("d.txt").write_text("".join(runs))
    raw = np.array([run[:-1].encode() for run in runs], object)
    keys = [f"data.length={length}", "model.source=char-lstm", "model.hidden=[4]"]
    return Data("d.txt", raw, 0, keys, labels=rows[:, 1:].ravel())


def model_keys(random, data):
    keys = ["model.source=mlp", "model.hidden=[8]"]
    if data.model_axes:
        shape = ",".join(map(str, ["N", *data.model_axes]))
        signature = f"(float[{shape}] x) => (float[N,3] logits)"
        write_model(
            signature + "{ f = Flatten(x) logits = MatMul(f, w) }", w=(np.prod(data.model_axes), 3)
        )
        keys = ["model.source=m.onnx"]
    for key in ("mean", "std") if data.channels else ():
        if count := pick(random, [0, 1, data.channels]):
            keys.append(f"data.{key}={json.dumps(list(random.uniform(0.5, 2, count).round(2)))}")
    return keys


KINDS = [arrays] * 6 + [pictures] * 2 + [idx, cifar, table, text]


@pytest.mark.parametrize("seed", range(120))
def test_train_infer_serve_and_a_warm_start_agree(covey, seed):
    random = np.random.default_rng(seed)
    data = KINDS[seed % len(KINDS)](random)
    sources = [f"data.source={data.source}", f"data.test={data.source}"]
    trained = covey.train(*sources, *model_keys(random, data), *data.keys)
    loss = pytest.approx(trained.summary["loss"], rel=1e-4, abs=1e-5)

    covey.infer("model.source=run", f"infer.input={data.input or data.source}")
    assert cross_entropy(np.load("results/logits.npy"), data.labels) == loss

    [served] = covey.serve("model.source=run").ask(data.raw, prepare=True)
    assert cross_entropy(served, data.labels) == loss

    length = [key for key in data.keys if key.startswith("data.length")]
    again = covey.train(*sources, *length, "model.source=run", "optimizer.rate=1e-12", out="again")
    assert again.summary["loss"] == loss
