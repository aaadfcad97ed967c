"""What the benchmarks of language models share."""

import json
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import openai

from bench import scripts
from bench.pipelines import ENVIRONMENT, command
from bench.runs import PROGRAM, ROOT, Job, arguments_for

PUBLISHER = "HuggingFaceTB"
SMALL, LARGE = "SmolLM2-135M-Instruct", "SmolLM2-360M-Instruct"
PROMPT_TOKENS, NEW_TOKENS = 32, 96
RANDOM = np.random.default_rng(0)


def folder(name: str, bits: int) -> Path:
    path = ROOT / "build" / "bench" / "models" / f"{name}-{bits}"
    if not path.exists():
        line = ["-m", "covey", "convert", f"{PUBLISHER}/{name}", f"--out={path}", f"--bits={bits}"]
        subprocess.run([*scripts.interpreter(), *line], check=True)
    return path


def endless(model: Path) -> Path:
    """The same model with no end token, so that every stream is as long as it is asked to be."""
    path = model.with_name(f"{model.name}-endless")
    if not path.exists():
        path.mkdir()
        for file in model.iterdir():
            if file.name != "genai_config.json":
                (path / file.name).hardlink_to(file)
        settings = json.loads((model / "genai_config.json").read_text())
        settings["model"]["eos_token_id"] = []
        (path / "genai_config.json").write_text(json.dumps(settings))
    return path


def generate(job: Job, *words: str) -> dict[str, Any]:
    line = [*command("generate", job), "--quiet", *words]
    return dict(json.loads(subprocess.check_output(line, env=ENVIRONMENT)))


class Server:
    def __init__(self, address: str, log: Path) -> None:
        self.client = openai.OpenAI(base_url=f"{address}/v1", api_key="none", max_retries=0)
        self.log = log

    def complete(self, prompt_tokens: int, new_tokens: int) -> float:
        """Seconds, for a prompt that no slot has seen."""
        prompt = RANDOM.integers(100, 40_000, prompt_tokens).tolist()
        began = time.perf_counter()
        self.client.completions.create(
            model="model", prompt=prompt, max_tokens=new_tokens, temperature=0
        )
        return time.perf_counter() - began

    def rate(self, streams: int) -> float:
        """Tokens a second of all streams together. A run that ends at its first tokens gives the
        prompts' time, which is taken off."""

        def seconds(new_tokens: int) -> float:
            with ThreadPoolExecutor(streams) as pool:
                return max(
                    pool.map(self.complete, [PROMPT_TOKENS] * streams, [new_tokens] * streams)
                )

        return streams * NEW_TOKENS / (seconds(NEW_TOKENS + 1) - seconds(1))

    def layers(self) -> str:
        """Of each stage of the last plan."""
        table = self.log.read_text().rpartition("node memory")[2]
        runs = re.findall(r"(\d+) to (\d+)", table)
        return " + ".join(str(int(last) - int(first) + 1) for first, last in runs)


@contextmanager
def server(job: Job, prefix: Sequence[str] = ()) -> Iterator[Server]:
    line = [*prefix, str(PROGRAM), "serve", *arguments_for({**job, "serve.listen": "127.0.0.1:0"})]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(line, stderr=log, env=ENVIRONMENT) as run,
    ):
        try:
            while not (found := re.search(r"Serving .* at (\S+)\n", Path(log.name).read_text())):
                if run.poll() is not None:
                    raise RuntimeError(Path(log.name).read_text())
                time.sleep(0.1)
            ready = Server(found[1], Path(log.name))
            ready.complete(PROMPT_TOKENS, 8)
            yield ready
        finally:
            run.send_signal(signal.SIGINT)
