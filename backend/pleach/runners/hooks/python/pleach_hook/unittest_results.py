"""Listens to the result that a runner gives to its outermost suite, whichever runner that is."""

import os
import re
import sys
import unittest
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatch
from functools import lru_cache, wraps

_NO_TESTS = 5
_FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module) \((.*)\)")
_session = None


def patch(_):
    report_from(unittest.TestSuite)
    start = unittest.TestProgram.__init__

    @wraps(start)
    def start_in_session(*args, **kwargs):
        with session("unittest") as begun:
            try:
                start(*args, **kwargs)
            except SystemExit as stop:
                # In `a && b`, having no tests to run in `a` must not keep `b` from running.
                if begun and begun.selection and stop.code == _NO_TESTS:
                    sys.exit(0)
                raise

    unittest.TestProgram.__init__ = start_in_session


@contextmanager
def session(runner):
    """From before tests are loaded until they have run. It gives None inside another runner."""
    global _session
    begun = None
    with suppress(Exception):  # A module of the project's may hide one that this needs.
        from . import reporting

        begun = None if reporting.is_running else _Session(runner, reporting)
    if not begun:
        yield None
        return
    _session = begun
    try:
        with reporting.outermost(), _session.loading:
            yield _session
    finally:
        _session = None


def report_from(suite_class):
    run = suite_class.run

    @wraps(run)
    def run_and_report(suite, result, *args, **kwargs):
        if not isinstance(result, unittest.TestResult) or (_session and _session.is_in_suite):
            return run(suite, result, *args, **kwargs)
        with session("unittest"), _session.listening(suite, result) if _session else ExitStack():
            return run(suite, result, *args, **kwargs)

    suite_class.run = run_and_report


