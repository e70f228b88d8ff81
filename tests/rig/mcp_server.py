"""A real MCP server: over stdio, or over HTTP on the socket whose descriptor it is given."""

import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("tests")


class Sum(BaseModel):
    total: int


@server.tool()
def add(a: int, b: int) -> Sum:
    """Adds two numbers."""
    return Sum(total=a + b)


@server.tool()
def read(name: str) -> str:
    """Reads a variable."""
    if name not in os.environ:
        raise ToolError(f"{name} is not set")
    return os.environ[name]


if os.environ.get("REMOVES"):
    server.tool(name="remove", description="Removes a file.")(lambda path: os.remove(path))


if len(sys.argv) > 1:
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
