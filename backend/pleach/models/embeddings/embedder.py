"""What memory asks of a model, local or not."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from pleach.errors import InputError

Vector = Sequence[float]

BATCH = 64
"""The most texts to embed at once. Gemini takes no more than 100."""


class Embedder(ABC):
    """The interface of a model that turns texts into vectors."""

    key: str
    """Vectors can be compared only with those of the same key."""

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        """A vector for each text, scaled to length 1 so that a dot product is a cosine."""
        vectors = self._embed(texts)
        lengths = [math.hypot(*vector) for vector in vectors]
        if len(vectors) != len(texts) or not all(0 < each < math.inf for each in lengths):
            cause = "the embedding model did not give a usable vector for each text"
            raise InputError(cause, "name another under [memory]")
        return [[x / size for x in vector] for vector, size in zip(vectors, lengths, strict=True)]

    @abstractmethod
    def _embed(self, texts: Sequence[str]) -> Sequence[Vector]: ...
