"""Splits a shell script into simple commands, and notes the quoting round each value in it.

It is lenient, since the shell reports syntax errors, and it keeps no control flow. It is written
by hand because tree-sitter's grammar misreads arithmetic and backticks in here-documents.

A word is its text without quotes, in which a mark stands for each thing that is not known yet.
A mark is a kind and a source between two NULs, which no script can hold. A source is a value's
number, a variable's name, `|N` for what the Nth command prints, `/N` for the Nth file that is read,
`!NAME` for an array's keys, or `@` for the arguments. Those of a function have its name after that.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

MARK = re.compile(r"\0([<=~])([^\0]*)\0")
VALUE, COPY, DERIVED = "<=~"
"""The kinds of mark: a value that is written there; all of a source; something made from one."""
STDIN = "<stdin"
"""The source that stands for the input of the script, and of any group of commands in it."""
PIPED = "<piped"
"""The same, less a node's `stdin` that is nothing but values: its author may mean that to run."""

Quoting = Literal["none", "'", "$'", '"', "`", "<<", "<<'", "arithmetic"]

_KEYWORDS = ("if", "then", "elif", "else", "fi", "do", "done", "while", "until", "!", "{", "}")
_GROUPS = {"{": "}", "if": "fi", "case": "esac"} | dict.fromkeys(
    ("while", "until", "for", "select"), "done"
)
_WORD_END = r"[ \t\n;&|()]|[<>](?!\()"
_SUBSCRIPTED = re.compile(r"(\w*)\[(?=(?:[^][\n;]|\[[^][\n]*\])*\]\+?=)")
_BRACE_RANGE = re.compile(r"\{(\w*\.\.)?\0<\d+\0(?(1)|\.\.)")


def mark(kind: str, source: object = "") -> str:
    return f"\0{kind}{source}\0"


@dataclass
class Command:
    """A simple command, with the assignments before it among its words."""

    number: int
    arguments: str
    """The source that `$@` is where it stands."""
    words: list[str] = field(default_factory=list)
    stdin: str = ""
    """Its here-document or here-string, or a mark for what is piped or redirected to it."""
    files: list[str] = field(default_factory=list)
    """Those that its output is redirected to."""
    inside: str = ""
    """If it is the end of a group, such as a loop: marks for what the group prints."""

    @property
    def output(self) -> str:
        return mark(DERIVED, f"|{self.number}")


@dataclass
class Script:
    """What has been read of a script, and of the scripts that it hands to other shells."""

    commands: list[Command] = field(default_factory=list)
    quoting: dict[int, list[Quoting]] = field(default_factory=lambda: defaultdict(list))
    """For each value, the quoting round it in each script that holds it, outermost first."""
    functions: dict[str, str] = field(default_factory=dict)
    """Each with marks for what it prints."""
    arguments: str = "@"
    """The source that `$@` is in the part that is being read."""
    assignments: list[tuple[str, str]] = field(default_factory=list)
    arithmetic: list[str] = field(default_factory=list)
    subscripts: list[tuple[str, str]] = field(default_factory=list)
    """Each with the name of its array."""
    names: list[str] = field(default_factory=list)
    """Words that are taken for the name of a variable."""
    prompts: list[str] = field(default_factory=list)
    """Words that are expanded a second time, as a prompt is."""
    unfillable: list[tuple[str, str]] = field(default_factory=list)
    """Text in which no variable can stand for a value, and what that place is."""
    reads: list[str] = field(default_factory=list)
    """The names of files."""
    writes: list[tuple[str, str]] = field(default_factory=list)
    """The names of files, each with what is written to it."""

    def content(self, file: str) -> str:
        """A mark for what that file holds."""
        self.reads.append(file)
        return mark(DERIVED, f"/{len(self.reads) - 1}")

    def read(self, text: str) -> str:
        """Adds a script. Gives marks for what it prints."""
        depths = {value: len(self.quoting[value]) for value in values_in(text)}
        printed = _Parser(self, text).commands()
        for value, depth in depths.items():
            if len(self.quoting[value]) == depth:  # It is in a comment, where any text will do.
                self.quoting[value].append("none")
        return printed

    def new_command(self) -> Command:
        self.commands.append(command := Command(len(self.commands), self.arguments))
        return command


@dataclass
class _Group:
    """Commands that share their input and output, as those of a loop or a subshell do."""

    end: str
    outer_arguments: str
    function: str = ""
    printed: str = ""


