"""A `shell` node's command with holes in it: what each hole may hold, and filling them in."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from pleach.errors import PleachError
from pleach.graph.escaping import as_bytes
from pleach.graph.references import Hole, Reveal, Scope, Secret, as_text, pieces
from pleach.graph.schema.nodes import ShellNode
from pleach.graph.shell.analysis import CODE, Analysis, Role, Use
from pleach.graph.shell.parser import MARK, PIPED, STDIN, VALUE, Quoting, Script, mark
from pleach.graph.shell.sources import may_be_one_file

MAX_VALUE_BYTES = 128_000
"""Linux takes no argument or variable of 128 KiB."""

_NUMBER = r"\s*[-+]?[0-9]*(\.[0-9]+)?\s*"
_LITERAL = rf"{_NUMBER}|true|false"
_PLAIN_TO_SED = r"\w /:@,=#~'-"
_AS_DATA = (
    "give it to the program as data: as an argument after the program, or in `env` for the program "
    "itself to read. To run a value on purpose, make it the whole `stdin` of an interpreter"
)
_AS_AN_ARGUMENT = (
    "keep it out of that file, and have the script take it as an argument, from `env` or from a "
    "file of data. To run a value on purpose, make it the whole `stdin` of `cat > FILE`"
)
_IN_SED = "write the reference itself in a pattern or a replacement, outside any `[...]`"
_WITH_PRINTF = "print it with `printf %s`"
_DEMANDS: dict[Role, tuple[str, str, str]] = {
    "number": (_NUMBER, "is not a number", "declare it as an `int`, or do not count with it"),
    "operand": (
        r"[^[]*+(?!.*(`|\$[({[]|[<>]\()).*",
        "holds an expansion",
        "count only with numbers",
    ),
    "name": (r"\w*", "is not a plain name", "use only letters, digits and `_` there"),
    "sed": (rf"[.+{_PLAIN_TO_SED}]*", "holds punctuation that `sed` would obey", _IN_SED),
    "in a pattern": (rf"[{_PLAIN_TO_SED}]*", "holds punctuation that `sed` would obey", _IN_SED),
    "pattern": (".+", "is empty, which `sed` takes for its last pattern", "test for that first"),
    "line": (r"[\d,$]*", "is not a line's number", _AS_DATA),
    "in a format": (r"(?!-)[^%\\]*", "holds what `printf` would obey", _WITH_PRINTF),
    "in escapes": (
        r"[^\\]*",
        "holds a backslash that would be obeyed",
        f"{_WITH_PRINTF}, or have `awk` read it from `ENVIRON`",
    ),
    "echo": (r"(?!-[neE]+\Z).*", "would be an option there", _WITH_PRINTF),
    "calculation": (_NUMBER, "is not a number", "give a calculator only numbers"),
    "code": (_LITERAL, "is not a number", _AS_DATA),
    "script": (_LITERAL, "is not a number", _AS_AN_ARGUMENT),
    "option": (
        _LITERAL,
        "is not a number",
        "give it to the program as an argument of its own, or in `env`. "
        "If that option takes only text, use its long name, or make the value all of its argument",
    ),
}
"""For each role: what a value must match, what is wrong if it does not, and the way out."""
_ESCAPES: dict[Role, tuple[tuple[str, str], ...]] = {
    "format": ((r"[\\%]", r"\g<0>\g<0>"), ("^-", r"\\055")),
    "escapes": ((r"\\", r"\\\\"), ("\n", r"\\n")),
    # Any punctuation may be the delimiter.
    "replacement": ((r"[\n!-/:-@[-^`{-~]", r"\\\g<0>"),),
    # Only brackets mean the same with and without `-E`.
    "pattern": ((r"[!-/:-@[`{-~]", r"[\g<0>]"), (r"[\\^]", r"\\\g<0>"), ("\n", r"\\n")),
}
"""For each role: the substitutions, in order, after which a value stands for itself."""


@dataclass(frozen=True)
class Filled:
    """What the sandbox needs to run a command."""

    command: str | list[str]
    env: dict[str, str]
    stdin: bytes | None


class CommandTemplate:
    """Finds where each value of a node's `command`, `env` and `stdin` would end up."""

    def __init__(self, node: ShellNode, scope: Scope, reveal: Reveal) -> None:
        self._scope = scope
        self._holes: list[Hole] = []
        self._values: list[str] = []
        self._script = Script()

        def in_command(secret: Secret) -> str | None:
            return None if secret.is_variable else reveal(secret)  # `${NAME}` is the shell's.

        self._env = {name: self._marked(text, reveal) for name, text in node.env.items()}
        self._stdin = self._marked(node.stdin or "", reveal)
        self._is_a_script = isinstance(node.command, str)
        words = [node.command] if isinstance(node.command, str) else node.command
        self._words = [self._marked(word, in_command, joins=True) for word in words]
        self._uses: list[Use] = []
        if self._holes:
            self._uses += (
                use for use in self._analysis.uses() if not self._is_the_users(use.value)
            )
            self._uses += (
                Use(value, "unfillable", "a quoted here-document")
                for value, layers in self._script.quoting.items()
                if layers[-1] == "<<'"
            )

    @cached_property
    def _analysis(self) -> Analysis:
        script, is_mixed = self._script, MARK.sub("", self._stdin).strip()
        script.assignments += [*self._env.items(), (PIPED if is_mixed else STDIN, self._stdin)]
        try:
            if self._is_a_script:
                script.read(self._words[0])
            else:
                script.new_command().words += self._words
            return Analysis(script, [f"<{hole}>" for hole in self._holes])
        except RecursionError:
            raise PleachError("the command is nested too deeply", "move it into a file") from None

    def refusals(self, is_a_number: Callable[[Hole], bool]) -> Iterator[PleachError]:
        """The holes that no value is safe in, or only a number and they may hold more."""
        for use in self._uses:
            hole = self._holes[use.value]
            if use.role == "unfillable":
                hint = "write the command another way, or pass the value through `stdin` or `env`"
                yield PleachError(f"{_shown(hole)} cannot be put into {use.place}", hint)
            elif use.role in CODE and not is_a_number(hole):
                cause = f"{_shown(hole)} would become syntax in {use.place}"
                yield PleachError(cause, _DEMANDS[use.role][2])

    def refusals_beside(
        self, nodes: Mapping[str, "CommandTemplate"], is_a_number: Callable[[Hole], bool]
    ) -> Iterator[PleachError]:
        """The holes that it writes to a file which another of those nodes runs."""
        for names, value in self._analysis.files_written() if self._holes else ():
            if is_a_number(hole := self._holes[value]) or self._is_the_users(value):
                continue
            for id, other in nodes.items():
                if other is not self and may_be_one_file(names, other._files_run):
                    file = max(names, key=len)
                    cause = f"{_shown(hole)} would become syntax in `{file}`, which `{id}` runs"
                    yield PleachError(cause, _AS_AN_ARGUMENT)

    @cached_property
    def _files_run(self) -> set[str]:
        return self._analysis.files_run()

    def filled(self) -> Filled:
        """Raises `PleachError` for a value that is not fit for its place."""
        for refusal in self.refusals(is_a_number=lambda _: True):
            raise refusal
        values, variables = list(self._values), dict[str, str]()
        for use in self._uses:
            self._require_fitness(use)
            for special, escaped in _ESCAPES.get(use.role, ()):
                values[use.value] = re.sub(special, escaped, values[use.value])

        def passed(found: re.Match[str]) -> str:
            number = int(found[2])
            self._require_room(number)
            if not (layers := self._script.quoting.get(number)):
                return values[number]
            variables[name := f"PLEACH_VALUE_{number}"] = values[number]
            return _expansion(name, layers)

        words = [MARK.sub(passed, word) for word in self._words]
        env = {name: MARK.sub(passed, text) for name, text in self._env.items()}
        stdin = as_bytes(MARK.sub(lambda found: values[int(found[2])], self._stdin))
        return Filled(words[0] if self._is_a_script else words, env | variables, stdin or None)

    def _marked(self, text: str, reveal: Reveal, joins: bool = False) -> str:
        """With `joins`, the author's own `$` or backslash before a hole is part of its value."""
        if "\0" in text:
            raise PleachError("it holds a NUL character", "remove it, or use `printf '\\0'`")
        marked = ""
        for hole, value in pieces(text, self._scope, reveal):
            if hole is None:
                marked += value
                continue
            own = re.search(r"(?<![\\$])(?:\\\\)*([$\\])\Z", marked) if joins else None
            marked = marked[: own.start(1) if own else None] + mark(VALUE, len(self._holes))
            self._holes.append(hole)
            self._values.append((own[1] if own else "") + as_text(value))
        return marked

    def _is_the_users(self, number: int) -> bool:
        """A variable of the user's own is no data of the run, and may be meant as code."""
        hole = self._holes[number]
        return isinstance(hole, Secret) and hole.is_variable

    def _require_fitness(self, use: Use) -> None:
        pattern, fault, hint = _DEMANDS.get(use.role, (".*", "", ""))
        value = self._values[use.value]
        ends_early = use.role not in _ESCAPES and use.delimiter in set(value)
        if ends_early or not re.fullmatch(pattern, value, re.DOTALL):
            cause = f"{_shown(self._holes[use.value])} reaches {use.place}, and {fault}"
            raise PleachError(cause, hint)

    def _require_room(self, number: int) -> None:
        value, name = self._values[number], _shown(self._holes[number])
        hint = f"pass it as `stdin: {name.strip('`')}`, which takes any value"
        if (size := len(as_bytes(value))) > MAX_VALUE_BYTES:
            cause = f"{name} is {size:,} bytes, and the limit in a command or in `env` is "
            raise PleachError(f"{cause}{MAX_VALUE_BYTES:,}", hint)
        if "\0" in value:
            raise PleachError(f"{name} holds a NUL byte, which no command or `env` can", hint)


def _shown(hole: Hole) -> str:
    return f"`secret://{hole.name}`" if isinstance(hole, Secret) else f"`<{hole}>`"


def _expansion(name: str, layers: list[Quoting]) -> str:
    """Text that makes the innermost shell expand the variable as one word."""
    *outer, innermost = layers
    text = f"${{{name}}}"
    if innermost in ("'", "$'"):
        text = f'\'"{text}"{innermost}'
    elif innermost == "none":
        text = f'"{text}"'
    for quoting in reversed(outer):
        if quoting in ("'", "$'"):
            text = f"'{shlex.quote(text)}{quoting}"
        elif quoting == "none":
            text = shlex.quote(text)
        elif quoting != "<<'":
            special = {'"': r'[$`\\"]', "`": r"[`\\]"}.get(quoting, r"[$`\\]")
            text = re.sub(special, r"\\\g<0>", text)
    return text
