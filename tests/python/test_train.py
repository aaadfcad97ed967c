"""`covey.train`, as a notebook calls it."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import covey
import numpy
import pytest

# Without an argument, it runs for ever.
SCRIPT = """
    import itertools
    from pathlib import Path
    Path(f"pids{covey.rank()}").write_text(f"{os.getpid()} {os.getppid()}")
    model = nn.Linear(2, 1)
    worker = covey.attach(model)
    print("\\rhalf\\rwords:", sys.argv[1:])
    for step in range(20) if sys.argv[1:] else itertools.count():
        model.weight.data += 1
        worker.step()
        time.sleep(0 if sys.argv[1:] else 0.02)
    worker.log(loss=0.5)
"""


@pytest.fixture
def table(tmp_path, monkeypatch):
    """A small native job's keys. Its file has a name that TOML must escape."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    file = tmp_path / 'my "é\\ 🌍.csv'
    file.write_text("x,y,kind\n" + "".join(f"{n % 7},{n % 2},k{n % 2}\n" for n in range(200)))
    return {
        "model": {"source": "mlp", "hidden": (4, 3)},
        "data": {"source": file, "target": "kind"},
    }


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_a_native_job_takes_keys_in_every_form_and_returns_its_summary(table, capsys):
    summary = covey.train(
        table | {"stop": {"steps": 5}},
        stop__steps=numpy.int64(40),
        data={"batch": 8},
        node=[{"name": "shed"}, {"name": "barn", "slowdown": 1.5}],
        **{"cluster.insecure": False, "optimizer.rate": 1e-5},
    )
    folder = Path(summary.pop("folder"))
    assert folder == Path.cwd() / "runs/001"
    assert summary == json.loads((folder / "summary.json").read_text())
    # The weights and biases of 2 → 4 → 3 → 2.
    assert (summary["steps"], summary["workers"], summary["parameters"]) == (40, 2, 12 + 15 + 8)
    job = (folder / "job.toml").read_text()
    assert all(line in job for line in ("batch = 8", "rate = 1e-05", "slowdown = 1.5", '"barn"'))
    shown = capsys.readouterr().err
    assert "The model is" in shown and re.search(r"100%\|.*\| step 40  accuracy", shown)


def test_a_job_file_runs_and_resumes(table):
    first = covey.train(table, out="run", stop={"steps": 10}, cluster__workers=1)
    assert covey.train(Path("run/job.toml"))["model_sha256"] == first["model_sha256"]
    assert covey.train(out="run", resume=True, stop__steps=25)["steps"] == 25
    assert '"resume"' in Path("run/metrics.jsonl").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stop__stepz": 1}, 'unknown key "stop.stepz"'),
        ({"stopp": {}}, 'unknown key "stopp"'),
        ({"stop__steps": "many"}, "stop.steps"),
        ({"stop__steps": None}, "stop.steps must be a number.*None"),
        ({"node": [{"name": b"shed"}]}, "node.name must be"),
        ({"stop__steps": 1, "stop": {"steps": 2}}, "stop.steps is given twice"),
        ({"job": "absent.toml"}, "absent.toml"),
        ({"job": 3}, "job must be a path"),
        ({"resume": True}, "needs --out"),
        ({"command": []}, "command must be a program"),
        ({"command": "python 'open"}, "No closing quotation"),
        ({"command": "absent.py"}, "put python before it"),
    ],
)
def test_bad_input_is_named(table, arguments, message):
    with pytest.raises(covey.InputError, match=message):
        covey.train(**arguments)
    assert not Path("runs").exists()


def test_a_script_job_passes_on_what_its_script_prints(table, jobs, capsys):
    command = shlex.join(map(str, jobs.script(SCRIPT))) + " 'two words' 3"
    summary = covey.train(command=command, cluster__workers=1)
    assert (summary["steps"], summary["loss"], summary["task"]) == (20, 0.5, None)
    assert Path(summary["folder"], "model.safetensors").exists()
    shown = capsys.readouterr().err
    assert "words: ['two words', '3']\n" in shown and "half" not in shown


def test_a_failure_raises_the_programs_message_after_the_scripts_traceback(table, capsys):
    with pytest.raises(covey.JobError, match='the script of ".*" ended with status 1'):
        covey.train(command=[sys.executable, "-c", "1 / 0"], cluster__workers=1)
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_pytorch_is_not_imported(table):
    code = f"""if True:
        import sys, covey
        keys = dict(source={str(table["data"]["source"])!r}, target="kind")
        covey.train(data=keys, model__source="mlp", stop__steps=2, cluster__workers=1)
        assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=180)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_model_is_kept_and_no_process_is_left_when_the_caller_is_stopped(jobs, number):
    code = """if True:
        import signal, sys, covey
        signal.signal(signal.SIGINT, signal.default_int_handler)
        covey.train(command=sys.argv[1:], out="run", cluster__workers=1, stop__steps=10**6,
                    strategy=dict(name="fedavg", period=5))"""
    caller = jobs.start(sys.executable, "-c", code, *jobs.script(SCRIPT))
    caller.says(r"0%\|.*\| step \d+ .* syncs [1-9]")
    assert not re.search(r"(?m)^step \d", caller.errors)
    pids = (jobs.folder / "pids0").read_text().split()
    caller.signal(number)
    caller.wait(-number)
    deadline = time.monotonic() + (180 if number == signal.SIGKILL else 0)
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    summary = json.loads((jobs.folder / "run/summary.json").read_text())
    assert summary["ended"] == "interrupt"
    assert jobs.model()["weight"].min() > summary["steps"] - 1 > 0
    assert number == signal.SIGKILL or "KeyboardInterrupt" in caller.errors
