"""Makes a YAML or JSON text hold other values, by changing as little of it as it can.

A round trip through a parser would be simpler, but it reformats half of a file's lines.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal

from pleach.graph.diagnostics import Location
from pleach.graph.editing.spans import Entry, Span, spans_of
from pleach.graph.editing.value_text import WIDTH, as_block, as_flow, as_json

_Edit = tuple[Literal["set", "insert", "remove"], Location, Any]


def spliced(text: str, old: Any, new: Any, is_json: bool) -> str:
    """`old` is what the text holds. Raises `LookupError` for a value that an alias brings in."""
    for action, (*above, last), value in _edits(old, new, ()):
        # Parsed anew each time, since neighbouring edits share their commas and line breaks.
        span = spans_of(text.replace("\t", " ") if is_json else text)
        for part in above:
            span = span.entries[_index(span, part)].value
        editor = _Editor(text, span, is_json)
        if action == "remove":
            text = editor.without(_index(span, last))
        elif action == "set" and (isinstance(last, int) or last in (e.key for e in span.entries)):
            text = editor.changed(_index(span, last), value)
        else:
            text = editor.with_more(last, value)
    return text


def _index(span: Span, part: str | int) -> int:
    places = {entry.key if isinstance(part, str) else n: n for n, entry in enumerate(span.entries)}
    return places[part]


def _edits(old: Any, new: Any, at: Location) -> Iterator[_Edit]:
    """In an order that never empties a collection, nor moves what a later edit names."""
    if as_json(old) == as_json(new):
        return
    if old and new and isinstance(old, dict) and isinstance(new, dict):
        for key in new:
            if key in old:
                yield from _edits(old[key], new[key], (*at, key))
            else:
                yield "set", (*at, key), new[key]
        yield from (("remove", (*at, key), None) for key in old if key not in new)
    elif old and new and isinstance(old, list) and isinstance(new, list):
        matcher = SequenceMatcher(None, [*map(_identity, old)], [*map(_identity, new)], False)
        for _, start, end, first, last in reversed(matcher.get_opcodes()):
            paired = min(end - start, last - first)
            for n in range(paired):
                yield from _edits(old[start + n], new[first + n], (*at, start + n))
            for n in range(paired, last - first):
                yield "insert", (*at, start + n), new[first + n]
            for _ in range(start + paired, end):
                yield "remove", (*at, start + paired), None
    else:
        yield "set", at, new


def _identity(item: Any) -> str:
    return as_json(item["id"] if isinstance(item, dict) and "id" in item else item)


class _Editor:
    """Changes, adds or removes one entry of a mapping or a list, and returns the new text."""

    def __init__(self, text: str, span: Span, is_json: bool) -> None:
        if not span.entries:
            raise LookupError("it is an alias")
        self._text = text
        self._flow = span.flow
        self._entries = span.entries
        self._is_json = is_json

    def changed(self, index: int, value: Any) -> str:
        entry = self._entries[index]
        written, end = self._written(entry.key, value, entry), entry.value.end
        if "\n" in written and not self._flow:
            # A comment after the old value would otherwise become part of the new one.
            written = written.replace("\n", f"{self._text[end : self._line_end(end)]}\n", 1)
            end = self._line_end(end)
        return self._replacing(entry.start, end, written)

    def with_more(self, place: str | int, value: Any) -> str:
        key, index = (place, len(self._entries)) if isinstance(place, str) else (None, place)
        neighbour = self._entries[max(index - 1, 0)]
        written, gap = self._written(key, value, neighbour), self._gap(neighbour)
        if index == 0:
            return self._replacing(neighbour.start, neighbour.start, written + gap)
        end = neighbour.value.end if self._flow else self._line_end(neighbour.value.end)
        return self._replacing(end, end, gap + written)

    def without(self, index: int) -> str:
        entry = self._entries[index]
        if self._flow and index:
            return self._replacing(self._entries[index - 1].value.end, entry.value.end, "")
        if self._flow or self._before(entry).strip():
            return self._replacing(entry.start, self._entries[index + 1].start, "")
        start = entry.start - len(self._before(entry))
        return self._replacing(start, self._line_end(entry.value.end) + 1, "")

    def _written(self, key: str | None, value: Any, like: Entry) -> str:
        """The text of an entry, in the style and at the indentation of `like`."""
        lines = self._text[like.start : like.value.end].split("\n")
        if self._is_json:
            spread = len(lines) > 1 or (key is not None and not self._before(like).strip())
            written = as_json(value, ("\t" if "\t" in self._text else "  ") if spread else None)
            written = written if key is None else f"{as_json(key)}: {written}"
        elif self._flow:
            written = as_flow(value) if key is None else f"{as_flow(key)}: {as_flow(value)}"
        elif key is None and like.value.flow and len(as_flow(value)) < WIDTH - 8:
            written = f"- {as_flow(value)}"
        else:
            written = as_block([value] if key is None else {key: value})
        indent = self._indent(like)
        first, *rest = written.split("\n")
        return "\n".join([first, *(line and indent + line for line in rest)])

    def _gap(self, neighbour: Entry) -> str:
        if self._flow:
            return ", " if self._before(neighbour).strip() else f",\n{self._indent(neighbour)}"
        last, before = self._entries[-1], self._entries[-2:][0]
        airy = "\n\n" in self._text[before.value.end : last.start]
        return "\n" * (1 + airy) + self._indent(neighbour)

    def _before(self, entry: Entry) -> str:
        return self._text[self._text.rfind("\n", 0, entry.start) + 1 : entry.start]

    def _indent(self, entry: Entry) -> str:
        return "".join(each if each == "\t" else " " for each in self._before(entry))

    def _line_end(self, index: int) -> int:
        return index + len(self._text[index:].partition("\n")[0])

    def _replacing(self, start: int, end: int, text: str) -> str:
        return self._text[:start] + text + self._text[end:]
