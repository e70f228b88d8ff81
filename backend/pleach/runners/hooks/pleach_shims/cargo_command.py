"""The words of a `cargo test` command, and the targets that they name."""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from .call import Call

_SHORT = {"-p": "--package", "-F": "--features", "-j": "--jobs", "-q": "--quiet", "-h": "--help"}
_VALUED = re.compile(
    r"--(package|exclude|features|jobs|bin|example|test|bench|profile|target(-dir)?|color|config"
    r"|(manifest|lockfile)-path|message-format)|-[ZC]"
)
_HARNESS_VALUED = ("--skip", "--test-threads", "--color", "--logfile", "--format", "-Z")
PACKAGES = ("--package", "--workspace", "--all", "--exclude")
TARGETS = (
    *("--lib", "--bin", "--bins", "--example", "--examples", "--test", "--tests", "--bench"),
    *("--benches", "--all-targets", "--doc"),
)


@dataclass(frozen=True)
class Target:
    """What one test binary is built from, or a library's doc tests."""

    package: Any = field(compare=False)
    kind: str
    name: str
    root_file: str
    is_default: bool

    @property
    def flags(self) -> list[str]:
        return [f"--{self.kind}"] if self.kind in ("lib", "doc") else [f"--{self.kind}={self.name}"]


@dataclass
class CargoTest:
    """A `cargo test` command, taken apart."""

    toolchain: list[str] = field(default_factory=list)
    flags: list[tuple[str, str | None]] = field(default_factory=list)
    name: list[str] = field(default_factory=list)
    """The filter before `--`, which also leaves doc tests out."""
    filters: list[str] = field(default_factory=list)
    harness: list[str] = field(default_factory=list)
    """The flags after `--`."""
    is_quiet: bool = False

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "CargoTest | None":
        """None if it runs no tests, or is asked to print them for some other program."""
        command, words, is_test = cls(), list(arguments), False
        while words and (word := words.pop(0)) != "--":
            name, equals, value = word.partition("=")
            if word[:2] in ("-p", "-F", "-j") and word[2:]:
                name, equals, value = word[:2], "=", word[2:].removeprefix("=")
            name = _SHORT.get(name, name)
            if word.startswith("+") and not is_test:
                command.toolchain.append(word)
            elif word.startswith("-"):
                takes_next = _VALUED.fullmatch(name) and not equals and words
                command.flags.append((name, words.pop(0) if takes_next else value or None))
            elif is_test:
                command.name.append(word)
            elif not (is_test := word in ("test", "t")):
                return None
        command.is_quiet = command.has("--quiet")
        while words:
            word = words.pop(0)
            whole = [word, words.pop(0)] if word in _HARNESS_VALUED and words else [word]
            if "=".join(whole) in ("-q", "--quiet", "--format=terse"):
                command.is_quiet = True
            elif word != "--fail-fast":
                (command.harness if word.startswith("-") else command.filters).extend(whole)
        is_other = command.has("--no-run", "--help", "--message-format", "-C") or re.search(
            r"(^| )(--list|-h|--help|--format[ =]j)", " ".join(command.harness)
        )
        return command if is_test and not is_other else None

    @property
    def is_filtered(self) -> bool:
        return bool(self.name or self.filters)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.flags)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.flags if name in names and value]

    def line(
        self, added: Sequence[str] = (), without: Collection[str] = (), harness: Sequence[str] = ()
    ) -> list[str]:
        dropped = {*without, "--quiet", "--no-fail-fast"}
        flags = [w for name, value in self.flags if name not in dropped for w in (name, value) if w]
        own = ["--no-fail-fast", "--message-format=json", *self.name, *flags, *added]
        return [*self.toolchain, "test", *own, "--", *self.filters, *self.harness, *harness]

    def alone(self, target: Target, harness: Sequence[str] = ()) -> list[str]:
        """Cargo refuses a feature that the one package does not have."""
        package = target.package
        owners = {package["name"], *(d["rename"] or d["name"] for d in package["dependencies"])}
        features = [
            f"--features={name}"
            for name in " ".join(self.values("--features")).replace(",", " ").split()
            if name in package["features"] or name.partition("/")[0].rstrip("?") in owners
        ]
        added = [f"--package={package['id']}", *features, *target.flags]
        if " " in package["id"]:  # Before Cargo 1.77, an id is not a spec.
            added[0] = f"--package={package['name']}"
        return self.line(added, {*PACKAGES, *TARGETS, "--features"}, harness)

    def metadata(self, call: Call) -> Any:
        manifest = [f"--manifest-path={path}" for path in self.values("--manifest-path")]
        words = ["metadata", "--no-deps", "--offline", "--format-version=1", *manifest]
        return json.loads(call.ask(*self.toolchain, *words) or "null")

    def targets(self, metadata: Any) -> list[Target]:
        """Those that it would test."""
        return [
            target
            for package in self._packages(metadata)
            for target in _targets_of(package)
            if self._selects(target)
        ]

    def _packages(self, metadata: Any) -> list[Any]:
        def named(flag: str) -> list[Any]:
            specs = [re.split("[@:]", spec)[0] for spec in self.values(flag)]
            return [p for p in every if any(fnmatchcase(p["name"], spec) for spec in specs)]

        every: list[Any] = metadata["packages"]
        if self.has("--workspace", "--all"):
            return [package for package in every if package not in named("--exclude")]
        if self.has("--package"):
            return named("--package")
        if defaults := metadata.get("workspace_default_members"):
            return [package for package in every if package["id"] in defaults]
        here = os.path.abspath([*self.values("--manifest-path"), "Cargo.toml"][0])
        return [package for package in every if package["manifest_path"] == here] or every

    def _selects(self, target: Target) -> bool:
        if not self.has(*TARGETS):
            return target.is_default and not (target.kind == "doc" and self.name)
        if target.kind == "doc":
            return self.has("--doc")
        plural = {"lib": "--lib", "bench": "--benches"}.get(target.kind, f"--{target.kind}s")
        is_named = any(fnmatchcase(target.name, x) for x in self.values(f"--{target.kind}"))
        is_test = target.is_default and self.has("--tests")
        return is_named or is_test or self.has(plural, "--all-targets")


def kind_of(target: Any) -> str:
    kind: str = target["kind"][0]
    return "lib" if kind.endswith("lib") or kind == "proc-macro" else kind


def _targets_of(package: Any) -> list[Target]:
    found = []
    for each in package["targets"]:
        kind, name, file = kind_of(each), each["name"], each["src_path"]
        if kind != "custom-build":
            found.append(Target(package, kind, name, file, each.get("test", False)))
        if kind == "lib" and each.get("doctest"):
            found.append(Target(package, "doc", name, file, True))
    return found
