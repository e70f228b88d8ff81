"""Gradle, through an init script, which writes the same reports as a shim."""

import shlex
import sys
from pathlib import Path

from pleach.runners.shims import Shimmed, if_project_has

_BUILD_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


def exports(hooks: Path) -> str:
    if sys.platform == "win32":  # Git Bash copies what it is asked to link.
        return ":"
    script = shlex.quote(str(hooks / "gradle/home.sh"))
    return if_project_has(_BUILD_FILES, f'pleach_script={script}; . "$pleach_script"')


read = Shimmed("gradle", "gradle").read
