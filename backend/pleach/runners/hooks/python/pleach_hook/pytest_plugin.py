"""A pytest plug-in. With xdist the controller reports, and the workers only select."""

import os
import re
from collections import Counter
from contextlib import ExitStack
from functools import lru_cache

import pytest

from . import reporting
from .reporting import Log, Selection, from_top, harmless, last_line_in, message_of, short_trace

_NO_TESTS = 5


def register(config):
    # A test that starts pytest inherits the worker's variables, less the one that is taken here.
    is_worker = "PYTEST_XDIST_WORKER" in os.environ and os.environ.pop("PLEACH_XDIST", None)
    if reporting.is_running and not is_worker:
        return
    config.pluginmanager.register(_KeepGoing(), "pleach-keep-going")
    if selection := Selection("pytest"):
        config.pluginmanager.register(_Selector(selection), "pleach-selector")
    if not is_worker:
        config.pluginmanager.register(_Reporter(config, bool(selection)), "pleach-reporter")


@lru_cache(None)
def _from_root(config, path):
    return from_top(os.path.join(str(getattr(config, "rootpath", None) or config.rootdir), path))


def _id(config, nodeid):
    """The node's id as if pytest's root were the project's top, less what differs between runs."""
    path, colons, rest = nodeid.partition("::")
    rest = re.sub(r" at 0x[0-9a-fA-F]+", "", rest.replace(reporting.ROOT + os.sep, ""))
    return f"{_from_root(config, path) or path or '.'}{colons}{rest}"


