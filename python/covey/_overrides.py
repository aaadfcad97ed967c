"""Python values as the `KEY=VALUE` of `--set`."""

import json
import numbers
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from covey._errors import InputError


def overrides(keys: Mapping[str, Any]) -> list[str]:
    """Tables may be nested, or named in a key before `.` or `__`."""
    found: dict[str, str] = {}
    for key, value in _flattened(keys, ""):
        if key in found:
            raise InputError(f"{key} is given twice")
        found[key] = _toml(value, key)
    return [f"{key}={value}" for key, value in found.items()]


def _flattened(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = prefix + ".".join(map(_key, re.split(r"\.|__", str(name))))
        if isinstance(value, Mapping) and value:
            yield from _flattened(value, key + ".")
        else:
            yield key, value


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _text(name)


def _text(text: str) -> str:
    """TOML's escapes are JSON's, but it also forbids a plain DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _toml(value: Any, key: str) -> str:
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays.
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Real):
        return repr(int(value) if isinstance(value, numbers.Integral) else float(value))
    if isinstance(value, str | os.PathLike):
        return _text(os.fsdecode(value))
    if isinstance(value, Mapping):
        pairs = (f"{_key(str(name))}={_toml(value[name], f'{key}.{name}')}" for name in value)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return "[" + ", ".join(_toml(each, key) for each in value) + "]"
    raise InputError(f"{key} must be a number, text, a path, a bool, a list or a dict: {value!r}")
