"""A picture as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from pleach.graph.pictures.palette import LIGHT
from pleach.graph.pictures.picture import Picture, clipped

_MOST_CHARACTERS = 60
# Even in quotes, Mermaid reads HTML, Markdown, maths, icons, directives and `direction TB`.
_SYNTAX = re.compile(r"""["#$%&*:;<>\[\\\]`{|}~]|\b_+|_+\b|(?<=direction) |^[-+]|(?<=\d)[.)] """)


def render(picture: Picture) -> str:
    return "flowchart TD\n" + "".join(f"  {statement}\n" for statement in _statements(picture))


def _statements(picture: Picture) -> Iterator[str]:
    # Numbered, because ids such as `end`, `graph` and `a--b` are syntax.
    names = {box.id: f"n{index}" for index, box in enumerate(picture.boxes)}
    for box in picture.boxes:
        name = f"{box.id} ({box.type})" if box.type else box.id
        label = _quoted(name, *box.lines(_MOST_CHARACTERS))
        shape = f"({label})" if box.type else f"([{label}])"
        yield f"{names[box.id]}{shape}{'' if box.tone == 'plain' else f':::{box.tone}'}"
    for arrow in picture.arrows:
        line = "==>" if arrow.taken else "-.->" if arrow.kind in ("error", "feedback") else "-->"
        label = f"|{_quoted(clipped(arrow.caption, _MOST_CHARACTERS))}|" if arrow.caption else ""
        yield f"{names[arrow.source]} {line}{label} {names[arrow.target]}"
    for tone in sorted({box.tone for box in picture.boxes} - {"plain"}):
        line, area = LIGHT.tones[tone]
        yield f"classDef {tone} fill:{area},stroke:{line},color:{LIGHT.text}"


def _quoted(*lines: str) -> str:
    def entities(match: re.Match[str]) -> str:
        return "".join(f"#{ord(character)};" for character in match[0])

    return f'"{"<br>".join(_SYNTAX.sub(entities, line) for line in lines)}"'
