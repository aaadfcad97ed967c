"""No item need be like the first, and a model may take and give more than numbers."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from making import answer, write_model
from onnx import helper, numpy_helper
from running import lines_of, until
from tritonclient.utils import InferenceServerException

MODEL = ("model.source=m.onnx", "infer.input=x.npy")
CLASSIFIER = """(string[N] x) => (string[N] label, seq(map(string, float)) scores) {
    n = ai.onnx.ml.LabelEncoder<keys_strings=["été", "snow"], values_floats=[1.0, -1.0]>(x)
    f = Flatten(n)
    label, p = ai.onnx.ml.LinearClassifier<
        classlabels_strings=["cold", "warm"], coefficients=[-1.0, 1.0], intercepts=[0.0, 0.0]>(f)
    scores = ai.onnx.ml.ZipMap<classlabels_strings=["cold", "warm"]>(p) }"""


def test_each_items_result_is_found_whatever_its_shape(covey):
    write_model(
        "(float[1,3] x) => (int64[2,K] y, int64[K,2] z) { y = NonZero(x) z = Transpose(y) }"
    )
    x = np.array([[1, 1, 0], [0, 0, 0], [0, 1, 1], [1, 1, 1]], "f")
    np.save("x.npy", x)
    covey.infer(*MODEL).says("warning: .*y.npy holds only")
    for row, line in zip(x, lines_of("results/items.jsonl"), strict=True):
        wanted = np.array(np.nonzero(row[None]))
        for place, values in ((line["outputs"]["y"], wanted), (line["outputs"]["z"], wanted.T)):
            found = np.load(f"results/{place['file']}")[place["row"] :][: place["rows"]]
            np.testing.assert_array_equal(found, values)


@pytest.mark.parametrize("dtype", ["<U5", ">U4", "S8"])
def test_strings_and_maps_go_through_infer(covey, dtype):
    write_model(CLASSIFIER)
    words = [word.encode() if "S" in dtype else word for word in ("été", "snow")]
    np.save("x.npy", np.array(words, dtype))
    covey.infer(*MODEL, "infer.top=1")
    assert lines_of("results/label.jsonl") == ["warm", "cold"]
    assert lines_of("results/scores.jsonl") == [{"cold": -1, "warm": 1}, {"cold": 1, "warm": -1}]
    assert [line["top"][0]["label"] for line in lines_of("results/results.jsonl")] == [
        "warm",
        "cold",
    ]


@pytest.mark.parametrize("binary", [True, False])
def test_strings_and_maps_go_through_serve(covey, binary):
    write_model(CLASSIFIER)
    server = covey.serve("model.source=m.onnx")
    label, scores = server.ask(np.array(["snow", "été"], object), binary)
    assert label.astype(str).tolist() == ["cold", "warm"]
    assert json.loads(scores[1]) == {"cold": -1, "warm": 1}
    config = server.client.get_model_config("m")
    assert config["input"] == [{"name": "x", "data_type": "TYPE_STRING", "dims": [-1]}]


def test_sequences_and_optionals_come_from_onnxs_files(covey):
    write_model(
        "(seq(float[2]) x, optional(float[2]) o) => (seq(float[2]) y, bool has) {"
        " y = SequenceInsert(x, k) has = OptionalHasElement(o) }",
        18,
        k=np.ones(2, "f"),
    )
    Path("o.pb").write_bytes(numpy_helper.from_optional(None, "o").SerializeToString())
    for count in (0, 2):
        given = numpy_helper.from_list([np.zeros(2, "f")] * count, "x")
        Path("x.pb").write_bytes(given.SerializeToString())
        covey.infer("model.source=m.onnx", 'infer.input=["o.pb","x.pb"]', out=f"{count}")
        assert np.reshape(lines_of(f"{count}/y.jsonl"), (-1, 2)).tolist() == [[0, 0]] * count + [
            [1, 1]
        ]
        assert np.load(f"{count}/has.npy").tolist() == [False]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("bad", [[0], [1, 3]])
def test_an_item_that_crashes_onnx_runtime_is_one_failed_item(covey, threads, bad):
    width = 200_000  # Enough for ONNX Runtime to share it among its threads.
    write_model(
        f"(int32[1,{width}] x) => (int32[1,{width}] y) {{ y = Mod(x, k) }}",
        k=np.full(width, -1, "i4"),
    )
    x = np.ones((5, width), "i4")
    x[bad, -1] = -(2**31)  # Its quotient overflows, which x86 traps.
    np.save("x.npy", x)
    done = covey.infer(*MODEL, "cluster.launch=process", f"cluster.threads={threads}")
    assert done.summary["left"] == [] and done.summary["items"] + done.summary["failed"] == 5
    if "crashed" not in done.errors:
        pytest.skip("this processor does not trap the division")
    assert [line["item"] for line in lines_of("results/items.jsonl") if "error" in line] == bad


def test_an_input_on_which_the_model_never_runs_is_an_error(covey):
    write_model("(int64[1] x) => (float[1] y) { y = Gather(table, x) }", table=(3,))
    np.save("x.npy", [7, 8])
    assert "runs on no item" in covey.infer(*MODEL, status=2).errors


def test_a_server_tries_larger_inputs_and_then_waits_for_a_request(covey):
    write_model("(float[N,1,H,W] x) => (float[N,1,A,B] y) { y = Conv(x, w) }", w=(1, 1, 20, 20))
    assert "first request" not in covey.serve("model.source=m.onnx").process.errors
    write_model(
        "(float[N,K] x) => (float[N,2] y) { r = Reshape(x, to) y = MatMul(r, w) }",
        to=[-1, 13],
        w=(13, 2),
    )
    server = covey.serve("model.source=m.onnx")
    assert "first request" in server.process.errors
    with pytest.raises(InferenceServerException, match="Reshape"):
        server.ask(np.ones((1, 5), "f"))
    x = np.ones((2, 13), "f")
    np.testing.assert_allclose(server.ask(x)[0], answer("m.onnx", x), atol=1e-6)


def test_large_tensors_that_onnx_runtime_wants_in_the_graph_are_there(covey):
    pieces = ", ".join(f"p{index}" for index in range(200))
    nodes = f"a = MatMul(x, w) {pieces} = Split<axis=1>(a, sizes) y = Sub(p0, p199)"
    model = write_model(f"(float[] x) => (float[1,1] y) {{ {nodes} }}", sizes=[1] * 200)
    values, places = np.arange(400, dtype="f"), np.arange(400)
    parts = numpy_helper.from_array(values, "w"), numpy_helper.from_array(places)
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [3, 200]))
    onnx.save(model, "m.onnx")
    np.save("x.npy", np.ones((2, 3), "f"))
    covey.infer(*MODEL)
    assert np.load("results/y.npy").tolist() == [[-398], [-398]]


def test_a_model_without_inputs_runs_once(covey):
    write_model("() => (float[2] y) { y = Neg(k) }", k=np.ones(2, "f"))
    covey.infer("model.source=m.onnx")
    assert np.load("results/y.npy").tolist() == [-1, -1]


def test_results_load_after_a_kill(covey):
    write_model("(float[N,64] x) => (float[N,64] y) { y = Neg(x) }")
    np.save("x.npy", np.ones((100, 64), "f"))
    job = covey.start("infer", "--out", "results", keys=[*MODEL, "infer.repeat=1000000"])
    file = Path("results/y.npy")
    until(lambda: file.exists() and file.stat().st_size > 100_000)
    job.kill()
    found = np.load(file)
    assert len(found) >= file.stat().st_size // 256 - 1 and (found == -1).all()
