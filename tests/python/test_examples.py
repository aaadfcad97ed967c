"""Each script in examples/ runs for a few steps, as two workers and with no job."""

import re
import sys

import pytest
from common import assert_close
from examples_data import EXAMPLES, write_texts
from PIL import Image
from safetensors.torch import load_file


def command(name, *arguments):
    return [sys.executable, EXAMPLES / name, *arguments]


@pytest.fixture
def gpt(jobs):
    (jobs.folder / "text.txt").write_text("The quick brown fox jumps over the lazy dog. " * 20)
    return command("gpt.py", "text.txt", "--steps", 20, "--batch", 2)


@pytest.fixture
def lora(jobs):
    return command("lora.py", *write_texts(jobs.folder), "--steps", 10, "--batch", 4)


@pytest.fixture
def images(jobs):
    for colour, count in {"red": 4, "green": 0, "blue": 4}.items():
        (jobs.folder / "photos" / colour).mkdir(parents=True)
        for number in range(count):
            Image.new("RGB", (40, 40), colour).save(jobs.folder / f"photos/{colour}/{number}.png")
    return command("images.py", "photos", "--size", 32, "--epochs", 2, "--batch", 4)


def test_the_gpt_learns_across_sites(jobs, gpt):
    summary = jobs.train(gpt).wait().summary
    # Guessing among 256 bytes costs 5.5, and among the text's 29 it costs 3.4.
    assert summary["steps"] == 20 and summary["loss"] < 3.4


def test_the_gpt_learns_with_no_job(jobs, gpt):
    assert float(re.search(r"step 20: loss (\S+)", jobs.start(*gpt).wait().output)[1]) < 3.4


def test_with_lora_only_the_adapters_and_the_head_travel(jobs, lora):
    keys = ["strategy.name=fedavg", "strategy.period=100", "strategy.compress=none"]
    summary = jobs.train(lora, *keys).wait().summary
    model = jobs.model()
    assert all(re.search(r"\.lora_[AB]\.|\.classifier\.modules_to_save\.", key) for key in model)
    # Six layers have four 384 x 384 matrices and two of 384 x 1,536; then the pooler and the head.
    parameters = 8 * (6 * (4 * 768 + 2 * 1920) + 768) + 2 * 385
    assert sum(tensor.numel() for tensor in model.values()) == parameters
    assert summary["bytes"]["up"] == pytest.approx(2 * 4 * parameters, rel=0.01)
    assert summary["accuracy"] == 1

    # The manual's way from the run's folder to an adapter gives the one that each site saved.
    manual = (EXAMPLES.parent / "docs/trainers.md").read_text()
    (recipe,) = re.findall(r"(?s)```python\n([^`]*strict=False[^`]*)```", manual)
    jobs.start(*jobs.script(recipe)).wait()
    made = load_file(jobs.folder / "adapter/adapter_model.safetensors")
    for rank in (0, 1):
        assert_close(load_file(jobs.folder / f"adapter-{rank}/adapter_model.safetensors"), made, 0)


def test_lora_learns_with_no_job(jobs, lora):
    jobs.start(*lora).wait()
    assert '"eval_accuracy": 1.0' in (jobs.folder / "adapter-0/test_results.json").read_text()


def test_each_site_saves_the_jobs_fine_tuned_model(jobs, images):
    assert jobs.train(images).wait().summary["steps"] == 4
    for rank in (0, 1):
        assert_close(jobs.saved(f"model-{rank}"), jobs.model(), 0)


def test_the_fine_tune_runs_with_no_job(jobs, images):
    jobs.start(*images).wait()
    model = jobs.saved("model-0")
    assert model["fc.weight"].shape == (3, 512) and model["fc.bias"].any()
