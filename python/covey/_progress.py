"""Shows a running `covey train`: its messages, and a bar in place of its progress lines."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# What the program writes to a pipe. A script may have left the line unfinished before it.
PROGRESS_LINE = re.compile(r"step [\d,]+  (.*  syncs [\d,]+  [\d.]+ \w?B(  H .*)?)$")


class Progress:
    def __init__(self, status_file: Path) -> None:
        from tqdm.auto import tqdm  # It takes longer to import than all of covey.

        self.folder = ""
        self.last_error = ""
        self._tqdm = tqdm
        self._status_file = status_file
        self._bar: Any = None
        self._details = ""
        self._unfinished = b""

    def update(self, output: bytes) -> None:
        """Takes more of the program's standard error."""
        *lines, rest = (self._unfinished + output).split(b"\n")
        self._unfinished = rest[rest.rfind(b"\r", 0, -1) + 1 :]
        self._pass_on(lines)
        if not self._status_file.exists():
            return
        status = json.loads(self._status_file.read_bytes())
        self.folder = self.folder or str(Path(status["folder"]).absolute())
        if (progress := status.get("progress")) and progress["step"] > 0:
            self._show(progress["step"], progress.get("share"))

    def complete(self, summary: Mapping[str, Any]) -> None:
        scores = [name for name in ("accuracy", "loss") if summary[name] is not None]
        self._details = "  ".join(f"{name} {summary[name]:.4g}" for name in scores)
        self._show(summary["steps"], 1)

    def close(self) -> None:
        self._pass_on([self._unfinished] if self._unfinished else [])
        if self._bar is not None:
            self._bar.close()

    def _pass_on(self, lines: list[bytes]) -> None:
        messages = []
        for line in lines:
            # As in a terminal, a script's own bar leaves only its last state.
            text = line.rstrip(b"\r").rpartition(b"\r")[2].decode(errors="replace")
            if found := PROGRESS_LINE.search(text):
                self._details, text = found[1].strip(), text[: found.start()]
            if text.startswith("error: "):
                self.last_error = text.removeprefix("error: ")
            if text or not found:
                messages.append(text)
        if messages:
            self._tqdm.write("\n".join(messages), file=sys.stderr)

    def _show(self, step: int, share: float | None) -> None:
        """A job that ends with its scripts has no share."""
        text = f"step {step:,}  {self._details}".strip()
        if self._bar is None:
            self._bar = self._tqdm(
                desc=text,
                total=None if share is None else 1,
                bar_format="{desc}" if share is None else "{percentage:3.0f}%|{bar}| {desc}",
                miniters=0,
                dynamic_ncols=True,
            )
        self._bar.n = min(share or 0, 1)
        if text != self._bar.desc:
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(0)  # Redraws, but no more often than tqdm allows.
