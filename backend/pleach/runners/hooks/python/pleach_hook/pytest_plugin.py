"""A pytest plug-in. With xdist the controller reports, and the workers only select."""

import os
import re
from contextlib import ExitStack, suppress

from . import reporting
from .reporting import Log, Selection, from_top, last_line_in, short_trace

_NO_TESTS = 5


def patch(config_module):
    get_config = config_module.get_config

    def get_config_with_plugin(*args, **kwargs):
        config = get_config(*args, **kwargs)
        is_worker = os.environ.get("PLEACH_XDIST") == "controller" and _is_xdist_worker()
        if is_worker or not reporting.is_running:
            os.environ.pop("PLEACH_XDIST", None)
            with suppress(Exception):
                _register(config, is_worker)
        return config

    config_module.get_config = get_config_with_plugin


def _is_xdist_worker():
    return "PYTEST_XDIST_WORKER" in os.environ and "PYTEST_CURRENT_TEST" not in os.environ


def _register(config, is_worker):
    import pytest

    class KeepGoing:
        @pytest.hookimpl(tryfirst=True)
        def pytest_configure(self):
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
            config.option.stepwise = config.option.stepwise_skip = False

    config.pluginmanager.register(KeepGoing(), "pleach-keep-going")
    if selection := Selection("pytest"):
        config.pluginmanager.register(_selector(pytest, config, selection), "pleach-selector")
    if not is_worker:
        config.pluginmanager.register(_reporter(pytest, config, bool(selection)), "pleach")


def _root(config):
    return str(getattr(config, "rootpath", None) or config.rootdir)


def _id(config, nodeid):
    """The node's id as if pytest's root were the project's top, less what differs between runs."""
    path, colons, rest = nodeid.partition("::")
    path = from_top(os.path.join(_root(config), path)) or path
    rest = re.sub(r" at 0x[0-9a-fA-F]+", "", rest.replace(reporting.ROOT + os.sep, ""))
    return f"{path or '.'}{colons}{rest}"


def _selector(pytest, config, selection):
    paths = {each.partition("::")[0] for each in selection.ids}
    # An id does not lead to the file of a test that is outside pytest's root.
    paths |= {test["file"] for test in selection.tests if test["file"]}
    folders = tuple(f"{path}/" for path in paths)
    wanted = {"/".join(path.split("/")[:n]) for path in paths for n in range(path.count("/") + 2)}

    def ignores(path):
        file = from_top(str(path))
        if file is None or "." in paths or file.endswith("__init__.py"):
            return None
        return None if file in wanted or file.startswith(folders) else True

    class Selector:
        if int(pytest.__version__.partition(".")[0]) >= 7:

            def pytest_ignore_collect(self, collection_path):
                return ignores(collection_path)
        else:

            def pytest_ignore_collect(self, path):
                return ignores(path)

        @pytest.hookimpl(trylast=True)
        def pytest_collection_modifyitems(self, items):
            if "." not in paths:
                items[:] = [item for item in items if _id(config, item.nodeid) in selection]

    return Selector()


def _reporter(pytest, config, is_narrowed):
    log, running, reports_by_node, files = Log(), ExitStack(), {}, {}
    attempts, failures = {}, []

    def describe(nodeid, location):
        if location[0] not in files:
            files[location[0]] = from_top(os.path.join(_root(config), location[0]))
        test_id, file = _id(config, nodeid), files[location[0]]
        name = re.split(r"::|\.", re.split(r"[\[@]", test_id.partition("::")[2])[0])[-1]
        line = location[1] + 1 if file and isinstance(location[1], int) else None
        return {
            "id": test_id,
            "name": name,
            "file": file or test_id.partition("::")[0],
            "line": line,
        }

    def finish(nodeid, location):
        reports, test = reports_by_node.pop(nodeid, None), describe(nodeid, location)
        if reports is None or any(report.outcome == "rerun" for report in reports):
            return
        key = nodeid, attempts.get(nodeid, 0)
        attempts[nodeid] = key[1] + 1
        if failed := [report for report in reports if report.failed]:
            failures.append(nodeid)
            messages = [_message(config, report) for report in failed]
            line = last_line_in(test["file"], messages[0]) or test["line"]
            log.result(key, test, "failed", "\n\n".join(messages), line=line)
            return
        whole = [report for report in reports if not hasattr(report, "context")]  # No subtest.
        has_run = any(report.when == "call" and report.passed for report in whole)
        is_skipped = not has_run or any(hasattr(report, "wasxfail") for report in whole)
        log.result(key, test, "skipped" if is_skipped else "passed")

    def unloaded(test_id, trace):
        failures.append(test_id)
        path = test_id.partition("::")[0]
        file = path if os.path.isfile(os.path.join(reporting.ROOT, path)) else None
        test = {"id": test_id, "name": test_id.rpartition("/")[2], "file": file}
        log.result(
            test_id, test, "failed", trace, line=last_line_in(file, trace), is_load_error=True
        )

    class Reporter:
        @pytest.hookimpl(hookwrapper=True)
        def pytest_load_initial_conftests(self):
            running.enter_context(reporting.outermost())
            config.add_cleanup(running.close)
            outcome = yield
            error = outcome.excinfo and outcome.excinfo[1]
            if type(error).__name__ == "ConftestImportFailure":
                import traceback

                cause = error.__cause__ or error.__context__ or error
                frames = [
                    (each.filename, each.lineno)
                    for each in traceback.extract_tb(cause.__traceback__)
                ]
                said = "".join(traceback.format_exception_only(type(cause), cause))
                # It stands for its folder, since no test there can be run.
                file = from_top(str(error.path)) or "conftest.py"
                test = {"id": os.path.dirname(file) or ".", "name": "conftest.py", "file": file}
                trace = said + short_trace(frames)
                log.write(runner="pytest")
                log.result(
                    file, test, "failed", trace, line=last_line_in(file, trace), is_load_error=True
                )

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionstart(self):
            if config.pluginmanager.has_plugin("dsession"):
                os.environ["PLEACH_XDIST"] = "controller"
                running.callback(os.environ.pop, "PLEACH_XDIST", None)
            if not config.option.collectonly:
                log.write(runner="pytest")

        def pytest_collectreport(self, report):
            if report.failed:
                unloaded(_id(config, report.nodeid), report.longreprtext)
            elif report.skipped:
                test_id = _id(config, report.nodeid)
                test = {
                    "id": test_id,
                    "name": test_id.rpartition("/")[2],
                    "file": test_id.partition("::")[0],
                }
                log.result(test_id, test, "skipped")

        def pytest_runtest_logstart(self, nodeid, location):
            reports_by_node[nodeid] = []
            log.begun((nodeid, attempts.get(nodeid, 0)), describe(nodeid, location))

        def pytest_runtest_logreport(self, report):
            reports_by_node.setdefault(report.nodeid, []).append(report)
            if report.when == "???":  # Its worker has crashed.
                finish(report.nodeid, report.location)

        def pytest_runtest_logfinish(self, nodeid, location):
            finish(nodeid, location)

        @pytest.hookimpl(trylast=True)
        def pytest_sessionfinish(self, session):
            # In `a && b`, a lack of tests or of coverage in `a` must not keep `b` from running.
            if is_narrowed and not failures and session.exitstatus in (1, _NO_TESTS):
                session.exitstatus = 0

    return Reporter()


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
