"""Rich's consoles, for styles and live pictures."""

from functools import cache

from rich.console import Console

from pleach.cli.streams import stream_of


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit instead, from the middle of a step.


def console(stderr: bool = False) -> Console:
    return _console(stderr)  # The cache would tell `console()` from `console(False)`.


@cache
def _console(stderr: bool) -> Console:
    is_terminal = stream_of(stderr).isatty()
    return _Console(
        stderr=stderr, force_terminal=is_terminal, markup=False, emoji=False, highlight=False
    )
