"""A picture as an SVG that needs nothing else, and follows the viewer's light or dark scheme."""

from collections.abc import Iterator
from html import escape
from itertools import pairwise
from unicodedata import east_asian_width

from pleach.graph.pictures.layout import Course, Point, Size, lay_out
from pleach.graph.pictures.palette import DARK, LIGHT, Palette
from pleach.graph.pictures.picture import Arrow, Box, Picture, clipped

# All text is monospaced, since that is the one way to know its width without having the font.
_CELL, _LINE, _PADDING, _MARGIN, _HEADER = 7.3, 17, 12, 24, 52
_MOST_CELLS = 38

_SHAPES = """
svg text { font: 12px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace }
svg .name, svg .title { font-weight: 700 }
svg .title { font-size: 16px }
.arrow path { fill: none; stroke-width: 1.3 }
.arrow.taken path { stroke-width: 2.2 }
.arrow:hover path { stroke-width: 3 }
.arrow.error path { stroke-dasharray: 6 4 }
.arrow.feedback path { stroke-dasharray: 2 4 }
.box.skipped rect, .box.blocked rect { stroke-dasharray: 4 3 }
"""


def render(picture: Picture) -> str:
    layout = lay_out(picture, _size)
    title, subtitle = clipped(picture.title, 80), clipped(picture.subtitle, 110)
    inner = max(layout.size[0], _width(title) * 16 / 12, _width(subtitle))
    width, height = inner + 2 * _MARGIN, layout.size[1] + _HEADER + 2 * _MARGIN
    style = (
        f"{_SHAPES}{_colours(LIGHT)}\n@media (prefers-color-scheme: dark) {{\n{_colours(DARK)}}}"
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}"'
        f' viewBox="0 0 {width:.0f} {height:.0f}">',
        f"<title>{escape(title)}</title>",
        f"<style>{style}</style>",
        f"<defs>{''.join(map(_head, LIGHT.tones))}</defs>",
        '<rect class="page" width="100%" height="100%"/>',
        _text(title, (_MARGIN, _MARGIN + 12), "title"),
        _text(subtitle, (_MARGIN, _MARGIN + 32), "aside"),
        f'<g transform="translate({(width - layout.size[0]) / 2:.0f} {_MARGIN + _HEADER})">',
        *(_arrow(arrow, course, layout.sideways) for arrow, course in layout.courses.items()),
        *(_label(arrow, course.label) for arrow, course in layout.courses.items() if arrow.caption),
        *("".join(_box(box, layout.centres[box.id])) for box in picture.boxes),
        "</g></svg>\n",
    ]
    return "\n".join(parts)


def _colours(palette: Palette) -> str:
    rules = [
        f"svg .page {{ fill: {palette.page} }}",
        f"svg text {{ fill: {palette.text} }}",
        f"svg .aside, .quiet text, .label text {{ fill: {palette.aside} }}",
    ]
    for tone, (line, area) in palette.tones.items():
        rules.append(f".box.{tone} rect {{ stroke: {line}; fill: {area} }}")
        rules.append(f".arrow.{tone} path {{ stroke: {line}; marker-end: url(#head-{tone}) }}")
        rules.append(f"#head-{tone} {{ fill: {line} }}")
        if tone not in ("plain", "quiet"):
            rules.append(f".{tone} .standing, .label.{tone} text {{ fill: {line} }}")
    return "\n".join(rules)


def _head(tone: str) -> str:
    return (
        f'<marker id="head-{tone}" markerUnits="userSpaceOnUse" markerWidth="9" markerHeight="9"'
        ' refX="8" refY="4.5" orient="auto"><path d="M0 0.5L9 4.5L0 8.5z"/></marker>'
    )


def _width(text: str) -> float:
    return _CELL * sum(2 if east_asian_width(each) in "WF" else 1 for each in text)


def _size(part: Box | Arrow) -> Size:
    if isinstance(part, Arrow):
        return (_width(_caption(part)) + 8, _LINE) if part.caption else (0, 0)
    lines = [f"{part.id}   {part.type}".strip(), *part.lines(_MOST_CELLS)]
    return max(map(_width, lines)) + 2 * _PADDING, _LINE * len(lines) + _PADDING + 2


def _caption(arrow: Arrow) -> str:
    return clipped(arrow.caption, _MOST_CELLS + 6)


def _box(box: Box, centre: Point) -> Iterator[str]:
    width, height = size = _size(box)
    left, top = centre[0] - width / 2 + _PADDING, centre[1] - height / 2 + _LINE + 3
    in_full = "\n".join(filter(None, [box.id, box.text, *box.notes, box.standing]))
    yield f'<g class="box {box.tone} {box.status or ""}" id="node-{escape(box.id)}">'
    yield f"<title>{escape(in_full)}</title>"
    yield _rect(centre, size, radius=7 if box.type else height / 2)
    yield _text(box.id, (left, top), "name")
    if box.type:
        yield _text(box.type, (left + width - 2 * _PADDING, top), "aside", anchor="end")
    lines = box.lines(_MOST_CELLS)
    for row, line in enumerate(lines, 1):
        role = "standing" if box.status and row == len(lines) else "aside" if row > 1 else "text"
        yield _text(line, (left, top + row * _LINE), role)
    yield "</g>"


def _arrow(arrow: Arrow, course: Course, sideways: bool) -> str:
    said = f"{arrow.source} → {arrow.target} {arrow.caption}".strip()
    taken = " taken" if arrow.taken else ""
    start, *rest = course.points
    if arrow.source == arrow.target:
        path = f"C{' '.join(map(_at, rest))}"
    else:
        path = "".join(_bend(*pair, sideways) for pair in pairwise(course.points))
    return (
        f'<g class="arrow {arrow.kind} {arrow.tone}{taken}"><title>{escape(said)}</title>'
        f'<path d="M{_at(start)}{path}"/></g>'
    )


def _bend(start: Point, end: Point, sideways: bool) -> str:
    if _at(start) == _at(end):
        return ""  # A piece with no length has no direction to give the arrow's head.
    (x0, y0), (x1, y1) = start, end
    if x0 == x1 or y0 == y1:
        return f"L{_at(end)}"
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    handles = [(x, y0), (x, y1)] if sideways else [(x0, y), (x1, y)]
    return f"C{' '.join(map(_at, [*handles, end]))}"


def _label(arrow: Arrow, centre: Point) -> str:
    ground = _rect(centre, _size(arrow), radius=4, role="page")
    text = _text(_caption(arrow), (centre[0], centre[1] + 4), "text", anchor="middle")
    return f'<g class="label {arrow.tone}"><title>{escape(arrow.caption)}</title>{ground}{text}</g>'


def _rect(centre: Point, size: Size, radius: float, role: str = "frame") -> str:
    (x, y), (width, height) = centre, size
    return (
        f'<rect class="{role}" x="{x - width / 2:.1f}" y="{y - height / 2:.1f}"'
        f' width="{width:.1f}" height="{height:.1f}" rx="{radius:g}"/>'
    )


def _text(text: str, at: Point, role: str, anchor: str = "start") -> str:
    place = f'x="{at[0]:.1f}" y="{at[1]:.1f}" text-anchor="{anchor}"'
    return f'<text class="{role}" {place}>{escape(text)}</text>'


def _at(point: Point) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"
