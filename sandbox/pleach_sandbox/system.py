"""What every sandbox needs of this machine: the system's folders, a Python and a shell."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from pleach_sandbox.policy import SandboxError

_LINUX = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"),
    *("/nix/store", "/snap", "/run/current-system", "/sys/devices/system/cpu"),
)
# Not all of /System, since the user's files are also under /System/Volumes/Data.
_MACOS = (
    *("/usr", "/bin", "/sbin", "/etc", "/opt", "/nix/store", "/run/current-system"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java"),
    *("/Library/Perl", "/Library/Ruby", "/Library/Preferences/com.apple.dt.Xcode.plist"),
    *("/var/db/dyld", "/var/db/timezone", "/var/select"),
)
SYSTEM = [Path(folder) for folder in (_MACOS if sys.platform == "darwin" else _LINUX)]

PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
"""Not the virtualenv's, which is out of sight inside."""


def python_files() -> list[Path]:
    prefixes = {Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
    # The last three are where a framework build for macOS keeps the real interpreter.
    parts = ("lib", "lib64", "Python", "Python3", "Resources")
    return [Path(PYTHON), *(prefix / part for prefix in prefixes for part in parts)]


def physical_memory() -> int:
    if sys.platform == "win32":
        return sys.maxsize  # Memory is not watched there.
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def shell(env: Mapping[str, str]) -> str:
    if sys.platform == "win32":
        return str(git_bash(env))
    return "bash" if shutil.which("bash", path=env.get("PATH")) else "sh"


def git_bash(env: Mapping[str, str]) -> Path:
    """Found by way of Git, since the `bash.exe` on PATH is usually WSL's, in another system."""
    on_path = [Path(folder) for folder in env.get("PATH", "").split(os.pathsep)]
    # git.exe is in cmd, bin or mingw64/bin.
    roots = [
        root
        for folder in on_path
        if folder.is_absolute() and (folder / "git.exe").is_file()
        for root in folder.parents[:2]
    ]
    usual = {"PROGRAMFILES": "Git", "LOCALAPPDATA": "Programs/Git"}
    roots += (Path(env[variable], place) for variable, place in usual.items() if variable in env)
    for root in roots:
        if (root / "bin/bash.exe").is_file() and (root / "cmd/git.exe").is_file():
            return root / "bin/bash.exe"
    raise SandboxError(
        "commands run in Git Bash on Windows, and it was not found",
        "install Git for Windows (`winget install Git.Git`), and open a new terminal",
    )
