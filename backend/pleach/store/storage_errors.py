"""Turns the failures of a disk or a database into errors that a person can act on."""

import re
import sqlite3

from pleach.errors import InputError, PleachError
from pleach.settings.folders import home

_FULL = re.compile(r"(?i)no space left|disk is full|quota exceeded|disk I/O error")


class Damaged(InputError):
    """Part of a project's store is corrupt, and cannot be read."""

    def __init__(self, cause: str) -> None:
        hint = "nothing has been removed; `pleach doctor --verify` says what can be saved, and how"
        super().__init__(cause, hint)


def storage_trouble(error: Exception) -> PleachError:
    if _FULL.search(str(error)):
        hint = f"free some on the disks of the project and of {home()} (`pleach gc` helps); "
        return PleachError(f"there seems to be no space left: {error}", f"{hint}a run then resumes")
    if type(error) is sqlite3.DatabaseError:
        return Damaged(f"the project's database is damaged: {error}")
    return PleachError(str(error), "check the permissions of the project and of PLEACH_HOME")
