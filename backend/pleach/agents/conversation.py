"""A node's conversation. Every message is saved as it comes, so it outlives a step and a crash."""

from dataclasses import replace

from pydantic_ai import messages as m

from pleach.store.transcripts import Transcript


class Conversation:
    def __init__(self, transcript: Transcript, step: str) -> None:
        self.messages: list[m.ModelMessage] = []
        self.step_has_begun = False
        self._transcript = transcript
        self._step = step
        for entry in transcript.read():
            self.step_has_begun |= entry["step"] == step
            self._take(
                m.ModelMessagesTypeAdapter.validate_python(entry["messages"]), entry["whole"]
            )

    def add(self, message: m.ModelMessage) -> None:
        self._save([message], whole=False)

    def rewrite(self, messages: list[m.ModelMessage]) -> None:
        """Goes on from a shorter history. The transcript keeps the longer one too."""
        self._save(messages, whole=True)

    def unanswered_calls(self) -> list[m.ToolCallPart]:
        answered: set[str] = set()
        for message in reversed(self.messages):
            if isinstance(message, m.ModelResponse):
                return [call for call in message.tool_calls if call.tool_call_id not in answered]
            answered |= {p.tool_call_id for p in message.parts if isinstance(p, m.ToolReturnPart)}
        return []

    def _save(self, messages: list[m.ModelMessage], whole: bool) -> None:
        dumped = m.ModelMessagesTypeAdapter.dump_python(messages, mode="json")
        self._transcript.append({"step": self._step, "whole": whole, "messages": dumped})
        self.step_has_begun = True
        self._take(messages, whole)

    def _take(self, messages: list[m.ModelMessage], whole: bool) -> None:
        if whole:
            self.messages = []
        for message in messages:
            match self.messages[-1:], message:
                # Some providers want all the results of one reply's calls in a single message.
                case [m.ModelRequest() as last], m.ModelRequest():
                    self.messages[-1] = replace(last, parts=[*last.parts, *message.parts])
                case _:
                    self.messages.append(message)
