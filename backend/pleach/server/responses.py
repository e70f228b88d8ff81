"""The JSON response for reports, which may hold any value that a step gave."""

from typing import Any

from fastapi.responses import JSONResponse
from msgspec import to_builtins

from pleach.text.strict_json import strict_json


class StrictJson(JSONResponse):
    """A JSON response that can hold any value of a run's.

    The usual encoder refuses it all for one infinity, or one name that is not UTF-8.
    """

    def render(self, content: Any) -> bytes:
        return strict_json(to_builtins(content), separators=(",", ":")).encode()
