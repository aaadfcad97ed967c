"""Calls a server with the stock Triton client, and compares its answers with ONNX Runtime's.

The callers run at once, and mix JSON, binary and compressed requests. COVEY_TOKEN, if set, is sent.
"""

import argparse
import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

# Binary inputs, binary outputs (None names no outputs), compression.
STYLES = list(itertools.product([True, False], [True, False, None], [None, "gzip", "deflate"]))
TOKEN = os.environ.get("COVEY_TOKEN")
HEADERS = {"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}


def random_feed(specs: list[dict[str, Any]], seed: int) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    feed = {}
    for spec in specs:
        shape = [1 + seed % 2 if length < 0 else length for length in spec["shape"]]
        real = spec["datatype"].startswith("FP")
        values = random.standard_normal(shape) if real else random.integers(0, 2, shape)
        feed[spec["name"]] = values.astype(triton_to_np_dtype(spec["datatype"]))
    return feed


def check_answer(client: Any, metadata: dict[str, Any], reference: Any, number: int) -> None:
    binary_in, binary_out, compression = STYLES[number % len(STYLES)]
    feed = random_feed(metadata["inputs"], number)
    inputs = [
        triton.InferInput(
            spec["name"], list(feed[spec["name"]].shape), spec["datatype"]
        ).set_data_from_numpy(feed[spec["name"]], binary_in or spec["datatype"] == "FP16")
        for spec in metadata["inputs"]
    ]
    names = [output.name for output in reference.get_outputs()]
    wanted = [triton.InferRequestedOutput(name, bool(binary_out)) for name in reversed(names)]
    result = client.infer(
        metadata["name"],
        inputs,
        outputs=None if binary_out is None else wanted,
        request_id=f"call {number}",
        headers=dict(HEADERS),
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    assert result.get_response()["id"] == f"call {number}"
    for name, expected in zip(names, reference.run(names, feed), strict=True):
        answer = result.as_numpy(name)
        assert (answer.dtype, answer.shape) == (expected.dtype, expected.shape), name
        if expected.dtype.kind == "f":
            scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(answer, expected, rtol=0, atol=1e-4 * scale)
        else:
            np.testing.assert_array_equal(answer, expected)


def check_refusal(client: Any, metadata: dict[str, Any]) -> None:
    spec = metadata["inputs"][0]
    values = np.zeros([1] * (len(spec["shape"]) + 1), triton_to_np_dtype(spec["datatype"]))
    wrong = triton.InferInput(spec["name"], list(values.shape), spec["datatype"])
    try:
        client.infer(metadata["name"], [wrong.set_data_from_numpy(values)], headers=dict(HEADERS))
    except InferenceServerException as error:
        assert error.status() == "400", error
        assert f"expected {spec['datatype']} {spec['shape']}" in error.message(), error
    else:
        raise AssertionError("an input of the wrong shape was accepted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="HOST:PORT")
    parser.add_argument("name", help="the model's name on the server")
    parser.add_argument("model", help="the same model as an .onnx file")
    parser.add_argument("--callers", type=int, default=32)
    parser.add_argument("--calls", type=int, default=3, help="for each caller")
    arguments = parser.parse_args()

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    reference = onnxruntime.InferenceSession(arguments.model, options)
    with triton.InferenceServerClient(arguments.address) as client:
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready(arguments.name) and client.is_model_ready(arguments.name, "1")
        assert not client.is_model_ready(arguments.name + "-other")
        assert "binary_tensor_data" in client.get_server_metadata(dict(HEADERS))["extensions"]
        metadata = client.get_model_metadata(arguments.name, headers=dict(HEADERS))
        check_refusal(client, metadata)

    start = threading.Barrier(arguments.callers)

    def call(caller: int) -> int:
        start.wait()
        with triton.InferenceServerClient(arguments.address) as client:
            for turn in range(arguments.calls):
                check_answer(client, metadata, reference, caller * arguments.calls + turn)
        return int(arguments.calls)

    with ThreadPoolExecutor(arguments.callers) as callers:
        print(sum(callers.map(call, range(arguments.callers))), "answers agree")


if __name__ == "__main__":
    main()
