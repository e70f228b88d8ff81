"""Django's runner, which is unittest's with a set-up of its own and parallel workers."""

import pickle
import traceback
from functools import wraps

from . import unittest_results


def patch(runner):
    run_tests = runner.DiscoverRunner.run_tests

    @wraps(run_tests)
    def run_tests_in_session(*args, **kwargs):
        with unittest_results.session("django") as session:
            if session:
                session.log.write(runner="django")
            return run_tests(*args, **kwargs)

    runner.DiscoverRunner.run_tests = run_tests_in_session
    unittest_results.report_from(runner.ParallelTestSuite)
    for name in ("addError", "addFailure", "addSubTest"):
        setattr(runner.RemoteTestResult, name, _sending(getattr(runner.RemoteTestResult, name)))


def _sending(add):
    """A failure that a worker cannot pickle, as none can without tblib, would end the whole run."""

    @wraps(add)
    def add_what_can_be_sent(result, *args):
        *subjects, error = args
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            from .reporting import short_trace

            kind, value, trace = error
            frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(trace)]
            said = "".join(traceback.format_exception_only(kind, value))
            plain = AssertionError if issubclass(kind, AssertionError) else Exception
            text = said[len("AssertionError: ") :] if kind is AssertionError else said
            error = plain, plain(text + short_trace(frames)), None
        return add(result, *subjects, error)

    return add_what_can_be_sent
