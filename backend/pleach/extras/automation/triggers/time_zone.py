"""Finds this machine's time zone."""

import os
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def local_zone() -> tzinfo:
    """The zone with its rules where they can be found, or else today's offset.

    Not `tzlocal`, which caches the zone, and raises for a `TZ` such as `UTC0`.
    """
    named = os.environ.get("TZ", "").removeprefix(":") or "/etc/localtime"
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        if not os.path.isabs(named):
            return ZoneInfo(named)
        with open(named, "rb") as file:
            return ZoneInfo.from_file(file)
    return datetime.now().astimezone().tzinfo or UTC
