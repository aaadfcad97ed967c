"""Runs the benchmarks that are named, or all of them."""

import argparse
import importlib
import pkgutil
import sys

from bench import suites
from bench.needs import Unavailable

PEERS = ("rivals", "resnet", "launch", "bulk", "rounds")


def main() -> int:
    modules = {
        found.name: importlib.import_module(f"bench.suites.{found.name}")
        for found in pkgutil.iter_modules(suites.__path__)
    }
    listing = "\n".join(f"  {name:12}{module.__doc__}" for name, module in modules.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        epilog=f"benchmarks:\n{listing}\n  peers       Short for: {' '.join(PEERS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all, which takes hours")
    given = parser.parse_args().names or list(modules)
    names = [each for name in given for each in (PEERS if name == "peers" else [name])]
    if unknown := [name for name in names if name not in modules]:
        parser.error(f"no benchmark {unknown[0]}; there are {', '.join(modules)}")

    skipped = False
    for name in names:
        print(f"\n## {name}", flush=True)
        try:
            modules[name].run()
        except Unavailable as reason:
            print(f"skipped: {reason}")
            skipped = True
    return int(skipped)


if __name__ == "__main__":
    sys.exit(main())
