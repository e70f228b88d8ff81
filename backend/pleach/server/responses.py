"""JSON that any text can be put in."""

import json
from typing import Any

from fastapi.responses import JSONResponse
from msgspec import to_builtins


class AnyText(JSONResponse):
    """A file's name need not be UTF-8, and the usual encoder then refuses the whole response."""

    def render(self, content: Any) -> bytes:
        return json.dumps(to_builtins(content), separators=(",", ":")).encode()
