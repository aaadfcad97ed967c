"""Metrics beside scikit-learn's, and the choice of the best model."""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from running import lines_of
from sklearn import metrics

SITES = "abc"


def samples(count, classes, seed):
    """Noisy, and with a rare last class. Without classes, a regression."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 5)).astype("f")
    if not classes:
        return x, (1000 + 300 * x[:, 0] + 100 * random.normal(size=count)).astype("f")
    scores = 1.5 * x[:, :classes] + random.gumbel(size=(count, classes)) - np.eye(classes)[-1] * 2
    return x, scores.argmax(1)


def save(name, kind, x, y):
    if kind == "npz":
        np.savez(f"{name}.npz", x=x, y=y)
    else:
        pd.DataFrame(x, columns=list("pqrst")).assign(y=y).to_csv(f"{name}.csv", index=False)
    return f"{name}.{kind}"


def expected_for(x, y, classes, model="run/model.onnx"):
    outputs = (
        onnxruntime.InferenceSession(model)
        .run(None, {"input": x[:, :, None, None]})[0]
        .astype(float)
    )
    if not classes:
        return {
            "loss": metrics.mean_squared_error(y, outputs),
            "rmse": metrics.root_mean_squared_error(y, outputs),
            "mae": metrics.mean_absolute_error(y, outputs),
            "r2": metrics.r2_score(y, outputs),
        }
    shares = np.exp(outputs) / np.exp(outputs).sum(1, keepdims=True)
    truth, scores = (y, shares[:, 1]) if classes == 2 else (np.eye(classes)[y], shares)
    chosen = shares.argmax(1)
    average = "binary" if classes == 2 else "macro"
    own = metrics.precision_recall_fscore_support(y, chosen, average=average, zero_division=0)
    return dict(zip(("precision", "recall", "f1"), own, strict=False)) | {
        "loss": metrics.log_loss(y, shares),
        "accuracy": metrics.accuracy_score(y, chosen),
        "auc": metrics.roc_auc_score(truth, scores),
        "average_precision": metrics.average_precision_score(truth, scores),
        "confusion": metrics.confusion_matrix(y, chosen).tolist(),
    }


def assert_scores(found, x, y, classes, area_tolerance):
    for name, value in expected_for(x, y, classes).items():
        tolerance = area_tolerance if name in ("auc", "average_precision") else 0
        assert found[name] == (
            value if name == "confusion" else pytest.approx(value, rel=1e-4, abs=tolerance)
        ), name
    baseline = {"accuracy": np.bincount(y).max() / len(y)} if classes else {"rmse": y.std()}
    assert found["baseline"] == pytest.approx(baseline, rel=1e-4)


@pytest.mark.parametrize("kind", ["csv", "npz"])
@pytest.mark.parametrize("classes", [2, 4, 0])
def test_the_sites_sums_give_the_metrics_of_the_pooled_predictions(covey, classes, kind):
    tests = {name: samples(300 + 100 * at, classes, 10 + at) for at, name in enumerate(SITES)}
    nodes = [
        f'{{name="{name}", data="{save(name, kind, *samples(300, classes, at))}", '
        f'test="{save(name + "-test", kind, *tests[name])}"}}'
        for at, name in enumerate(SITES)
    ]
    summary = covey.train(f"node=[{','.join(nodes)}]", "model.source=mlp", "stop.steps=150").summary
    pooled = [np.concatenate(parts) for parts in zip(*tests.values(), strict=True)]
    assert_scores(summary, *pooled, classes, 1e-3)
    assert [site["node"] for site in summary["by_node"]] == list(SITES)
    for site in summary["by_node"]:
        assert_scores(site, *tests[site["node"]], classes, 2e-3)
    keys = ["--set=model.source=run", f"--set=data.source={save('all', kind, *pooled)}"]
    assert_scores(covey.start("evaluate", "--json", *keys).wait().summary, *pooled, classes, 0)


def overfitting():
    tests = samples(400, 2, 1)
    files = [
        f"data.source={save('few', 'npz', *samples(40, 2, 0))}",
        f"data.test={save('tests', 'npz', *tests)}",
    ]
    return tests, [*files, "model.source=mlp", "stop.evaluate_every=10", "stop.steps=400"]


def scores_in(folder, name):
    events = lines_of(f"{folder}/metrics.jsonl")
    return {event["step"]: event[name] for event in events if event["event"] == "evaluation"}


def test_the_best_model_is_kept_beside_the_last_and_outlives_a_resume(covey):
    tests, keys = overfitting()
    summary = covey.train(*keys).summary
    losses = scores_in("run", "loss")
    assert summary["loss"] == losses[400] > 1.2 * min(losses.values())
    assert summary["best"] == {
        "step": min(losses, key=losses.get),
        "metric": "loss",
        "value": min(losses.values()),
    }
    assert expected_for(*tests, 2, "run/best.onnx")["loss"] == pytest.approx(
        min(losses.values()), rel=1e-4
    )
    best = [Path(f"run/best.{ending}").read_bytes() for ending in ("onnx", "safetensors")]
    covey.start("train", "--resume", "--out", "run", "--set=stop.steps=450").wait()
    assert best == [Path(f"run/best.{ending}").read_bytes() for ending in ("onnx", "safetensors")]


def test_patience_ends_the_run_and_the_metric_chooses_the_exported_model(covey):
    tests, keys = overfitting()
    summary = covey.train(*keys, "stop.metric=auc", "stop.patience=4").summary
    areas = scores_in("run", "auc")
    assert summary["ended"] == "patience"
    assert summary["best"]["step"] == max(areas, key=areas.get) == list(areas)[-5]
    assert Path("run/model.onnx").read_bytes() == Path("run/best.onnx").read_bytes()
    assert_scores(summary, *tests, 2, 0)
    assert "has no rmse" in covey.train(*keys, "stop.metric=rmse", out="other", status=2).errors


def test_class_weights_move_the_probabilities_as_theory_says(covey):
    """With nothing to learn from, the best probability is the class's weighted share."""
    save("t", "npz", np.zeros((400, 5), "f"), (np.arange(400) % 10 == 0).astype(int))
    keys = [
        "data.source=t.npz",
        "model.source=mlp",
        "model.hidden=[2]",
        "data.batch=360",
        "stop.steps=300",
        "optimizer.rate=0.03",
    ]
    for weights, share in {"none": 0.1, "balanced": 0.5, "{1 = 3}": 0.25}.items():
        done = covey.train(*keys, f"data.class_weights={weights}", out=str(share))
        session = onnxruntime.InferenceSession(f"{share}/model.onnx")
        odds = np.exp(session.run(None, {"input": np.zeros((1, 5, 1, 1), "f")})[0][0])
        assert odds[1] / odds.sum() == pytest.approx(share, abs=0.01)
        assert 'no better than always answering "0"' in done.errors
    assert 'names "yes"' in covey.train(*keys, "data.class_weights={yes=2}", status=2).errors


def test_a_target_of_many_whole_numbers_earns_a_warning(covey):
    source = "data.source=" + save("t", "csv", samples(900, 2, 0)[0], np.arange(900) % 300)
    assert "taken as 300 classes" in covey.train(source).errors
    assert "taken as" not in covey.train(source, "data.task=classification", out="told").errors
