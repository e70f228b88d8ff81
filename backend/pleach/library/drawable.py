"""What can draw itself, in a notebook too."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Literal, get_args

from pleach.errors import InputError, suggest
from pleach.graph.pictures.picture import Picture

Format = Literal["svg", "html", "mermaid", "dot"]


class Drawable(ABC):
    """The base of whatever can draw itself as a picture of a graph."""

    def draw(self, format: Format = "svg") -> str:
        if format not in get_args(Format):
            raise InputError(f"there is no format `{format}`", suggest(format, get_args(Format)))
        return str(import_module(f"pleach.graph.pictures.{format}").render(self._picture()))

    def _repr_svg_(self) -> str | None:
        """A notebook shows the text instead of a graph that cannot be drawn yet."""
        try:
            return self.draw()
        except InputError:
            return None

    @abstractmethod
    def _picture(self) -> Picture: ...
