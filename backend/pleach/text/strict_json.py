"""JSON that any program can read, whatever a run has put in it."""

import json
from functools import partial
from typing import Any

from msgspec import to_builtins


def strict_json(value: object, **layout: Any) -> str:
    """Dataclasses and structs become objects. It is ASCII, since file names need not be UTF-8."""
    dumps = partial(json.dumps, default=to_builtins)
    try:
        return dumps(value, allow_nan=False, **layout)
    except ValueError:  # JSON has no infinity or NaN, so they go by their names.
        return strict_json(json.loads(dumps(value), parse_constant=str), **layout)
