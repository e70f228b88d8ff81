"""Reads the complaints of compilers, linters and type checkers from what they print."""

from pathlib import Path

from pleach.runners.results import Diagnostic


def read_diagnostics(command: str, output: str, root: Path) -> list[Diagnostic]:
    """`root` is where the command saw the project."""
    return []
