"""Runs a model on one thread. It says when it is warm, waits for a line, and prints its rate."""

import sys
import time

import numpy as np
import onnxruntime


def main(model: str, items: str, seconds: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    arrays = np.load(items)
    feed = {
        port.name: (arrays[port.name] if items.endswith(".npz") else arrays)[:1]
        for port in session.get_inputs()
    }
    for _ in range(3):
        session.run(None, feed)
    print("warm", flush=True)
    sys.stdin.readline()
    began, runs = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < float(seconds):
        session.run(None, feed)
        runs += 1
    print(runs / elapsed)


if __name__ == "__main__":
    main(*sys.argv[1:])
