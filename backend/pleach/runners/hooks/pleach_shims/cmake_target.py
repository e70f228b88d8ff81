"""The `test` target of a CMake build, which starts CTest by its whole path, past the shim."""

import os
import re
import shlex
from pathlib import Path

from .call import Call, source
from .ctest import report, value_of

_NINJA_TEST = re.compile(
    r"^build (\S*/)?test\.util: .*\n +COMMAND = cd (.+?) && (.*)", re.MULTILINE
)


def run(call: Call) -> None:
    words = call.arguments
    if os.path.basename(call.program) == "cmake":
        folder = value_of(words, "--build")
    else:
        folder = value_of(words, "-C", "--directory") or "."
    if not (folder and (build := Path(folder)).joinpath("CTestTestfile.cmake").is_file()):
        return
    if not {"test", "--target=test"} & {*words}:
        return
    if (build / "build.ninja").is_file() and os.path.basename(call.program) != "make":
        _with_ninja(call, build)
    elif re.search(r"^\t.*ctest.* \$\(ARGS\)$", source(build / "Makefile"), re.MULTILINE):
        _with_make(call, build)


def _with_make(call: Call, build: Path) -> None:
    """The recipe ends with `$(ARGS)`."""
    typed = [word.removeprefix("ARGS=") for word in call.arguments if word.startswith("ARGS=")]
    given = (typed or [call.env.get("ARGS", "")])[-1].replace("--stop-on-failure", "")

    def start(added: list[str]) -> None:
        call.env["ARGS"] = value = f"{given} {shlex.join(added).replace('$', '$$')}"
        call.run([f"ARGS={value}" if w.startswith("ARGS=") else w for w in call.arguments])

    report(call, build, shlex.split(given), start)


def _with_ninja(call: Call, build: Path) -> None:
    """Its rule takes no arguments, so Ninja makes all the rest, and the rule is run here."""
    if not _NINJA_TEST.search(source(build / "build.ninja")):
        return
    needs_all = re.search(r"^build \S*test\.util: .* all$", source(build / "build.ninja"), re.M)
    instead = "all" if needs_all else "build.ninja"
    call.run([re.sub(r"^(--target=)?test$", rf"\g<1>{instead}", word) for word in call.arguments])
    if not call.status and (rule := _NINJA_TEST.search(source(build / "build.ninja"))):
        call.program, *words = shlex.split(re.sub(r"\$(.)", r"\1", rule[3]))
        words = [word for word in words if word != "--stop-on-failure"]
        build = build.resolve()
        os.chdir(build)
        report(call, build, words, lambda added: call.run([*words, *added]))
