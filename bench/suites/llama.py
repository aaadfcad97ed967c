"""SmolLM2 in four bits on two nodes, beside llama.cpp RPC, on real links of 100 Mbit."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from bench import language, namespaces, report
from bench.needs import Unavailable
from bench.pipelines import ENVIRONMENT
from bench.runs import PROGRAM, ROOT

MBIT = 100
TURNS = 3
STREAMS = (1, 4)
RPC_PORT = 50052


def peer_folder() -> Path:
    folder = os.environ.get("COVEY_LLAMA")
    if not folder:
        raise Unavailable(
            "set COVEY_LLAMA to a folder with llama.cpp's ggml-rpc-server and llama-batched-bench, "
            f"built with GGML_NATIVE and GGML_RPC, and {language.LARGE}.gguf in pure Q4_0"
        )
    return Path(folder)


@contextmanager
def running(lines: Sequence[Sequence[object]]) -> Iterator[None]:
    with ExitStack() as cleanup:
        for line in lines:
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                list(map(str, line)), stdout=quiet, stderr=quiet, env=ENVIRONMENT
            )
            cleanup.callback(process.wait)
            cleanup.callback(process.terminate)
        yield


def place(net: namespaces.Network, host: int) -> list[str]:
    """Each node has a core. The coordinator shares the first node's."""
    return [*net.inside(net.hosts[host]), "taskset", "-c", "1" if host == 2 else "0"]


def node_place(net: namespaces.Network, host: int) -> list[str]:
    """Beside a busy loop, this priority gets a third of the core."""
    return [*place(net, host), "nice", "-n", "3" if host == 2 else "0"]


def llama_rates(net: namespaces.Network, peer: Path, *options: str) -> list[float]:
    servers = [
        [
            *node_place(net, host),
            peer / "ggml-rpc-server",
            "-t",
            1,
            "-H",
            net.addresses[host],
            "-p",
            RPC_PORT,
        ]
        for host in (1, 2)
    ]
    line = [*place(net, 0), peer / "llama-batched-bench", "-m", peer / f"{language.LARGE}.gguf"]
    line += ["--rpc", ",".join(f"{address}:{RPC_PORT}" for address in net.addresses[1:])]
    line += ["-ngl", "99", "-t", "1", "-c", "2048", "--output-format", "jsonl", *options]
    line += ["-npp", str(language.PROMPT_TOKENS), "-ntg", str(language.NEW_TOKENS)]
    line += ["-npl", ",".join(map(str, STREAMS * TURNS))]
    with running(servers):
        for host in (1, 2):
            while str(RPC_PORT) not in net.do(net.hosts[host], "ss -ltn"):
                continue
        output = subprocess.check_output(list(map(str, line)), stderr=subprocess.DEVNULL, text=True)
    rows = [json.loads(row) for row in output.splitlines() if row.startswith("{")]
    return [median(row["speed_tg"] for row in rows if row["pl"] == count) for count in STREAMS]


def covey_rate(streams: int) -> None:
    """Runs on the coordinator's host, since only that reaches the server."""
    model = language.endless(language.folder(language.LARGE, 4))
    job = {"model.source": str(model), "generate.concurrency": streams, "cluster.workers": 2}
    job |= {
        "cluster.launch": "join",
        "cluster.listen": namespaces.ADDRESS,
        "cluster.insecure": True,
    }
    with language.server(job) as server:
        print(json.dumps([median(server.rate(streams) for _ in range(TURNS)), server.layers()]))


def covey_rates(net: namespaces.Network) -> list[tuple[float, str]]:
    nodes = [
        [*node_place(net, host), PROGRAM, "node", "--join", namespaces.ADDRESS, "--stay"]
        for host in (1, 2)
    ]
    line = [*place(net, 0), sys.executable, "-m", __name__]
    with running(nodes):
        return [
            json.loads(subprocess.check_output([*line, str(count)], cwd=ROOT)) for count in STREAMS
        ]


def run() -> None:
    peer = peer_folder()
    rows = []
    with namespaces.network(2) as net:
        net.shape(MBIT)
        for kind, rivals in (
            ("equal", []),
            ("unequal", [["taskset", "-c", 1, "sha256sum", "/dev/zero"]]),
        ):
            with running(rivals):
                theirs, ours = llama_rates(net, peer), covey_rates(net)
            for count, their_rate, (rate, layers) in zip(STREAMS, theirs, ours, strict=True):
                rows.append((kind, count, their_rate, rate, layers, rate / their_rate))
    report.table(
        f"{language.LARGE}: tokens a second, medians of {TURNS} turns",
        ["Nodes", "Streams", "llama.cpp RPC", "covey", "Its layers", "Times"],
        rows,
    )
    report.target(
        "least times llama.cpp, on equal nodes", min(row[-1] for row in rows[:2]), least=1
    )
    report.target(
        "least times llama.cpp, on unequal nodes", min(row[-1] for row in rows[2:]), least=1.5
    )


if __name__ == "__main__":
    covey_rate(int(sys.argv[1]))
