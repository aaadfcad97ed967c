"""Raw tables at several sites, beside scikit-learn on the pooled rows."""

import subprocess
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import compose, impute, linear_model, metrics, neural_network, pipeline, preprocessing

from bench import needs, report
from bench.runs import PROGRAM, Job, arguments_for

SEEDS = (1, 2, 3, 4, 5)
"""The defaults were tuned with others: 0, and from 100 up."""

ADULT = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country"
)
HEART = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal"
ABALONE = "sex length diameter height whole shucked viscera shell"

Sites = list[pd.DataFrame]


def headless(file: Path, features: str) -> pd.DataFrame:
    names = [*features.split(), "outcome"]
    return pd.read_csv(file, names=names, sep=r",\s*| +", engine="python", na_values=["?", -9])


def in_thirds(rows: pd.DataFrame) -> Sites:
    """In the file's order, which for the bank is that of time, so the sites differ."""
    return [rows.iloc[part] for part in np.array_split(np.arange(len(rows)), 3)]


def adult(folder: Path) -> Sites:
    return in_thirds(headless(folder / "adult.data", ADULT))


def bank(folder: Path) -> Sites:
    rows = pd.read_csv(folder / "bank-full.csv", sep=None, engine="python", encoding="utf-8-sig")
    return in_thirds(rows.rename(columns={"y": "outcome"}))


def heart(folder: Path) -> Sites:
    """The coded categories get their names from the data set's description."""
    sites = [headless(file, HEART) for file in sorted(folder.glob("processed.*.data"))]
    for site in sites:
        site["outcome"] = np.where(site["outcome"] > 0, "ill", "healthy")
        site["cp"] = site["cp"].map({1: "typical", 2: "atypical", 3: "non-anginal", 4: "none"})
        site["thal"] = site["thal"].map({3: "normal", 6: "fixed", 7: "reversible"})
    return sites


def abalone(folder: Path) -> Sites:
    return in_thirds(headless(folder / "abalone.data", ABALONE))


def save(sites: Sites, folder: Path) -> list[str]:
    """Each site in a way of its own."""
    files = [folder / name for name in ("a.csv", "b.xlsx", "c.parquet", "d.tsv")][: len(sites)]
    sites[0].to_csv(files[0], sep=";", decimal=",", index=False, lineterminator="\r\n")
    sites[1].iloc[:, ::-1].to_excel(files[1], index=False, startrow=2)
    sites[2].rename(columns=str.upper).to_parquet(files[2], index=False)
    if len(sites) > 3:
        sites[3].to_csv(files[3], sep="\t", na_rep="NA", index=False, encoding="utf-16")
    return [str(file) for file in files]


def covey(*words: str, job: Job) -> None:
    done = subprocess.run([PROGRAM, *words, *arguments_for(job)], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)


def federated(sites: Sites, tests: pd.DataFrame, job: Job) -> pd.Series:
    """The last column of the predictions: the second class's probability, or the value."""
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        folder = Path(scratch)
        nodes = [{"name": Path(file).stem, "data": file} for file in save(sites, folder)]
        covey(
            "train", "--out", f"{folder}/run", job={"node": nodes, "data.target": "outcome", **job}
        )
        tests.to_csv(folder / "new.csv", index=False)
        inference = {"model.source": f"{folder}/run", "infer.input": f"{folder}/new.csv"}
        covey("infer", "--out", f"{folder}/out", job={**inference, "cluster.workers": 1})
        return pd.read_csv(folder / "out" / "predictions.csv").iloc[:, -1]


def pooled(rows: pd.DataFrame, tests: pd.DataFrame, seed: int, regression: bool) -> list[pd.Series]:
    """A linear model, and an MLP without and with early stopping."""
    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(add_indicator=True), preprocessing.StandardScaler()
    )
    columns = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")),
        remainder=preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    x = columns.fit_transform(rows.drop(columns="outcome"))
    new = columns.transform(tests.drop(columns="outcome"))
    mlp = neural_network.MLPRegressor if regression else neural_network.MLPClassifier
    linear = linear_model.Ridge() if regression else linear_model.LogisticRegression(max_iter=1000)
    models = [linear, *(mlp(early_stopping=early, random_state=seed) for early in (False, True))]
    with warnings.catch_warnings(action="ignore"):
        fitted = [model.fit(x, rows["outcome"]) for model in models]
    return [m.predict(new) if regression else m.predict_proba(new)[:, 1] for m in fitted]


def divided(sites: Sites, seed: int) -> tuple[Sites, pd.DataFrame]:
    """A fifth of each site's rows are for the test, and no learner sees them."""
    tests = [site.sample(frac=0.2, random_state=seed) for site in sites]
    return [s.drop(t.index) for s, t in zip(sites, tests, strict=True)], pd.concat(tests)


def compare(read: Callable[[Path], Sites], seeds: Sequence[int] = SEEDS) -> None:
    regression = read is abalone
    figure = metrics.root_mean_squared_error if regression else metrics.roc_auc_score
    rows = []
    for seed in seeds:
        sites, tests = divided(read(needs.uci_tables()), seed)
        job: Job = {"seed": seed, **({"data.task": "regression"} if regression else {})}
        answers = [federated(sites, tests, job), *pooled(pd.concat(sites), tests, seed, regression)]
        rows.append([figure(tests["outcome"], each) for each in answers])
    ours, *theirs = means = np.mean(rows, axis=0)
    report.table(
        f"{read.__name__}: {'RMSE' if regression else 'AUC'}",
        ["Seed", "covey", "Linear", "MLP", "MLP, stopped early"],
        [
            [seed, *(f"{v:.4f}" for v in row)]
            for seed, row in zip([*seeds, "mean"], [*rows, means], strict=True)
        ],
    )
    if regression:
        report.target("RMSE, as a multiple of the best peer's", ours / min(theirs), most=1.03)
    else:
        report.target("AUC below the best peer's", max(theirs) - ours, most=0.01)


def run() -> None:
    for read in (heart, abalone, adult, bank):
        compare(read)
