"""Reads the complaints of compilers, linters and type checkers from what they print.

One command may run several tools, so lines are told apart by their shape and not by their tool.
A place stands before its message (gcc), after it (rustc), or above it (ESLint and Biome).
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pleach.runners.results import Diagnostic

_LONGEST_LINE = 2_000
_MOST_PACKAGES = 200
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\(B)")
_CD = re.compile(r"\(?cd ((?:'[^']*'|\"[^\"]*\"|[^\s'\"])+) &&")

_PNPM_TASK = re.compile(r"([^\s:$][^:$]* [^\s$]+)\$ ")
_PNPM_FAILED = re.compile(r"^(/.*):\n\W{0,4}ERR", re.MULTILINE)
_OTHER_TASK = re.compile(
    r"@?[\w./-]+:[a-z][\w:-]*:(?: |$)|\[(?!(?i:warn|info|debug))[\w:-]+\](?: |$)"
)
"""What Turborepo and concurrently put before each line."""

_FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:][^:]*)"
_PLACE = rf"{_FILE}(?::cell \d+)?:(?P<line>\d{{1,9}})(?::(?P<column>\d+))?"
_SHAPES = {
    "arrow": rf"\s*--> {_PLACE}$",
    "under_file": r"\s*(?P<line>\d{1,9}):(?P<column>\d+)\s+[Ee]rror:?\s(?P<message>.*)",
    "typed": rf"\s*{_PLACE} - (?P<message>error\b.*)",
    "typed_plainly": rf"{_FILE}\((?P<line>\d{{1,9}}),(?P<column>\d+)\): (?P<message>error\b.*)",
    "inline": rf"(?:vet: )?{_PLACE}(?::\d+:\d+)?:(?P<message>.+)",
    "banner": rf"(?:{_PLACE}|(?P<whole>[^:━]+)) (?P<rule>[a-z][\w/]*) +(?:FIXABLE +)?━",
    "unformatted": r"(?:[Ww]ould reformat:?|\[warn\]) (?P<file>.+\.\w+)$",
}
_PATTERNS = {shape: re.compile(pattern) for shape, pattern in _SHAPES.items()}
_MAY_HAVE_A_SHAPE = re.compile(r":\d|\): error|━|ould reformat|\[warn\]")
_NO_FILE = re.compile(r"""["`|│]|[ (=]'|\] |^\d+ [-+~] |^In file included from |^at """)
"""Signs that a place is part of quoted source, or of a log."""
_FILE_HEADING = re.compile(r"(?:\.?/|[A-Za-z]:\\)[^:]*\.\w+$")
_ERROR = re.compile(r"(?:fatal )?error\b(?:\[([^]]*)\](?:\[\*\])?)?:? ?", re.IGNORECASE)
_WARNING = re.compile(r"warning(?:\[(\w*)\])?:")
_NO_COMPLAINT = re.compile(
    r"(?:\w*warning|note|help|hint|info|information|remark)(?:\[[^]]*\])*:|\[warning\]"
    # A dependency that has not been fetched is no fault of the code.
    r"|(?:\S+ )?module lookup disabled by GO",
    re.IGNORECASE,
)
_BIOME_ERRORS = ("\N{MULTIPLICATION SIGN}", "\N{HEAVY MULTIPLICATION X}")
_CLIPPY_RULE = re.compile(r"\s*= help: .*/rust-clippy/[^#]*#(\w+)")

_FOLDER_AHEAD = re.compile(r"> @?[^\s@]*@\S* \S+ (/.*)|g?make\S* Entering directory .(.*).$")
_FOLDER_BEHIND = re.compile(r"(?:npm (?:error|ERR!) +(?:at )?location:?|Directory:) (.+)")
_NEXT_SCRIPT = re.compile(r"> @?[^\s@]+(?:@\S* \S+)?$")
_MAKE_LEAVES = re.compile(r"g?make\S* Leaving directory ")


def read_diagnostics(command: str, output: str, root: Path) -> list[Diagnostic]:
    """`root` is where the command saw the project. What lies outside it is left out."""
    found: dict[tuple[Diagnostic, str | None], None] = {}
    top = os.path.join(root, "")
    for each in _complaints(command, output, os.path.join(top, _folder_of(command))):
        path = os.path.normpath(os.path.join(each.folder, each.file))
        if each.counts and path.startswith(top):
            file = path.removeprefix(top).replace(os.sep, "/")
            message = " ".join(each.message.replace(top, "").replace("[*] ", "", 1).split())
            found[Diagnostic(file, each.line, message), each.column] = None
    return [diagnostic for diagnostic, _ in found]


def _folder_of(command: str) -> str:
    with suppress(ValueError):
        if found := _CD.match(command):
            return shlex.split(found[1])[0]
    return ""


