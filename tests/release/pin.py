"""`pin.py COVEY` makes the fixtures of that released binary, in a folder named after its version.

Run it at the release's commit. A release's folder is never made again or edited."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from inputs import write_inputs
from interface import PARTS, Interface
from program import Program
from stored import JOBS, RUNS, classify, resolve, resume, stop_in_mid_run
from wire import record_wire

HERE = Path(__file__).resolve().parent


def write_json(path: Path, value: dict[str, Any]) -> None:
    """One entry on each line."""
    lines = (f"{json.dumps(key)}: {json.dumps(value[key])}" for key in sorted(value))
    path.parent.mkdir(exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def pin_runs(covey: Program, release: Path) -> None:
    for name in RUNS:
        stop_in_mid_run(covey, name)
        job = covey.folder / "runs" / name / "job.toml"
        job.write_text(job.read_text().replace(str(covey.folder), "../.."))
    for folder in ("runs", "states"):
        without_host_name = shutil.ignore_patterns("*tfevents*")
        shutil.copytree(covey.folder / folder, release / folder, ignore=without_host_name)
    write_json(release / "classified.json", classify(covey))
    shutil.copytree(covey.folder / "cache", release / "cache")
    ends = {name: resume(covey, name)[0] for name in RUNS}
    kept = {name: {key: end[key] for key in ("steps", "loss")} for name, end in ends.items()}
    write_json(release / "resumed.json", kept)


def pin(covey: Program) -> None:
    release = HERE / covey.run("--version").split()[1]
    release.mkdir()
    write_inputs(release / "inputs")
    shutil.copytree(HERE.parents[1] / "apps/jobs", release / "jobs")
    shutil.copytree(release, covey.folder, dirs_exist_ok=True)
    pin_runs(covey, release)
    (release / "defaults").mkdir()
    for name in JOBS:
        (release / "defaults" / f"{name}.toml").write_text(resolve(covey, name))
    for part in PARTS:
        interface = Interface(covey)
        part(interface)
        write_json(release / "fields" / f"{part.__name__}.json", interface.fields)
    shutil.copy(covey.folder / "regression.json", release / "trace.json")
    private = [str(covey.folder), Path("/proc/sys/kernel/random/boot_id").read_text().strip()]
    record_wire(covey, release / "wire", private)
    for file in filter(Path.is_file, release.rglob("*")):
        for word in private:
            assert word.encode() not in file.read_bytes(), f"{file} has {word}"


with tempfile.TemporaryDirectory() as scratch:
    pin(Program(Path(sys.argv[1]).resolve(), Path(scratch).resolve()))
