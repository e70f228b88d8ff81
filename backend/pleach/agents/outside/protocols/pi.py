"""Drives Pi through its RPC mode."""

import json
from contextlib import suppress

from pleach.agents.outside.protocols.dialogue import (
    TOOL_SECONDS,
    Dialogue,
    Refusal,
    TurnRequest,
    as_words,
)
from pleach.agents.outside.protocols.wire import Message
from pleach.agents.outside.recorder import SERVER, texts_in

_FOLDER = ".pi/agent"
_SESSION = f"{_FOLDER}/sessions/session.jsonl"
_MOST_BYTES = 500_000_000


class Pi(Dialogue):
    """A dialogue in Pi's own RPC messages, which can be steered in the middle of a turn."""

    steers = True
    _error: str | None = None

    @staticmethod
    def prepare(turn_request: TurnRequest) -> list[str]:
        _move_session(turn_request)
        arguments = ["--session", str(turn_request.home_inside / _SESSION)]
        if turn_request.system:
            turn_request.home.write("system.md", turn_request.system.encode(errors="replace"))
            option = "--append-system-prompt" if turn_request.codes else "--system-prompt"
            arguments += [option, str(turn_request.home_inside / "system.md")]
        if turn_request.tool_command:
            command, *args = turn_request.tool_command
            server = {"command": command, "args": args, "exposure": "direct"}
            servers = {"mcpServers": {SERVER: server | {"timeout": TOOL_SECONDS}}}
            turn_request.home.write(f"{_FOLDER}/mcp.json", json.dumps(servers).encode())
        arguments += ["--model", turn_request.model] if turn_request.model else []
        arguments += ["--thinking", turn_request.reasoning] if turn_request.reasoning else []
        return arguments if turn_request.codes else [*arguments, "--no-builtin-tools"]

    async def open(self, session: str | None) -> bool:
        self.session = "session"
        state = await self._ask("get_state")
        return bool(session and state.get("messageCount"))

    async def prompt(self, text: str) -> bool:
        await self._ask("prompt", message=as_words(text))
        while (event := await self._next()).get("type") != "agent_settled":
            pass
        if event.get("aborted"):
            return False
        if self._error is not None:
            raise Refusal(self._error)
        return True

    async def _send_steering(self, text: str) -> None:
        await self.wire.send({"type": "steer", "message": as_words(text)})

    async def interrupt(self) -> None:
        await self.wire.send({"type": "abort"})

    async def close(self) -> None:
        await self.wire.close()

    async def _ask(self, command: str, **fields: str) -> Message:
        await self.wire.send({"id": command, "type": command, **fields})
        while (reply := await self._next()).get("id") != command:
            pass
        if not reply.get("success"):
            raise Refusal(str(reply.get("error")))
        return reply.get("data") or {}

    async def _next(self) -> Message:
        if (event := await self.wire.receive()) is None:
            raise ConnectionError
        self._notice(event)
        return event

    def _notice(self, event: Message) -> None:
        recorder = self.recorder
        match event:
            case {"assistantMessageEvent": {"type": "text_delta", "delta": str(piece)}}:
                recorder.writes(piece)
            case {"assistantMessageEvent": {"type": "thinking_delta", "delta": str(piece)}}:
                recorder.thinks(piece)
            case {"type": "message_end", "message": {"role": "user"}}:
                self._took_in_a_message()
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                # Early, or a budget that this reply uses up would stop its tools as they start.
                for block in message["content"] if message.get("stopReason") == "toolUse" else ():
                    if block.get("type") == "toolCall":
                        recorder.begins_tool(block["id"])
                self._count(message.get("model"), message.get("usage"))
                # It exits with 0 and settles as usual when its model fails.
                failed = message.get("stopReason") == "error"
                self._error = str(message.get("errorMessage") or "") if failed else None
            case {"type": "compaction_end", "result": {"usage": usage}}:
                self._count(None, usage)
            case {"type": "auto_retry_start"}:
                recorder.retries()
            case {"type": "tool_execution_start", "toolCallId": str(id), "toolName": str(name)}:
                given = event.get("args") or {}
                recorder.calls_tool(id, name, given, bounded=name != "bash" or "timeout" in given)
            case {"type": "tool_execution_end", "toolCallId": str(id), "result": dict(result)}:
                recorder.gets_result(id, texts_in(result.get("content")))

    def _count(self, model: str | None, usage: Message | None) -> None:
        if usage and usage.get("totalTokens"):
            cached = usage.get("cacheRead", 0)
            sent = usage.get("input", 0) + cached + usage.get("cacheWrite", 0)
            cost = usage.get("cost", {}).get("total")
            self.recorder.spends(model, sent, cached, usage.get("output", 0), cost)


def _move_session(turn_request: TurnRequest) -> None:
    """Pi goes back to the folder that a session names, and each step may have another."""
    home = turn_request.home
    header, _, rest = (home.read(_SESSION, _MOST_BYTES) or b"").partition(b"\n")
    with suppress(ValueError, TypeError):
        moved = json.loads(header) | {"cwd": str(turn_request.cwd)}
        home.write(_SESSION, json.dumps(moved).encode() + b"\n" + rest)
        return
    home.remove(_SESSION)
