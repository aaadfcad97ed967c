"""What scripts log, in the run's files, on the dashboard and in a report."""

import csv
import json
import math
import os
import subprocess
import urllib.request
from pathlib import Path

from conftest import DEADLINE, PROGRAM

ROOT = Path(__file__).parents[2]
MARKUP = '</script><img src=x onerror=alert(1)> "\\\n'
SITES = 'node=[{name="shed"}, {name="<b>barn"}]'
TINY = """
    model = nn.Linear(2, 1)
    worker = covey.attach(model)
"""


def tool(name, *arguments):
    """Runs a script of the end-to-end tests, whose Python has TensorBoard and a browser."""
    python = os.environ.get("COVEY_PYTHON", ROOT / "build/venv/bin/python")
    path = f"{os.environ['PATH']}:{ROOT}/build/unpacked/usr/bin"
    line = [python, ROOT / "tests/end_to_end" / name, *arguments]
    done = subprocess.run(
        line, capture_output=True, text=True, timeout=DEADLINE, env=os.environ | {"PATH": path}
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def series(jobs, name, node):
    events = [event for event in jobs.events("log") if event["node"] == node]
    return [(each["step"], each["figures"][name]) for each in events if name in each["figures"]]


def test_figures_reach_the_dashboard_prometheus_tensorboard_and_a_report(jobs):
    script = f"""
        for step in range(1, 31):
            model.weight.data += 0.1 * covey.rank()
            worker.step()
            worker.log(loss=(1 + covey.rank()) / step, rate=3e-7 * step)
            if step % 10 == 0:
                worker.log(accuracy=step + 10 * covey.rank(), **{{{MARKUP!r}: 7}})
        worker.log(rate=float("inf"))
        worker.finish()
        tell("logged")
        await_file("seen")
    """
    job = jobs.start(
        *(PROGRAM, "train", "--out=run", "--set", SITES, "--set=cluster.http=127.0.0.1:0"),
        *("--", *jobs.script(TINY, script)),
    )
    url = job.says(r"dashboard is at (\S+)")[1]
    job.says(r"(?s)logged.*logged")

    page = tool("browse.py", "figures", url)
    assert page["troubles"] == [] and page["width_on_a_phone"] <= 390
    assert set(page["charts"]) == {MARKUP, "accuracy", "loss", "rate", "Variance"}
    assert page["charts"]["accuracy"] == {
        "Mean": [[10, 15], [20, 25], [30, 35]],
        "shed": [[10, 10], [20, 20], [30, 30]],
        "<b>barn": [[10, 20], [20, 30], [30, 40]],
    }
    assert page["tiles"]["Loss"] == "0.05" and page["tiles"]["Sent"].endswith("kB")

    with urllib.request.urlopen(f"{url}/metrics", timeout=DEADLINE) as reply:
        lines = reply.read().decode().splitlines()
    metrics = {
        key: float(value)
        for key, _, value in (line.rpartition(" ") for line in lines if not line.startswith("#"))
    }
    assert metrics['covey_figure_mean{name="accuracy"}'] == 35
    assert metrics['covey_figure{name="accuracy",node="<b>barn"}'] == 40
    assert (
        metrics[r'covey_figure_mean{name="</script><img src=x onerror=alert(1)> \"\\\\x0a"}'] == 7
    )
    assert math.isnan(metrics['covey_figure_mean{name="rate"}'])

    (jobs.folder / "seen").touch()
    job.wait()
    run = jobs.folder / "run"
    assert tool("read_curve.py", run, "accuracy/mean") == [[10, 15], [20, 25], [30, 35]]
    assert tool("read_curve.py", run, "accuracy/node/<b>barn") == [[10, 20], [20, 30], [30, 40]]

    rows = "".join(f"{n % 2},k{n % 2}\n" for n in range(200))
    (jobs.folder / "table.csv").write_text("x,kind\n" + rows)
    keys = ["model.source=mlp", "data.source=table.csv", "data.target=kind", "stop.steps=20"]
    jobs.start(PROGRAM, "train", "--out=native", *(f"--set={key}" for key in keys)).wait()
    jobs.start(PROGRAM, "report", "run", "native").wait()
    page = tool("browse.py", "figures", (jobs.folder / "report.html").as_uri())
    assert page["troubles"] == [] and page["width_on_a_phone"] <= 390
    assert {MARKUP, "Accuracy", "Loss", "rate"} <= set(page["charts"])
    script_line, native_line = page["charts"]["Accuracy"].values()
    assert script_line == [[10, 15], [20, 25], [30, 35]] and native_line[-1][0] == 20


def test_a_long_log_is_thinned_and_keeps_each_last_value_through_a_resume(jobs):
    script = """
        while not worker.stopped and worker.steps < int(sys.argv[1]):
            worker.step()
            step = worker.steps
            worker.log(always=step, **({"early": step} if step <= 5003 else {}))
            if step == 5:
                for count in range(8001):
                    worker.log(burst=count)
    """
    command = jobs.script(TINY, script)
    keys = ["strategy.name=fedavg", "strategy.period=1000", 'node=[{name="shed"}]']
    line = [PROGRAM, "train", "--out=run", *(f"--set={key}" for key in keys)]
    jobs.start(*line, "--", *command, 8001).wait()
    before = jobs.events("log")
    for node in ("shed", None):
        for name, last in (("always", 8001), ("early", 5003), ("burst", 8000)):
            values = [value for _, value in series(jobs, name, node)]
            assert values[-1] == last and values == sorted(set(values))
            assert values[999] - values[0] == 999
            # Gaps are whole steps, so they are a little under a thousandth.
            assert len(values) < 1000 * (2 + math.log(last / 1000))

    jobs.start(*line, "--resume", "--", *command, 9003).wait()
    assert jobs.events("log")[: len(before)] == before
    curve = series(jobs, "always", None)
    assert curve[-1] == (9003, 9003) and curve == sorted(set(curve))
    assert len(jobs.events("log")) < len(before) + 300
    assert tool("read_curve.py", jobs.folder / "run", "always/mean") == list(map(list, curve))


def test_a_page_holds_a_bounded_part_of_many_figures(jobs):
    script = """
        for step in range(1, 901):
            worker.step()
            worker.log(**{f"f{number:02}": step for number in range(50)}, loss=step)
        worker.finish()
        tell("logged")
        await_file("seen")
    """
    keys = ["cluster.http=127.0.0.1:0", "strategy.name=fedavg", "strategy.period=1000"]
    job = jobs.train(jobs.script(TINY, script), *keys, workers=1)
    url = job.says(r"dashboard is at (\S+)")[1]
    job.says("logged")
    with urllib.request.urlopen(f"{url}/api/state", timeout=DEADLINE) as reply:
        figures = json.load(reply)["figures"]
    assert [each["name"] for each in figures if not each["charted"]] == ["f48", "f49"]
    for figure in figures:
        for line in figure["lines"]:
            most = 1 if not figure["charted"] else 101 if line["node"] else 401
            assert most / 2 <= len(line["points"]) <= most and line["points"][-1][2] == 900
    (jobs.folder / "seen").touch()
    job.wait()


def test_a_report_of_a_script_that_logs_nothing_has_its_traffic_and_no_empty_chart(jobs):
    script = """
        for step in range(4):
            worker.step()
    """
    job = jobs.train(jobs.script(TINY, script), "strategy.name=fedavg", workers=1).wait()
    jobs.start(PROGRAM, "report", "run").wait()
    (row,) = csv.DictReader((jobs.folder / "report.csv").read_text().splitlines())
    assert (row["steps_median"], row["accuracy_median"], row["loss_median"]) == ("4", "", "")
    assert float(row["bytes_median"]) == job.summary["bytes"]["wire"]
    page = tool("browse.py", "figures", (jobs.folder / "report.html").as_uri())
    assert (page["charts"], page["troubles"]) == ({}, [])
