"""This process's standard output and error."""

import sys
from typing import IO, Any, cast


def stream_of(stderr: bool) -> IO[str]:
    """The real stream, even behind Rich's proxy, set to replace what it cannot encode."""
    stream: Any = sys.stderr if stderr else sys.stdout
    stream = getattr(stream, "rich_proxied_file", stream)
    if stream.errors != "replace":
        stream.reconfigure(errors="replace")
    return cast(IO[str], stream)
