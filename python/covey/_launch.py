"""What `covey train` and `covey node` tell the script that they start."""

import os
import sys
from pathlib import Path

from covey import _native
from covey._errors import InputError


def number(variable: str) -> int | None:
    text = os.environ.get(variable, "")
    if not text:
        return None
    if not text.isdecimal():
        raise InputError(f"{variable} must be a whole number, not {text!r}")
    return int(text)


def options(
    join: str | None, name: str | None, tls: str | os.PathLike[str] | None
) -> _native.Options | None:
    """The arguments take precedence over the environment. None if neither names a job."""
    launched_for = os.environ.get("COVEY_JOIN", "")
    if not join and not launched_for:
        return None
    inherited = os.environ if join in (None, "", launched_for) else {}
    chosen = _native.Options()
    chosen.address = join or launched_for
    chosen.name = name or inherited.get("COVEY_NAME", "")
    chosen.tls = os.fspath(tls or inherited.get("COVEY_TLS", ""))
    chosen.rank = number("COVEY_RANK") if inherited else None
    chosen.lingers = bool(inherited)
    # The site's own rules hold for whichever job the script joins.
    required = os.environ.get("COVEY_REQUIRE")
    chosen.required = [required] if required else []
    chosen.sent_log = os.environ.get("COVEY_SENT_LOG", "")
    # The coordinator's own workers save their state in the run's folder.
    if not inherited.get("COVEY_LAUNCHED"):
        chosen.state = inherited.get("COVEY_STATE") or _state_folder()
    chosen.warn = lambda text: print(f"covey: {text}", file=sys.stderr, flush=True)
    return chosen


def _state_folder() -> str:
    return str(Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "covey")
