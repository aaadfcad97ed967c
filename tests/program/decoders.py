"""Tiny language models with random weights, in the forms that the two exporters write."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

LAYERS, WIDTH, HEADS, HEAD, CONTEXT = 6, 64, 4, 16, 512
SPECIAL = ["<|pad|>", "<|start|>", "<|end|>"]
VOCABULARY = len(SPECIAL) + 256
TEMPLATE = (
    "{% for m in messages %}{{ '<|start|>' + m['role'] + '\\n' + m['content'] + '<|end|>' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|start|>assistant\\n' }}{% endif %}"
)


def tokens_of(text):
    return [len(SPECIAL) + byte for byte in text.encode()]


def text_of(tokens):
    return bytes(token - len(SPECIAL) for token in tokens if token >= len(SPECIAL)).decode()


def chat_tokens(messages):
    turns = ([1, *tokens_of(f"{m['role']}\n{m['content']}"), 2] for m in messages)
    return [token for turn in turns for token in turn] + [1, *tokens_of("assistant\n")]


def write_tokenizer(folder):
    """A token for each byte, in GPT-2's spelling."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = iter(range(256, 512))
    names = SPECIAL + [chr(byte if byte in shown else next(hidden)) for byte in range(256)]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
    tokenizer = {
        "added_tokens": [
            {"id": at, "content": name, "special": True, **flags} for at, name in enumerate(SPECIAL)
        ],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": {n: at for at, n in enumerate(names)}, "merges": []},
    }
    settings = {"tokenizer_class": "GPT2Tokenizer", "chat_template": TEMPLATE}
    settings |= {"bos_token": SPECIAL[1], "eos_token": SPECIAL[2], "unk_token": SPECIAL[0]}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


