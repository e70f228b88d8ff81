"""What an agent can be given: tools, skills, and leave to grow a graph of its own."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from pleach.graph.schema.fields import Strict, Text, shorthand

MAX_CHILDREN = 200
"""The most nodes that one step of an agent may create."""


def _handler(text: str) -> str:
    module, _, name = text.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
        raise ValueError("write it as `module:name`")
    return text


Handler = Annotated[str, AfterValidator(_handler)]


class ToolEntry(Strict):
    """A tool that an agent is given: a Python function, or tools of an MCP server."""

    function: Handler | None = None
    mcp: Text | None = None
    tool: Text | None = Field(default=None, description="Without one, all that the server has.")
    description: Text | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if (self.function is None) == (self.mcp is None):
            raise ValueError('a tool is `{function: "module:name"}` or `{mcp: SERVER, tool: NAME}`')
        return self

    def covers(self, one: "ToolEntry | None") -> bool:
        same = one is not None and (one.function, one.mcp) == (self.function, self.mcp)
        return same and self.tool in (None, one and one.tool)


class SkillEntry(Strict):
    """Instructions and tools that an agent can load, written here or kept in a folder."""

    folder: Text | None = Field(default=None, description="It has a SKILL.md, or its folders do.")
    name: Text | None = Field(default=None, description="What the agent asks for it by.")
    description: Text | None = None
    instructions: Text = Field(default="", description="What the agent is told once it asks.")
    tools: tuple[ToolEntry, ...] = ()

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        written = self.name or self.description or self.instructions or self.tools
        if written if self.folder else not (self.name and self.description):
            raise ValueError("a skill is a folder, or has a `name` and a `description`")
        return self


Skills = tuple[Annotated[SkillEntry, shorthand("folder", str)], ...]


class Growth(Strict):
    """The bounds on a graph that an agent grows for itself."""

    max_nodes: int = Field(
        default=10, ge=1, le=MAX_CHILDREN, description="How many nodes one step may create."
    )
    max_depth: int = Field(
        default=2, ge=1, le=8, description="At 1, its tasks create no nodes of their own."
    )


def switched(value: object) -> object:
    """Lets `true` stand for the usual bounds."""
    return ({} if value else None) if isinstance(value, bool) else value
