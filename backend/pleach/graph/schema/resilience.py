"""What any node can say about failing: retries, fallbacks, re-asks, budgets and caching."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pleach.graph.schema.fields import Delay, Duration, Strict, Texts, shorthand


class Retry(Strict):
    """How often a node is tried, after which failures, and with what delays."""

    attempts: int = Field(default=3, ge=1, description="In all, the first included.")
    base: Delay = 0.5
    factor: float = Field(default=2, ge=1)
    max_delay: Delay = 60
    jitter: bool | Annotated[float, Field(ge=0, le=1)] = True
    retry_on: Texts = ("429", "5xx", "timeout", "connection")

    def delay(self, failures: int, chance: float) -> float:
        """The seconds before the next attempt. `chance` is a random number from 0 to 1."""
        spread = 0.25 if self.jitter is True else float(self.jitter)
        steady = self.base * self.factor ** min(failures - 1, 64)
        return min(steady * (1 + spread * (2 * chance - 1)), self.max_delay)


class Fallback(Strict):
    """What a node turns to when it has failed: another model, or a fixed output."""

    model: str | None = None
    static: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if (self.model is None) == (self.static is None):
            raise ValueError("a fallback is a model's name, or `{static: {...}}`")
        return self


class Validation(Strict):
    """How many times a model is asked again when its answer does not fit the schema."""

    reasks: int = Field(default=2, ge=0)


class Budget(Strict):
    """The most tokens, dollars and time that may be spent."""

    tokens: int | None = Field(default=None, gt=0)
    cost_usd: float | None = Field(default=None, gt=0)
    deadline: Duration | None = None


class Cache(Strict):
    """Lets a node reuse its result for the same input, and says for how long."""

    ttl: Duration | None = None


Retries = Annotated[Retry, shorthand("attempts", int)]
Fallbacks = tuple[Annotated[Fallback, shorthand("model", str)], ...]
