"""Runs `covey train` from Python, as in a notebook."""

from __future__ import annotations

import ctypes
import json
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from covey._errors import InputError, JobError
from covey._overrides import overrides
from covey._progress import Progress

PROGRAM = Path(__file__).parent / "bin/covey"
BAD_INPUT = 2
PR_SET_PDEATHSIG = 1
# As long as the coordinator itself waits for scripts to end.
SECONDS_TO_STOP = 600


def train(
    job: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    *,
    command: str | Sequence[str | os.PathLike[str] | float] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    **keys: Any,
) -> dict[str, Any]:
    """Runs a job to its end, and returns its summary, with the run's `folder` added.

    `job` is a TOML file, or its tables. `keys` override it: `stop={"steps": 100}`,
    `stop__steps=100` or `**{"stop.steps": 100}`. With `command`, each local worker is that script.
    Raises `InputError` or `JobError`. An interrupt is raised once the job has stored its model.
    """
    line = [os.fspath(PROGRAM), "train", "--json"]
    if isinstance(job, Mapping):
        line += [f"--set={each}" for each in overrides(job)]
    elif job is not None:
        line.append(_absolute("job", job))
    line += [f"--set={each}" for each in overrides(keys)]
    if out is not None:
        line += ["--out", _absolute("out", out)]
    if resume:
        line.append("--resume")
    if command is not None:
        line += ["--", *_words(command)]

    with tempfile.TemporaryDirectory(prefix="covey-") as scratch:
        summary_file, status_file = Path(scratch, "summary"), Path(scratch, "status")
        progress = Progress(status_file)
        try:
            status = _follow(_start(line, summary_file, status_file), progress)
            printed = summary_file.read_bytes()
            summary: dict[str, Any] = json.loads(printed) if printed.endswith(b"\n}\n") else {}
            if status == 0:
                progress.complete(summary)
                return summary | {"folder": progress.folder}
        finally:
            progress.close()
    reason = summary.get("error") or _reason(status, progress.last_error)
    if progress.folder and Path(progress.folder).exists():
        reason += f" (the run's folder is {progress.folder})"
    raise (InputError if status == BAD_INPUT else JobError)(reason)


def _absolute(argument: str, path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"{argument} must be a path, not {path!r}")
    return os.path.abspath(os.path.expanduser(path))


def _words(command: str | Sequence[str | os.PathLike[str] | float]) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else list(command)
    except (TypeError, ValueError) as error:
        raise InputError(f"command {command!r} cannot be split into words: {error}") from None
    if not words or not all(isinstance(word, str | os.PathLike | int | float) for word in words):
        raise InputError(f"command must be a program and its arguments, not {command!r}")
    return [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in words]


def _start(line: list[str], summary_file: Path, status_file: Path) -> subprocess.Popen[bytes]:
    """Its own session keeps Ctrl-C from it: with the one that we pass on, that would be two."""
    prctl = ctypes.CDLL(None).prctl
    with summary_file.open("wb") as summary:
        return subprocess.Popen(
            line,
            stdin=subprocess.DEVNULL,
            stdout=summary,
            stderr=subprocess.PIPE,
            env={"PYTHONUNBUFFERED": "1", **os.environ, "COVEY_STATUS_FILE": str(status_file)},
            start_new_session=True,
            # A kernel that is restarted takes its job with it.
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        )


def _follow(process: subprocess.Popen[bytes], progress: Progress) -> int:
    """Returns its status. However this ends, the process has ended."""
    with process:
        try:
            _relay(process, progress)
        except BaseException:
            process.send_signal(signal.SIGINT)
            _relay(process, progress, time.monotonic() + SECONDS_TO_STOP)
            raise
        finally:
            process.kill()
            process.wait()
    return process.returncode


def _relay(
    process: subprocess.Popen[bytes], progress: Progress, deadline: float = float("inf")
) -> None:
    """Does not wait for the pipe's end, since a process that a script has left may hold it."""
    assert process.stderr
    pipe = select.poll()
    pipe.register(process.stderr, select.POLLIN)
    while time.monotonic() < deadline:
        ended = process.poll() is not None
        # One read empties the pipe.
        output = os.read(process.stderr.fileno(), 1 << 20) if pipe.poll(200) else b""
        progress.update(output)
        if ended:
            return
        if not output:
            time.sleep(0.01)  # A closed pipe is always ready.


def _reason(status: int, last_error: str) -> str:
    if status < 0 or status > 128:
        return f"the job was stopped by a signal: {signal.strsignal(abs(status) % 128)}"
    return last_error or f"covey ended with status {status}"
