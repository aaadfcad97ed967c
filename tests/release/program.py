"""Runs one covey binary in one working folder. Every wait has a deadline."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

DEADLINE_SECONDS = 120
Found = TypeVar("Found")


def poll(attempt: Callable[[], Found | None], complaint: Callable[[], str]) -> Found:
    """Repeats `attempt` until it gives something."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (found := attempt()):
        assert time.monotonic() < deadline, complaint()
        time.sleep(0.02)
    return found


def text_of(file: IO[bytes]) -> str:
    return os.pread(file.fileno(), 1 << 26, 0).decode(errors="replace")


def json_lines(file: Path) -> list[Any]:
    return [json.loads(line) for line in file.read_text().splitlines()]


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    def log(self) -> str:
        return text_of(self.stderr)

    def wait_for(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            ended = self.child.poll() is not None
            match = re.search(pattern, self.log())
            assert match or not ended, complaint()
            return match

        def complaint() -> str:
            return f"{self.child.args!r} never said {pattern!r}:\n{self.log()[-2000:]}"

        return poll(search, complaint)

    def address(self) -> str:
        """Where a job's nodes join."""
        return self.wait_for(r"covey inspect (\S+)\s")[1]

    def finish(self, expected: int = 0) -> str:
        """Waits for the end, and returns the standard output."""
        status = self.child.wait(DEADLINE_SECONDS)
        assert status == expected, f"{self.child.args!r} ended with {status}:\n{self.log()[-2000:]}"
        return text_of(self.stdout)

    def interrupt(self) -> str:
        self.child.send_signal(signal.SIGINT)
        return self.finish(128 + signal.SIGINT)


@dataclass
class Program:
    binary: Path
    folder: Path

    @contextmanager
    def start(self, *words: str) -> Iterator[Process]:
        environment = os.environ | {
            "TMPDIR": str(self.folder),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "XDG_STATE_HOME": str(self.folder / "state"),
        }
        with (
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
            subprocess.Popen(
                [self.binary, *words], cwd=self.folder, env=environment, stdout=out, stderr=err
            ) as child,
        ):
            try:
                yield Process(child, out, err)
            finally:
                child.kill()

    def run(self, *words: str, expected: int = 0) -> str:
        with self.start(*words) as process:
            return process.finish(expected)

    def result(self, *words: str, expected: int = 0) -> Any:
        return json.loads(self.run(*words, "--json", expected=expected))


def sets(*settings: str) -> list[str]:
    """A loaded machine must not look like a lost node, hence the timeout."""
    return [f"--set={setting}" for setting in ("cluster.timeout=60", *settings)]
