"""Files that hold both code and its judge, such as `package.json`, or Rust with its test module.

Each function takes two versions of such a file, and gives the first with the second's judging
part. It returns the first itself if they agree there.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import tomlkit

Graft = Callable[[str, str], str]

_PACKAGE_KEYS = ("jest", "mocha", "vitest", "c8", "nyc", "eslintConfig")
_CHECKING_SCRIPT = re.compile(r"(pre|post)?(test|lint|type-?check|check)\b")
_HOOK = re.compile(r"(pre|post)(test|lint)")
_TOOLS = ("pytest", "coverage", "tox", "ruff", "mypy", "pyright")

_INI_SECTION = r"^\[(tool:pytest|pytest|testenv|flake8|mypy)[^\n]*\n(?:(?!\[)[^\n]*\n)*"
_MAKE_RULE = re.compile(r"^((?:test|check|lint)[\w-]*) *:[^\n]*(?:\n\t[^\n]*)*", re.MULTILINE)
_CMAKE_TEST = r"(?i)^[ \t]*set_tests_properties\s*\([^)]*\)[^\n]*\n"
_RUST_TESTS = r"^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*(?:pub )?mod \w+ \{\r?\n(?:[^\n]*\n)*?\}\r?\n"
_RUST_TEST = re.compile(
    r"^( +)(?:#\[[^\n]*\s+)+(?:async )?fn (\w+)\([^\n]*\{\r?\n(?:[^\n]*\n)*?\1\}", re.MULTILINE
)


def graft_for(path: str) -> Graft | None:
    name = path.rpartition("/")[2]
    return _GRAFTS.get(".rs" if name.endswith(".rs") else name)


def _package(code: str, judge: str) -> str:
    with suppress(ValueError, AttributeError, TypeError):
        ours, theirs = json.loads(code), json.loads(judge)
        grafted = {key: value for key, value in ours.items() if key not in _PACKAGE_KEYS}
        grafted |= {key: theirs[key] for key in _PACKAGE_KEYS if key in theirs}
        # A script that only one side has stays, unless it is one that npm runs unasked.
        scripts = {n: run for n, run in ours.get("scripts", {}).items() if not _HOOK.match(n)}
        for name, run in theirs.get("scripts", {}).items():
            if _CHECKING_SCRIPT.match(name) and "no test specified" not in run:
                scripts[name] = run
        grafted |= {"scripts": scripts} if scripts else {}
        if grafted != ours:
            return json.dumps(grafted, indent=2) + "\n"
    return code


def _pyproject(code: str, judge: str) -> str:
    with suppress(ValueError, AttributeError, TypeError):
        ours, theirs = tomlkit.parse(code).unwrap(), tomlkit.parse(judge).unwrap().get("tool", {})
        tools = {name: table for name, table in ours.get("tool", {}).items() if name not in _TOOLS}
        tools |= {name: theirs[name] for name in _TOOLS if name in theirs}
        if tools != ours.get("tool", {}):
            return tomlkit.dumps(ours | {"tool": tools})
    return code


def _makefile(code: str, judge: str) -> str:
    theirs = {rule[1]: rule[0] for rule in _MAKE_RULE.finditer(judge)}
    return _MAKE_RULE.sub(lambda rule: theirs.get(rule[1], rule[0]), code)


def only_adds_tests(path: str, before: str, after: str) -> bool:
    """Whether a Rust file's test module has gained whole tests, and is otherwise as it was."""
    if not path.endswith(".rs"):
        return False
    old, new = ("".join(re.findall(_RUST_TESTS, f"{t}\n", re.MULTILINE)) for t in (before, after))
    rest = _RUST_TEST.sub(lambda test: test[0] if f"fn {test[2]}(" in old else "", new)
    return not old or rest.split() == old.split()


def _blocks(pattern: str, code: str, judge: str) -> str:
    block, texts = re.compile(pattern, re.MULTILINE), (f"{code}\n", f"{judge}\n")
    ours, theirs = ([found[0].strip() for found in block.finditer(text)] for text in texts)
    if ours == theirs:
        return code
    return "\n".join([block.sub("", texts[0]), *theirs, ""])


_GRAFTS: dict[str, Graft] = {
    "package.json": _package,
    "pyproject.toml": _pyproject,
    "setup.cfg": partial(_blocks, _INI_SECTION),
    "tox.ini": partial(_blocks, _INI_SECTION),
    "Makefile": _makefile,
    "CMakeLists.txt": partial(_blocks, _CMAKE_TEST),
    ".rs": partial(_blocks, _RUST_TESTS),
}
