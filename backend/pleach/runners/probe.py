"""Runs a command so that whichever test runners it starts report each test."""

import io
import json
import tarfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

from pleach.runners.results import TestReport, TestResult
from pleach_sandbox import FileError, Sandbox

HOOKS = Path(__file__).with_name("hooks")
"""The sandbox must be able to read it."""

_FAMILIES: Sequence["Family"] = ()


class Family(Protocol):
    """A module that knows the runners of one language or build tool."""

    def exports(self, hooks: Path) -> str:
        """Shell code that makes its runners load their hooks. `$PLEACH_PROBE` is set."""

    def read(self, reports: Mapping[str, bytes], root: Path) -> TestReport:
        """Of the files in `$PLEACH_PROBE/reports`, by path, it reads its own."""


@dataclass
class Probe:
    """One run of a command in a sandbox, with what makes its runners report."""

    command: str
    """To run in place of the one that was given."""
    env: dict[str, str]
    _sandbox: Sandbox

    async def report(self) -> TestReport:
        """Once the command has ended."""
        folder, reports = self.env["PLEACH_PROBE"], {}
        await self._sandbox.run(["tar", "-czf", "reports.tgz", "-C", "reports", "."], cwd=folder)
        with suppress(FileError, tarfile.TarError):
            packed = io.BytesIO(await self._sandbox.read(f"{folder}/reports.tgz"))
            with tarfile.open(fileobj=packed) as archive:
                for member in filter(tarfile.TarInfo.isfile, archive):
                    if file := archive.extractfile(member):
                        reports[member.name.removeprefix("./")] = file.read()
        return TestReport.merged(each.read(reports, self._sandbox.path) for each in _FAMILIES)


@asynccontextmanager
async def probing(
    sandbox: Sandbox, command: str, only: Sequence[TestResult] = (), watched: Sequence[str] = ()
) -> AsyncIterator[Probe]:
    """With `only`, runners leave out the other tests, as far as they can.

    Coverage is measured for the files in `watched`, where the project's environment can.
    """
    made = await sandbox.run('d=$(mktemp -d) && mkdir "$d/reports" && printf %s "$d"')
    folder = made.stdout
    request = {"root": str(sandbox.path), "only": [*map(asdict, only)], "watched": [*watched]}
    await sandbox.write(f"{folder}/request.json", json.dumps(request).encode())
    exports = "".join(f"{each.exports(HOOKS)}; " for each in _FAMILIES)
    yield Probe(f"{exports}{command}", {"PLEACH_PROBE": folder}, sandbox)
    await sandbox.run(["rm", "-rf", folder])  # With no sandbox, it is in the user's /tmp.
