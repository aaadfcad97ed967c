"""Raw tables at several sites, from their files to predictions."""

import csv
import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import hospitals
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import tritonclient.http as triton
from making import write_model

ROOT = Path(__file__).parents[2]
SITES = (
    'node=[{name="north",data="north.csv",encoding="windows-1252"},'
    '{name="south",data="south.xlsx"},{name="east",data="east.csv"}]'
)
JOB = ("data.target=readmitted", "stop.steps=60", "data.batch=32")


def checked(covey, *keys, status=0):
    done = covey.start("check", "--json", keys=["data.target=y", *keys]).wait(status)
    return {column["name"]: column for column in done.summary["columns"]}, done


def two_sites(first, second):
    for name, columns in {"a": first, "b": second}.items():
        rows = pd.DataFrame(columns)
        rows.assign(y=np.arange(len(rows)) % 2).to_csv(f"{name}.csv", index=False)
    return 'node=[{name="a",data="a.csv"},{name="b",data="b.csv"}]'


def predictions(covey, source, model="run", out="results"):
    covey.infer(f"model.source={model}", f"infer.input={source}", out=out)
    return pd.read_csv(f"{out}/predictions.csv", keep_default_na=False)


def second_probability(logits):
    logits = np.reshape(logits, (-1, 2)).astype(float)
    return 1 / (1 + np.exp(logits[:, 0] - logits[:, 1]))


def post(server, body):
    url = f"http://{server.address}/v2/models/{server.name}/infer"
    with urllib.request.urlopen(url, json.dumps(body).encode(), timeout=60) as reply:
        return json.load(reply)["outputs"][0]["data"]


def test_the_tutorial_gives_what_it_says(covey):
    page = (ROOT / "docs" / "hospitals.md").read_text()
    shutil.copytree(ROOT / "examples" / "hospitals", ".", dirs_exist_ok=True)
    assert Path("job.toml").read_text() in page
    path = f"{Path(os.environ['COVEY_PROGRAM']).parent}:{os.environ['PATH']}"
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    done = subprocess.run(
        ["sh", "-ec", script],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"```\n(Column .*?)```", page, re.DOTALL)[1] in done.stdout
    made = pd.read_csv("predictions.csv")
    assert list(made) == ["patient_id", "prediction", "probability_no", "probability_yes"]
    truth = hospitals.patients(100, 4)
    assert list(made.patient_id) == list(truth.patient_id)
    assert np.mean(made.prediction == truth.readmitted) > np.mean(truth.readmitted == "no")


def test_the_sites_agree_on_the_pooled_means_and_spreads(covey):
    sites, _ = hospitals.write(Path())
    covey.train(SITES, *JOB)
    session = onnxruntime.InferenceSession("run/model.onnx")
    notes = json.loads(session.get_modelmeta().custom_metadata_map["covey.notes"])
    plan = {column["name"]: column for column in notes["table"]["columns"]}
    pooled = pd.concat(sites)
    pooled["admitted"] = (pooled.admitted - pd.Timestamp("1970-01-01")).dt.days
    for name in ("admitted", "age", "smoker", "creatinine", "cost"):
        assert plan[name]["mean"] == pytest.approx(pooled[name].mean(), rel=1e-6)
        assert 1 / plan[name]["factor"] == pytest.approx(pooled[name].std(ddof=0), rel=1e-6)
        assert plan[name]["flags_missing"] == (name == "creatinine")
    assert sorted(plan["ward"]["categories"]) == [[w.upper(), w] for w in hospitals.WARDS]