@contextmanager
def _replaced(owner, name, value):
    before = vars(owner).get(name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        delattr(owner, name) if before is None else setattr(owner, name, before)


class _Session:
    """One runner's run: what it may leave out, and what has become of its tests."""

    def __init__(self, runner, reporting):
        self.runner, self.log = runner, reporting.Log()
        self.selection = reporting.Selection(runner)
        self.is_in_suite = False
        self._reporting, self._from_top = reporting, lru_cache(None)(reporting.from_top)
        self._listed, self._starts, self._failures = {}, Counter(), {}
        self._current = self._key = None
        self._status, self._subtests, self._own_failure = "skipped", [], None
        self.loading = ExitStack()
        """Lasts until the first test starts, since a test may use a loader of its own."""
        self._patch_loader(unittest.TestLoader)

    def _patch_loader(self, loader):
        load, matches = loader.loadTestsFromName, loader._match_path

        def load_or_fail(this, name, module=None):
            try:
                suite = load(this, name, module)
            except Exception:  # One named module would take the others with it.
                return unittest.loader._make_failed_import_test(name, this.suiteClass)[0]
            for case in getattr(suite, "_tests", ()):
                if type(case).__name__ == "_FailedTest":  # It knows only a part of the name.
                    case.pleach_name = name
            return suite

        def matches_if_wanted(this, name, path, pattern):
            return matches(this, name, path, pattern) and self._may_define(path, pattern)

        self.loading.enter_context(_replaced(loader, "loadTestsFromName", load_or_fail))
        if self.selection and not self.selection.has_duplicates:
            self.loading.enter_context(_replaced(loader, "_match_path", matches_if_wanted))

    def _may_define(self, path, pattern):
        files = self._wanted_files(pattern)
        return files is None or self._from_top(path) in files

    @lru_cache(None)  # noqa: B019
    def _wanted_files(self, pattern):
        """None if a wanted test is inherited or imported, since any file may then bring it."""
        files = set()
        for test_id, test in self.selection.ids.items():
            file = test["file"] or ""
            is_its_own = f"{test_id}.".replace(".", "/").startswith(f"{file[:-3]}/")
            if not (is_its_own and fnmatch(file.rpartition("/")[2], pattern)):
                return None
            files.add(file)
        return files

    def _select(self, suite):
        """Lists its tests, and drops those that are not wanted. False if it has none left."""
        for name in ("subsuites", "_tests"):  # The first is of Django's parallel suite.
            if isinstance(members := getattr(suite, name, None), list):
                kept = [each for each in members if self._select(each)]
                if self.selection:
                    members[:] = kept
                return bool(kept)
        if not isinstance(suite, unittest.TestCase):
            return True
        test = self._describe(suite)
        if test["id"] not in self.selection and not test.get("is_load_error"):
            return False
        self._listed[suite.id()] = test
        return True

    def _describe(self, case):
        name, method = case.id(), getattr(case, "_testMethodName", "")
        module = sys.modules.get(type(case).__module__)
        if module is unittest.loader:  # It stands for a module that failed or was skipped.
            method = getattr(case, "pleach_name", method)
            path = _source_of(method)
            file = path and self._from_top(path)
            dotted = _dotted(file, method) if file else method
            is_load_error = type(case).__name__ == "_FailedTest"
            return {"id": dotted, "name": method, "file": file, "is_load_error": is_load_error}
        if doctest := getattr(case, "_dt_test", None):
            file = doctest.filename and self._from_top(doctest.filename)
            line = None if doctest.lineno is None else doctest.lineno + 1
            return {"id": name, "name": name.rpartition(".")[2], "file": file, "line": line}
        file = getattr(module, "__file__", None) and self._from_top(module.__file__)
        if file and name.startswith(f"{module.__name__}."):
            name = _dotted(file, module.__name__) + name[len(module.__name__) :]
        function = getattr(type(case), method, None)
        code = getattr(_unwrapped(function), "__code__", None)
        if defined := code and self._from_top(code.co_filename):
            return {"id": name, "name": method, "file": defined, "line": code.co_firstlineno}
        return {"id": name, "name": method, "file": file}

    @contextmanager
    def listening(self, suite, result):
        self.loading.close()
        self.log.write(runner=self.runner)
        self._reporting.harmless(self._select)(suite)
        result.failfast = False
        if hasattr(suite, "failfast"):
            suite.failfast = False
        listeners = {
            "startTest": self._start,
            "stopTest": self._stop,
            "addSuccess": self._pass,
            "addSkip": self._skip,
            "addError": self._fail,
            "addFailure": self._fail,
            "addUnexpectedSuccess": lambda case: self._fail(case, None),
            "addSubTest": self._subtest,
        }
        with ExitStack() as stack:
            for name, listener in listeners.items():
                heard = _both(self._reporting.harmless(listener), getattr(result, name))
                stack.enter_context(_replaced(result, name, heard))
            stack.enter_context(_replaced(self, "is_in_suite", True))
            yield

    def _start(self, case):
        name = case.id()
        if name not in self._listed:
            self._listed[name] = self._describe(case)
        self._starts[name] += 1
        self._current, self._key, self._status = case, (name, self._starts[name]), "skipped"
        self._subtests, self._own_failure = [], None
        self.log.begun(self._key, self._listed[name])

    def _pass(self, case):
        self._status = "passed"

    def _skip(self, case, reason):
        if hasattr(case, "test_case"):  # One subtest is, and then no success is announced.
            self._status = "passed"
        elif case is not self._current:
            for name in self._concerned(case):
                self.log.result((name, self._starts[name] or 1), self._listed[name], "skipped")

    def _stop(self, case):
        if case is self._current and self._key not in self._failures:
            self.log.result(self._key, self._listed[self._key[0]], self._status)
        if case is self._current and (self._key in self._failures or self._status == "passed"):
            test = self._listed[self._key[0]]
            self.log.subtests(self._key, test, self._subtests, self._own_failure)
        self._current = None

    def _subtest(self, case, subtest, error):
        label = subtest.id()[len(case.id()) :].strip()
        self._subtests.append((label, error and self._reporting.message_of(*error)))
        if error:
            self._fail(case, error, label)

    def _fail(self, case, error, label=""):
        if case is self._current:
            keys, heading = [self._key], label
        else:
            keys = [(name, self._starts[name] or 1) for name in self._concerned(case)]
            heading = f"In {case.id().partition(' ')[0]}"
        message = (
            self._reporting.message_of(*error)
            if error
            else "It passes, but is marked as an expected failure."
        )
        if case is self._current and not label:
            self._own_failure = self._own_failure or message
        for key in keys:
            messages, test = self._failures.setdefault(key, []), self._listed[key[0]]
            messages.append(f"{heading}: {message}" if heading else message)
            line = self._reporting.last_line_in(test["file"], messages[0]) or test.get("line")
            self.log.result(key, test, "failed", "\n\n".join(messages[:5]), line=line)

    def _concerned(self, case):
        """The tests that are meant by what is said outside any test."""
        fixture = _FIXTURE.fullmatch(case.id())
        names = [name for name in self._listed if fixture and name.startswith(f"{fixture[1]}.")]
        if not names and case.id() not in self._listed:
            self._listed[case.id()] = self._describe(case)
        return names or [case.id()]


def _both(listener, method):
    def call(*args, **kwargs):
        listener(*args, *kwargs.values())
        return method(*args, **kwargs)

    return call


def _unwrapped(function):
    for _ in range(20):
        function = getattr(function, "__wrapped__", function)
    return function


def _dotted(file, module):
    """A module's name, after the folder from which it was imported."""
    parts = re.sub(r"(/__init__)?\.py$", "", file).split("/")
    depth = module.count(".") + 1
    return "/".join([*parts[:-depth], ".".join(parts[-depth:])])


def _source_of(module):
    stem = module.replace(".", os.sep)
    paths = (
        os.path.join(folder, stem + end) for folder in sys.path for end in (".py", "/__init__.py")
    )
    return next(filter(os.path.isfile, paths), None)
