"""`covey convert`: from a Hugging Face model to a folder, through onnxruntime-genai's builder."""

import argparse
import importlib.util
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

PRECISIONS = {4: "int4", 8: "int8", 32: "fp32"}
NEEDED = {
    "onnxruntime_genai": "onnxruntime-genai",
    "onnx": "onnx",
    "onnx_ir": "onnx-ir",
    "torch": "torch",
    "transformers": "transformers",
}


class Refusal(Exception):
    pass


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("covey convert", description="Make a language model's folder.")
    parser.add_argument("model", metavar="MODEL", help="a name on Hugging Face, or a folder")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the model's name")
    parser.add_argument("--bits", type=int, choices=PRECISIONS, default=4, help="default: 4")
    return parser.parse_args(words)


def builder_line(model: str, bits: int, draft: Path) -> list[str]:
    from huggingface_hub import constants, get_token

    # The builder removes its cache folder if that is empty, and insists on a token unless told.
    return [
        *(sys.executable, "-m", "onnxruntime_genai.models.builder"),
        f"--input={model}" if Path(model).is_dir() else f"--model_name={model}",
        f"--output={draft}",
        f"--precision={PRECISIONS[bits]}",
        "--execution_provider=cpu",
        f"--cache_dir={constants.HF_HUB_CACHE}",
        *("--extra_options", f"hf_token={'true' if get_token() else 'false'}"),
    ]


def convert(model: str, out: Path, bits: int) -> None:
    if missing := [name for module, name in NEEDED.items() if not importlib.util.find_spec(module)]:
        raise Refusal(f"covey convert needs more packages: pip install {' '.join(missing)}")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise Refusal(f"{out} is there already; choose another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    print(f"Fetching and converting {model}. That may take minutes.", file=sys.stderr)
    # The folder appears whole or not at all.
    with tempfile.TemporaryDirectory(prefix=".covey-", dir=out.parent) as scratch:
        draft = Path(scratch, "model")
        done = subprocess.run(
            builder_line(model, bits, draft),
            env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            raise Refusal(f"the builder cannot convert {model}: {cause_in(done)}")
        draft.replace(out)


def cause_in(done: "subprocess.CompletedProcess[str]") -> str:
    """What follows the last traceback's frames."""
    if done.returncode < 0:
        return f"it was killed by signal {-done.returncode}, perhaps for lack of memory"
    lines = done.stdout.rpartition("Traceback (most recent call last):")[2].splitlines()
    return " ".join([line for line in lines if line and not line.startswith(" ")][-4:])


def main(words: list[str]) -> int:
    given = parse(words)
    out = given.out or Path(Path(given.model).name)
    try:
        convert(given.model, out, given.bits)
    except (Refusal, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    source = shlex.quote(f"model.source={out}")
    print(f"Done. Try: covey generate --set {source} --prompt Hello", file=sys.stderr)
    return 0
