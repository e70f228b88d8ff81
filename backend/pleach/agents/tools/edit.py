import re

from pydantic import BaseModel, Field

from pleach.agents.tool import ToolError
from pleach.agents.tools import files
from pleach.workspace.interface import Workspace

DESCRIPTION = "Replace `old` with `new` in a file. `old` must occur once, unless `all` is true."


class Arguments(BaseModel):
    path: str
    old: str = Field(min_length=1)
    new: str
    all: bool = False


async def run(workspace: Workspace, call: Arguments) -> str:
    sandbox = await workspace.sandbox()
    edited = replace(await files.load(sandbox, call.path), call.old, call.new, every=call.all)
    await files.store(sandbox, call.path, edited)
    return f"Edited {call.path}."


def replace(data: bytes, old: str, new: str, *, every: bool = False) -> bytes:
    """Changes the matched spans and no other byte: not the encoding, not a line's ending."""
    bom, encoding, text = files.decode(data)
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    pattern = re.compile(r"\r?\n".join(map(re.escape, old.split("\n"))))
    exact = pattern.search(text) is not None
    if not exact and old.strip():
        pattern = _ignoring_white_space(old)
    count = len(pattern.findall(text))
    if count == 0:
        raise ToolError("`old` is not in the file. Read the file, and copy the text exactly.")
    if count > 1 and not every:
        raise ToolError(f"`old` occurs {count} times. Include more lines around it, or set `all`.")

    def replacement(match: re.Match[str]) -> str:
        fitted = new if exact else _reindented(new, _indent(old), _indent(match[0]))
        return fitted.replace("\n", _line_ending(text, match.start()))

    try:
        return bom + pattern.sub(replacement, text).encode(encoding)
    except UnicodeEncodeError:
        raise ToolError(f"The file is in {encoding}, which lacks a character in `new`.") from None


def _ignoring_white_space(old: str) -> re.Pattern[str]:
    """Matches whole lines that differ from those of `old` only in their spaces and tabs."""
    lines = (
        r"[ \t]+".join(map(re.escape, line.split())) for line in old.removesuffix("\n").split("\n")
    )
    end = r"(?:\r?\n|\Z)" if old.endswith("\n") else r"(?=\r?$)"
    return re.compile("^" + r"\r?\n".join(rf"[ \t]*{line}[ \t]*" for line in lines) + end, re.M)


def _indent(text: str) -> str:
    first = next(line for line in text.split("\n") if line.strip())
    return first[: len(first) - len(first.lstrip())]


def _reindented(new: str, written: str, actual: str) -> str:
    lines = new.split("\n")
    return "\n".join(
        actual + line.removeprefix(written) if line and line.startswith(written) else line
        for line in lines
    )


def _line_ending(text: str, position: int) -> str:
    """That of the line at `position`, or of the line before if it is the last."""
    end = text.find("\n", position)
    end = text.rfind("\n") if end < 0 else end
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"