def test_onnx_runtime_infer_and_serve_agree_on_raw_rows(covey):
    _, new = hospitals.write(Path())
    new.loc[0, "ward"], new.loc[1, "admitted"], new.loc[2, "age"] = "Never seen", None, None
    new.loc[3:5, "admitted"] = pd.to_datetime(["2000-02-29", "1999-12-31", "2100-03-01"])
    covey.train(SITES, *JOB)
    session = onnxruntime.InferenceSession("run/model.onnx")
    texts = new.assign(admitted=new.admitted.dt.strftime("%Y-%m-%d")).fillna(
        {"admitted": "", "ward": ""}
    )
    feed = {
        given.name: texts[[given.name]]
        .to_numpy("f" if "float" in given.type else str)
        .astype("f" if "float" in given.type else object)
        for given in session.get_inputs()
    }
    expected = second_probability(session.run(None, feed)[0])
    assert expected.std() > 0.05

    new.to_csv("plain.csv", index=False)
    new.to_parquet("new.parquet")
    hospitals.as_workbook(new, "new.xlsx")
    hospitals.as_american_csv(new, "american.csv")
    new.assign(admitted=(new.admitted - pd.Timestamp("1899-12-30")).dt.days).to_csv(
        "serial.csv", index=False
    )
    for file in ("plain.csv", "new.parquet", "new.xlsx", "american.csv", "serial.csv"):
        made = predictions(covey, file, out=f"of-{file}")
        np.testing.assert_allclose(made.probability_yes, expected, atol=1e-5)
        assert list(made.iloc[:, 0]) == list(new.patient_id)

    server = covey.serve("model.source=run")
    answer = post(server, {"rows": json.loads(texts.to_json(orient="records"))})
    np.testing.assert_allclose(second_probability(answer), expected, atol=1e-5)
    inputs = []
    for name, values in feed.items():
        inputs.append(
            triton.InferInput(name, values.shape, "BYTES" if values.dtype == object else "FP32")
        )
        inputs[-1].set_data_from_numpy(values)
    logits = server.client.infer(server.name, inputs).as_numpy("logits")
    np.testing.assert_allclose(second_probability(logits), expected, atol=1e-5)
    row = json.loads(texts.to_json(orient="records"))[9]
    with pytest.raises(urllib.error.HTTPError) as refusal:
        post(server, {"rows": [row | {"age": "old"}]})
    assert '"age\\" has a cell that is no number' in refusal.value.read().decode()


@pytest.mark.parametrize("target", ["readmitted", "cost"])
def test_the_exported_preparation_is_that_of_training(covey, target):
    sites, new = hospitals.write(Path())
    new.to_csv("tests.csv", index=False)
    own = covey.train(
        SITES, *JOB, f"data.target={target}", "data.test=tests.csv", "data.encoding=utf-8"
    ).summary
    again = covey.start(
        "evaluate", "--json", "--set=model.source=run", "--set=data.source=tests.csv"
    )
    assert again.wait().summary["loss"] == pytest.approx(own["loss"], rel=1e-4)
    # A run that starts from the model takes its preparation over, and so its score.
    sites[0].to_csv("more.csv", index=False)
    keys = [
        "model.source=run",
        "data.source=more.csv",
        "data.test=tests.csv",
        "optimizer.rate=1e-12",
    ]
    assert covey.train(*keys, out="on").summary["loss"] == pytest.approx(own["loss"], rel=1e-4)


def test_a_table_of_plain_numbers_keeps_its_input_and_its_weights_take_raw_values(covey):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"id": np.arange(200), "a": random.normal(500, 90, 200), "b": random.random(200)}
    )
    rows.assign(y=rows.a * 3 + rows.b).to_csv("t.csv", index=False)
    covey.train("data.source=t.csv", "model.source=mlp", "model.hidden=[8]")
    session = onnxruntime.InferenceSession("run/model.onnx")
    assert [(each.name, each.shape) for each in session.get_inputs()] == [("input", ["N", 3, 1, 1])]
    x = rows.to_numpy("f")
    expected = session.run(None, {"input": x[:, :, None, None]})[0]
    rows.drop(columns="id").to_csv("new.csv", index=False)
    np.testing.assert_allclose(predictions(covey, "new.csv").prediction, expected[:, 0], rtol=1e-5)

    stored = Path("run/model.safetensors").read_bytes()
    start = 8 + int.from_bytes(stored[:8], "little")
    tensors = {
        name: np.frombuffer(stored[start:][slice(*entry["data_offsets"])], "f").reshape(
            entry["shape"]
        )
        for name, entry in json.loads(stored[8:start]).items()
        if name != "__metadata__"
    }
    hidden = np.maximum(x @ tensors["dense1.weight"].T + tensors["dense1.bias"], 0)
    np.testing.assert_allclose(
        hidden @ tensors["dense2.weight"].T + tensors["dense2.bias"], expected, rtol=1e-4
    )
    answer = post(covey.serve("model.source=run"), {"rows": rows[["b", "a"]].to_dict("records")})
    np.testing.assert_allclose(answer, expected[:, 0], rtol=1e-5)


