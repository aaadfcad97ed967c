"""From a Hugging Face model to tokens, beside transformers itself."""

import json
import subprocess
import sys

import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoTokenizer, GPT2Tokenizer, LlamaConfig, LlamaForCausalLM

TEMPLATE = (
    "{% for m in messages %}{{ '<s>' + m['role'] + ': ' + m['content'] + '</s>' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<s>assistant:' }}{% endif %}"
)
PROMPT = "It's 12:30 — Grüße, мир, 世界 👩‍👧!\n  Indented"


def program(*words):
    line = [sys.executable, "-m", "covey", *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator([PROMPT, __doc__] * 2, 320, special_tokens=["<s>", "</s>"])
    pieces.save_model(str(folder))
    specials = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "</s>"}
    GPT2Tokenizer.from_pretrained(folder, chat_template=TEMPLATE, **specials).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 4}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    ends = {"bos_token_id": 0, "eos_token_id": 1}
    config = LlamaConfig(vocab_size=320, initializer_range=0.3, **sizes, **heads, **ends)
    LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def test_a_converted_model_has_the_tokens_of_transformers(source, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    converted = program("convert", source, "--out", tmp_path / "m", "--bits=32")
    assert converted.returncode == 0, converted.stderr
    words, model = AutoTokenizer.from_pretrained(source), LlamaForCausalLM.from_pretrained(source)
    messages = [{"role": "user", "content": PROMPT}]
    chat = words.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    keys = [f"model.source={tmp_path}/m", "cluster.workers=2", "infer.placement=even"]
    for flags, prompt in (([], words.encode(PROMPT)), (["--chat"], chat)):
        flags += [f"--set={key}" for key in keys]
        done = program("generate", "--json", "--max-tokens=12", "--prompt", PROMPT, *flags)
        assert done.returncode == 0, done.stderr
        made = json.loads(done.stdout)
        expected = model.generate(torch.tensor([prompt]), max_new_tokens=12, do_sample=False)
        assert made["prompt_tokens"] + made["tokens"] == expected[0].tolist()


def test_a_failed_conversion_names_its_cause_and_leaves_nothing(source, tmp_path):
    assert "is there already" in program("convert", source, "--out", source).stderr
    (tmp_path / "empty").mkdir()
    failed = program("convert", tmp_path / "empty", "--out", tmp_path / "m")
    assert failed.returncode == 2 and "config.json" in failed.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["empty"]
