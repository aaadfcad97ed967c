"""`check.py COVEY [unittest's arguments]` tests a binary against the fixtures of every release."""

import json
import os
import shutil
import sys
import tempfile
import tomllib
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from interface import PARTS, Interface
from program import Program, json_lines, sets
from stored import classify, resolve, resume

RELEASES = sorted(file.parent for file in Path(__file__).resolve().parent.glob("*/resumed.json"))
BINARY = Path(sys.argv.pop(1)).resolve()

# Another type of CPU rounds differently. `./dev bench release` compares the hashes on one machine.
LOSS_TOLERANCE = 0.01
# There, rounding also changes which entries are sent: the loss differs by 2% between AVX2 and SSE2.
COMPRESSED_LOSS_TOLERANCE = 0.15


def read_json(file: Path) -> Any:
    return json.loads(file.read_text())


def flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten(inner, f"{path}.{key}")
    else:
        yield path, value


def notes_of(model: Path) -> Any:
    """The JSON that follows the metadata key `covey.notes`."""
    text = model.read_bytes().partition(b"covey.notes")[2].decode(errors="replace")
    return json.JSONDecoder().raw_decode(text, text.index('{"'))[0]


class Release(unittest.TestCase):
    def copies(self) -> Iterator[tuple[Path, Program]]:
        """Each release's folder, and the program under test in a fresh copy of it."""
        self.assertTrue(RELEASES)
        for release in RELEASES:
            scratch = self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            shutil.copytree(release, scratch, dirs_exist_ok=True)
            yield release, Program(BINARY, Path(scratch).resolve())

    def assert_keeps(self, released: Any, now: Any) -> None:
        """Every released entry has its value still. There may be new ones."""
        expected, entries = dict(flatten(released)), dict(flatten(now))
        self.assertEqual({path: entries.get(path) for path in expected}, expected)

    def test_a_run_opens_to_the_model_that_it_stored(self) -> None:
        for release, covey in self.copies():
            for run in sorted(release.glob("runs/*")):
                with self.subTest(run=run):
                    stored = read_json(run / "summary.json")
                    summary, _ = resume(covey, run.name, f"stop.steps={stored['steps']}")
                    for field in ("model_sha256", "steps", "syncs", "parameters", "task"):
                        self.assertEqual(summary[field], stored[field])
                    model = run.relative_to(release) / "model.onnx"
                    self.assert_keeps(notes_of(release / model), notes_of(covey.folder / model))

    def test_a_run_resumes_with_every_worker_and_reaches_the_released_loss(self) -> None:
        for release, covey in self.copies():
            for name, end in read_json(release / "resumed.json").items():
                with self.subTest(release=release.name, run=name):
                    step = read_json(release / "runs" / name / "summary.json")["steps"]
                    summary, log = resume(covey, name)
                    events = json_lines(covey.folder / "runs" / name / "metrics.jsonl")
                    self.assertEqual([e["step"] for e in events if e["event"] == "resume"], [step])
                    self.assertNotIn("lost its state", log)
                    self.assertEqual((summary["left"], summary["joined"]), ([], []))
                    self.assertEqual(summary["steps"], end["steps"])
                    job = tomllib.loads((release / "runs" / name / "job.toml").read_text())
                    exact = job["strategy"]["compress"] == "none"
                    tolerance = LOSS_TOLERANCE if exact else COMPRESSED_LOSS_TOLERANCE
                    self.assertAlmostEqual(summary["loss"] / end["loss"], 1, delta=tolerance)

    def test_a_stored_model_classifies_by_its_notes_from_the_cached_stage(self) -> None:
        for release, covey in self.copies():
            cache = covey.folder / "cache"
            before = {file: file.stat().st_ino for file in cache.glob("*/*/*")}
            self.assertTrue(before)
            for file in before:
                os.utime(file, (0, 0))
            scores, expected = classify(covey), read_json(release / "classified.json")
            self.assertEqual(scores.keys(), expected.keys())
            for label, score in expected.items():
                self.assertAlmostEqual(scores[label], score, delta=1e-4, msg=label)
            # A download would be a new file, and a use renews a file's time.
            self.assertEqual({file: file.stat().st_ino for file in cache.glob("*/*/*")}, before)
            self.assertEqual([file for file in before if file.stat().st_mtime == 0], [])

    def test_a_stored_model_can_be_trained_further(self) -> None:
        for _, covey in self.copies():
            job = sets("model.source=runs/imported", "data.source=inputs/pictures", "stop.steps=1")
            covey.run("train", *job, "--set=cluster.workers=1", "--out=further")
            notes = [
                notes_of(covey.folder / r / "model.onnx") for r in ("runs/imported", "further")
            ]
            self.assert_keeps(*notes)

    def test_stored_runs_can_be_reported(self) -> None:
        for release, covey in self.copies():
            covey.run("report", "runs", "--out=report.html")
            rows = (covey.folder / "report.csv").read_text().splitlines()[1:]
            self.assertEqual(len(rows), len(list(release.glob("runs/*"))))

    def test_a_job_keeps_its_keys_and_defaults(self) -> None:
        for release, covey in self.copies():
            for file in sorted(release.glob("defaults/*.toml")):
                with self.subTest(job=file):
                    resolved = resolve(covey, file.stem)
                    self.assert_keeps(tomllib.loads(file.read_text()), tomllib.loads(resolved))

    def test_commands_outputs_and_routes_keep_their_fields(self) -> None:
        parts = {part.__name__: part for part in PARTS}
        for release, covey in self.copies():
            for file in sorted(release.glob("fields/*.json")):
                with self.subTest(fields=file):
                    interface = Interface(covey, read_json(file))
                    parts[file.stem](interface)
                    self.assertFalse(interface.broken(), "\n".join(interface.broken()))


unittest.main(verbosity=2)
