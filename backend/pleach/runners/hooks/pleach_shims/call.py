"""One start of a shimmed program: what was asked, the real program, and the report."""

import json
import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

_COLOUR = re.compile(r"\x1b(\[[\d;]*[mK]|\(B|\]8;.*?\x1b\\)")
_LONGEST_MESSAGE = 1_900


class Call:
    """A shim's module leaves `status` unset to have the program run as it was typed."""

    def __init__(self, program: str, arguments: list[str]) -> None:
        self.program, self.arguments = program, arguments
        self.probe = Path(os.environ["PLEACH_PROBE"])
        self.status: int | None = None
        """The first that was not 0, of the real program's runs."""
        # Without the probe, a runner that a test starts reports nothing.
        self.env = {name: value for name, value in os.environ.items() if name != "PLEACH_PROBE"}
        self._report: Path | None = None
        self._runner = ""

    @cached_property
    def request(self) -> Any:
        return json.loads((self.probe / "request.json").read_bytes())

    @cached_property
    def root(self) -> Path:
        return Path(self.request["root"]).resolve()

    def wanted(self) -> list[Any] | None:
        """This runner's tests in a narrowed run. None if all are to run."""
        only = self.request["only"]
        return [test for test in only if test["runner"] == self._runner] if only else None

    def relative(self, path: str | Path) -> str:
        """From the top of the project, which is itself the empty string."""
        relative = os.path.relpath(os.path.realpath(path), self.root)
        return "" if relative == "." else relative

    def begin(self, runner: str) -> None:
        self._runner = runner
        self._report = self.probe / "reports" / f"{runner}-{time.time_ns()}{os.getpid():08}"
        self._report.touch()

    def withdraw(self) -> None:
        """Leaves the command to be judged by its exit status."""
        if self._report:
            self._report.unlink(missing_ok=True)

    def record(self, **line: object) -> None:
        assert self._report
        with self._report.open("a") as file:
            print(re.sub(r"(?<!\\)\\udc[89a-f].", "?", json.dumps(line)), file=file)

    def test(self, id: str, name: str, status: str, message: str = "", **more: object) -> None:
        message = plain(message).replace(f"{self.root}/", "").strip()
        if len(message) > _LONGEST_MESSAGE:
            half = _LONGEST_MESSAGE // 2
            message = f"{message[:half]}\n[...]\n{message[-half:]}"
        known = {"runner": self._runner, "id": id, "name": name, "status": status}
        self.record(test=known | {"message": message} | more)

    def ask(self, *arguments: str) -> str:
        """What the real program prints, or nothing if it fails."""
        command = [self.program, *arguments]
        done = subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True)
        return "" if done.returncode else done.stdout.decode(errors="surrogateescape")

    def run(self, arguments: Sequence[str]) -> None:
        self._ended(subprocess.call([self.program, *arguments], env=self.env, close_fds=False))

    def as_typed(self) -> int:
        self.env = dict(os.environ)
        self.run(self.arguments)
        return self.status or 0

    def lines(self, arguments: Sequence[str], merged: bool = True) -> Iterator[tuple[str, bool]]:
        """Runs the real program. Each line comes with whether it is from standard error."""
        errors = subprocess.STDOUT if merged else subprocess.PIPE
        command = [self.program, *arguments]
        with subprocess.Popen(
            command, env=self.env, stdout=subprocess.PIPE, stderr=errors, close_fds=False
        ) as process:
            pending = {pipe: b"" for pipe in (process.stdout, process.stderr) if pipe}
            while pending:
                # A server that a test left running may hold the pipes for ever.
                has_ended = process.poll() is not None
                ready = select.select(pending, [], [], 0 if has_ended else 0.2)[0]
                for pipe in ready or ([*pending] if has_ended else []):
                    data = os.read(pipe.fileno(), 1 << 16) if ready else b""
                    *whole, pending[pipe] = (pending[pipe] + data).split(b"\n")
                    if not data:
                        whole += filter(None, [pending.pop(pipe)])
                    for line in whole:
                        yield line.decode(errors="surrogateescape") + "\n", pipe is process.stderr
        self._ended(process.returncode)

    def _ended(self, status: int) -> None:
        self.status = self.status or (128 - status if status < 0 else status)


def show(text: str, is_error: bool = False) -> None:
    stream = (sys.stderr if is_error else sys.stdout).buffer
    stream.write(text.encode(errors="surrogateescape"))
    stream.flush()


def plain(text: str) -> str:
    return _COLOUR.sub("", text)


def source(path: str | Path) -> str:
    try:
        return Path(path).read_text("utf-8", "replace")
    except OSError:
        return ""


def line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.end()) + 1
