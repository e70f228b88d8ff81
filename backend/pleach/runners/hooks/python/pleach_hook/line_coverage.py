"""Finds the lines of the watched files that never ran, with the project's own coverage.py.

Tracing slows everything, so a process starts it only when it is about to run a watched file. Only
one tracer can work at a time: where the project runs its own, its data are read instead.
"""

import atexit
import filecmp
import os
import sys
import warnings
from _thread import get_ident
from contextlib import suppress
from functools import wraps

from . import STARTED_INSIDE, reporting

_WATCHED = {
    os.path.join(reporting.ROOT, *file.split("/")): file
    for file in reporting.REQUEST["watched"]
    if file.endswith(".py")
}
_NAMES = tuple({os.path.basename(path) for path in _WATCHED})
_MAIN_THREAD = get_ident()

_log = reporting.Log()
_loaded = set()
_ours = None
_is_too_late = False
_is_outermost = not STARTED_INSIDE


def install():
    sys.addaudithook(_audit)
    atexit.register(_finish)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_finish_before_exit)


def patch(coverage):
    save = coverage.Coverage.save

    @wraps(save)
    def save_and_report(measurer):
        save(measurer)
        if measurer is not _ours and reporting.has_run:
            with suppress(Exception):
                measured = {*map(os.path.realpath, measurer.get_data().measured_files())}
                _report(measurer, measured & _WATCHED.keys())

    coverage.Coverage.save = save_and_report


def _audit(event, arguments):
    if event == "exec" and getattr(arguments[0], "co_filename", "").endswith(_NAMES):
        with suppress(Exception):
            _before_running(os.path.realpath(arguments[0].co_filename))


def _before_running(path):
    global _is_too_late
    if path not in _WATCHED:
        # What runs of an installed copy is not measured, but the file is not untested either.
        ending = os.sep.join(path.split(os.sep)[-2:])
        for each in _WATCHED:
            if each.endswith(ending) and filecmp.cmp(each, path, shallow=False):
                _log.write(loaded=_WATCHED[each])
        return
    if path not in _loaded:
        _loaded.add(path)
        _log.write(loaded=_WATCHED[path])
    if not (_ours or _is_too_late):
        _is_too_late = True
        theirs = "coverage" in sys.modules and sys.modules["coverage"].Coverage.current()
        # Started in another thread, it would miss what the main one runs.
        if not (theirs or sys.gettrace()) and get_ident() == _MAIN_THREAD:
            _start()


def _new_measurer():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import coverage

        # In a pattern, a bracket is special.
        patterns = [path.replace("[", "?").replace("]", "?") for path in _WATCHED]
        measurer = coverage.Coverage(data_file=None, config_file=False, include=patterns)
    measurer._warn = lambda *_, **__: None
    if sys.version_info[:2] > (3, 11):
        with suppress(Exception):  # Far quicker, where this version has it.
            measurer.set_option("run:core", "sysmon")
    return measurer


def _start():
    global _ours
    measurer = _new_measurer()
    measurer.start()
    _ours = measurer
    # To come before coverage.py's own handler, which it has just registered.
    atexit.unregister(_finish)
    atexit.register(_finish)


def _finish():
    if not reporting.has_run:
        return
    with suppress(Exception):
        if _ours:
            was_displaced = _has_other_tracer()
            _ours.stop()
            if not was_displaced:
                _report(_ours, _loaded)
        if _is_outermost and (others := _WATCHED.keys() - _loaded):
            _report(_new_measurer(), others, "if_never_loaded")


def _has_other_tracer():
    return _ours._collector.tracer_name() != "SysMonitor" and not hasattr(sys.gettrace(), "data")


def _finish_before_exit():
    """A forked worker ends without calling what is registered with atexit."""
    global _log, _is_outermost
    _log, leave, _is_outermost = reporting.Log(), os._exit, False

    def finish_and_leave(status):
        _finish()
        leave(status)

    os._exit = finish_and_leave


def _report(measurer, paths, field="unrun"):
    for path in paths:
        with suppress(Exception):  # It may not even parse.
            _log.write(**{field: {_WATCHED[path]: measurer.analysis2(path)[3]}})
