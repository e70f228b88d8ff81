"""Follows each value through a script, to the places that would evaluate it.

It goes through variables, arguments, pipes, files and the commands that pass text on. It ignores
the order of commands and the folders of files, so it errs towards finding a place.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Literal, NamedTuple

from pleach.graph.shell.parser import (
    COPY,
    DERIVED,
    MARK,
    PIPED,
    STDIN,
    VALUE,
    Command,
    Script,
    mark,
    values_in,
)
from pleach.graph.shell.programs import (
    COPIERS,
    FILTERS,
    ISOLATORS,
    PRINTERS,
    SHELLS,
    Invocation,
    code_arguments,
    commands_in,
    files_launched,
    invocation,
    is_an_interpreter,
    name_of,
    program_at,
    sed_parts,
    wrapped_at,
)
from pleach.graph.shell.sources import Sources, may_be_one_file

CODE = ("code", "script", "option")
"""The roles in which a value is run: as such, from a file, or going by the name of an option."""
_Escaped = Literal["format", "escapes", "pattern", "replacement"]
_Unescaped = Literal["in a format", "in escapes", "in a pattern", "sed", "line", "echo"]
_Counted = Literal["number", "operand", "calculation"]
Role = Literal["code", "script", "option", "name", "unfillable", _Counted, _Escaped, _Unescaped]
"""What a place takes a value for. An `operand` is text from which arithmetic gets a part."""
_THROUGH_A_VARIABLE: dict[Role, Role] = {
    "format": "in a format",
    "escapes": "in escapes",
    "pattern": "in a pattern",
    "replacement": "sed",
}
"""A value that is written in such a place is escaped. One in a variable cannot be."""

_ASSIGNMENT = re.compile(r"(\w+)\+?=(.*)", re.DOTALL)
_DECLARATIONS = ("declare", "typeset", "local", "export", "readonly")
_COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
_INTEGERS = ("RANDOM", "SRANDOM", "OPTIND", "HISTCMD")
_EVALUATED = ("PS4", "BASH_ENV", "PROMPT_COMMAND", "GIT_SSH_COMMAND", "GIT_EDITOR", "RSYNC_RSH")
_SED = "the program of `sed`"
_ASSIGNED = "<assigned"
"""The source that stands for every variable."""


@dataclass(frozen=True)
class Use:
    """A place that a value reaches, where it is more than text."""

    value: int
    role: Role
    place: str
    delimiter: str = ""
    """The character that would end the place."""


class _Place(NamedTuple):
    word: str
    role: Role
    name: str
    delimiter: str = ""


class Analysis:
    """What becomes of the values in a script."""

    def __init__(self, script: Script, references: Sequence[str]) -> None:
        self._script = script
        self._sources = Sources(references)
        self._held = self._sources.held
        self._places: list[tuple[str, Role, str] | _Place] = []
        self._outside_bash: set[int] = set()
        """The numbers of the commands that another shell runs."""
        self._attributes: dict[str, set[str]] = defaultdict(set)
        """The letters with which each variable is declared."""
        self._declared: list[tuple[str, str]] = []
        for name, word in script.assignments:
            self._held[_ASSIGNED] += [word] if name.isidentifier() else []
        for command in script.commands:  # It grows, as inner scripts are read.
            self._command = command
            self._follow(command)
        self._note_the_shells_own_places()
        self._note_what_files_hold()

    def uses(self) -> list[Use]:
        uses = (
            Use(int(source), "operand" if role == "number" and not whole else role, name, delimiter)
            for word, role, name, delimiter in (_Place(*place) for place in self._places)
            for source, whole in sorted(self._sources.behind(word, role in (*CODE, "calculation")))
            if source.isdecimal()
        )
        return list(dict.fromkeys(uses))

    def files_written(self) -> Iterator[tuple[set[str], int]]:
        """The names of each, with a value that it would be wrong to run there."""
        for file, content in self._script.writes:
            names = {name for name in self._sources.names_of(file) if "\0" not in name}
            sources = self._sources.behind(_unless_meant(content), is_run=True)
            yield from ((names, int(source)) for source, _ in sorted(sources) if source.isdecimal())

    def files_run(self) -> set[str]:
        """Names and patterns."""
        code = "".join(word for word, role, *_ in self._places if role in CODE)
        return {
            name
            for source, _ in self._sources.behind(code, is_run=True)
            if source.startswith("/")
            for name in self._sources.names_of(self._script.reads[int(source[1:])])
        }

    def _note_the_shells_own_places(self) -> None:
        script, attributes = self._script, self._attributes
        for name, word in script.assignments:
            self._held[name].append(word)
        self._held[STDIN].append(mark(COPY, PIPED))
        for array, index in script.subscripts:
            self._held[f"!{array}"] += [index] if "A" in attributes[array] else []
        indexes = (index for array, index in script.subscripts if "A" not in attributes[array])
        integers = (*_INTEGERS, *(name for name in attributes if "i" in attributes[name]))
        sums = [*script.arithmetic, *indexes, *(w for name in integers for w in self._held[name])]
        for text in sums:
            # There, a variable needs no `$`.
            variables = re.findall(r"[A-Za-z_]\w*", MARK.sub(" ", text))
            text += "".join(mark(COPY, name) for name in variables)
            self._places.append((text, "number", "arithmetic"))
        names = [*script.names, *(mark(COPY, n) for n in attributes if "n" in attributes[n])]
        self._places += ((word, "name", "the name of a variable") for word in names)
        # `declare` takes `(...)` for a list to expand, even when it comes out of quotes.
        lists = (word for name, word in self._declared if attributes[name] & {"a", "A"})
        twice = (*script.prompts, *lists, *(mark(COPY, name) for name in _EVALUATED))
        self._places += ((word, "code", "text that the shell expands twice") for word in twice)
        self._places += ((word, "unfillable", place) for word, place in script.unfillable)

    def _note_what_files_hold(self) -> None:
        run = {word for word, role, *_ in self._places if role == "script"}
        written = [(self._sources.names_of(file), content) for file, content in self._script.writes]
        for number, file in enumerate(self._script.reads):
            patterns, is_run = self._sources.names_of(file), mark(DERIVED, f"/{number}") in run
            for names, content in written:
                if may_be_one_file(names, patterns):
                    self._held[f"/{number}"].append(_unless_meant(content) if is_run else content)

    def _follow(self, command: Command) -> None:
        words = list(command.words)
        while words and _ASSIGNMENT.fullmatch(words[0]):
            self._assign(words.pop(0))
        while words[:1] in (["command"], ["builtin"], ["time"], ["-p"]):
            words.pop(0)
        printed, stdin = self._held[f"|{command.number}"], command.stdin
        self._follow_output(words, command)
        if not words:  # As after `done`, whose input is that of the whole loop, or in `$(< file)`.
            self._held[PIPED].append(stdin)
            printed.append(command.inside or stdin)
            return
        name, arguments = name_of(words[0]), words[1:]
        self._script.arguments = command.arguments
        if words[0] in self._script.functions:
            self._held[f"@{words[0]}"] += arguments
            self._held[PIPED].append(stdin)
            printed.append(self._script.functions[words[0]])
            words[0] = "command" if self._runs_its_arguments(words[0]) else words[0]
        self._follow_builtin(name, arguments, stdin)
        for launched in commands_in([self._program_named(words[0]), *words[1:]]):
            self._follow_program(launched, stdin)

    def _follow_output(self, words: list[str], command: Command) -> None:
        """What a command prints, and what it writes to files."""
        script, number, stdin = self._script, command.number, command.stdin
        program, *arguments = words[program_at(words) :] if words else [""]
        name, operands = name_of(program), [word for word in arguments if word[:1] != "-"]
        printed, passed_on = self._held[f"|{number}"], self._held[f"?{number}"]
        files, output = list(command.files), command.output
        printed.append(mark(DERIVED, f"?{number}"))
        if re.fullmatch(PRINTERS, name):
            printed += [*arguments, stdin if "xargs" in words else ""]
        elif re.match(r"(grep -\w*c\w*|wc|\w+sum) ", " ".join([name, *arguments, ""])):
            pass
        elif name == "tee" or (name == "cat" and not operands):
            printed.append(output := stdin or mark(COPY, STDIN))
            files += operands
        elif re.fullmatch(f"{FILTERS}|xargs", name):
            printed += [stdin, *map(script.content, operands)]
        elif re.fullmatch(COPIERS, name):
            script.writes += ((operands[-1], script.content(file)) for file in operands[:-1])
        else:
            passed_on += [stdin, mark(COPY, _ASSIGNED) if name == "envsubst" else ""]
        if re.fullmatch(FILTERS, name) and is_an_interpreter(name):
            call = invocation([name, *arguments])
            passed_on += [*call.code, *call.settings]
            if any(re.match(r"-[nErsuz]*i|--in-place", each) for each in call.settings):
                files += call.operands
        elif name in ("dd", "sponge"):
            files += (word.removeprefix("of=") for word in operands)
        elif words == ["exec"]:
            output = "".join(each.output for each in script.commands[number + 1 :])
        script.writes += ((file, output) for file in files)

    def _runs_its_arguments(self, function: str) -> bool:
        given = [mark(COPY, f"@{function}")]
        return any(command.words[:1] == given for command in self._script.commands)

    def _program_named(self, word: str) -> str:
        """The interpreter that a variable such as `$PYTHON` stands for, or else the word."""
        if not (variable := MARK.fullmatch(word)):
            return word
        names = [*self._held.get(variable[2], ()), variable[2].lower().replace("shell", "sh")]
        return next((name for name in names if is_an_interpreter(name)), word)

    def _assign(self, word: str) -> None:
        name, value = word.split("=", 1)
        self._held[name.rstrip("+")].append(value)
        self._held[_ASSIGNED].append(value)
        if value.startswith("("):
            self._attributes[name.rstrip("+")].add("a")

    def _follow_builtin(self, name: str, arguments: list[str], stdin: str) -> None:
        script = self._script
        match name, arguments:
            case "set", _:
                self._held[script.arguments] += arguments
            case "let", _:
                script.arithmetic += arguments
            case "eval", _:
                self._read_inner(" ".join(arguments), "`eval`")
            case ("trap", ["--", action, *_]) | ("trap", [action, *_]):
                self._read_inner(action, "`trap`")
            case "alias", _:
                self._places.append((" ".join(arguments), "code", "an alias"))
            case "source" | ".", [file, *rest]:
                self._held[script.arguments] += rest
                self._note_a_script(file, stdin, "`source` runs")
            case "chmod", [mode, *files] if re.fullmatch(r".*[+=]\w*x.*|0?[1357]\d\d", mode):
                for file in files:
                    self._note_a_script(file, "", "`chmod` makes a program")
            case "for" | "select", [variable, "in", *items]:
                self._held[variable] += items
            case "for" | "select", [variable]:
                self._held[variable].append(mark(COPY, script.arguments))
            case "read" | "mapfile" | "readarray", _:
                self._follow_read(arguments, stdin or mark(COPY, STDIN))
            case "unset" | "getopts", _:
                script.names += arguments[:2] if name == "getopts" else arguments
                self._held["OPTARG"].append(mark(DERIVED, script.arguments))
            case "[[" | "[" | "test", _:
                for before, word in pairwise(arguments):
                    script.names += [word] if before == "-v" else []
                    self._held["BASH_REMATCH"] += [_derived(before)] if word == "=~" else []
                    if name == "[[" and {before, word} & _COMPARISONS:
                        script.arithmetic += [before, word]
            case _ if name in _DECLARATIONS:
                self._follow_declaration(arguments)

    def _follow_read(self, arguments: list[str], stdin: str) -> None:
        variables = [
            word
            for before, word in pairwise(["", *arguments])
            if not word.startswith("-") and not re.fullmatch(r"-\w*[dinNpu]", before)
        ]
        self._script.names += variables
        for variable in variables or ("REPLY", "MAPFILE"):
            self._held[variable].append(_derived(stdin))

    def _follow_printf(self, arguments: list[str]) -> None:
        match arguments:
            case ["-v", variable, *arguments]:
                self._script.names.append(variable)
                self._held[variable] += map(_derived, arguments)
        format, *arguments = arguments[arguments[:1] == ["--"] :] or [""]
        self._note_escaping(format, "format", "the format of `printf`")
        conversions = re.findall(r"%([^a-zA-Z%]*[a-zA-Z])|%%", MARK.sub("", format))
        letters = re.sub(r"[^a-zA-Z*]", "", "".join(conversions))
        for word, letter in zip(arguments, cycle(letters)):
            if letter == "b" or ("b" in letters and f"\0{COPY}@" in word):
                self._note_escaping(word, "escapes", "the `%b` of `printf`")

    def _follow_echo(self, arguments: list[str]) -> None:
        options = ""
        while arguments and re.fullmatch("-[neE]+", arguments[0]):
            options, arguments = options + arguments[0], arguments[1:]
        if arguments and MARK.fullmatch(arguments[0]):
            self._places.append((arguments[0], "echo", "the start of `echo`"))
        if self._command.number in self._outside_bash:  # Some obey backslashes, and some do not.
            self._places.append((" ".join(arguments), "in escapes", "the `echo` of `sh`"))
        elif re.search("e[^E]*$", options):
            self._note_escaping(" ".join(arguments), "escapes", "`echo -e`")

    def _note_escaping(self, word: str, role: Role, place: str, delimiter: str = "") -> None:
        self._places.append(_Place(_only_values(word), role, place, delimiter))
        self._places.append(
            _Place(_without_values(word), _THROUGH_A_VARIABLE[role], place, delimiter)
        )

    def _follow_declaration(self, arguments: list[str]) -> None:
        letters = {letter for word in arguments if word.startswith("-") for letter in word}
        for word in arguments:
            name, equals, value = word.partition("=")
            self._script.names.append(name)
            self._attributes[name.rstrip("+")] |= letters
            if equals:
                self._assign(word)
                self._declared += [] if value.startswith("(") else [(name.rstrip("+"), value)]

    def _follow_program(self, words: Sequence[str], stdin: str) -> None:
        """Finds an interpreter, also behind another command, or else what looks like code."""
        start = program_at(words)
        name, is_known = name_of(words[start]), is_an_interpreter(words[start])
        if name in ("echo", "printf"):
            (self._follow_echo if name == "echo" else self._follow_printf)([*words[start + 1 :]])
        for file in files_launched(words):
            self._note_a_script(file, "", "is run")
        if not is_known:
            start = wrapped_at(words) or len(words)
        place = "the code that is given to " + ("a program" if "\0" in name else f"`{name}`")
        for word, shape in code_arguments(words[:start]):
            fitting = (
                each for each in self._sources.spellings(word) if re.match(shape, each, re.DOTALL)
            )
            self._places += ((each, "option" if shape else "code", place) for each in fitting)
        if start == len(words):
            return
        before = [name_of(word) for word in words[:start]]
        for assignment in filter(_ASSIGNMENT.fullmatch, words[:start]):
            self._assign(assignment)
        if "xargs" in before:  # Its input becomes arguments: at the end, or in place of a text.
            given = re.search(r" -(?:I ?(\S+)|i(\S*))", " ".join(words[:start]))
            text, stdin = _derived(stdin), ""
            replaced = given and (given[1] or given[2] or "{}")
            words = [w.replace(replaced, text) for w in words] if replaced else [*words, text]
        cleared = "env" in before and {"-i", "-", "--ignore-environment"} & {*before}
        has_the_variables = is_known and not cleared and {*before}.isdisjoint(ISOLATORS)
        self._follow_call(invocation(words[start:]), stdin, has_the_variables)

    def _follow_call(self, call: Invocation, stdin: str, has_the_variables: bool) -> None:
        program, place, code = call.program, f"the program of `{call.program}`", list(call.code)
        for file in call.files:
            if file in ("-", "/dev/stdin") and not re.fullmatch(r"\0~/\d+\0", stdin):
                code.append(stdin or mark(COPY, PIPED))
            else:
                self._note_a_script(file, stdin, f"`{program}` runs")
        if program in SHELLS:
            self._script.arguments = f"@{len(self._script.commands)}"
            self._held[self._script.arguments] += call.operands
            self._held[PIPED] += [stdin] if call.code else []
        elif program == "ssh" and (remote := " ".join(call.operands[1:]).split()):
            if is_an_interpreter(remote[start := program_at(remote)]):
                self._follow_call(invocation(remote[start:]), stdin, has_the_variables=False)
        elif "awk" in program:
            for word in [*call.settings, *call.operands[not call.files :]]:
                if re.match(r"(-v|--assign=?)?\w+=", word):
                    self._note_escaping(word, "escapes", "a variable of `awk`")
        for word in code:
            if program in SHELLS and has_the_variables:
                self._read_inner(word, place, is_bash=program == "bash")
            elif "sed" in program:
                self._follow_sed(word, stdin)
            else:
                self._places.append(
                    (word, "calculation" if program in ("bc", "dc") else "code", place)
                )

    def _follow_sed(self, script: str, stdin: str) -> None:
        for text, kind, delimiter in sed_parts(script):
            if kind == "code":
                self._places.append((text + stdin, "code", "what the `e` flag of `sed` runs"))
            elif kind == "line":
                self._places.append((text, "line", f"{_SED} outside any pattern"))
            elif kind == "replacement":
                self._note_escaping(text, "replacement", _SED, delimiter)
            elif kind == "text":
                self._places.append(_Place(text, "sed", _SED, delimiter))
            elif re.search(r"(?<!\\)\[\^?\]?([^]]|:\])*(?<!:\]\])\0", text) or delimiter in "[]^":
                self._places.append(_Place(text, "in a pattern", _SED, delimiter))  # In brackets.
            else:
                self._note_escaping(text, "pattern", _SED, delimiter)

    def _note_a_script(self, file: str, stdin: str, how: str) -> None:
        """What the file holds is run. Its name may well be a value."""
        content = stdin if file in ("-", "/dev/stdin") else self._script.content(file)
        self._places.append((content, "script", f"a file that {how}"))

    def _read_inner(self, word: str, place: str, is_bash: bool | None = None) -> None:
        """A value that is written in an inner script is left for that shell to expand.

        Whatever else the outer shell expands there has become syntax by then.
        """
        self._places.append((_without_values(word), "code", place))
        first = len(self._script.commands)
        self._script.read(MARK.sub(lambda found: found[0] if found[1] == VALUE else "_", word))
        if is_bash is False or (is_bash is None and self._command.number in self._outside_bash):
            self._outside_bash.update(range(first, len(self._script.commands)))


def _unless_meant(content: str) -> str:
    """A node's `stdin` that is saved as it comes may be meant as a program."""
    return mark(COPY, PIPED) if content == mark(COPY, STDIN) else content


def _only_values(word: str) -> str:
    return "".join(mark(VALUE, value) for value in values_in(word))


def _without_values(word: str) -> str:
    return MARK.sub(lambda found: "" if found[1] == VALUE else found[0], word)


def _derived(word: str) -> str:
    return MARK.sub(lambda found: mark(DERIVED, found[2]), word)
