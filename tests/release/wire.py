"""Records a release's messages with a proxy on loopback. The `capnp` tool decodes them."""

import re
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from inputs import write_lookup
from program import Process, Program, poll, sets
from stored import FDA, IMPORTED, POINTS, TABLE

SCHEMA = Path(__file__).resolve().parents[2] / "messages/covey.capnp"
BULK, LAST = 1, 2
ENCODINGS = {"control": "packed", "bulk": "binary"}
PORT_MESSAGE_BYTES = 20
# One message is kept for each type with each enumerator, set flag and list that has entries.
TRAITS = r"\b(?:\w*[kK]ind|format|type|channelOrder) = \d+|\w+ = true|\w+ = \[(?!\])"


def convert(how: str, messages: bytes) -> bytes:
    command = ["capnp", "convert", "--short", how, str(SCHEMA), "Envelope"]
    return subprocess.run(command, input=messages, capture_output=True, check=True).stdout


def unpacked_places(packed: bytes) -> Iterator[int]:
    """The positions in a packed message that hold its bytes, rather than tags and counts."""
    at = 0
    while at < len(packed):
        tag, at = packed[at], at + 1
        yield from range(at, at := at + tag.bit_count())
        if tag in (0, 255):
            words, at = packed[at] if tag else 0, at + 1
            yield from range(at, at := at + 8 * words)


def overwrite(lane: str, message: bytes, words: list[str]) -> bytes:
    places = list(unpacked_places(message) if lane == "control" else range(len(message)))
    content, result = bytes(message[at] for at in places), bytearray(message)
    for word in words:
        for match in re.finditer(re.escape(word.encode()), content):
            for at in places[match.start() : match.end()]:
                result[at] = ord("x")
    return bytes(result)


