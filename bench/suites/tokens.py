"""SmolLM2's greedy tokens on one to three nodes, beside transformers and ONNX Runtime."""

import json
import os
import signal
import subprocess
from pathlib import Path

from bench import language, report, scripts
from bench.pipelines import ENVIRONMENT
from bench.runs import PROGRAM, Job, arguments_for

NEW_TOKENS = 24
PROMPTS = (
    "The capital of France is",
    "Write a haiku about rain.",
    "def fibonacci(n):\n    ",
    "What is 12345 + 6789?",
    "I love pizza 🍕🍕 and 👨‍👩‍👧 and 🇩🇪",
    "Repeat these: 😀 🚀 🌍",
    "Привет! Как твои дела?",
    "你好，请介绍一下你自己。",
    "こんにちは、世界",
    "مرحبا بالعالم ١٢٣",
    "नमस्ते दुनिया",
    "Γειά σου κόσμε",
    "안녕하세요 세계",
    "Grüße aus Köln, ça va? ½ ²",
    "  two  spaces,\ta tab\r\nand a line",
    "I don't think we'll, THEY'RE",
    "x = 3.14e-10; // {{ not a template }}",
    'She said "<b>\\n</b>" twice',
    "A",
    "The river ran past the mill, and the miller counted his sacks of flour. " * 12,
)


def job_for(model: Path, nodes: int) -> Job:
    return {"model.source": str(model), "cluster.workers": nodes, "infer.placement": "even"}


def agreement(name: str, bits: int) -> list[object]:
    """Every other prompt is a chat. Each starts a program, so that none finds a cache."""
    model = language.folder(name, bits)
    cases = [(text, index % 2 == 1) for index, text in enumerate(PROMPTS)]
    source = f"{language.PUBLISHER}/{name}"
    expected = json.loads(
        scripts.run_alone("uncut_decoder", source, model, json.dumps(cases), NEW_TOKENS)
    )
    counts = []
    for nodes in (1, 2, 3):
        made = (
            language.generate(
                job_for(model, nodes),
                f"--prompt={text}",
                f"--max-tokens={NEW_TOKENS}",
                *["--chat"] * is_chat,
            )
            for text, is_chat in cases
        )
        counts.append(
            sum(
                [ours["prompt_tokens"], ours["tokens"]] == theirs
                for ours, theirs in zip(made, expected, strict=True)
            )
        )
    return [name, bits, *counts]


def text_of(model: Path, kills: bool) -> bytes:
    line = [str(PROGRAM), "generate", "--quiet", "--prompt=Once upon a time", "--max-tokens=150"]
    line += arguments_for(job_for(language.endless(model), 3))
    with subprocess.Popen(line, stdout=subprocess.PIPE, env=ENVIRONMENT) as run:
        assert run.stdout
        start = run.stdout.read(150)
        if kills:
            tasks = Path(f"/proc/{run.pid}/task").glob("*/children")
            os.kill(int("".join(file.read_text() for file in tasks).split()[1]), signal.SIGKILL)
        return start + run.stdout.read()


def run() -> None:
    cases = ((language.SMALL, 4), (language.SMALL, 32), (language.LARGE, 4))
    rows = [agreement(*case) for case in cases]
    report.table(
        f"Of {len(PROMPTS)} prompts, those whose tokens all agree",
        ["Model", "Bits", "1 node", "2 nodes", "3 nodes"],
        rows,
    )
    report.target(
        "rows that agree throughout",
        sum(row[2:] == [len(PROMPTS)] * 3 for row in rows),
        least=len(rows),
    )
    models = [language.folder(*case) for case in cases]
    same = sum(text_of(model, kills=True) == text_of(model, kills=False) for model in models)
    report.target("texts that a killed stage leaves the same", same, least=len(models))