class _Parser:
    def __init__(self, script: Script, text: str) -> None:
        self._script = script
        self._text = text
        self._at = 0
        self._documents: list[tuple[Command, str, bool, bool]] = []
        self._function = ""
        """The function whose body comes next."""

    def commands(self) -> str:
        """Reads up to an unmatched `)`, or the end. Gives marks for what the commands print."""
        script = self._script
        command, groups = script.new_command(), [_Group("", script.arguments)]
        while self._take(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?") and self._at < len(self._text):
            words = command.words
            if words[:1] == ["[["] and "]]" not in words and self._take(r"&&|\|\|?|[()<>\n]"):
                continue
            if redirection := self._take(r"\d*(<<<|<<-?|[<>]&|&?>[>|]?(?!\()|<>?(?!\())[ \t]*"):
                self._redirect(command, redirection[1])
            elif words in ([], ["for"]) and self._take(r"\(\("):
                script.arithmetic.append(self._arithmetic(r"\)\)?"))
                words.clear()
            elif (words or self._function) and self._take(r"\([ \t]*\)"):
                self._function = self._function or words.pop()
            elif separator := self._take(r"\|\||&&|\|&?|[;&()\n]"):
                if separator[0] == ")" and {")", "esac"}.isdisjoint(each.end for each in groups):
                    break
                command = self._separate(command, separator[0], groups)
            else:
                self._add_word(command, groups)
        script.arguments = groups[0].outer_arguments
        return "".join(group.printed for group in groups) + command.output

    def _separate(self, ended: Command, separator: str, groups: list[_Group]) -> Command:
        """Gives the command that comes after the separator."""
        if separator == "(":
            self._open(ended, ")", groups)
        elif separator == "\n":
            self._read_documents()
        command = self._script.new_command()
        if separator in ("|", "|&"):
            command.stdin = ended.output
        else:
            groups[-1].printed += ended.output
        if separator == ")" and groups[-1].end == ")":  # Otherwise it ends a pattern of a `case`.
            self._close(command, groups)
        elif not ended.words and separator in "(\n":  # A pipe goes on over these.
            command.stdin = ended.stdin
        return command

    def _open(self, first: Command, end: str, groups: list[_Group]) -> None:
        script = self._script
        groups.append(_Group(end, script.arguments, self._function))
        script.assignments.append((PIPED, first.stdin))
        if self._function:
            script.arguments = first.arguments = f"@{self._function}"
        self._function = ""

    def _close(self, last: Command, groups: list[_Group]) -> None:
        group = groups.pop()
        self._script.arguments = group.outer_arguments
        if group.function:
            self._script.functions[group.function] = group.printed
        else:
            last.inside += group.printed

    def _add_word(self, command: Command, groups: list[_Group]) -> None:
        words, start, word = command.words, self._at, self._word()
        if range_ := _BRACE_RANGE.search(word):
            is_bare = self._text[start : self._at] == word
            self._script.unfillable += [(range_[0], "a range in braces")] if is_bare else []
        keyword = None if words else self._text[start : self._at]
        if keyword in _GROUPS and not self._sees(r"[|)]"):  # As it would after a pattern.
            self._open(command, _GROUPS[keyword], groups)
        if keyword and keyword == groups[-1].end:
            self._close(command, groups)
        elif words == ["function"]:
            self._function = word
            words.clear()
        elif len(words) == 2 and words[0] == "case":
            words.clear()
        elif keyword not in _KEYWORDS:
            words.append(word)

    def _redirect(self, command: Command, operator: str) -> None:
        start, target = self._at, self._word()
        if operator in ("<<", "<<-"):
            is_quoted = self._text[start : self._at] != target
            self._script.unfillable.append((target, "the delimiter of a here-document"))
            self._documents.append((command, target, is_quoted, operator == "<<-"))
        elif operator in ("<<<", "<"):
            command.stdin = target if operator == "<<<" else self._script.content(target)
        elif operator == ">&":  # Bash expands what is not a number once more.
            self._script.prompts.append(target)
        elif operator != "<&":
            command.files.append(target)

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for command, delimiter, is_quoted, is_indented in documents:
            last_line = ("^\t*" if is_indented else "^") + re.escape(delimiter) + r"$\n?|\Z"
            end = re.compile(last_line, re.MULTILINE).search(self._text, self._at)
            assert end is not None
            body, self._at = _Parser(self._script, self._text[self._at : end.start()]), end.end()
            command.stdin = body._literal(r"\Z", "<<'") if is_quoted else body._quoted(r"\Z", "<<")

    def _word(self, array: str = "") -> str:
        word = ""
        if subscripted := self._take(_SUBSCRIPTED):
            word = subscripted[1]
            self._script.subscripts.append((word or array, self._unquoted(r"\]")))
            self._take(r"\]")
        word += self._unquoted(_WORD_END)
        if (name := re.fullmatch(r"(\w+)\+?=", word)) and self._take(r"\("):
            items = []
            while self._take(r"(?:\s|#[^\n]*)*") and not self._take(r"\)|\Z"):
                items.append(self._take_one() if self._sees(_WORD_END) else self._word(name[1]))
            word += f"({' '.join(items)})"
        return word

    def _unquoted(self, end: str, apostrophes_quote: bool = True) -> str:
        word = ""
        while not self._sees(end):
            if self._take('\\$?"'):
                word += self._quoted('"', '"')
            elif apostrophes_quote and self._take("'"):
                word += self._literal("'", "'")
            elif apostrophes_quote and self._take(r"\$'"):
                word += self._literal("'", "$'")
            elif end == _WORD_END and (opened := self._take(r"[<>]\(")):
                word += self._substituted_process(is_read=opened[0] == "<(")
            else:
                word += self._part("none", escapes="[^\0]")
        return word

    def _substituted_process(self, is_read: bool) -> str:
        """Gives a name for the file that stands for it."""
        script, file = self._script, f"(process {len(self._script.commands)})"
        script.assignments += [] if is_read else [(PIPED, script.content(file))]
        printed = self.commands()
        script.writes += [(file, printed)] if is_read else []
        return file

    def _quoted(self, end: str, quoting: Quoting) -> str:
        word = ""
        while not self._take(rf"{end}|\Z"):
            word += self._part(quoting, escapes=r'[$`\\"\n]' if quoting == '"' else r"[$`\\\n]")
        return word

    def _literal(self, end: str, quoting: Quoting) -> str:
        word = ""
        while not self._take(rf"{end}|\Z"):
            if quoting == "$'" and (escape := self._take(r"\\([^\0])")):
                word += {"n": "\n", "t": "\t"}.get(escape[1], escape[1])
            else:
                word += self._value(quoting) or self._take_one()
        return word

    def _arithmetic(self, end: str) -> str:
        text, depth = "", 0
        while depth or not self._take(end):
            if self._at >= len(self._text):
                break
            part = self._part("arithmetic", escapes="\n")
            depth = max(depth + (part in ("(", "[")) - (part in (")", "]")), 0)
            text += part
        return text

    def _part(self, quoting: Quoting, escapes: str) -> str:
        """A value, an expansion, an escaped character or a plain one."""
        if escape := self._take(rf"\\({escapes})"):
            return escape[1].strip("\n")
        if joined := self._take(rf"[$\\](?=({MARK.pattern}))"):
            self._script.unfillable.append((joined[1], f"the place after a `{joined[0]}`"))
        elif self._take(r"\$\(\("):
            self._script.arithmetic.append(self._arithmetic(r"\)\)?"))
        elif self._take(r"\$\["):
            self._script.arithmetic.append(self._arithmetic(r"\]"))
        elif self._take(r"\$\("):
            return self.commands()
        elif self._take(r"\$\{"):
            return self._parameter(is_quoted=quoting in ('"', "<<"))
        elif variable := self._take(r"\$([A-Za-z_]\w*|[-\d@*#?$!])"):
            return mark(COPY, self._source(variable[1]))
        elif backticks := self._take(r"`((?:[^`\\]|\\[\s\S])*)`?"):
            for number in values_in(backticks[1]):
                self._script.quoting[number].append("`")
            escaped = r'\\([$`\\"])' if quoting == '"' else r"\\([$`\\])"
            return self._script.read(re.sub(escaped, r"\1", backticks[1]))
        else:
            return self._value(quoting) or self._take_one()
        return mark(DERIVED)

    def _parameter(self, is_quoted: bool) -> str:
        """The inside of a `${...}`."""
        head = self._take(r"([#!](?!\}))?(\w*[\w@*#?$!-](?<!\w[@*#?$!-]))?")
        assert head is not None
        script, prefix, name = self._script, head[1], self._source(head[2] or "")
        is_list = self._take(r"\[[@*]\]")
        if self._take(r"\["):
            script.subscripts.append((name, self._unquoted(r"\]")))
            self._take(r"\]")
        if prefix == "!" and not is_list:
            script.names.append(mark(COPY, name))
        if self._take(r"\}"):
            if prefix == "!" and is_list:
                return mark(COPY, f"!{name}")
            return mark(DERIVED) if prefix == "#" else mark(COPY, name)
        if self._take(r":(?![-=?+])"):
            script.arithmetic.append(self._arithmetic(r"\}"))
            return mark(DERIVED, name)
        operator = self._take(r":?[-=?+]|[#%/^,]|@\w|")
        assert operator is not None
        is_pattern = operator[0] in ("#", "%", "/", "^", ",")
        operand = self._unquoted(r"\}", apostrophes_quote=is_pattern or not is_quoted)
        self._take(r"\}")
        if not operator[0]:
            script.unfillable.append((operand, "the name in a `${...}`"))
        elif operator[0] == "@P":
            script.prompts.append(mark(COPY, name))
        elif operator[0].endswith("="):
            script.assignments.append((name, operand))
        kind = COPY if operator[0].endswith(("-", "=", "?")) else DERIVED
        return mark(kind, name) + "".join(mark(kind, each[2]) for each in MARK.finditer(operand))

    def _source(self, variable: str) -> str:
        is_an_argument = variable.isdecimal() or variable in ("@", "*")
        return self._script.arguments if is_an_argument else variable

    def _value(self, quoting: Quoting) -> str:
        found = self._take(MARK)
        if found:
            self._script.quoting[int(found[2])].append(quoting)
        return found[0] if found else ""

    def _sees(self, pattern: str) -> bool:
        return re.compile(rf"{pattern}|\Z").match(self._text, self._at) is not None

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := re.compile(pattern).match(self._text, self._at):
            self._at = found.end()
        return found

    def _take_one(self) -> str:
        self._at += 1
        return self._text[self._at - 1]


def values_in(word: str) -> list[int]:
    """The numbers of the values that are written in the word itself."""
    return [int(found[2]) for found in MARK.finditer(word) if found[1] == VALUE]
