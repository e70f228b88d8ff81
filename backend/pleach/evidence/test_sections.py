"""Files that hold both code and its judge, such as `package.json`, or Rust with its test module.

Each function takes two versions of such a file, and gives the first with the second's judging
part. It returns the first itself if they agree there.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import tomlkit

Graft = Callable[[str, str], str]

_PACKAGE_KEYS = ("jest", "mocha", "vitest", "c8", "nyc", "eslintConfig")
_CHECKING_SCRIPT = re.compile(r"(pre|post)?(test|lint|type-?check|check)")
_BUILDING_SCRIPT = re.compile(r"(pre|post)?(all|build|compile|bundle|gen|clean|install|setup|deps)")
_HOOK = re.compile(r"(pre|post)(test|lint)")
_TOOLS = ("pytest", "coverage", "tox", "ruff", "mypy", "pyright")

_INI_SECTION = r"^\[(tool:pytest|pytest|testenv|flake8|mypy)[^\n]*\n(?:(?!\[)[^\n]*\n)*"
_MAKE_RULE = re.compile(r"^([\w-]+) *:(?!:?=)[^\n]*(?:\n\t[^\n]*)*", re.MULTILINE)
_MAKE_SETTINGS = ("SHELL", "MAKEFLAGS", r"\.SHELLFLAGS", r"\.IGNORE", r"\.ONESHELL")
_COMPILED = re.compile(r"\S+\.(c|cc|cpp|o)")
_CMAKE_PROPERTIES = r"(?i)^[ \t]*set_tests_properties\s*\([^)]*\)[^\n]*\n"
_CMAKE_TEST = (
    r'(?i)^[ \t]*add_test\s*\(\s*(?:NAME\s+)?(?P<name>"[^"]*"|[^\s")]+)\s'
    r'(?P<test>(?:"[^"]*"|[^")])*)\)'
)
_PYTHON_EXAMPLES = (
    r"(?:\A(?:#.*\n)*|^[ \t]*(?:async )?(?:def|class) (?P<name>\w+)(?:.*\n(?!\s*(?:def|class) ))*?"
    r'.*:\r?\n)\s*r?"{3}(?s:(?!"{3}|>>>).)*(?P<test>>>>(?s:(?!"{3}).)*)"{3}'
)
_RUST_EXAMPLES = (
    r"^(?P<test>[ \t]*/// ?```.*\n(?:[ \t]*///.*\n)*)(?:[ \t]*#\[.*\n)*"
    r"(?![ \t]*//).*?\b(?:fn|struct|enum|trait) (?P<name>\w+)"
)
_RUST_TESTS = (
    r"^(?:#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*(?:pub )?mod \w+ "
    r"|(?:#\[.*\n)*#\[(?:\w+::)?test\b.*\n(?:#\[.*\n)*(?:async )?fn .*)"
    r"\{\r?\n(?:[^\n]*\n)*?\}\r?\n"
)
_RUST_TEST = re.compile(
    r"^( *)(?:#\[[^\n]*\s+)+(?:async )?fn (\w+)\([^\n]*\{\r?\n(?:[^\n]*\n)*?\1\}", re.MULTILINE
)


def graft_for(path: str) -> Graft | None:
    name = path.rpartition("/")[2]
    if name.startswith("vite.config."):
        return _vite
    return _GRAFTS.get(name) or _GRAFTS.get(f".{name.rpartition('.')[2]}")


def _checking(scripts: Mapping[str, str]) -> set[str]:
    """The scripts or rules that check, with those that they run, unless it is to build."""
    due, found = [*filter(_CHECKING_SCRIPT.match, scripts)], set()
    while due:
        found.add(name := due.pop())
        for word in {*re.findall(r"[\w./-]+(?::[\w-]+)*", scripts[name])} & scripts.keys() - found:
            if not (_BUILDING_SCRIPT.match(word) or re.search(r"\$@| -o ", scripts[word])):
                due.append(word)
    return found


def _package(code: str, judge: str) -> str:
    with suppress(ValueError, AttributeError, TypeError):
        ours, theirs = json.loads(code), json.loads(judge)
        grafted = {key: value for key, value in ours.items() if key not in _PACKAGE_KEYS}
        grafted |= {key: theirs[key] for key in _PACKAGE_KEYS if key in theirs}
        # A script that only one side has stays, unless it is one that npm runs unasked.
        scripts = {n: run for n, run in ours.get("scripts", {}).items() if not _HOOK.match(n)}
        checking = _checking(theirs.get("scripts", {}))
        for name, run in theirs.get("scripts", {}).items():
            if name in checking and "no test specified" not in run:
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
    rules = {rule[1]: rule[0] for rule in _MAKE_RULE.finditer(judge)}
    theirs = {name: rules[name] for name in _checking(rules)}

    def grafted(rule: re.Match[str]) -> str:
        other = theirs.get(rule[1], rule[0])
        # A rule that compiles has to be told of a new source file.
        words = [w for w in rule[0].split() if w in other.split() or not _COMPILED.fullmatch(w)]
        return rule[0] if words == other.split() else other

    programs = re.findall(r"\n\t[@-]*\$[({](\w+)", "".join(theirs.values()))
    settings = rf"^(?:override |export )?(?:{'|'.join([*_MAKE_SETTINGS, *programs])}) *[:?+=].*\n"
    return _blocks(settings, _MAKE_RULE.sub(grafted, code), judge)


def _vite(code: str, judge: str) -> str:
    """Vitest's settings are the object `test`."""
    ours, theirs = _test_object(code), _test_object(judge)
    return code.replace(ours, theirs or "test: {}") if ours else code


def _test_object(text: str) -> str:
    start, depth = re.search(r"\btest\s*:\s*\{", text), 0
    rest = text[start.start() :] if start else ""
    for brace in re.finditer(r"[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.end()]
    return ""


def _cmake(code: str, judge: str) -> str:
    return _namesakes(_CMAKE_TEST, _blocks(_CMAKE_PROPERTIES, code, judge), judge)


def _python(code: str, judge: str) -> str:
    return _namesakes(_PYTHON_EXAMPLES, code, judge) if ">>>" in judge else code


def _rust(code: str, judge: str) -> str:
    return _namesakes(_RUST_EXAMPLES, _blocks(_RUST_TESTS, code, judge), judge)


def only_adds_tests(path: str, before: str, after: str) -> bool:
    """Whether a Rust file has gained whole tests, and its old ones are as they were."""
    if not path.endswith(".rs") or _namesakes(_RUST_EXAMPLES, after, before) != after:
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


def _namesakes(pattern: str, code: str, judge: str) -> str:
    """For tests that must stay where they are. Each match has a `name` and a `test`."""
    each = re.compile(pattern, re.MULTILINE)
    ours = {(found["name"], found["test"]) for found in each.finditer(code)}
    changed = (
        found for found in each.finditer(judge) if (found["name"], found["test"]) not in ours
    )
    theirs = {found["name"]: found["test"] for found in changed}
    return each.sub(lambda m: m[0].replace(m["test"], theirs.get(m["name"], m["test"])), code)


_GRAFTS: dict[str, Graft] = {
    "package.json": _package,
    "pyproject.toml": _pyproject,
    "setup.cfg": partial(_blocks, _INI_SECTION),
    "tox.ini": partial(_blocks, _INI_SECTION),
    "Makefile": _makefile,
    "CMakeLists.txt": _cmake,
    ".py": _python,
    ".rs": _rust,
}
