"""An outside agent, behind the same interface as the built-in one.

Its program is started for each turn and resumes its own session, because a step's sandbox is closed
for every check.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from pydantic_ai import messages as m

from pleach.agents.base import MAX_NUDGES, TRY_AGAIN, BaseAgent, Host
from pleach.agents.conversation import Conversation
from pleach.agents.outside import sessions
from pleach.agents.outside.failures import Silence, explained
from pleach.agents.outside.home import Home, home_for
from pleach.agents.outside.launch import Launch, Post, installed, launch
from pleach.agents.outside.mcp import ToolServer
from pleach.agents.outside.protocols.dialogue import Dialogue, Refusal, TurnRequest
from pleach.agents.outside.protocols.wire import Wire
from pleach.agents.outside.recorder import SERVER, Recorder
from pleach.agents.outside.sessions import Bookmark
from pleach.agents.outside.turn import Turn
from pleach.agents.prompt_text import sections
from pleach.agents.recap import GO_ON, content_of, parts_of, recap
from pleach.agents.tool import Tool, ToolError
from pleach.errors import PleachError, listed
from pleach.graph.schema import output_schema
from pleach.workspace.secret_files import secrets_so_far

# By name, since the JSON-RPC library is slow to import.
_DIALOGUES = {"codex": "codex:Codex", "pi": "pi:Pi", "acp": "acp:Acp"}
_SECONDS_TO_EXIT = 2
_ANY_OBJECT = {"type": "object", "properties": {}}
_OVERRAN = (
    "Your command was stopped after {:g} seconds. Give it a longer `timeout`, or start a server in "
    "the background with `&`. Then go on."
)
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


class OutsideAgent(BaseAgent):
    """An agent whose work is done by another program, such as Codex or Pi."""

    def __init__(
        self,
        post: Post,
        conversation: Conversation,
        system: str,
        tools: Sequence[Tool[Any]],
        host: Host,
        max_rounds: int | None = None,
    ) -> None:
        super().__init__(conversation, host)
        self._post = post
        self._tools = tools  # All from the start, since a program lists them only once.
        self._rounds_left = max_rounds
        self._has_mcp = True
        names = listed((tool.name for tool in tools), most=20)
        where = f"The MCP server `{SERVER}` has these tools for you: {names}." if tools else ""
        self._system = "\n\n".join(filter(None, [system, where]))

    async def work(self, must_call: str | None = None) -> str:
        nudges, concluded = 0, False
        while True:
            self._listen()
            reply = self.messages[-1]
            if not isinstance(reply, m.ModelResponse):
                concluded |= await self._take_a_turn()
                continue
            texts = (part.content for part in reply.parts[::-1] if isinstance(part, m.TextPart))
            words = self._post.redact(next(texts, ""))  # It may hold a real sign-in.
            if concluded or not must_call or not (nudge := await self._nudge(must_call, words)):
                return words
            self.tell(nudge)
            nudges += 1
            if nudges > MAX_NUDGES:
                cause = f"{self._post.program.title} kept replying without calling `{must_call}`"
                raise PleachError(cause, TRY_AGAIN)

    async def _nudge(self, must_call: str, words: str) -> str:
        """An agent with no MCP gives the call's arguments as its answer. Empty if it just has."""
        if self._has_mcp:
            return f"Finish by calling `{must_call}`."
        tool = next(tool for tool in self._tools if tool.name == must_call)
        try:
            await tool.call(output_schema.read(words, _ANY_OBJECT))
        except (ValueError, ToolError) as fault:
            asked = output_schema.instruction(tool.definition.parameters_json_schema)
            return (
                f"You cannot call `{must_call}`, so answer with its arguments. {asked}\n\n{fault}"
            )
        return ""

    async def _take_a_turn(self) -> bool:
        """True if a concluding tool succeeded."""
        post = self._post
        self._host.check_budget()
        self._host.doing(f"starting {post.program.title}")
        installation = installed(post)
        with home_for(post.kept, post.redact) as home:
            async with launch(post, installation, home) as started:
                if bookmark := self._usable(sessions.bookmark_in(post.kept)):
                    sessions.unpack(post.kept, home.files, post.program.sessions)
                return await self._converse(started, home, bookmark)

    async def _converse(self, started: Launch, home: Home, bookmark: Bookmark | None) -> bool:
        post, prompted = self._post, False

        def mark() -> None:
            held = (self._began, len(parts_of(self.messages)), post.program.sessions)
            now = Bookmark(post.program.name, dialogue.session, *held, dialogue.cost_usd)
            sessions.mark(home.folder, now)

        async def talk() -> bool:
            nonlocal prompted
            resumed = await dialogue.open(wire, bookmark.session if bookmark else None)
            text = self._prompt(bookmark if resumed else None, started, home)
            if not resumed and not dialogue.takes_instructions:
                text = "\n\n".join(filter(None, [sections(("Instructions", self._system)), text]))
            prompted = True
            self._host.doing("thinking")
            finished = await dialogue.prompt(text)
            if finished and not (recorder.calls or recorder.is_writing or recorder.last_words):
                raise Refusal("It ended its turn without a word or a tool call.")
            return finished

        def learn_secrets() -> None:
            home.learn_secrets()
            post.redact.project = secrets_so_far(post.workspace, post.redact.project)

        recorder = Recorder(post.program.name, self._conversation, self._host, learn_secrets, mark)
        tools = ToolServer(self._tools, recorder, post.redact)
        turn_request = TurnRequest(
            *(self._system, post.model, post.role.reasoning, post.codes),
            *(started.sandbox.path, home.files, started.home_inside),
            await started.sandbox.service_command(tools.serve) if self._tools else [],
        )
        kind = resolve_name(f"{__package__}.protocols.{_DIALOGUES[post.program.protocol]}")
        dialogue: Dialogue = kind(turn_request, recorder)
        dialogue.cost_usd = bookmark.cost_usd if bookmark else 0.0
        async with started.sandbox.piped(
            [*started.argv, *dialogue.prepare()], started.env
        ) as piped:
            wire, finished = Wire(piped.stdout, piped.write), False
            turn = Turn(
                *(dialogue, recorder, tools, wire, self._conversation, self._host),
                *(post.role.timeout, self._rounds_left, lambda: prompted),
            )
            try:
                finished = await turn.watch(talk())
                told = len(self._host.messages()) > self._conversation.heard
                if not (finished or told or turn.overran):
                    raise Refusal("It cancelled its own turn.")
            except (Refusal, Silence, ConnectionError, *_MALFORMED) as error:
                printed = f"{wire.noise}{piped.stderr}\n{started.gateway.trouble}"
                raise explained(error, post, printed, piped.returncode) from None
            finally:
                await dialogue.close()
                recorder.ends(finished)
            with suppress(TimeoutError):  # It may still be writing its session.
                await asyncio.wait_for(piped.wait(), _SECONDS_TO_EXIT)
        if self._rounds_left is not None:
            self._rounds_left -= recorder.rounds
        self._has_mcp = tools.reached
        if turn.overran:
            self.tell(_OVERRAN.format(post.role.timeout))
        return tools.concluded

    @property
    def _began(self) -> str:
        first = self.messages[0].parts[0]
        return first.timestamp.isoformat() if isinstance(first, m.UserPromptPart) else ""

    def _usable(self, bookmark: Bookmark | None) -> Bookmark | None:
        """Not if the conversation has been cut, or has gone on without this agent."""
        if not bookmark or (bookmark.agent, bookmark.began) != (
            self._post.program.name,
            self._began,
        ):
            return None
        parts = parts_of(self.messages)
        missed = any(isinstance(p, m.TextPart | m.ToolCallPart) for p in parts[bookmark.parts :])
        return None if missed or bookmark.parts > len(parts) else bookmark

    def _prompt(self, bookmark: Bookmark | None, started: Launch, home: Home) -> str:
        """All that the session lacks. An attachment becomes a file, which any agent can open."""
        places = {}
        for number, piece in enumerate(content_of(parts_of(self.messages))):
            if isinstance(piece, m.BinaryContent):
                name = f"attachments/{number}.{piece.format}"
                home.files.write(name, piece.data)
                places[piece.data] = f"It is the file {started.home_inside / name}\n\n"
        if bookmark:
            content = content_of(parts_of(self.messages)[bookmark.parts :])
            if not content:
                final = listed(tool.name for tool in self._tools if tool.concludes)
                content = [GO_ON, final and f" A call to {final} that you have made is lost."]
        else:
            content = recap(self.messages)
        return "".join(
            places[piece.data] if isinstance(piece, m.BinaryContent) else str(piece)
            for piece in content
        )