def test_rare_categories_and_identifiers_are_not_named_outside_their_site(covey):
    first = {
        "illness": ["flu"] * 146 + ["leprosy"] * 4,
        "patient_id": [f"Jones{index // 5}" for index in range(150)],
        "notes": [f"Smith said {index}" for index in range(150)],
    }
    nodes = two_sites(first, first | {"illness": ["cold"] * 145 + ["gout"] * 5})
    columns, done = checked(covey, nodes)
    assert columns["illness"]["categories"] == ["flu", "cold", "gout"]
    assert [columns[name]["type"] for name in ("patient_id", "notes")] == ["ignore"] * 2
    covey.train(nodes, "data.target=y")
    written = b"".join(file.read_bytes() for file in Path("run").rglob("*") if file.is_file())
    assert b"gout" in written
    assert not re.search(b"leprosy|Jones|Smith", written + done.errors.encode())
    assert (
        "gout" not in checked(covey, nodes, "data.min_category_rows=6")[0]["illness"]["categories"]
    )


def test_check_lists_every_problem_at_once_and_the_job_can_settle_each(covey):
    shared = {"when": ["03/04/2020", "05/06/2021"] * 10, "pay": ["1,234", "2,345"] * 10}
    nodes = two_sites(
        shared | {"sex": ["F", "M"] * 10, "extra": range(20)}, shared | {"sex": [0, 1] * 10}
    )
    _, done = checked(covey, nodes, status=2)
    named = [re.search(r'column "(\w+)"', problem)[1] for problem in done.summary["problems"]]
    assert named == ["when", "when", "pay", "pay", "sex", "extra"]
    assert "03/04" not in done.errors
    types = 'data.types={sex="category", extra="number"}'
    columns, _ = checked(covey, nodes, types, "data.date_order=mdy", 'data.decimal="."')
    assert "mean 2020-10-04" in columns["when"]["treatment"]
    assert "mean 1790" in columns["pay"]["treatment"]
    assert sorted(columns["sex"]["categories"]) == ["0", "1", "F", "M"]


def test_codes_keep_their_spelling_and_strays_are_reported(covey):
    weights = [*range(60, 79), "heavy"]
    nodes = two_sites(
        {"stage": ["01", "2b"] * 10, "kg": weights}, {"stage": ["01"] * 20, "kg": range(20)}
    )
    columns, done = checked(covey, nodes)
    assert columns["stage"]["categories"] == ["01", "2b"]
    assert columns["kg"]["missing"] == 1
    assert re.search(r'a.csv:21: in column "kg", this cell is no number', done.errors)


def test_cells_that_a_spreadsheet_would_run_stay_text(covey):
    pd.DataFrame({"x": range(40), "y": ["=A1", "@b"] * 20}).to_csv("t.csv", index=False)
    covey.train("data.source=t.csv")
    names = ["=cmd|' /C calc'!A0", "+1+1", "-2+3", "-7", "007", 'say "hi",\nthen']
    pd.DataFrame({"=who": names, "x": 1}).to_csv("new.csv", index=False)
    for out in ("first", "second"):
        covey.infer("model.source=run", "infer.input=new.csv", "infer.output=p.csv", out=out)
    head, *rows = csv.reader(Path("p.csv").read_text().splitlines(keepends=True))
    assert head == ["'=who", "prediction", "probability_=A1", "probability_@b"]
    assert [row[0] for row in rows] == ["'" + name for name in names[:3]] + names[3:]
    assert {row[1] for row in rows} <= {"'=A1", "'@b"}
    refused = covey.infer(
        "model.source=run", "infer.input=new.csv", "infer.output=t.csv", out="third", status=2
    )
    assert "holds no predictions" in refused.errors


def test_local_workers_take_over_the_coordinators_reading(covey):
    count = 60_000
    pd.DataFrame({"x": range(count), "kind": "a", "y": np.arange(count) % 2}).to_csv(
        "t.csv", index=False
    )
    nodes = 'node=[{count=3, launch="process"}]'
    job = covey.start(
        "train",
        "--out",
        "run",
        keys=[nodes, "data.source=t.csv", "stop.patience=100000", "stop.seconds=100"],
    )
    job.says(r"step \d")
    tasks = Path(f"/proc/{job.popen.pid}/task").glob("*/children")
    workers = [child for each in tasks for child in each.read_text().split()]

    def tables_of(process):
        links = Path(f"/proc/{process}/fd").iterdir()
        return {
            link.stat().st_ino for link in links if re.search(r"/covey-\w{6} ", os.readlink(link))
        }

    assert len(tables_of(job.popen.pid)) == 1
    assert [tables_of(worker) for worker in workers] == [tables_of(job.popen.pid)] * 3


