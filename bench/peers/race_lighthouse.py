"""The server that gives torchft's workers their quorum: `ORDER`."""

import json
import signal
import sys

from torchft.coordination import LighthouseServer

from bench.tasks.rules import WORKERS

if __name__ == "__main__":
    server = LighthouseServer(json.loads(sys.argv[1])["address"], WORKERS)
    signal.pause()
