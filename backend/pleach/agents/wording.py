"""Prompts live in Markdown files beside the code that sends them."""

from pathlib import Path


def prompt(module_file: str, name: str) -> str:
    return (Path(module_file).with_name("prompts") / f"{name}.md").read_text("utf-8").strip()


def sections(*titled: tuple[str, str | None]) -> str:
    """Those that have text, under their headings."""
    return "\n\n".join(f"# {title}\n{text.strip()}" for title, text in titled if text)
