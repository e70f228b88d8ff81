"""What each variable, output and file of a script can hold, and so where a word's text is from."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from pleach.graph.shell.parser import DERIVED, MARK


class Sources:
    """The words that each source can hold. `?N` is what the Nth command might pass on."""

    def __init__(self, references: Sequence[str]) -> None:
        self.held: dict[str, list[str]] = defaultdict(list)
        self._references = references
        """What each value was written as."""

    def behind(self, word: str, is_run: bool) -> set[tuple[str, bool]]:
        """Each with whether it arrives whole. Only what is run is suspected of what might pass."""
        seen, waiting = set[tuple[str, bool]](), [(word, True)]
        while waiting:
            text, is_whole = waiting.pop()
            for kind, source in MARK.findall(text):
                reached = source, is_whole and kind != DERIVED
                if reached not in seen and (is_run or not source.startswith("?")):
                    seen.add(reached)
                    waiting += ((held, reached[1]) for held in self.held.get(source, ()))
        return seen

    def spellings(self, word: str) -> set[str]:
        """The word, and those that it stands for if it is a variable, or its last name is one."""
        found, waiting = set[str](), [word]
        while waiting:
            found.add(text := waiting.pop())
            if variable := re.search(r"(?:^|/)\0=([^\0]*)\0\Z", text):
                waiting += {*self.held.get(variable[1], ())} - found
        return found

    def names_of(self, file: str) -> set[str]:
        """Without its folder, since the script may `cd`, and with it, which `FOLDER/*` needs."""
        names = set[str]()
        for path in self.spellings(file):
            path = re.sub(r"\0<(\d+)\0", lambda found: self._references[int(found[1])], path)
            *folder, name = path.removeprefix("./").split("/")[-2:]
            if name and folder != ["dev"]:
                names |= {"/".join([*folder, name]), *([name] if name != "*" else [])}
        return names


def may_be_one_file(names: Collection[str], patterns: Collection[str]) -> bool:
    return any(
        pattern in names or ("*" in pattern and any(fnmatchcase(name, pattern) for name in names))
        for pattern in patterns
    )
