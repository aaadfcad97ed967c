"""covey generate, beside the uncut model in ONNX Runtime."""

import json
import os
import signal
from pathlib import Path

import onnx
import pytest
from decoders import CONTEXT, LAYERS, chat_tokens, text_of, tokens_of, write_decoder
from running import until

PROMPT = "Γειά σου 🌍, 世界! " * 4


def generate(covey, *words, keys=(), status=0):
    return covey.start("generate", "--json", *words, keys=["model.source=m", *keys]).wait(status)


@pytest.mark.parametrize("nodes", [1, 2, 3])
@pytest.mark.parametrize(("form", "bits"), [("builder", 32), ("builder", 4), ("optimum", 32)])
def test_greedy_tokens_are_those_of_the_uncut_model(covey, form, bits, nodes):
    uncut = write_decoder("m", form, bits)
    keys = [f"cluster.workers={nodes}", "infer.placement=even"]
    made = generate(covey, "--prompt", PROMPT, "--max-tokens=40", keys=keys).summary
    assert made["prompt_tokens"] == tokens_of(PROMPT)
    assert made["tokens"] == uncut.greedy(tokens_of(PROMPT), 40)
    assert (made["text"], made["finish_reason"]) == (text_of(made["tokens"]), "length")
    assert [stage["first"] for stage in made["stages"]] == list(range(0, LAYERS, LAYERS // nodes))


def test_a_chat_has_the_models_template_and_ends_at_its_end_token(covey):
    messages = [{"role": "system", "content": "{{ 1 + 1 }}"}, {"role": "user", "content": 'a "b"'}]
    expected = write_decoder("endless").greedy(chat_tokens(messages), 30)
    write_decoder("m", end_token=expected[-1])
    made = generate(covey, "--chat", "--system={{ 1 + 1 }}", '--prompt=a "b"').summary
    assert made["prompt_tokens"] == chat_tokens(messages)
    assert made["tokens"] == expected[: expected.index(expected[-1])]
    assert made["finish_reason"] == "stop"


def test_a_seed_gives_the_same_text_on_any_number_of_nodes(covey):
    write_decoder("m")

    def sampled(seed, nodes):
        keys = [f"cluster.workers={nodes}", "infer.placement=even"]
        words = ["--prompt=a", "--temperature=1.5", "--top-p=0.9", f"--seed={seed}"]
        return generate(covey, *words, "--max-tokens=30", keys=keys).summary["text"]

    assert sampled(0, 1) == sampled(0, 3) != sampled(1, 1)


@pytest.mark.parametrize("memory", ["", ", memory='MEMORY'"])
def test_killing_a_stage_leaves_the_text_the_same(covey, memory):
    """With little memory the rest cannot hold the model, and the node is started again."""
    uncut = write_decoder("m", bits=4)
    keys = ["model.source=m", "infer.placement=even", "generate.concurrency=200"]
    plan = covey.start("check", "--json", keys=[*keys, "node=[{count=3}]"]).wait().summary
    memory = memory.replace("MEMORY", f"{max(plan['predicted_memory'].values()) // 10**6 + 2}MB")
    keys.append(f"node=[{{count=3, slowdown=25{memory}}}]")
    run = covey.start("generate", "--prompt", PROMPT, "--max-tokens=300", keys=keys)
    until(lambda: len(run.output) > 10)
    os.kill(run.children()[1], signal.SIGKILL)
    assert run.wait().output == text_of(uncut.greedy(tokens_of(PROMPT), 300)) + "\n"
    assert "planning again without it" in run.errors
    assert ("waiting for a node to come back" in run.errors) == bool(memory)


def test_no_node_is_sent_more_than_its_own_layers(covey):
    write_decoder("m", inner=4096)
    keys = ["cluster.workers=3", "infer.placement=even"]
    generate(covey, "--prompt=a", "--max-tokens=2", keys=keys)
    sizes = sorted(file.stat().st_size for file in Path("home/covey/stages-1").iterdir())
    assert sizes[-1] < 0.4 * Path("m/model.onnx.data").stat().st_size < sum(sizes)


def test_weights_may_lie_past_the_first_4_gib_of_their_file(covey):
    uncut = write_decoder("m")
    expected = uncut.greedy(tokens_of("far"), 10)
    model = onnx.load("m/model.onnx", load_external_data=False)
    for entry in (entry for tensor in model.graph.initializer for entry in tensor.external_data):
        if entry.key == "offset":
            entry.value = str(int(entry.value) + 2**32)
    Path("m/model.onnx").write_bytes(model.SerializeToString())
    weights = Path("m/model.onnx.data").read_bytes()
    with open("m/model.onnx.data", "wb") as sparse:
        sparse.seek(2**32)
        sparse.write(weights)
    assert generate(covey, "--prompt=far", "--max-tokens=10").summary["tokens"] == expected


def test_check_predicts_for_the_objective_that_the_job_states(covey):
    write_decoder("m")

    def plan(objective):
        nodes = "node=[{name='fast', gflops=0.02}, {name='slow', gflops=0.01}]"
        keys = ["model.source=m", nodes, f"generate.objective={objective}"]
        return covey.start("check", "--json", keys=keys).wait().summary

    quick, busy = plan("latency"), plan("throughput")
    flops = sum(layer["flops"] for layer in quick["layers"])
    assert flops == 2 * (LAYERS * (4 * 64 * 64 + 2 * 64 * 128) + 64 * 259)
    assert [stage["node"] for stage in quick["stages"]] == ["fast"]
    assert quick["predicted_token_ms"] == pytest.approx(flops / 2e4, rel=0.02)
    assert busy["predicted_token_ms"] > quick["predicted_token_ms"]
    assert busy["predicted_throughput"] > 1.3 * quick["predicted_throughput"]


@pytest.mark.parametrize(
    ("words", "keys", "cause"),
    [
        (["--prompt", "a" * CONTEXT], [], "the prompt has 512 tokens, but the context holds 512"),
        (["--prompt", "a" * 20], ["generate.context=16"], "generate.context may be up to 512"),
        (["--prompt=a"], ["generate.context=513"], "generate.context"),
        (["--prompt", ""], [], "the prompt is empty"),
        (["--prompt", os.fsdecode(b"caf\xe9")], [], "not UTF-8, at byte 3"),
        (["--prompt=a", "--temperature=nan"], [], "nan is not a number"),
        (["--prompt=a", "--system=b"], [], "--system needs --chat"),
        (["--prompt=a"], ["infer.placement=[6]"], "the layers are 0 to 5"),
        (["--prompt=a"], ["infer.placement=replicate"], "cannot be replicated"),
        (["--prompt=a"], ["node=[{count=2, memory='30MB'}]"], "MB more memory"),
        (["--prompt=a"], ["model.source=m/model.onnx"], "is no folder with a language model"),
    ],
)
def test_bad_input_is_refused_with_its_cause(covey, words, keys, cause):
    write_decoder("m")
    assert cause in generate(covey, *words, keys=keys, status=2).errors


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("tokenizer.json", "{", "cannot read the tokenizer"),
        ("tokenizer_config.json", None, "tokenizer_config.json is missing"),
        ("genai_config.json", "[1", "genai_config.json is damaged"),
        ("genai_config.json", json.dumps({"model": {"vocab_size": -1}}), "vocab_size as -1"),
        ("model.onnx", None, "model.onnx is missing"),
        ("model.onnx.data", "short", "is too short"),
    ],
)
def test_a_damaged_folder_is_refused_with_its_cause(covey, file, content, cause):
    write_decoder("m")
    Path("m", file).write_text(content) if content else Path("m", file).unlink()
    assert cause in generate(covey, "--prompt=a", status=2).errors


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_no_part_of_the_prompt(covey, encoding):
    write_decoder("m")
    Path("prompt").write_text("café", encoding)
    keys, words = ["model.source=m"], ["generate", "--json", "--max-tokens=1"]
    piped = covey.start(*words, keys=keys, before=["sh", "-c", 'exec "$@" < prompt', "sh"])
    given = covey.start(*words, "--prompt=café", keys=keys)
    assert piped.wait().summary["prompt_tokens"] == given.wait().summary["prompt_tokens"]


def test_serve_tells_a_hub_name_of_convert(covey):
    assert "covey convert" in covey.start("serve", keys=["model.source=some/name"]).wait(2).errors
