"""`covey` and `python -m covey`: this process becomes the program that the package holds."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from covey import _convert


def main() -> NoReturn:
    if sys.argv[1:2] == ["convert"]:
        sys.exit(_convert.main(sys.argv[2:]))
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = Path(__file__).parent / "bin/covey"
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
