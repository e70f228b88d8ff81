"""What a tool is, to the agent's loop."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_ai.tools import ToolDefinition

Arguments = TypeVar("Arguments", bound=BaseModel)


class ToolError(Exception):
    """Goes back to the model, so it says what to try instead."""


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Arguments], Awaitable[str]]
    concludes: bool = False
    """A call that succeeds ends the agent's turn of work."""
    schema: dict[str, Any] | None = None
    """For a tool that checks its own arguments."""

    @property
    def definition(self) -> ToolDefinition:
        schema = self.schema or _plain(self.arguments.model_json_schema())
        return ToolDefinition(
            name=self.name,
            description=self.description,
            parameters_json_schema=schema,
            strict=False,
        )

    async def call(self, arguments: dict[str, Any]) -> str:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            parsed = self.arguments.model_validate(given)
        except ValidationError as invalid:
            faults = (f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}" for e in invalid.errors())
            raise ToolError(f"Bad arguments for `{self.name}`. {'; '.join(faults)}") from None
        return await self.run(parsed)


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Titles and defaults cost tokens in every request, and tell a model nothing."""
    properties = {
        name: {key: value for key, value in field.items() if key not in ("title", "default")}
        for name, field in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}
