"""Codex, through its app server. Unlike `codex exec`, that can be steered and counts as it goes."""

import asyncio
from contextlib import suppress
from typing import Any

from pleach import __version__
from pleach.agents.outside.protocols.dialogue import TOOL_SECONDS, Refusal, SignedOut, TurnRequest
from pleach.agents.outside.protocols.rpc import RpcDialogue
from pleach.agents.outside.protocols.wire import Message, Wire
from pleach.agents.outside.recorder import SERVER, Recorder, texts_in

_EFFORTS = {"off": "none", "max": "xhigh"}


class Codex(RpcDialogue):
    """A dialogue with Codex's app server, which can be steered in the middle of a turn."""

    steers = True

    def __init__(self, turn_request: TurnRequest, recorder: Recorder, wire: Wire) -> None:
        super().__init__(turn_request, recorder, wire)
        self._model: str | None = None
        self._turn = ""
        self._ending: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        self._streamed: set[str] = set()
        self._totals: dict[str, Any] = {}

    async def open(self, session: str | None) -> bool:
        await self._ask("initialize", clientInfo={"name": "pleach", "version": __version__})
        await self._connection.send_notification("initialized", {})
        account = await self._ask("account/read")
        if account.get("requiresOpenaiAuth") and not account.get("account"):
            raise SignedOut
        opened, settings = None, self._settings()
        if session:
            with suppress(Refusal):
                opened = await self._ask(
                    "thread/resume", threadId=session, excludeTurns=True, **settings
                )
        thread = opened or await self._ask("thread/start", **settings)
        self.session, self._model = thread["thread"]["id"], thread.get("model")
        return opened is not None

    async def prompt(self, text: str) -> bool:
        effort = _EFFORTS.get(self._turn_request.reasoning or "", self._turn_request.reasoning)
        await self._ask("turn/start", threadId=self.session, input=_input(text), effort=effort)
        either: list[asyncio.Future[Any]] = [self._ending, self.wire.ended]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not self._ending.done():
            raise ConnectionError
        turn = self._ending.result()
        if turn["status"] == "failed":
            error = turn.get("error") or {}
            said = "\n".join(filter(None, map(error.get, ("message", "additionalDetails"))))
            raise (SignedOut if error.get("codexErrorInfo") == "unauthorized" else Refusal)(said)
        return bool(turn["status"] == "completed")

    async def _send_steering(self, text: str) -> None:
        # If the turn has just ended, the message opens the next one.
        with suppress(Refusal, ConnectionError):
            await self._ask(
                "turn/steer", threadId=self.session, expectedTurnId=self._turn, input=_input(text)
            )

    async def interrupt(self) -> None:
        await self._ask("turn/interrupt", threadId=self.session, turnId=self._turn)

    def _settings(self) -> Message:
        turn_request = self._turn_request
        config: Message = {"projects": {str(turn_request.cwd): {"trust_level": "untrusted"}}}
        if turn_request.tool_command:
            command, *args = turn_request.tool_command
            server: Message = {"command": command, "args": args, "required": True}
            server |= {"tool_timeout_sec": TOOL_SECONDS, "default_tools_approval_mode": "approve"}
            # Or the model would have to search for them.
            server["omit_tools_from"] = ["deferred", "code_mode"]
            config["mcp_servers"] = {SERVER: server}
        if not turn_request.codes:
            config |= {"features.shell_tool": False, "web_search": "disabled"}
        return {
            "cwd": str(turn_request.cwd),
            "model": turn_request.model,
            "developerInstructions": turn_request.system or None,
            "approvalPolicy": "never",
            # It is in Pleach's sandbox already, and Seatbelt does not nest.
            "sandbox": "danger-full-access",
            "config": config,
        }

    def _notice(self, method: str, params: Message) -> None:
        if method == "thread/tokenUsage/updated":
            self._count(params)
        if params.get("threadId") != self.session:  # A subagent's.
            return
        match method, params:
            case "turn/started", {"turn": {"id": str(id)}}:
                self._turn = id
            case "turn/completed", {"turn": dict(turn)} if not self._ending.done():
                self._ending.set_result(turn)
            case "item/agentMessage/delta", {"itemId": str(id), "delta": str(piece)}:
                self._streamed.add(id)
                self.recorder.writes(piece)
            case "item/started", {"item": dict(item)}:
                self._begin(item)
            case "item/completed", {"item": dict(item)}:
                self._finish(item)
            case "error", {"willRetry": True}:
                self.recorder.retries()

    def _count(self, params: Message) -> None:
        """It repeats its last count on a resume, and whenever its rate limits change."""
        thread, usage = params["threadId"], params["tokenUsage"]
        before, self._totals[thread] = self._totals.get(thread), usage["total"]
        if self._prompted and usage["total"] != before:
            counts = map(usage["last"].get, ("inputTokens", "cachedInputTokens", "outputTokens"))
            sent, cached, received = (count or 0 for count in counts)
            self.recorder.spends(self._model, sent, cached, received)
            if thread == self.session:  # It counts a request once its calls have all returned.
                self.recorder.moves_on()

    def _begin(self, item: Message) -> None:
        match item:
            case {"type": "agentMessage" | "reasoning"}:
                self.recorder.moves_on()
            case {"type": "commandExecution", "id": id}:
                self.recorder.calls_tool(id, "bash", {"command": item.get("command")})
            case {"type": "fileChange", "id": id, "changes": list(changes)}:
                paths = ", ".join(change["path"] for change in changes)
                self.recorder.calls_tool(id, "apply_patch", {"path": paths})
            case {"type": "mcpToolCall", "id": id, "tool": str(tool)}:
                self.recorder.calls_tool(id, tool, item.get("arguments") or {})
            case {"type": "webSearch" | "imageView" | "collabAgentToolCall" as kind, "id": id}:
                given = {key: item[key] for key in ("query", "path", "prompt") if item.get(key)}
                self.recorder.calls_tool(id, kind, given)

    def _finish(self, item: Message) -> None:
        match item:
            case {"type": "userMessage"}:
                self._took_in_a_message()
            case {"type": "agentMessage", "id": id, "text": str(text)}:
                if id not in self._streamed:
                    self.recorder.writes(text)
            case {"type": "reasoning"}:
                self.recorder.thinks("\n\n".join(item.get("summary") or item.get("content") or ()))
            case {"id": str(id)}:
                self.recorder.gets_result(id, _result_of(item))


def _input(text: str) -> list[Message]:
    return [{"type": "text", "text": text}]


def _result_of(item: Message) -> str:
    match item:
        case {"type": "commandExecution"}:
            status = f"\n[Exit status {item['exitCode']}]" if item.get("exitCode") else ""
            return f"{item.get('aggregatedOutput') or ''}{status}"
        case {"type": "fileChange", "status": "completed", "changes": list(changes)}:
            return "\n".join(change.get("diff", "") for change in changes)
        case {"result": {"content": content}}:
            return texts_in(content)
        case {"error": {"message": message}}:
            return f"Error: {message}"
    return str(item.get("status") or "Done.")