def _complaints(command: str, output: str, folder: str) -> Iterator["_Complaint"]:
    """Tasks that run side by side mix their lines, so each gets a reader of its own."""
    is_clippy = "clippy" in command
    readers = {"": _Reader([folder], is_clippy)}
    output = _ESCAPES.sub("", output)
    failed = _PNPM_FAILED.findall(output)[:_MOST_PACKAGES]
    for whole in output.splitlines():
        line, task = whole[:_LONGEST_LINE].rstrip(), ""
        if "$ " in line and (announced := _PNPM_TASK.match(line)):
            package = announced[1].rpartition(" ")[0]
            if package.startswith("..."):  # pnpm cuts a long path, and gives it whole at the end.
                package = next((each for each in failed if each.endswith(package[3:])), package)
            readers.setdefault(announced[1], _Reader([os.path.join(folder, package)], is_clippy))
            continue
        if ":" in line or line.startswith("["):
            name, _, rest = f"{line} ".partition(": ")
            if name and name in readers:
                task, line = name, rest[:-1]
            elif prefix := _OTHER_TASK.match(line):
                task, line = prefix[0].rstrip(": "), line[prefix.end() :]
                readers.setdefault(task, _Reader([folder], is_clippy))
        readers[task].read(line)
    for reader in readers.values():
        yield from reader.complaints


@dataclass(slots=True)
class _Complaint:
    """A diagnostic that later lines may still add to."""

    folder: str
    file: str
    line: int | None
    column: str | None
    message: str
    counts: bool


@dataclass
class _Reader:
    """Reads the lines of one task, in order."""

    folders: list[str]
    """The last is the one that paths start from."""
    counts_warnings: bool
    complaints: list[_Complaint] = field(default_factory=list)
    _previous: str = ""
    _heading: str = ""
    _shape: str = ""
    """That of the last complaint, while lines may still belong to it."""
    _script_start: int = 0
    _is_in_a_hook: bool = False

    def read(self, line: str) -> None:
        if _MAY_HAVE_A_SHAPE.search(line):
            for shape, pattern in _PATTERNS.items():
                if (found := pattern.match(line)) and self._start(shape, found.groupdict()):
                    self._previous = ""
                    return
        if self._shape:
            self._add_to_last(line)
        if line and not line[0].isspace():
            self._note_context(line)
        self._previous = line

    def _start(self, shape: str, parts: dict[str, str | None]) -> bool:
        """Notes the complaint that a line begins, unless it only has the shape of one."""
        file, column = parts.get("file") or parts.get("whole") or self._heading, parts.get("column")
        text = self._previous if shape == "arrow" else parts.get("message") or ""
        message, counts = text.strip(), True
        severity = None if shape == "under_file" else _ERROR.match(message)
        if not file or _NO_FILE.search(file):
            return False
        if shape == "arrow":
            if warning := _WARNING.match(message):
                severity, counts = warning, self.counts_warnings
            elif _NO_COMPLAINT.match(message) or not text[:1].isalpha():
                return False  # A note's place, or the second of one complaint.
        elif shape == "inline":
            # Logs and tracebacks name places too, but with neither a column nor the word "error".
            is_plain = (severity or column) and text[0] == " " and text[1] != " "
            if _NO_COMPLAINT.match(message) or not (is_plain or self._is_in_a_hook):
                return False
            if not re.search(r"\.[A-Za-z]\w*$", file):
                return False
        elif shape == "banner":
            message, counts = f"{parts['rule']}:", False
        elif shape == "unformatted":
            message = "File would be reformatted"
        if severity:
            message = f"{severity[1] or ''} {message[severity.end() :]}"
        line = int(number) if (number := parts.get("line")) else None
        self.complaints.append(_Complaint(self.folders[-1], file, line, column, message, counts))
        self._shape = shape
        return True

    def _add_to_last(self, line: str) -> None:
        last = self.complaints[-1]
        if self._shape == "arrow":
            if rule := _CLIPPY_RULE.match(line):
                last.message, last.counts = f"clippy::{rule[1]} {last.message}", True
            if rule or line.startswith(("warning", "error")):
                self._shape = ""
        elif self._shape == "banner":
            if line:
                mark, _, message = line.strip().partition(" ")
                last.message, last.counts = f"{last.message} {message}", mark in _BIOME_ERRORS
                self._shape = ""
        elif self._shape.startswith("typed") and line[:1].isspace() and not _is_a_place(line):
            last.message = f"{last.message} {line}"[:_LONGEST_LINE]
        else:
            self._shape = ""

    def _note_context(self, line: str) -> None:
        if _FILE_HEADING.match(line):
            self._heading = line
        elif line.startswith("- hook id: "):
            self._is_in_a_hook = True
        elif found := _FOLDER_AHEAD.match(line):
            self.folders.append(found[1] or found[2])
        elif _MAKE_LEAVES.match(line) and len(self.folders) > 1:
            self.folders.pop()
        elif _NEXT_SCRIPT.match(line):
            self._script_start = len(self.complaints)
        elif found := _FOLDER_BEHIND.match(line):
            # npm and Yarn say where a workspace's script ran only once it has failed.
            for each in self.complaints[self._script_start :]:
                if each.folder == self.folders[0]:
                    each.folder = found[1]
            self._script_start = len(self.complaints)


def _is_a_place(line: str) -> bool:
    return bool(re.search(r":\d+:\d+ - ", line))
