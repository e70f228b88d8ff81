"""The words of a `go test` command, and the packages that they name."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .call import Call, line_of, source

_SWITCH = re.compile(
    r"a|asan|artifacts|benchmem|buildvcs|c|cover|failfast|fullpath|h|help|json|linkshared"
    r"|modcacherw|msan|n|race|short|trimpath|v|work|x"
)
_VALUED = re.compile(
    r"C|asmflags|bench(time)?|blockprofile(rate)?|buildmode|compiler|count|cover(mode|pkg|profile)"
    r"|cpu(profile)?|exec|fuzz(time|minimizetime)?|gccgoflags|gcflags|installsuffix|ldflags|list"
    r"|memprofile(rate)?|mod(file)?|mutexprofile(fraction)?|o|outputdir|overlay|p|parallel|pgo"
    r"|pkgdir|run|shuffle|skip|tags|timeout|toolexec|trace|vet"
)
_FUNCTION = re.compile(r"^func ((?!TestMain\b)(?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_LISTING = (
    '{{.ImportPath}}\t{{.Dir}}\t{{len context.ReleaseTags}}\t{{join .TestGoFiles "/"}}'
    '/{{join .XTestGoFiles "/"}}'
)


@dataclass
class Package:
    """A package that a command tests."""

    path: str
    label: str
    """Its folder from the top of the project, as `./folder`."""
    patterns: list[str]
    """What names it alone to `go test`."""
    test_files: dict[str, str] = field(default_factory=dict)
    """Each one's absolute path, by its path in the project."""

    @cached_property
    def sources(self) -> dict[str, str]:
        return {file: source(path) for file, path in self.test_files.items()}

    @cached_property
    def tests(self) -> dict[str, tuple[str, int]]:
        """Where each function is."""
        return {
            found[1]: (file, line_of(found))
            for file, text in self.sources.items()
            for found in _FUNCTION.finditer(text)
        }


@dataclass
class GoTest:
    """A `go test` command, taken apart."""

    flags: dict[str, str] = field(default_factory=dict)
    patterns: list[str] = field(default_factory=list)
    rest: list[str] = field(default_factory=list)
    """What is for the test binary."""

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "GoTest | None":
        """None if it runs no tests."""
        command, words, is_test = cls(), list(arguments), False
        while words:
            word = words.pop(0)
            name, equals, value = word.lstrip("-").removeprefix("test.").partition("=")
            if not (is_test or name == "C"):
                if not (is_test := word == "test"):
                    return None
            elif word in ("-args", "--args", "--"):
                command.rest += [word, *words]
                break
            elif not word.startswith("-"):
                (command.rest if command.rest else command.patterns).append(word)
            elif _SWITCH.fullmatch(name):
                command.flags[name] = value if equals else "true"
            elif _VALUED.fullmatch(name) and (equals or words):
                command.flags[name] = value if equals else words.pop(0)
            else:
                command.rest.append(word)
        is_other = any(map(command.has, ("c", "n", "h", "help", "list", "fuzz")))
        return command if is_test and not is_other else None

    @property
    def folder(self) -> str:
        return self.flags.get("C", ".")

    def value(self, name: str) -> str | None:
        for word in shlex.split(os.environ.get("GOFLAGS", "")):
            flag, equals, value = word.lstrip("-").partition("=")
            if flag == name and name not in self.flags:
                return value if equals else "true"
        return self.flags.get(name)

    def has(self, name: str) -> bool:
        return self.value(name) is not None

    def is_on(self, name: str) -> bool:
        return self.value(name) not in (None, "false", "0")

    def line(self, patterns: Sequence[str], flags: Sequence[str]) -> list[str]:
        """`-count` turns off the cache, which cannot know all that a test rests on."""
        own = {"count": self.value("count") or "1"} | self.flags
        own |= {"json": "true", "failfast": "false"}
        words = [f"-{name}={value}" for name, value in own.items() if name != "C"]
        return [*self._going_there(), "test", *words, *flags, *patterns, *self.rest]

    def list_packages(self, call: Call) -> tuple[dict[str, Package], int]:
        """By import path, and with Go's minor version."""
        kept = ("tags", "mod", "modfile", "overlay", "race")
        flags = [f"-{name}={self.flags[name]}" for name in kept if name in self.flags]
        words = [*self._going_there(), "list", "-e", "-find", "-f", _LISTING, *flags]
        packages, version = {}, "0"
        for line in call.ask(*words, *self.patterns).splitlines():
            path, folder, version, names = line.split("\t")
            if folder:
                files = [os.path.join(folder, name) for name in names.split("/") if name]
                # A list of files is one package, and no pattern at all means something too.
                is_all = path == "command-line-arguments" or not self.patterns
                patterns, label = self.patterns if is_all else [path], f"./{call.relative(folder)}"
                packages[path] = Package(
                    path, label, patterns, {call.relative(f): f for f in files}
                )
        return packages, int(version)

    def _going_there(self) -> list[str]:
        return ["-C", self.flags["C"]] if "C" in self.flags else []
