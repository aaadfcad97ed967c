"""Prints ONNX Runtime's accuracy and mean loss for MODEL on the gzipped IDX test set in FOLDER."""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def main(model: str, folder: str) -> None:
    images = gzip.decompress(Path(folder, "t10k-images-idx3-ubyte.gz").read_bytes())
    count, height, width = np.frombuffer(images, ">u4", count=3, offset=4)
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(count, 1, height, width)
    labels = np.frombuffer(
        gzip.decompress(Path(folder, "t10k-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8
    )

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    (logits,) = session.run(None, {session.get_inputs()[0].name: pixels.astype(np.float32) / 255})

    logits = logits.astype(np.float64)
    losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(count), labels]
    print(json.dumps({"accuracy": np.mean(logits.argmax(axis=1) == labels), "loss": losses.mean()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