def test_a_refused_resume_leaves_the_job_alone(covey):
    rows = pd.DataFrame({"x": range(40), "y": ["a", "b"] * 20})
    rows.to_csv("t.csv", index=False)
    rows.replace({"b": "c"}).to_csv("other.csv", index=False)
    covey.train("data.source=t.csv")
    before = Path("run/job.toml").read_text()
    covey.start("train", "--resume", "--out", "run", "--set=data.source=other.csv").wait(2)
    assert Path("run/job.toml").read_text() == before
    covey.start("train", "--resume", "--out", "run", "--set=stop.steps=9").wait()
    assert "steps = 9" in Path("run/job.toml").read_text()


def test_the_order_of_a_files_columns_does_not_change_the_model(covey):
    rows = hospitals.patients(80, 1)
    rows.to_csv("a.csv", index=False)
    rows.iloc[:, ::-1].to_excel("b.xlsx", index=False)
    runs = [covey.train(*JOB, f"data.source={file}", out=file[0]) for file in ("a.csv", "b.xlsx")]
    assert runs[0].summary["model_sha256"] == runs[1].summary["model_sha256"]


def test_a_model_from_elsewhere_gets_the_columns_that_its_inputs_name(covey):
    write_model(
        "(float[N,1] dose, string[N,1] drug) => (float[N,1] y) { "
        'code = ai.onnx.ml.LabelEncoder<keys_strings=["é"], values_floats=[100.0]>(drug) '
        "y = Add(dose, code) }"
    )
    Path("t.csv").write_text("id;drug;dose;y\n007;é;1,5;101,5\n008;x;2;3\n", encoding="cp1252")
    keys = ["model.source=m.onnx", "data.encoding=cp1252"]
    covey.infer(*keys, "infer.input=t.csv", "infer.output=p.csv")
    assert Path("p.csv").read_text() == '"id","prediction"\n007,101.5\n008,2\n'
    scores = covey.start("evaluate", "--json", keys=[*keys, "data.source=t.csv"]).wait().summary
    assert scores["mae"] == 0.5


def test_labels_that_say_yes_and_no_match_in_any_spelling(covey):
    x = np.arange(200) % 20
    for name, words in {
        "a": ["no", "yes"],
        "b": ["FAUX", "VRAI"],
        "c": [0, 1],
        "d": ["ill", "well"],
    }.items():
        pd.DataFrame({"x": x, "y": np.take(words, x > 9)}).to_csv(f"{name}.csv", index=False)
    nodes = [f'{{name="{name}",data="{name}.csv"}}' for name in "abcd"]
    summary = covey.train(f"node=[{','.join(nodes[:3])}]", "stop.steps=200").summary
    assert summary["classes"] == ["no", "yes"]
    assert summary["auc"] == 1
    assert 'node "d" shares no class' in checked(covey, f"node=[{nodes[0]},{nodes[3]}]")[1].errors


@pytest.mark.parametrize(
    ("first", "last", "samples"),
    [
        ("part", "Total:,9,9", 30),
        ("part", "(30 rows affected)", 30),
        ("Total", "Total,1,1", 31),
        ("part", ",1,435", None),
    ],
)
def test_totals_and_notes_below_a_table_are_no_samples(covey, first, last, samples):
    rows = [f"{first if index == 3 else 'part'},{index % 7},{index}" for index in range(30)]
    Path("t.csv").write_text("\n".join(["kind,x,y", *rows, last]))
    write_model("(float[N,1] x, string[N,1] kind) => (float[N,1] y) { y = Identity(x) }")
    done = covey.start("evaluate", "--json", keys=["model.source=m.onnx", "data.source=t.csv"])
    if samples is None:
        assert "t.csv:32: this row's label is the sum" in done.wait(2).errors
    else:
        assert done.wait().summary["samples"] == samples
        assert ("t.csv:32: what follows" in done.errors) == (samples == 30)


def test_a_spreadsheets_serial_numbers_are_dates_where_the_job_says_so(covey):
    nodes = two_sites({"day": ["2020-04-01"] * 20}, {"day": [43926] * 20})
    assert "a date at" in checked(covey, nodes, status=2)[1].errors
    columns, _ = checked(covey, nodes, "data.types.day=date")
    assert "mean 2020-04-03, deviation 2" in columns["day"]["treatment"]
