"""Finds where an edit applies.

Text that is in the file exactly is replaced as written. Otherwise two slips are forgiven: white
space at the ends of lines, and indentation. All else is refused, with the difference shown.
"""

import re
from difflib import SequenceMatcher

from pleach.agents.tool import ToolError
from pleach.agents.tools.indentation import BLANK, indent_of, refuse_mixing, reindented
from pleach.agents.tools.mismatch import difference, nearest_difference
from pleach.agents.tools.text_file import Change

_BLANKS = r"[ \t]*"


def changes(text: str, old: str, new: str, every: bool) -> list[Change]:
    exact = _matches(re.escape(old), text)
    aligned, shifted = ([], []) if exact or not old.strip() else _forgiving_matches(text, old)
    found = sorted([*exact, *aligned, *shifted], key=re.Match.start)
    if not found:
        raise ToolError(f"`old` is not in the file. {nearest_difference(text, old)}")
    if len(found) > 1 and not every:
        lines = ", ".join(str(text.count("\n", 0, each.start()) + 1) for each in found[:10])
        raise ToolError(
            f"`old` occurs {len(found)} times (at line {lines}). "
            "Include more lines around it, or set `all`."
        )
    made: list[Change] = []
    for match in found:
        if not made or match.start() >= made[-1].end:
            made.append(_change(text, match, old, new, match in shifted))
    refuse_mixing(text, made)
    return made


def _matches(pattern: str, text: str) -> list[re.Match[str]]:
    """Includes those that overlap, since either might be the one that is meant."""
    compiled, found = re.compile(pattern, re.MULTILINE), list[re.Match[str]]()
    while match := compiled.search(text, found[-1].start() + 1 if found else 0):
        found.append(match)
    return found


def _forgiving_matches(text: str, old: str) -> tuple[list[re.Match[str]], list[re.Match[str]]]:
    """Returns those that differ only at the ends of lines, and those indented differently."""
    text += "" if text.endswith("\n") else "\n"  # `read` does not show whether it is there.
    *lines, last = old.split("\n")
    trimmed = [re.escape(line.rstrip(BLANK)) + _BLANKS for line in lines]
    if lines and not lines[0].strip(BLANK):
        trimmed[0] = ""
    end = f"(?:{re.escape(last)}|{re.escape(last.rstrip(BLANK))}{_BLANKS}$)"
    aligned = _matches("\n".join([*trimmed, end]), text)

    bare = [f"{_BLANKS}+{re.escape(line.strip(BLANK))}{_BLANKS}" for line in lines]
    end = last and f"{_BLANKS}+{re.escape(last.strip(BLANK))}(?={_BLANKS}$)"
    taken = {text.rfind("\n", 0, match.start()) + 1 for match in aligned}
    shifted = _matches("^" + "\n".join([*bare, end]), text)
    return aligned, [match for match in shifted if match.start() not in taken]


def _change(text: str, match: re.Match[str], old: str, new: str, is_shifted: bool) -> Change:
    start, end = match.span()
    written, actual, wanted = (each.split("\n") for each in (old, match[0], new))
    fitted = reindented(written, actual, wanted) if is_shifted else list(wanted)
    skipped = 0 if is_shifted else _skipped_indentation(text, start, written[0])
    if fitted is None or (skipped and not _is_clear_without_indentation(written, wanted)):
        raise ToolError(
            "`old` is indented differently from the file, so it is not clear how to indent `new`. "
            + difference(text, text.count("\n", 0, start), old)
        )
    if not new and old.endswith("\n"):
        start -= skipped  # Left behind, it would be added to the next line's.
    if written != actual:  # What `new` only repeats stays as the file has it.
        for at, to, size in SequenceMatcher(None, written, wanted, False).get_matching_blocks():
            fitted[to : to + size] = actual[at : at + size]
    if end > len(text):
        return Change(start, len(text), "\n".join(fitted).removesuffix("\n"))
    return Change(start, end, "\n".join(fitted))


def _skipped_indentation(text: str, start: int, first_line: str) -> int:
    """How much of its first line's indentation lies before a match."""
    before = start
    while before and text[before - 1] in BLANK:
        before -= 1
    starts_a_line = not before or text[before - 1] == "\n"
    return start - before if starts_a_line and first_line.strip() else 0


def _is_clear_without_indentation(old: list[str], new: list[str]) -> bool:
    """Whether `new` can only mean its first line to start where that of `old` does."""
    if indent_of(new[0]) != indent_of(old[0]) and any(new):
        return False
    # A single line with part of its indentation does not show if further ones have all of theirs.
    further_old, further_new = (any(map(str.strip, lines[1:])) for lines in (old, new))
    return not indent_of(old[0]) or further_old or not further_new
