"""A dialogue in JSON-RPC, as ACP and Codex's app server both speak it."""

from abc import abstractmethod
from typing import Any

from acp import RequestError
from acp.connection import Connection

from pleach.agents.outside.protocols.dialogue import Dialogue, Refusal, SignedOut, TurnRequest
from pleach.agents.outside.protocols.wire import Message, Wire
from pleach.agents.outside.recorder import Recorder

_AUTHENTICATION_REQUIRED = -32000


class RpcDialogue(Dialogue):
    """The base of the dialogues that run over a JSON-RPC connection."""

    def __init__(self, turn_request: TurnRequest, recorder: Recorder, wire: Wire) -> None:
        super().__init__(turn_request, recorder, wire)
        self._connection = Connection(self._handle, wire)

    async def close(self) -> None:
        await self._connection.close()

    @abstractmethod
    def _notice(self, method: str, params: Message) -> None: ...

    def _decide(self, method: str, params: Message) -> Message | None:
        """The answer to a request of the agent's. None if Pleach offers no such thing."""
        return None

    async def _ask(self, method: str, /, **params: Any) -> Message:
        given = {name: value for name, value in params.items() if value is not None}
        try:
            result = await self._connection.send_request(method, given)
        except RequestError as error:
            text = f"{error}: {error.data}" if error.data else str(error)
            signed_out = error.code == _AUTHENTICATION_REQUIRED
            raise (SignedOut if signed_out else Refusal)(text) from None
        return result if isinstance(result, dict) else {}

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Message | None:
        answer, given = None, params if isinstance(params, dict) else {}
        with self.recorder.catching():
            if is_notification:
                self._notice(method, given)
            else:
                answer = self._decide(method, given)
        if answer is None and not is_notification:
            raise RequestError.method_not_found(method)
        return answer
