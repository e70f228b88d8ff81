import json
import sys
from dataclasses import astuple
from pathlib import Path

import pytest

from pleach.runners.diagnostics import read_diagnostics
from pleach.workspace.project import Project
from pleach.workspace.snapshots.base import capture
from pleach.workspace.static_checks import detect_builds, detect_linters
from tests.rig.projects_node import link_node_modules, node_folders, node_grants


def read(command, output, root=Path("/my app")):
    return [astuple(each) for each in read_diagnostics(command, output, root)]


@pytest.fixture
def complaints(stranger, probed, monkeypatch):
    """Runs what is detected in a project, and `also`, and reads what each command prints."""

    def complaints(files, also=(), **grants):
        monkeypatch.setattr("os.environ", stranger.env)
        stranger.commit(files)
        stranger.pleach_home.mkdir(parents=True, exist_ok=True)
        project = Project(stranger.project, stranger.pleach_home)
        base = capture(project).snapshot
        return [
            sorted(read(command, probed(command, **grants).output, stranger.project))
            for command in (*detect_builds(project, base), *detect_linters(project, base), *also)
        ]

    return complaints


def test_python_tools_are_found_and_read(complaints):
    config = (
        "[tool.ruff]\nfix = true\nlint.select = ['F']\n[tool.ruff.format]\n"
        "[tool.mypy]\npretty = true\ninstall_types = true\nnon_interactive = true\n"
    )
    source = 'import os\n\nx: int = "a.py:1:2: error: quoted"\nprint( x)\n'
    files = {"my api/pyproject.toml": config, "my api/src/a.py": source}
    also = ["ruff check --no-fix --output-format concise", "no-such-linter"]
    tools = {"path": [Path(sys.prefix, "bin")], "readable": [sys.prefix, sys.base_prefix]}
    full, layout, types, concise, missing = complaints(files, also, **tools)
    assert full == concise == [("my api/src/a.py", 1, "F401 `os` imported but unused")]
    assert layout == [("my api/src/a.py", 4, "unformatted: File would be reformatted")]
    assert [(file, line, text.split()[-1]) for file, line, text in types] == [
        ("my api/src/a.py", 3, "[assignment]")
    ]
    assert missing == []


@pytest.mark.slow
def test_node_tools_are_found_and_read_in_a_workspace(complaints, stranger):
    folder = "packages/a-name-that-is-too-long-for-a-column"
    rules = {"no-undef": "error", "no-unused-vars": "warn"}
    options = {"noEmit": True, "types": [], "lib": ["es5"], "skipLibCheck": True}
    files = {
        "package.json": json.dumps({"workspaces": ["packages/*"]}),
        "pnpm-workspace.yaml": "packages: [packages/*]",
        "eslint.config.mjs": f"export default [{json.dumps({'rules': rules})}]",
        f"{folder}/package.json": json.dumps({"name": "a", "scripts": {"build": "tsc"}}),
        f"{folder}/tsconfig.json": json.dumps({"compilerOptions": options}),
        f"{folder}/a.ts": "\nconst a: number = 'b.ts:1:1 - error quoted'",
        f"{folder}/b.js": "let unused\nmissing()",
        "packages/other/package.json": json.dumps({"name": "b", "scripts": {"build": "true"}}),
        ".gitignore": "node_modules",
    }
    stranger.write(files)
    link_node_modules(stranger.project)
    also = ["npm run build --workspaces -- --pretty"]
    pnpm, eslint, npm = complaints(files, also, path=node_folders(), readable=node_grants())
    message = "TS2322: Type 'string' is not assignable to type 'number'."
    assert pnpm == npm == [(f"{folder}/a.ts", 2, message)]
    assert eslint == [(f"{folder}/b.js", 2, "'missing' is not defined no-undef")]


