"""Prints the tokens a second at which onnxruntime-genai decodes on one thread."""

import json
import sys
import time

import onnxruntime_genai as genai


def main(folder: str, prompt_tokens: str, new_tokens: str) -> None:
    config = genai.Config(folder)
    config.overlay(
        json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": 1}}}})
    )
    model = genai.Model(config)
    length = int(prompt_tokens) + int(new_tokens) + 1
    for steps in (8, int(new_tokens)):
        settings = genai.GeneratorParams(model)
        settings.set_search_options(do_sample=False, min_length=length, max_length=length + 1)
        generator = genai.Generator(model, settings)
        generator.append_tokens(list(range(1000, 1000 + int(prompt_tokens))))
        generator.generate_next_token()
        began = time.perf_counter()
        for _ in range(steps):
            generator.generate_next_token()
    print(steps / (time.perf_counter() - began))


if __name__ == "__main__":
    main(*sys.argv[1:])
