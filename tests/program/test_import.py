"""A model is trained as ONNX Runtime computes it, or is refused."""

import numpy as np
import pytest
from making import answer, write_model

X = np.random.default_rng(1).normal(size=(8, 6)).astype("f")
ROWS = "(float[N,6] x) => (float[N,6] y)"


def train(covey, x=X, status=0):
    np.savez("d.npz", x=x, y=np.zeros_like(answer("m.onnx", x)))
    keys = ("data.source=d.npz", "data.task=regression", "optimizer.rate=1e-12")
    return covey.train("model.source=m.onnx", *keys, status=status)


@pytest.mark.parametrize(
    "nodes",
    [
        "k = Min(a, b, c)",
        "k = Sum(a, b, c)",
        "k = Mod<fmod=1>(a, b)",
        "i = Cast<to=9>(a) k = Cast<to=1>(i)",
        "i = Cast<to=10>(a) k = Cast<to=1>(i)",
        "i = Less(a, b) j = Less(b, c) t = Xor(i, j) k = Where(t, a, c)",
    ],
)
def test_folded_constants_are_onnx_runtimes(covey, nodes):
    write_model(
        f"{ROWS} {{ {nodes} m = Mul(x, k) y = MatMul(m, w) }}", a=(6,), b=(6,), c=(6,), w=(6, 6)
    )
    train(covey)
    np.testing.assert_allclose(answer("run/model.onnx", X), answer("m.onnx", X), atol=1e-6)


@pytest.mark.parametrize(
    "nodes, cause",
    [
        ("a = Cast<to=10>(x) b = Cast<to=1>(a) y = MatMul(b, w)", "autocast"),
        ("a = Cast<to=6>(x) b = Cast<to=1>(a) y = MatMul(b, w)", "type 6"),
        ("k = Mul(mask, w) t = Transpose(k) y = MatMul(x, t)", "times a mask"),
        (
            "a = LayerNormalization(x, one) b = MatMul(a, w) y = LayerNormalization(b, one)",
            "shares",
        ),
        ("a = MatMul(x, w) t = Transpose(a) s = MatMul(t, a) y = MatMul(x, s)", "covey.attach"),
    ],
)
def test_what_training_would_change_is_refused(covey, nodes, cause):
    write_model(f"{ROWS} {{ {nodes} }}", w=(6, 6), mask=np.eye(6, dtype="f"), one=np.ones(6, "f"))
    assert cause in train(covey, status=2).errors


def test_a_difference_that_no_rule_foresees_is_refused_at_its_first_tensor(covey):
    # In floats, the sum loses all that the doubles keep.
    nodes = """a = MatMul(x, w) b = Cast<to=11>(a) c = Add(b, large) lossy = Sub(c, large)
        e = Cast<to=1>(lossy) f = Tanh(e) y = MatMul(f, v)"""
    write_model(f"{ROWS} {{ {nodes} }}", w=(6, 6), v=(6, 6), large=np.float64(2**30))
    assert 'first at tensor "lossy" (Sub)' in train(covey, status=2).errors


def test_a_file_exported_for_training_is_checked_without_its_randomness(covey):
    nodes = """a = MatMul(x, w) b = Dropout(a, half, yes)
        y, m, v = BatchNormalization<training_mode=1, momentum=1.0>(b, s, t, mean, var)"""
    sizes = {"w": (6, 6), "s": (6,), "t": (6,), "mean": (6,), "var": np.ones(6, "f")}
    write_model(f"{ROWS} {{ {nodes} }}", **sizes, half=np.float32(0.5), yes=True)
    errors = train(covey).errors
    assert "momentum of 1" in errors and "unchecked" not in errors


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("width", [5, 6, 7])
def test_a_pool_that_rounds_up_is_exported_with_the_same_windows(covey, pool, width):
    nodes = f"p = {pool}<kernel_shape=[3,3], strides=[3,3], pads=[1,1,1,1], ceil_mode=1>(x)"
    text = f"(float[N,1,5,{width}] x) => (float[N,3] y) {{ {nodes} f = Flatten(p) y = Gemm(f, w) }}"
    write_model(text, 22, w=(4 if width == 5 else 6, 3))
    x = np.random.default_rng(0).normal(size=(8, 1, 5, width)).astype("f")
    train(covey, x)
    np.testing.assert_allclose(answer("run/model.onnx", x), answer("m.onnx", x), atol=1e-6)