class Graph:
    def __init__(self, bits):
        self.bits, self.nodes, self.weights = bits, [], []
        self.random = np.random.default_rng(0)

    def constant(self, values):
        self.weights.append(numpy_helper.from_array(np.asarray(values), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def noise(self, *shape, scale=1.0):
        return (scale * self.random.standard_normal(shape)).astype(np.float32)

    def add(self, kind, *inputs, outputs=None, **attributes):
        outputs = outputs or [f"t{len(self.nodes)}"]
        domain = "com.microsoft" if kind in ("MatMulNBits", "GroupQueryAttention") else ""
        self.nodes.append(helper.make_node(kind, inputs, outputs, domain=domain, **attributes))
        return outputs[0]

    def project(self, x, wide=WIDTH, narrow=WIDTH):
        if self.bits == 32:
            return self.add("MatMul", x, self.constant(self.noise(narrow, wide, scale=0.2)))
        packed = self.random.integers(0, 256, (wide, narrow // 32, 16), np.uint8)
        scales = self.noise(wide, narrow // 32, scale=0.04)
        sizes = {"K": narrow, "N": wide, "bits": 4, "block_size": 32, "accuracy_level": 4}
        return self.add("MatMulNBits", x, self.constant(packed), self.constant(scales), **sizes)

    def norm(self, x):
        return self.add("LayerNormalization", x, self.constant(np.ones(WIDTH, np.float32)))

    def length(self, x, axis):
        return self.add("Gather", self.add("Shape", x), self.constant(axis))


def fused_attention(graph):
    """As onnxruntime-genai's builder has it."""
    lengths = graph.add("ReduceSum", "attention_mask", graph.constant([1]), keepdims=0)
    last = graph.add("Cast", graph.add("Sub", lengths, graph.constant(1)), to=TensorProto.INT32)
    total = graph.add("Cast", graph.length("attention_mask", 1), to=TensorProto.INT32)
    angles = np.outer(np.arange(CONTEXT), 0.7 ** np.arange(HEAD // 2)).astype(np.float32)
    tables = graph.constant(np.cos(angles)), graph.constant(np.sin(angles))

    def attend(x, pasts, presents):
        return graph.add(
            "GroupQueryAttention",
            *(graph.project(x, 3 * WIDTH), "", "", *pasts, last, total, *tables),
            outputs=[f"attention of {x}", *presents],
            num_heads=HEADS,
            kv_num_heads=HEADS,
            do_rotary=1,
        )

    return attend


def plain_attention(graph, embedded):
    """As Optimum has it, with a mask from the shapes of the first layer's tensors."""
    past = graph.length("past_key_values.0.key", 2)
    total, one = graph.add("Add", past, graph.length(embedded, 1)), graph.constant(1)
    rows = graph.add("Unsqueeze", graph.add("Range", past, total, one), graph.constant([1]))
    is_later = graph.add("Less", rows, graph.add("Range", graph.constant(0), total, one))
    mask = graph.add("Where", is_later, *map(graph.constant, np.float32([-1e9, 0])))

    def heads(x):
        split = graph.add("Reshape", graph.project(x), graph.constant([0, 0, HEADS, HEAD]))
        return graph.add("Transpose", split, perm=[0, 2, 1, 3])

    def attend(x, pasts, presents):
        keys, values = (
            graph.add("Concat", past, heads(x), axis=2, outputs=[present])
            for past, present in zip(pasts, presents, strict=True)
        )
        scores = graph.add("MatMul", heads(x), graph.add("Transpose", keys, perm=[0, 1, 3, 2]))
        scores = graph.add("Mul", scores, graph.constant(np.float32(HEAD**-0.5)))
        mixed = graph.add("MatMul", graph.add("Softmax", graph.add("Add", scores, mask)), values)
        joined = graph.add("Transpose", mixed, perm=[0, 2, 1, 3])
        return graph.add("Reshape", joined, graph.add("Shape", x))

    return attend


def write_decoder(folder, form="builder", bits=32, inner=128, end_token=2):
    """It says only small letters and spaces, and so never an end token that is special."""
    graph = Graph(bits)
    x = graph.add("Gather", graph.constant(graph.noise(VOCABULARY, WIDTH)), "input_ids")
    counted = ["input_ids", "attention_mask"]
    if form == "optimum":
        counted.append("position_ids")
        places = graph.add("Gather", graph.constant(graph.noise(CONTEXT, WIDTH)), "position_ids")
        x = graph.add("Add", x, places)
    attend = fused_attention(graph) if form == "builder" else plain_attention(graph, x)
    port = helper.make_tensor_value_info
    inputs = [port(name, TensorProto.INT64, ["batch", f"{name} length"]) for name in counted]
    outputs = [port("logits", TensorProto.FLOAT, ["batch", "length", VOCABULARY])]
    for layer in range(LAYERS):
        pasts = [f"past_key_values.{layer}.{part}" for part in ("key", "value")]
        presents = [f"present.{layer}.{part}" for part in ("key", "value")]
        inputs += [port(n, TensorProto.FLOAT, ["batch", HEADS, "past", HEAD]) for n in pasts]
        outputs += [port(n, TensorProto.FLOAT, ["batch", HEADS, "all", HEAD]) for n in presents]
        x = graph.add("Add", x, graph.project(attend(graph.norm(x), pasts, presents)))
        hidden = graph.add("Tanh", graph.project(graph.norm(x), inner))
        x = graph.add("Add", x, graph.project(hidden, WIDTH, inner))
    bias = np.full(VOCABULARY, -1e4, np.float32)
    bias[tokens_of("abcdefghijklmnopqrstuvwxyz ")] = 0
    scores = graph.project(graph.norm(x), VOCABULARY)
    graph.add("Add", scores, graph.constant(bias), outputs=["logits"])

    folder = Path(folder)
    folder.mkdir()
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    whole = helper.make_graph(graph.nodes, "decoder", inputs, outputs, graph.weights)
    model = helper.make_model(whole, opset_imports=opsets, ir_version=8)
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="model.onnx.data")
    write_tokenizer(folder)
    common = {"vocab_size": VOCABULARY, "eos_token_id": [end_token]}
    sizes = {"hidden_size": WIDTH, "num_attention_heads": HEADS}
    if form == "builder":
        settings = {"model": {**common, "context_length": CONTEXT, "decoder": sizes}}
        (folder / "genai_config.json").write_text(json.dumps(settings))
    else:
        settings = {**common, **sizes, "max_position_embeddings": CONTEXT}
        (folder / "config.json").write_text(json.dumps(settings))
    return Uncut(folder)


class Uncut:
    """The whole model in ONNX Runtime."""

    def __init__(self, folder):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options)

    def feed(self, tokens, start=0, pasts=None):
        names = [port.name for port in self.session.get_inputs()]
        pasts = iter(pasts or [np.zeros((1, HEADS, 0, HEAD), np.float32)] * 2 * LAYERS)
        own = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, start + len(tokens)), np.int64),
            "position_ids": np.arange(start, start + len(tokens))[None],
        }
        return {name: own[name] if name in own else next(pasts) for name in names}

    def greedy(self, prompt, count):
        logits, *pasts = self.session.run(None, self.feed(prompt))
        made = [int(logits[0, -1].argmax())]
        while len(made) < count:
            feed = self.feed(made[-1:], len(prompt) + len(made) - 1, pasts)
            logits, *pasts = self.session.run(None, feed)
            made.append(int(logits[0, -1].argmax()))
        return made
