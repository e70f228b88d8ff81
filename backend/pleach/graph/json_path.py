"""Paths into JSON, such as `$.items[0].name`, `$['odd key']` and `$.items[*].id`."""

import re
from typing import Any

_STEP = re.compile(r"""\.([\w@-]+)|\[(-?\d+)\]|\[['"](.*?)['"]\]|(\[\*\])""")


def json_path(text: str) -> str:
    if not re.fullmatch(rf"\$(?:{_STEP.pattern})*", text):
        raise ValueError("write it like `$.items[0].name`")
    return text


def extract(path: str, value: Any) -> Any:
    """The part of `value` at `path`, or None if there is none."""
    for step in _STEP.finditer(path):
        key, index, quoted, every = step.groups()
        if every:
            rest = path[step.end() :]
            return [extract(rest, item) for item in value] if isinstance(value, list) else None
        if isinstance(value, list) and re.fullmatch(r"-?\d+", place := index or key or ""):
            value = value[int(place)] if -len(value) <= int(place) < len(value) else None
        else:
            value = value.get(key or quoted) if isinstance(value, dict) else None
    return value
