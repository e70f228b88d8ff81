"""Text with styles, for a terminal."""

from collections.abc import Iterator

from rich.text import Text

from pleach.text.formats import plain

_PATCH_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


def line(*parts: str | tuple[str, str] | Text) -> Text:
    """Joins pieces of text, each perhaps with a style."""
    result = Text()
    for part in parts:
        if isinstance(part, Text):
            result.append(part)
        else:
            text, style = (part, "") if isinstance(part, str) else part
            result.append(plain(text), style)
    return result


def patch_rows(patch: str) -> Iterator[Text]:
    for row in patch.removesuffix("\n").split("\n") if patch else ():
        yield line((row.removesuffix("\r"), _PATCH_STYLES.get(row[:1], "")))
