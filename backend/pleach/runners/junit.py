"""Reads JUnit XML, in the dialects of the runners that write it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pleach.runners.results import Status

_COLOUR = re.compile(r"(\x1b|&#27;|\[NON-XML-CHAR-0x1B\])\[[\d;]*[mK]")


@dataclass(frozen=True)
class Case:
    """One `<testcase>`. What makes an id of it differs from runner to runner."""

    classname: str
    name: str
    status: Status
    reason: str
    """Why it failed or was skipped, in a line."""
    trace: str
    output: str


def read_junit(xml: bytes) -> list[Case] | None:
    """None if it is no such report, as when its runner died while writing it."""
    from junitparser import JUnitXml, JUnitXmlError

    try:
        return [case for suite in JUnitXml.fromstring(xml) for case in _cases(suite)]
    except (SyntaxError, ValueError, JUnitXmlError):
        return None


def _cases(suite: Any) -> Iterator[Case]:
    from junitparser import Skipped

    for case in suite:
        faults = [result for result in case.result if not isinstance(result, Skipped)]
        status: Status = "failed" if faults else "skipped" if case.result else "passed"
        if status == "passed" and case._elem.get("status") == "disabled":  # CTest's dialect.
            status = "skipped"
        results = faults or case.result
        reason = "\n".join(result.message or "" for result in results)
        trace = "\n".join(result.text or "" for result in results)
        texts = (_COLOUR.sub("", text).strip() for text in (reason, trace, case.system_out or ""))
        yield Case(case.classname or "", case.name or "", status, *texts)
