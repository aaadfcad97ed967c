"""Prints Hugging Face's tokens for each prompt, and how ONNX Runtime goes on from them."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from transformers import AutoTokenizer


def greedy(session: Any, settings: dict[str, Any], prompt: list[int], count: int) -> list[int]:
    sizes = settings["decoder"]
    empty = np.zeros((1, sizes["num_key_value_heads"], 0, sizes["head_size"]), np.float32)
    feed = {port.name: empty for port in session.get_inputs()}
    names = [port.name.replace("present", "past_key_values") for port in session.get_outputs()]
    made: list[int] = []
    while len(made) < count:
        feed["input_ids"] = np.array([made[-1:] or prompt])
        feed["attention_mask"] = np.ones((1, len(prompt) + len(made)), np.int64)
        feed.update(zip(names, session.run(None, feed), strict=True))
        token = int(feed.pop("logits")[0, -1].argmax())
        if token == settings["eos_token_id"]:
            break
        made.append(token)
    return made


def main(name: str, folder: str, prompts: str, count: str) -> None:
    words = AutoTokenizer.from_pretrained(name)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(Path(folder, "model.onnx"), options)
    settings = json.loads(Path(folder, "genai_config.json").read_text())["model"]
    answers = []
    for text, is_chat in json.loads(prompts):
        chat: Any = words.apply_chat_template(
            [{"role": "user", "content": text}], add_generation_prompt=True
        )
        prompt = chat["input_ids"] if is_chat else words.encode(text)
        answers.append([prompt, greedy(session, settings, prompt, int(count))])
    print(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
