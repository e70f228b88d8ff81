"""Connects to an MCP server, over stdio or HTTP, for as long as a step needs it."""

import asyncio
import logging
import shlex
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from typing import IO, Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent, Tool

from pleach.errors import PleachError
from pleach.graph.escaping import fill_header, fill_url
from pleach.graph.references import as_text, fill
from pleach.graph.schema.workflow import McpServer
from pleach.steps.context import StepContext
from pleach.steps.write_watch import comparing

_CONNECT_SECONDS = 60

Watched = Callable[[], AbstractAsyncContextManager[None]]
"""Goes around each piece of a server's work, so that the user's edits between them are not its."""

# With no handler, its records would go to the screen, and they may quote a secret.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    """An open session with one MCP server, and the tools that it offers."""

    def __init__(
        self, name: str, client: Client, tools: dict[str, Tool], said: IO[str], watched: Watched
    ) -> None:
        self.name = name
        self.tools = tools
        self._client = client
        self._said = said
        self._watched = watched

    async def call(self, tool: str, args: dict[str, Any]) -> tuple[dict[str, Any], bool]:
        """Its `text` and its structured result, and whether that is an error."""
        hints = self.tools[tool].annotations if tool in self.tools else None
        async with nullcontext() if hints and hints.read_only_hint else self._watched():
            with _blaming(self.name, self._said, "dropped"):
                result = await self._client.call_tool(tool, args)
        texts = (p.text if isinstance(p, TextContent) else f"[{p.type}]" for p in result.content)
        structured = result.structured_content
        fields = structured if isinstance(structured, dict) else {"result": structured}
        text = "\n".join(texts) or as_text(structured)
        return {"text": text, **({} if structured is None else fields)}, bool(result.is_error)


@asynccontextmanager
async def connect(
    context: StepContext, name: str, server: McpServer, bearer: str | None = None
) -> AsyncIterator[Connection]:
    context.doing(f"connecting to {name}")
    stack = AsyncExitStack()
    said = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
    watched: Watched = nullcontext if server.url else partial(comparing, context)
    try:
        async with watched():
            with _blaming(name, said, "connection"):
                async with asyncio.timeout(_CONNECT_SECONDS):
                    transport = await _transport(context, server, bearer, said, stack)
                    client = await stack.enter_async_context(Client(transport))
                    tools = {tool.name: tool async for tool in _listing(client)}
        yield Connection(name, client, tools, said, watched)
    finally:
        # Not told of the step's own error, which the client would wrap in a group of its own.
        with suppress(Exception):
            async with AsyncExitStack() as closing:
                try:
                    await closing.enter_async_context(watched())
                finally:
                    await stack.aclose()


async def _listing(client: Client) -> AsyncIterator[Tool]:
    page = await client.list_tools()
    for _ in range(100):
        for tool in page.tools:
            yield tool
        if not page.next_cursor:
            return
        page = await client.list_tools(cursor=page.next_cursor)


async def _transport(
    context: StepContext,
    server: McpServer,
    bearer: str | None,
    said: IO[str],
    stack: AsyncExitStack,
) -> Any:
    reveal = context.reveal
    if server.url:
        url, _ = fill_url(server.url, {}, reveal)
        headers = {
            n: fill_header(value, {}, reveal).decode() for n, value in server.headers.items()
        }
        headers |= {"Authorization": f"Bearer {bearer}"} if bearer else {}
        if server.transport == "sse":
            return sse_client(url, headers)
        http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None))
        return streamable_http_client(url, http_client=await stack.enter_async_context(http))
    words = shlex.split(server.command) if isinstance(server.command, str) else server.command
    program, *arguments = fill([*(words or ()), *server.args], {}, reveal)
    folder = context.frame.folder if context.request.path else context.project.root
    launch = StdioServerParameters(
        command=program,
        args=arguments,
        env=fill(server.env, {}, reveal),
        cwd=folder / fill(server.cwd or ".", {}, reveal),
    )
    return stdio_client(launch, errlog=said)  # type: ignore[arg-type]


@contextmanager
def _blaming(name: str, said: IO[str], kind: str) -> Iterator[None]:
    try:
        yield
    except PleachError:
        raise
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        said.seek(0)
        raise PleachError(
            f"the MCP server `{name}` failed",
            "check its `command` or its `url`, then resume the run",
            detail=f"{type(cause).__name__}: {cause}\n{said.read()}",
            kinds={"timeout" if isinstance(cause, TimeoutError) else kind},
        ) from None