class Recorder:
    def __init__(self, covey: Program) -> None:
        self.covey = covey
        self.opening = b""
        self.messages: dict[tuple[str, bytes], None] = {}
        self.between_nodes: list[socket.socket] = []

    def proxy(self, port: int, sockets: list[socket.socket]) -> int:
        listener = socket.create_server(("127.0.0.1", 0))

        def accept() -> None:
            while True:
                near = listener.accept()[0]
                with suppress(ConnectionRefusedError):
                    far = socket.create_connection(("127.0.0.1", port))
                    sockets.extend((near, far))
                    for ends in ((near, far), (far, near)):
                        threading.Thread(target=self.forward, args=ends, daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        return int(listener.getsockname()[1])

    def forward(self, source: socket.socket, sink: socket.socket) -> None:
        parts = [b"", b""]
        with suppress(OSError), source.makefile("rb") as stream:
            sink.sendall(line := stream.readline())
            self.opening = self.opening or line
            while header := stream.read(4):
                word = int.from_bytes(header, "little")
                body = stream.read(word >> 2)
                parts[word & BULK] += body
                if word & LAST:
                    whole, parts[word & BULK] = parts[word & BULK], b""
                    self.messages["bulk" if word & BULK else "control", whole] = None
                    if not word & BULK and len(whole) == len(body) <= PORT_MESSAGE_BYTES:
                        body = self.divert(body)
                sink.sendall((len(body) << 2 | word & 3).to_bytes(4, "little") + body)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def divert(self, message: bytes) -> bytes:
        """A node that listens is announced under a proxy's port, so its peers are recorded too."""
        text = convert("packed:text", message).decode()
        ready = re.search(r"(?:server|station)Ready = ([1-9]\d*)", text)
        if not ready:
            return message
        port = self.proxy(int(ready[1]), self.between_nodes)
        return convert("text:packed", text.replace(ready[1], str(port)).encode())

    def cut_links_between_nodes(self) -> None:
        while self.between_nodes:
            with suppress(OSError):
                self.between_nodes.pop().shutdown(socket.SHUT_RDWR)

    @contextmanager
    def job(self, words: list[str], nodes: str) -> Iterator[tuple[Process, str]]:
        """Gives the job and its proxy's address. The node `s` is a server."""
        listed = [f"{{name='{n}', role='{'server' if n == 's' else 'worker'}'}}" for n in nodes]
        settings = sets("cluster.launch=join", f"node=[{', '.join(listed)}]")
        allowed = [f"--allow=inputs/{file.name}" for file in self.covey.folder.glob("inputs/*")]
        with self.covey.start(*words, *settings, "-v") as job, ExitStack() as running:
            address = f"127.0.0.1:{self.proxy(int(job.address().split(':')[1]), [])}"
            for name in nodes:
                node = ["node", "--join", address, f"--name={name}", *allowed]
                own = ["--data=inputs/pictures"] if name == "o" else []
                running.enter_context(self.covey.start(*node, *own))
            yield job, address

    def train(self, nodes: str, *settings: str, status: int = 0) -> None:
        job = sets("stop.steps=16", "checkpoint.every=8", *settings)
        with self.job(["train", *job, "--trace=wire.json"], nodes) as (training, _):
            training.finish(status)

    def record_training(self) -> None:
        small = [*POINTS, "model.hidden=[4]"]
        averaged = [*small, "strategy.period=4"]
        for strategy, compress, schedule, optimizer, rates, split in [
            ("fedavg", "none", "sequential", "sgd", "constant", "iid"),
            ("fedavgm", "local-selection", "layerwise", "momentum", "step", "sorted"),
            ("fedadam", "dryden", "ibatch", "nesterov", "cosine", "label"),
            ("sync", "ternary", "dynacomm", "adamw", "constant", "dirichlet"),
        ]:
            self.train(
                "abs",
                *averaged,
                "strategy.servers=2",
                f"strategy.name={strategy}",
                f"strategy.compress={compress}",
                f"strategy.compress_download={compress}",
                f"strategy.schedule={schedule}",
                f"optimizer.name={optimizer}",
                f"optimizer.schedule={rates}",
                f"data.split={split}",
            )
        exact = ["strategy.compress=ternary", "strategy.compress_download=none"]
        self.train("a", *small, "strategy.name=sync", "optimizer.name=sgd", *exact)
        self.train("a", *TABLE, *FDA, "strategy.monitor=sketch")
        (self.covey.folder / "inputs/letters.txt").write_text("synthetic text " * 40)
        text = ["data.source=inputs/letters.txt", "data.length=4", "data.batch=8"]
        self.train("a", "model.source=char-lstm", "model.hidden=[2, 2]", *text)
        pictures = ["data.channels=bgr", "data.augment=['flip', 'crop']", "data.letterbox=true"]
        frozen = ["model.freeze=['conv1', 'layer']", "model.initialise=true", "data.mean=0.5"]
        self.train("o", *IMPORTED, *FDA, *pictures, *frozen)
        self.train("o", "model.source=mlp", "model.hidden=[2]", "data.channels=grey")
        diverging = ["strategy.name=fedavg", "optimizer.name=sgd", "optimizer.rate=1e30"]
        self.train("abs", *averaged, "strategy.servers=2", *diverging, status=1)

    def record_faults(self) -> None:
        compressed = ["strategy.compress=adacomp", "strategy.compress_download=adacomp"]
        endless = ["stop.steps=1000000", "checkpoint.every=8", "network.latency=10ms"]
        job = ["train", *sets(*POINTS, *FDA, *compressed, *endless, "strategy.servers=2")]
        with self.job([*job, "--out=faults"], "abs") as (training, address):
            training.wait_for('"checkpoint"(?s:.*)"checkpoint"')
            self.covey.run("inspect", address)
            with self.covey.start("node", "--join", address, "--name=a") as second:
                second.wait_for("error")
            training.interrupt()
        with self.job([*job, "--out=faults", "--resume"], "abs") as (training, _):
            training.wait_for('"sync"')
            self.cut_links_between_nodes()
            self.wait_for_message("serverLost")

    def record_pipeline(self) -> None:
        model = ["model.source=inputs/net.onnx", "infer.source_node=a"]
        for order in ("rgb", "bgr"):
            job = sets(*model, "infer.input=inputs/pictures", f"infer.channels={order}")
            with self.job(["infer", *job, "--trace=wire.json"], "ab") as (pipeline, _):
                pipeline.finish()
        write_lookup(self.covey.folder / "inputs")
        job = sets("model.source=inputs/lookup.onnx", "infer.input=inputs/keys.npy")
        with self.job(["infer", *job], "a"):
            self.wait_for_message("itemFailure")
        endless = ["infer.input=inputs/items.npy", "infer.repeat=100000", "network.latency=10ms"]
        job = sets(*model, *endless, "infer.placement=[3]")
        with self.job(["infer", *job], "ab") as (pipeline, address):
            pipeline.wait_for('"placement"')
            self.covey.run("inspect", address)
            self.cut_links_between_nodes()
            self.wait_for_message("peerLost")

    def decoded(self) -> list[tuple[str, bytes, str]]:
        messages, found = sorted(self.messages.copy(), key=lambda entry: len(entry[1])), []
        for lane, encoding in ENCODINGS.items():
            bodies = [body for its_lane, body in messages if its_lane == lane]
            texts = convert(f"{encoding}:text", b"".join(bodies)).decode("latin-1").split("\n")[:-1]
            found += [(lane, body, text) for body, text in zip(bodies, texts, strict=True)]
        return found

    def wait_for_message(self, name: str) -> None:
        poll(lambda: any(name in text for *_, text in self.decoded()), lambda: f"no {name} came")

    def store(self, folder: Path, private: list[str]) -> None:
        folder.mkdir()
        (folder / "opening.txt").write_bytes(self.opening)
        by_type: dict[str, list[tuple[str, bytes, set[str]]]] = {}
        for lane, body, text in self.decoded():
            name = re.findall(r"\w+", text.removeprefix("(pipeline"))[0]
            traits = {name, *re.findall(TRAITS, re.sub(r'"(\\.|[^"\\])*"', "", text))}
            by_type.setdefault(name, []).append((lane, body, traits))
        for name, candidates in by_type.items():
            missing = set.union(*(traits for *_, traits in candidates))
            for number in range(1, len(candidates) + 1):
                lane, body, traits = max(candidates, key=lambda one: len(one[2] & missing))
                if traits & missing:
                    file = folder / f"{name}{f'-{number}' if number > 1 else ''}.{lane}"
                    file.write_bytes(overwrite(lane, body, private))
                    missing.difference_update(traits)


def record_wire(covey: Program, folder: Path, private: list[str]) -> None:
    recorder = Recorder(covey)
    recorder.record_training()
    recorder.record_faults()
    recorder.record_pipeline()
    recorder.store(folder, private)