class _KeepGoing:
    """Lets no failure keep other tests from running."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config):
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.option.stepwise = config.option.stepwise_skip = False


class _Selector:
    """Leaves out the files and then the tests that are not wanted."""

    def __init__(self, selection):
        self._selection = selection
        paths = {each.partition("::")[0] for each in selection.ids}
        # An id does not lead to the file of a test that is outside pytest's root.
        paths |= {test["file"] for test in selection.tests if test["file"]}
        self._wants_all = "." in paths
        self._folders = tuple(f"{path}/" for path in paths)
        parts = [path.split("/") for path in paths]
        self._on_the_way = {"/".join(each[:n]) for each in parts for n in range(len(each) + 1)}

    def _ignores(self, path):
        file = from_top(str(path))
        if file is None or self._wants_all or file.endswith("__init__.py"):
            return None
        return None if file in self._on_the_way or file.startswith(self._folders) else True

    if int(pytest.__version__.partition(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path):
            return self._ignores(collection_path)
    else:

        def pytest_ignore_collect(self, path):
            return self._ignores(path)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config, items):
        if not self._wants_all:
            items[:] = [item for item in items if _id(config, item.nodeid) in self._selection]


class _Reporter:
    """Folds the phases, subtests and retries of each test into one result."""

    def __init__(self, config, is_narrowed):
        self._config, self._is_narrowed = config, is_narrowed
        self._log, self._running = Log(), ExitStack()
        self._reports, self._times_run = {}, Counter()
        self._has_failure = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self):
        self._running.enter_context(reporting.outermost())
        self._config.add_cleanup(self._running.close)
        outcome = yield
        if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
            self._conftest_failed(outcome.excinfo[1])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self):
        if self._config.pluginmanager.has_plugin("dsession"):
            os.environ["PLEACH_XDIST"] = "controller"
            self._running.callback(os.environ.pop, "PLEACH_XDIST", None)
        if not self._config.option.collectonly:
            self._log.write(runner="pytest")

    @harmless
    def pytest_collectreport(self, report):
        if report.failed:
            self._did_not_load(_id(self._config, report.nodeid), report.longreprtext)
        elif report.skipped:
            test_id = _id(self._config, report.nodeid)
            self._log.result(test_id, _whole(test_id), "skipped")

    @harmless
    def pytest_runtest_logstart(self, nodeid, location):
        self._reports[nodeid] = []
        self._log.begun((nodeid, self._times_run[nodeid]), self._describe(nodeid, location))

    @harmless
    def pytest_runtest_logreport(self, report):
        self._reports.setdefault(report.nodeid, []).append(report)
        if report.when == "???":  # Its worker has crashed.
            self.pytest_runtest_logfinish(report.nodeid, report.location)

    @harmless
    def pytest_runtest_logfinish(self, nodeid, location):
        reports = self._reports.pop(nodeid, None)
        if reports is None or any(report.outcome == "rerun" for report in reports):
            return
        key, test = (nodeid, self._times_run[nodeid]), self._describe(nodeid, location)
        self._times_run[nodeid] += 1
        whole = [report for report in reports if not hasattr(report, "context")]  # No subtest.
        has_run = any(report.when == "call" and report.passed for report in whole)
        if messages := [_message(self._config, report) for report in reports if report.failed]:
            self._has_failure = True
            line = last_line_in(test["file"], messages[0]) or test["line"]
            self._log.result(key, test, "failed", "\n\n".join(messages), line=line)
        elif not has_run or any(hasattr(report, "wasxfail") for report in whole):
            self._log.result(key, test, "skipped")
            return
        else:
            self._log.result(key, test, "passed")
        outcomes = [
            (_label(report), _message(self._config, report) if report.failed else None)
            for report in reports
            if hasattr(report, "context")
        ]
        own = [each for each in whole if each.failed and not _is_for_its_subtests(each)]
        self._log.subtests(key, test, outcomes, own and _message(self._config, own[0]))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session):
        # In `a && b`, a lack of tests or of coverage in `a` must not keep `b` from running.
        if self._is_narrowed and not self._has_failure and session.exitstatus in (1, _NO_TESTS):
            session.exitstatus = 0

    def _describe(self, nodeid, location):
        test_id, file = _id(self._config, nodeid), _from_root(self._config, location[0])
        path, _, rest = test_id.partition("::")
        name = re.split(r"::|\.", re.split(r"[\[@]", rest)[0])[-1] or path.rpartition("/")[2]
        line = location[1] + 1 if file and isinstance(location[1], int) else None
        return {"id": test_id, "name": name, "file": file or path, "line": line}

    @harmless
    def _conftest_failed(self, error):
        """It stands for its folder, since no test there can be run."""
        cause = error.__cause__ or error.__context__ or error
        if not self._config.known_args_namespace.collectonly:
            self._log.write(runner="pytest")
        folder = from_top(os.path.dirname(str(error.path))) or "."
        self._did_not_load(folder, message_of(type(cause), cause, cause.__traceback__))

    def _did_not_load(self, test_id, trace):
        self._has_failure, test = True, _whole(test_id)
        line = last_line_in(test["file"], trace)
        self._log.result(test_id, test, "failed", trace, line=line, is_load_error=True)


def _whole(test_id):
    """Describes a file, a folder or a class as if it were one test."""
    path = test_id.partition("::")[0]
    file = path if os.path.isfile(os.path.join(reporting.ROOT, path)) else None
    return {"id": test_id, "name": test_id.rpartition("/")[2], "file": file}


def _label(subtest):
    return subtest.head_line[len(subtest.location[2]) :].strip()


def _is_for_its_subtests(report):
    return isinstance(report.longrepr, str) and "failed subtest" in report.longrepr


def _message(config, report):
    crash = getattr(report.longrepr, "reprcrash", None)
    entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", ())
    places = [entry.reprfileloc for entry in entries if getattr(entry, "reprfileloc", None)]
    heading = ""
    if hasattr(report, "context"):
        heading = f"{report.head_line}: "
    elif report.when in ("setup", "teardown"):
        heading = f"In {report.when}: "
    if not crash:
        return heading + report.longreprtext
    start = str(config.invocation_params.dir)
    frames = [(os.path.join(start, str(each.path)), each.lineno) for each in places or [crash]]
    return f"{heading}{crash.message}\n{short_trace(frames)}"
