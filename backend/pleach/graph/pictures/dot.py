"""A picture in Graphviz's DOT language."""

from pleach.graph.pictures.palette import LIGHT
from pleach.graph.pictures.picture import Arrow, Box, Picture, clipped

_MOST_CHARACTERS = 60
_STYLES = {"error": "dashed", "feedback": "dotted"}
# Graphviz gives a meaning to a backslash in a label, and decodes HTML entities there too.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def render(picture: Picture) -> str:
    heading = "\n".join(clipped(each, 110) for each in (picture.title, picture.subtitle))
    statements = [
        f"graph {_attributes(label=heading, labelloc='t', fontname='Helvetica')}",
        f"node {_attributes(shape='box', style='rounded,filled', fontname='Helvetica')}",
        f"edge {_attributes(fontname='Helvetica', fontsize='11')}",
        *map(_node, picture.boxes),
        *map(_edge, picture.arrows),
    ]
    return "digraph {\n" + "".join(f"  {statement};\n" for statement in statements) + "}\n"


def _node(box: Box) -> str:
    line, area = LIGHT.tones[box.tone]
    name = f"{box.id} ({box.type})" if box.type else box.id
    label, shape = "\n".join([name, *box.lines(_MOST_CHARACTERS)]), "" if box.type else "oval"
    return f"{_quoted(box.id)} {_attributes(label=label, shape=shape, color=line, fillcolor=area)}"


def _edge(arrow: Arrow) -> str:
    attributes = _attributes(
        label=clipped(arrow.caption, _MOST_CHARACTERS),
        color=LIGHT.tones[arrow.tone][0],
        style=_STYLES.get(arrow.kind, ""),
        penwidth="2" if arrow.taken else "",
        constraint="false" if arrow.backward else "",
    )
    return f"{_quoted(arrow.source)} -> {_quoted(arrow.target)} {attributes}"


def _attributes(**given: str) -> str:
    return f"[{', '.join(f'{name}={_quoted(value)}' for name, value in given.items() if value)}]"


def _quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
