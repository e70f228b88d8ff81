"""Serves a step's tools to an outside agent over MCP. They run here, outside the sandbox.

The `mcp` package's server would need an adapter for this socket, and takes about a second to
import, for the sake of four methods.
"""

from collections.abc import Sequence
from typing import Any

from pleach import __version__
from pleach.agents.outside.protocols.wire import Message, Wire
from pleach.agents.outside.recorder import SERVER, Recorder
from pleach.agents.tool import Tool, ToolError
from pleach.settings.redactor import Redactor
from pleach_sandbox.traffic.connections import Streams

_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_CONCLUDED = "Your work is done. Call no other tool, and end your turn with a short reply."


class ToolServer:
    """An MCP server on the host, through which an outside agent calls a step's tools."""

    def __init__(self, tools: Sequence[Tool[Any]], recorder: Recorder, redact: Redactor) -> None:
        self.concluded = False
        self.reached = False
        self._tools = {tool.name: tool for tool in tools}
        self._recorder = recorder
        self._redact = redact

    async def serve(self, client: Streams) -> None:
        async def write(data: bytes) -> None:
            client[1].write(data)

        wire = Wire(client[0], write)
        with self._recorder.catching():
            while (request := await wire.receive()) is not None:
                if "id" in request and "method" in request:
                    answer = await self._answer(request["method"], request.get("params"))
                    await wire.send({"jsonrpc": "2.0", "id": request["id"], **answer})

    async def _answer(self, method: Any, params: Any) -> Message:
        result: Message
        match method, params:
            case "initialize", {"protocolVersion": wanted}:
                result = {
                    "protocolVersion": wanted if wanted in _VERSIONS else _VERSIONS[0],
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": SERVER, "version": __version__},
                }
            case "ping", _:
                result = {}
            case "tools/list", _:
                self.reached = True
                result = {"tools": [_described(tool) for tool in self._tools.values()]}
            case "tools/call", {"name": str(name)} if name in self._tools:
                result = await self._call(self._tools[name], params.get("arguments"))
            case "tools/call", _:
                return {"error": {"code": -32602, "message": "There is no such tool."}}
            case _:
                return {"error": {"code": -32601, "message": "Method not found"}}
        return {"result": result}

    async def _call(self, tool: Tool[Any], arguments: Any) -> Message:
        # A plan is stored and shown, and this agent may hold a real sign-in.
        given = self._redact.throughout(arguments) if isinstance(arguments, dict) else {}
        try:
            text, failed = await tool.call(given), False
        except ToolError as error:
            text, failed = f"Error: {error}", True
        if tool.concludes and not failed:
            self.concluded, text = True, f"{text} {_CONCLUDED}"
        return {"content": [{"type": "text", "text": self._redact(text)}], "isError": failed}


def _described(tool: Tool[Any]) -> Message:
    schema = tool.definition.parameters_json_schema
    return {"name": tool.name, "description": tool.description, "inputSchema": schema}
