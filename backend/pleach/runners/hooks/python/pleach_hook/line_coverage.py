"""Records which lines of the watched files run, by giving those files marks as they are imported.

All processes map one file for each, with a byte for each line, so that nothing is lost when one
forks or is killed. Where a watched file may run without marks, a second file says so. Tests look
at what has been imported, so this uses only what Python has loaded at its start.
"""

import os
import sys
from _frozen_importlib_external import SourceFileLoader, SourceLoader
from _io import FileIO

from . import FOLDER, line_marks
from .child_processes import may_be_python_without_hook

_MOST_MAPS = 100  # Each keeps a file descriptor open.
_IMPORTERS = ("importlib._bootstrap_external", "_frozen_importlib_external", "runpy")
# These ask for a function's code only to learn its name, place, kind or parameters.
_BYSTANDERS = {"_pytest", "asyncio", "doctest", "inspect", "pluggy", "typing", "unittest"}
_BYTECODE = {"co_code", "co_consts", "co_names", "co_lines", "co_lnotab", "co_stacksize"}
_TO_CODE = SourceFileLoader.source_to_code

_watched, _by_name, _marked, _plain, _sizes, _unseen = [], {}, {}, {}, set(), set()


def install(request):
    root = os.path.realpath(request["root"])
    for number, file in enumerate(each for each in request["watched"] if each.endswith(".py")):
        _watched.append((file, os.path.realpath(os.path.join(root, file))))
        _by_name.setdefault(os.path.basename(file), []).append(number)
    sys.addaudithook(_audit)
    SourceFileLoader.get_code = _GetCode()


def describe(log):
    """Writes which lines there are to run, and the name of the file that tells if they did."""
    for number, (file, path) in enumerate(_watched):
        try:
            source = _read(path)
            lines = _quietly(line_marks.lines_of_code, source, path)
        except Exception:  # It is gone, or does not parse.
            continue
        log.write(watched={"file": file, "marks": _name(number, len(source)), "lines": lines})


class _GetCode:
    """Stands for the loader's method. For other files it is the real one, with no frame added."""

    def __get__(self, loader, owner=None):
        plain = SourceLoader.get_code.__get__(loader, owner)
        if type(loader) is not SourceFileLoader or not _namesakes(loader.path):
            return plain
        if sys._getframe(1).f_globals.get("__name__") not in _IMPORTERS:
            return plain
        try:
            code = _marked_code(loader)
        except Exception:  # If the fault is the file's, Python will now report it.
            return plain
        return (lambda _: code) if code else plain


def _marked_code(loader):
    real = os.path.realpath(loader.path)
    number = next((n for n in _namesakes(loader.path) if _watched[n][1] == real), None)
    if number is None or loader.source_to_code.__func__ is not _TO_CODE:
        return None
    source = _read(real)
    if (key := (loader.path, source)) not in _marked and len(_marked) < _MOST_MAPS:
        ran = _map(_name(number, len(source)), len(source.splitlines()) + 1)
        _marked[key] = line_marks.compile_marked(source, loader.path, ran)
    return _marked.get(key)


def _map(name, size):
    was_loaded = "mmap" in sys.modules
    from mmap import mmap

    if not was_loaded:
        del sys.modules["mmap"]
    with FileIO(os.path.join(FOLDER, "reports", name), "a+") as file:
        file.write(b"\1" * (size - file.tell()))  # If two processes do, it is only longer.
        return mmap(file.fileno(), size)


def _audit(event, arguments):
    if event in _LISTENERS:
        try:  # noqa: SIM105
            _LISTENERS[event](*arguments)
        except Exception:
            pass


def _on_exec(code):
    """It may be a script, a file that another loader has compiled, or an installed copy."""
    path = code.co_filename
    if (numbers := _namesakes(path)) and not any(code is each for each in _marked.values()):
        _ran_unseen(numbers, _read(path) if os.path.isfile(path) else None)


def _on_compile(source, path):
    if path == "<string>" and type(source) is bytes and b"\n" in source:
        if not _sizes:
            _sizes.update(os.path.getsize(p) for _, p in _watched if os.path.isfile(p))
        if len(source) in _sizes:
            _ran_unseen(range(len(_watched)), source)


def _on_import(module, extension, *_):
    """Only an extension module comes with its path. Cython or mypyc may have made it."""
    if extension:
        _ran_unseen(_namesakes(f"{module.rpartition('.')[2]}.py"))


def _on_getattr(function, name):
    """Whatever may read, translate or send a function's bytecode gets it without the marks."""
    if name != "__code__":
        return
    reader = sys._getframe(2)
    package = reader.f_globals.get("__name__", "").partition(".")[0]
    if package == __package__:  # As just below.
        return
    code = function.__code__
    if not (_namesakes(code.co_filename) and (found := line_marks.source_of(code))):
        return
    if package not in _BYSTANDERS or _BYTECODE.intersection(reader.f_code.co_names):
        source, path = found
        _ran_unseen(_namesakes(path), source)
        function.__code__ = line_marks.counterpart(code, _plain_code(source, path))


def _on_start(words, env):
    if may_be_python_without_hook(words, env):
        _ran_unseen(range(len(_watched)))


_LISTENERS = {
    "exec": _on_exec,
    "compile": _on_compile,
    "import": _on_import,
    "object.__getattr__": _on_getattr,
    "subprocess.Popen": lambda _, words, cwd, env: _on_start(words, env),
    "os.exec": lambda _, words, env: _on_start(words, env),
    "os.posix_spawn": lambda _, words, env: _on_start(words, env),
    "os.system": lambda command: _on_start(["sh", "-c", command], None),
}


def _plain_code(source, path):
    if (path, source) not in _plain:
        _plain[path, source] = _quietly(compile, source, path, "exec", 0, True)
    return _plain[path, source]


def _ran_unseen(numbers, source=None):
    """With `source`, only those of them that have this text."""
    for number in {*numbers} - _unseen:
        path = _watched[number][1]
        if source is None or (os.path.isfile(path) and _read(path) == source):
            FileIO(os.path.join(FOLDER, "reports", _name(number, "unseen")), "a").close()
            _unseen.add(number)


def _namesakes(path):
    return _by_name.get(str(path).rpartition("/")[2], ())


def _name(number, version):
    return f"python-lines-{number}-{version}"


def _read(path):
    with FileIO(path) as file:
        return file.read()


def _quietly(function, *arguments):
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*arguments)
