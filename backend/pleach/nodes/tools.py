"""The tools that a workflow gives to an agent: Python functions, and those of MCP servers."""

import re
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pydantic_ai
from pydantic import BaseModel, ConfigDict, ValidationError

from pleach.agents.compaction import clip
from pleach.agents.tool import Tool, ToolError
from pleach.errors import PleachError, suggest
from pleach.graph.nodes import ToolEntry
from pleach.graph.references import as_text
from pleach.graph.schema import McpServer
from pleach.nodes import handlers
from pleach.nodes.context import StepContext

if TYPE_CHECKING:
    from pleach.nodes.servers import Connection

_LONGEST_RESULT = 50_000


class _Anything(BaseModel):
    model_config = ConfigDict(extra="allow")


@asynccontextmanager
async def extra_tools(
    context: StepContext,
    entries: Sequence[ToolEntry],
    servers: Mapping[str, McpServer] | None = None,
    taken: Collection[str] = (),
) -> AsyncIterator[list[Tool[Any]]]:
    """A tool whose name is `taken` gets its server's or its module's in front."""
    tools: dict[str, Tool[Any]] = {}
    connections: dict[str, Connection] = {}
    async with AsyncExitStack() as stack:
        for entry in entries:
            if entry.mcp and entry.mcp not in connections:
                from pleach.nodes.servers import connect  # Slow to import.

                server = (servers or context.graph.mcp_servers)[entry.mcp]
                connections[entry.mcp] = await stack.enter_async_context(
                    connect(context, entry.mcp, server)
                )
            found = (
                _served(connections[entry.mcp], entry)
                if entry.mcp
                else [await _own(context, entry)]
            )
            for tool in found:
                origin = entry.mcp or str(entry.function).partition(":")[0]
                name = f"{origin}_{tool.name}" if tool.name in (*tools, *taken) else tool.name
                name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[-64:]
                tools[name] = replace(
                    tool, name=name, description=entry.description or tool.description
                )
        yield list(tools.values())


def _served(server: "Connection", entry: ToolEntry) -> Iterator[Tool[Any]]:
    async def call(name: str, given: _Anything) -> str:
        output, failed = await server.call(name, dict(given))
        if failed:
            raise ToolError(clip(output["text"], _LONGEST_RESULT))
        return clip(as_text(output["text"]), _LONGEST_RESULT)

    if entry.tool and entry.tool not in server.tools:
        raise PleachError(
            f"`{server.name}` has no tool `{entry.tool}`", suggest(entry.tool, server.tools)
        )
    for name, tool in server.tools.items():
        if entry.tool in (None, name):
            yield Tool(
                name,
                tool.description or "",
                _Anything,
                partial(call, name),
                schema=tool.input_schema,
            )


async def _own(context: StepContext, entry: ToolEntry) -> Tool[Any]:
    function = await handlers.load(context, str(entry.function))
    try:
        described = pydantic_ai.Tool(function, takes_ctx=False)
    except Exception as error:
        hint = "give its parameters types that JSON can hold"
        raise PleachError(f"`{entry.function}` cannot be a tool", hint, detail=str(error)) from None

    async def call(given: _Anything) -> str:
        try:
            args = described.function_schema.validator.validate_python(dict(given))
            return clip(as_text(await handlers.call(context, function, **args)), _LONGEST_RESULT)
        except ValidationError as invalid:
            raise ToolError(f"Bad arguments. {invalid}") from None
        except PleachError as error:
            raise ToolError(error.detail.strip().rpartition("\n")[2] or error.cause) from None

    name = str(entry.function).replace(":", ".").rpartition(".")[2]
    schema = described.function_schema.json_schema
    return Tool(name, described.description or "", _Anything, call, schema=schema)
