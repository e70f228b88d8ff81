"""Tells when a process is about to start a Python that will not load these hooks."""

import os
from _io import FileIO

_HOOK = os.path.dirname(os.path.dirname(__file__))
_SHELLS = ("sh", "bash", "dash", "zsh", "env", "make", "uv")


def may_be_python_without_hook(words, env):
    words = [*map(os.fsdecode, [words] if isinstance(words, (str, bytes)) else words)]
    env = os.environ if env is None else {os.fsdecode(k): os.fsdecode(v) for k, v in env.items()}
    is_shell = os.path.basename(words[0]) in _SHELLS
    if is_shell:
        words = " ".join(words).split()
    if any(_is_python(word) and _is_isolated(words[n + 1 :]) for n, word in enumerate(words)):
        return True
    has_hook = _HOOK in env.get("PYTHONPATH", "") and "PLEACH_PROBE" in env
    if is_shell:
        is_reset = any(word.startswith("PYTHONPATH=") and "$" not in word for word in words)
        return not has_hook or is_reset or "env -i" in " ".join(words)
    return not has_hook and (any(map(_is_python, words)) or _is_script(words[0], env))


def _is_python(word):
    return os.path.basename(word).startswith(("python", "pypy"))


def _is_isolated(arguments):
    for each in arguments:
        if not each.startswith("-") or each[:2] in ("-c", "-m"):
            break
        if each[1:2] not in "-WX" and {*each} & {*"IES"}:
            return True
    return False


def _is_script(program, env):
    folders = [""] if "/" in program else env.get("PATH", os.defpath).split(os.pathsep)
    for path in filter(os.path.isfile, (os.path.join(folder, program) for folder in folders)):
        with FileIO(path) as file:
            return file.read(2) == b"#!"
    return True  # It may be in the folder where it is started.
