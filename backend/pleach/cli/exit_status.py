"""Turns errors into messages and exit statuses."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pleach.errors import InputError, NeedsPerson, PleachError


@contextmanager
def exiting_on_errors() -> Iterator[None]:
    try:
        yield
    except (PleachError, OSError, sqlite3.Error) as error:
        from pleach.cli.terminal import print_error
        from pleach.store.storage_errors import storage_trouble

        told = error if isinstance(error, PleachError) else storage_trouble(error)
        print_error(told)
        sys.exit(2 if isinstance(told, InputError) else 3 if isinstance(told, NeedsPerson) else 1)
