"""Reads what a Rust test binary prints. On stable Rust it has no other report."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from .call import line_of, source

# What a test prints may come before this on its line, or in place of the verdict.
_TEST = re.compile(r"\btest (\S+|\S.*?\(line \d+\))(?: - [a-z ]+)? \.\.\. ?(ignored)?")
_SECTION = re.compile(r"---- (.+) stdout ----$")


@dataclass
class Harness:
    """The output of one binary, or of one crate's doc tests."""

    statuses: dict[str, str] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    output: list[str] = field(default_factory=list)
    is_libtest: bool = False
    has_failed: bool = False
    """As Cargo says."""
    depth: int = 0
    """More than 1 while a test's own child, which is a test binary too, is printing."""
    is_summing_up: bool = False
    _section: str | None = None

    def take(self, line: str) -> None:
        self.output.append(line)
        if self.is_summing_up:
            self._sum_up(line)
        elif re.search(r"(^|\.\.\. )running \d+ tests?$", line):
            self.is_libtest, self.depth = True, self.depth + 1
        elif line.startswith("test result: "):
            self.depth = max(0, self.depth - 1)
        elif self.depth == 1 and line in ("failures:\n", "successes:\n"):
            self.is_summing_up = True
        elif self.depth == 1:
            for name, ignored in _TEST.findall(line):
                self.statuses[name] = "skipped" if ignored else "passed"

    def _sum_up(self, line: str) -> None:
        """Captured output comes here, and may hold anything, even another summary."""
        if (found := _SECTION.match(line)) and found[1] in self.statuses:
            self._section = found[1]
            self.messages[found[1]] = ""
        elif self._section:
            self.messages[self._section] += line
        counts = re.match(r"test result: \w+\. \d+ passed; (\d+) failed", line)
        if not counts:
            return
        # The names of the failures are listed just before the counts.
        listed = [name.strip() for name in self.output[-2 - int(counts[1]) : -2]]
        if not {*listed} <= {*self.statuses} or (not listed and "failures:\n" in self.output):
            return
        self.statuses |= dict.fromkeys(listed, "failed")
        if self._section:
            self.messages[self._section] = self.messages[self._section].rpartition("failures:")[0]
        self.is_summing_up, self._section, self.depth = False, None, 0

    def message(self, test: str) -> str:
        text = self.messages.get(test, "")
        if not text:  # With `--nocapture`, it was printed as it happened.
            panic = rf"thread '{re.escape(test)}'.*?(?=\n\n|\ntest |\Z)"
            text = "".join(re.findall(panic, "".join(self.output), re.DOTALL)[:1])
        text = re.sub(r"(?m)^note: run with `RUST_BACKTRACE.*\n?", "", text)
        return re.sub(r"(?m)^(thread '.*') \(\d+\)", r"\1", text)


class Sources:
    """Finds tests in a crate's files, by their modules' paths."""

    def __init__(self) -> None:
        self._functions: dict[Path, dict[str, int]] = {}

    def find(self, root_file: str, test: str) -> tuple[str, Path, int | None]:
        """Its function's name, file and line. A macro may have made the last parts of its path."""
        file, folder, parts = Path(root_file), Path(root_file).parent, test.split("::")
        for part in parts[:-1]:
            folder /= part
            file = next(filter(Path.is_file, (folder.with_suffix(".rs"), folder / "mod.rs")), file)
        if file not in self._functions:
            found = re.finditer(r"\bfn (\w+)", source(file))
            # Tests come last in a file, and may share a name with what they test.
            self._functions[file] = {each[1]: line_of(each) for each in found}
        functions = self._functions[file]
        name = next((part for part in reversed(parts) if part in functions), parts[-1])
        return name, file, functions.get(name)
