"""Gathers, once a command has ended, the reports of a Maven wrapper that no shim saw start."""

from .call import Call
from .maven import files, record


def run(call: Call) -> None:
    call.status = 0
    if any((call.probe / "reports").glob("maven-*")):
        return
    start = (call.probe / "request.json").stat().st_mtime_ns
    reports = files(call.root, r"TEST-.*\.xml")
    fresh = [p for p in reports if p.stat().st_mtime_ns > start and p.parent.match("*-reports")]
    if fresh:
        call.begin("maven")
        record(call, fresh)