CLIPPY = """\
warning: unused variable: `x`
 --> src/lib.rs:1:32
  |
warning: length comparison to zero
 --> src/lib.rs:2:44
  = help: for further information visit https://docs.example/rust-clippy/master/index.html#len_zero
error[E0308]: mismatched types
 --> src/lib.rs:3:1
note: function defined here
 --> src/lib.rs:9:4
warning: `r` (lib) generated 2 warnings
"""
RUST = [
    ("src/lib.rs", 1, "unused variable: `x`"),
    ("src/lib.rs", 2, "clippy::len_zero length comparison to zero"),
    ("src/lib.rs", 3, "E0308 mismatched types"),
]
OUTPUTS = {
    "Clippy": ("cargo clippy", CLIPPY, RUST),
    "Clippy behind a script": ("make lint", CLIPPY, RUST[1:]),
    "go vet": (
        "(cd ./api && go vet ./...)",
        "# g/sub\nvet: sub/a.go:2:10: undefined: x\n./a.go:3:10: unreachable code\n"
        "b.go:3:8: module lookup disabled by GOPROXY=off",
        [("api/sub/a.go", 2, "undefined: x"), ("api/a.go", 3, "unreachable code")],
    ),
    "gcc under make": (
        "make build",
        "make[1]: Entering directory '/my app/c'\nIn file included from a.c:1:2:\n"
        "a.h:1:10: fatal error: no.h: No such file\na.c:2:3: warning: unused\na.c:2:3: note: here\n"
        "a.c:4:5:   required from here\n/usr/include/x.h:1:1: error: outside\n"
        "make[1]: *** [rules.mk:3: a.o] Error 1\nmake[1]: Leaving directory '/my app/c'\n"
        "b.c:7:1: error: expected ';'",
        [("c/a.h", 1, "no.h: No such file"), ("b.c", 7, "expected ';'")],
    ),
    "pyright": (
        "pyright",
        "/my app/a.py\n  /my app/a.py:2:10 - error: Bad type\n  \xa0\xa0Why (reportType)\n"
        "  /my app/a.py:3:1 - warning: Odd\n    Why (reportOdd)\n1 error, 1 warning",
        [("a.py", 2, "Bad type Why (reportType)")],
    ),
    "Biome": (
        "biome check",
        "a.js:1:7 lint/style/useConst  FIXABLE  ━━━\n\n  ! Use const.\n\n"
        "a.js:2:8 lint/suspicious/noDebugger ━━━\n\n  ✖ Unexpected.\n\n"
        "b.js format ━━━\n\n  ✖ Differs.\n\ncheck ━━━\n\n  ✖ Some errors were emitted.",
        [
            ("a.js", 2, "lint/suspicious/noDebugger: Unexpected."),
            ("b.js", None, "format: Differs."),
        ],
    ),
    "tasks side by side": (
        "turbo lint",
        "a:lint: /my app/a/i.js\nb:lint: /my app/b/i.js\na:lint:   1:1  error  Bad  rule\n"
        "b:lint:   1:1  warning  Odd  rule\n[0] c.py:1:1: F401 unused\n[warn] d.css",
        [
            ("d.css", None, "File would be reformatted"),
            ("a/i.js", 1, "Bad rule"),
            ("c.py", 1, "F401 unused"),
        ],
    ),
    "pre-commit": (
        "pre-commit run",
        "todo......Failed\n- hook id: todo\n- exit code: 1\n\na.py:3:# TODO\na.py:4: note: see",
        [("a.py", 3, "# TODO")],
    ),
    "logs": (
        "npm run build",
        "12:30:45: started\nmain.go:12: listening\nlib.py:3: UserWarning: old\n"
        "    at run (/my app/a.js:1:2)\n[INFO] a.py:1:2: read\nhttp://localhost:80:1: up\n"
        "sh: 1: ruff: not found\n127.0.0.1:80: error: refused",
        [],
    ),
}


@pytest.mark.parametrize(("command", "output", "expected"), OUTPUTS.values(), ids=OUTPUTS)
def test_only_complaints_are_read(command, output, expected):
    assert read(command, output) == expected


def test_odd_output_hides_nothing_after_it():
    units = (" ", "a:", ":1", "(1,", "\x1b[1;", "\x1b]", "> a@", "━ ", "\0")
    odd = "".join(f"{unit * 200_000}\n" for unit in units)
    assert read("lint", f"{odd}a.py:{'9' * 5000}:1: x\na.py:1:1: E1 x") == [("a.py", 1, "E1 x")]
