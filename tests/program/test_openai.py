"""covey serve with a language model, through OpenAI's own client."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai
import pytest
import tritonclient.http as triton
from decoders import CONTEXT, chat_tokens, text_of, tokens_of, write_decoder
from tritonclient.utils import np_to_triton_dtype

HELLO = [{"role": "user", "content": "Héllo 👋"}]


def serve(covey, *keys, key="none"):
    usual = ["model.source=m", "serve.listen=127.0.0.1:0", "cluster.workers=2"]
    usual = [each for each in usual if "workers" not in each or not any("node=" in k for k in keys)]
    run = covey.start("serve", keys=[*usual, "infer.placement=even", *keys])
    address = run.says(r'Serving "m" at (http://\S+)')[1]
    return openai.OpenAI(base_url=f"{address}/v1", api_key=key, max_retries=0, timeout=60)


def complete(client, prompt, **settings):
    return client.completions.create(model="m", prompt=prompt, **{"temperature": 0, **settings})


def chat(client, messages, **settings):
    settings = {"temperature": 0, "max_tokens": 20, **settings}
    return client.chat.completions.create(model="m", messages=messages, **settings)


def test_whole_and_streamed_answers_are_the_uncut_models(covey):
    uncut, client = write_decoder("m"), serve(covey)
    assert [model.id for model in client.models.list()] == [client.models.retrieve("m").id] == ["m"]
    expected = text_of(uncut.greedy(chat_tokens(HELLO), 20))
    whole = chat(client, HELLO)
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == (
        expected,
        "length",
    )
    assert (whole.usage.prompt_tokens, whole.usage.completion_tokens) == (
        len(chat_tokens(HELLO)),
        20,
    )

    *chunks, last = chat(client, HELLO, stream=True, stream_options={"include_usage": True})
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["", *expected, None]
    assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == (
        "assistant",
        "length",
    )
    assert (last.choices, last.usage.total_tokens) == ([], whole.usage.total_tokens)

    texts = [text_of(uncut.greedy(tokens_of(prompt), 16)) for prompt in ("one", "two")]
    assert [choice.text for choice in complete(client, ["one", "two"]).choices] == texts
    streamed = complete(client, tokens_of("one"), stream=True)
    assert "".join(chunk.choices[0].text for chunk in streamed) == texts[0]


def test_stops_and_seeds(covey):
    text, client = text_of(write_decoder("m").greedy(tokens_of("go"), 16)), serve(covey)
    stop = text[8:11]
    for stream in (False, True):
        answer = complete(client, "go", stop=["never", stop], stream=stream)
        choices = [chunk.choices[0] for chunk in (answer if stream else [answer])]
        assert "".join(choice.text for choice in choices) == text[: text.index(stop)]
        assert choices[-1].finish_reason == "stop"
    first, again, other = (complete(client, "go", temperature=2, seed=seed) for seed in (-5, -5, 9))
    assert first.choices[0].text == again.choices[0].text != other.choices[0].text
    assert len({choice.text for choice in complete(client, "go", temperature=2, n=3).choices}) == 3


@pytest.mark.parametrize("form", ["builder", "optimum"])
def test_more_callers_than_slots_each_get_their_own_answer(covey, form):
    uncut, client = write_decoder("m", form), serve(covey)
    prompts = [f"caller {'x' * 13 * number}" for number in range(10)]
    with ThreadPoolExecutor(len(prompts)) as pool:
        answers = list(pool.map(lambda prompt: complete(client, prompt, max_tokens=60), prompts))
    for prompt, answer in zip(prompts, answers, strict=True):
        assert answer.choices[0].text == text_of(uncut.greedy(tokens_of(prompt), 60))


@pytest.mark.parametrize("form", ["builder", "optimum"])
def test_a_conversations_earlier_turns_are_not_computed_again(covey, form):
    uncut, client = write_decoder("m", form), serve(covey)
    first = chat(client, HELLO)
    chat(client, [{"role": "user", "content": "Someone else"}])
    reply = {"role": "assistant", "content": first.choices[0].message.content}
    talk = [*HELLO, reply, {"role": "user", "content": [{"type": "text", "text": "More"}]}]
    expected = uncut.greedy(chat_tokens([*HELLO, reply, {"role": "user", "content": "More"}]), 20)
    for cached in (first.usage.total_tokens - 1, len(chat_tokens(talk[:2])) - 11 + 22 - 2):
        second = chat(client, talk)
        assert second.usage.prompt_tokens_details.cached_tokens == cached
        assert second.choices[0].message.content == text_of(expected)


@pytest.mark.parametrize("stream", [False, True])
def test_a_caller_that_hangs_up_frees_its_sequence(covey, stream):
    write_decoder("m")
    client = serve(covey, "generate.concurrency=1", "node=[{slowdown=100}]")
    body = json.dumps(
        {"prompt": "the start", "max_tokens": 400, "temperature": 0, "stream": stream}
    )
    with socket.create_connection((client.base_url.host, client.base_url.port)) as caller:
        head = f"POST /v1/completions HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n"
        caller.sendall((head + body).encode())
        # It has the only slot once another caller has to wait.
        with pytest.raises(openai.APITimeoutError):
            while complete(client.with_options(timeout=0.7), "a", max_tokens=1):
                pass
    whole = text_of(write_decoder("same").greedy(tokens_of("the start"), 400))
    usage = complete(client, "the start" + whole[:399], max_tokens=1).usage
    assert usage.prompt_tokens_details.cached_tokens < 390


def test_errors_have_openais_shape(covey, monkeypatch):
    write_decoder("m")
    monkeypatch.setenv("COVEY_TOKEN", "secret")
    client = serve(covey, key="secret")
    for settings, status, param, code in [
        ({"prompt": "a" * CONTEXT}, 400, "prompt", "context_length_exceeded"),
        ({"prompt": "a" * 10**6, "stream": True}, 400, "prompt", "context_length_exceeded"),
        ({"model": "other"}, 404, "model", "model_not_found"),
        ({"temperature": 3}, 400, "temperature", None),
        ({"max_tokens": 0}, 400, "max_tokens", None),
        ({"stop": [""]}, 400, "stop", None),
        ({"prompt": [1, 259]}, 400, None, None),
        ({"prompt": ""}, 400, None, None),
        ({"presence_penalty": 1}, 400, "presence_penalty", "unsupported_parameter"),
        ({"extra_body": {"temprature": 1}}, 400, None, "unknown_parameter"),
        ({"extra_headers": {"Authorization": "Bearer wrong"}}, 401, None, "invalid_api_key"),
    ]:
        with pytest.raises(openai.APIStatusError) as caught:
            client.completions.create(**{"model": "m", "prompt": "a", **settings})
        assert (caught.value.status_code, caught.value.param, caught.value.code) == (
            status,
            param,
            code,
        )
    with pytest.raises(openai.BadRequestError, match="NUL"):
        chat(client, [{"role": "user", "content": "a\0b"}])
    with pytest.raises(openai.BadRequestError, match="role"):
        chat(client, [{"role": "robot", "content": "a"}])
    assert complete(client, "a", presence_penalty=0, user="me", logprobs=None).choices[0].text


@pytest.mark.parametrize("form", ["builder", "optimum"])
def test_clients_that_send_the_whole_cache_still_get_every_output(covey, form):
    uncut, client = write_decoder("m", form), serve(covey)
    _, *pasts = uncut.session.run(None, uncut.feed(tokens_of("before")))
    feed = uncut.feed(tokens_of("now"), 6, pasts)
    inputs = [triton.InferInput(n, x.shape, np_to_triton_dtype(x.dtype)) for n, x in feed.items()]
    for given, values in zip(inputs, feed.values(), strict=True):
        given.set_data_from_numpy(values)
    answer = triton.InferenceServerClient(client.base_url.netloc.decode()).infer("model", inputs)
    for port, expected in zip(
        uncut.session.get_outputs(), uncut.session.run(None, feed), strict=True
    ):
        np.testing.assert_allclose(answer.as_numpy(port.name), expected, atol=1e-3)


def test_a_folder_that_cannot_generate_is_still_served_on_tensors(covey):
    write_decoder("m")
    Path("m/tokenizer.json").unlink()
    server = covey.serve("model.source=m")
    assert server.metadata["inputs"][0]["name"] == "input_ids"
    assert "without OpenAI's routes" in server.process.errors
