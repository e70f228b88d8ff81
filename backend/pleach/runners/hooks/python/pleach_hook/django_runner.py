"""Django's runner, which is unittest's with a set-up of its own and parallel workers."""

import pickle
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
            from .reporting import message_of

            plain = AssertionError if issubclass(error[0], AssertionError) else Exception
            text = message_of(*error).replace(f"{plain.__name__}: ", "", 1)
            error = plain, plain(text), None
        return add(result, *subjects, error)

    return add_what_can_be_sent
