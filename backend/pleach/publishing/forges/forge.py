"""What every forge's API can do, and how a refusal is put into words."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import msgspec

from pleach import __version__
from pleach.errors import PleachError
from pleach.nodes.support.http_responses import rate_limit_wait, redirect_within_server
from pleach.settings.redactor import Redactor
from pleach.settings.schema import ForgeKind

if TYPE_CHECKING:
    import httpx

_SECONDS = 60
_MOST_REDIRECTS = 3

T = TypeVar("T")


@dataclass(frozen=True)
class PullRequest:
    """The number, address and state of a pull or merge request on a forge."""

    number: int
    url: str
    state: Literal["open", "closed", "merged"]


class Unavailable(PleachError):
    """The forge cannot answer just now. The set-up is sound, so a later try may work."""


@dataclass(frozen=True)
class Forge(ABC):
    """The interface to one repository's pull requests: list them, open one and close one."""

    api: str
    repository: str
    token_variable: str
    token: str = field(repr=False)

    kind: ClassVar[ForgeKind]
    name: ClassVar[str]
    permission: ClassVar[str]
    """What a token needs."""
    headers: ClassVar[dict[str, str]] = {}

    @abstractmethod
    async def requests_from(self, branch: str) -> list[PullRequest]:
        """In any state, newest first."""

    @abstractmethod
    async def open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        """Fails if the branch has an open one."""

    @abstractmethod
    async def close(self, request: PullRequest) -> None: ...

    @property
    def redact(self) -> Redactor:
        return Redactor([self.token])

    async def _ask(self, method: str, path: str, shape: type[T], **fields: Any) -> T:
        import httpx

        try:
            async with asyncio.timeout(_SECONDS):
                response = await self._send(method, path, fields)
        except (httpx.HTTPError, httpx.InvalidURL, ImportError, TimeoutError) as error:
            raise Unavailable(
                f"{self.name} gave no answer at {self.api}",
                "check that address, your network and your proxy",
                detail=self.redact(str(error) or type(error).__name__),
            ) from None
        if not response.is_success:
            raise self._refusal(response)
        try:
            return msgspec.json.decode(response.content, type=shape)
        except msgspec.DecodeError:
            cause = f"{self.api} does not answer as {self.name}'s API does"
            raise PleachError(cause, "correct `pull_request.api_url`") from None

    async def _send(self, method: str, path: str, fields: dict[str, Any]) -> "httpx.Response":
        import httpx

        own = {"Authorization": f"Bearer {self.token}", "User-Agent": f"pleach/{__version__}"}
        async with httpx.AsyncClient(headers=self.headers | own, timeout=None) as client:
            query, body = (fields, None) if method == "GET" else (None, fields)
            response = await client.request(method, self.api + path, params=query, json=body)
            # A repository that was renamed redirects. The token follows only on the same server.
            for _ in range(_MOST_REDIRECTS):
                if not (onward := redirect_within_server(response)):
                    break
                response = await client.request(method, onward, json=body)
        return response

    def _refusal(self, response: "httpx.Response") -> PleachError:
        status, said = response.status_code, self.redact(_explanation(response))[:2000]
        token, repository = f"the token in {self.token_variable}", f"`{self.repository}`"
        if (wait := rate_limit_wait(response, said)) is not None:
            cause = f"{self.name}'s rate limit is reached ({status})"
            return Unavailable(cause, f"wait {max(wait, 1):.0f} s", detail=said)
        if status >= 500:
            return Unavailable(f"{self.name} failed ({status})", "wait a while", detail=said)
        if status == 401:
            cause = f"does not accept {token}"
            hint = f"it may have expired: replace it with one that has {self.permission}"
        elif status == 403:
            cause = f"does not let {token} do this in {repository}"
            hint = f"give it {self.permission}"
        elif status == 404:
            cause = f"has no repository {repository} that {token} can see"
            hint = f"check the remote's URL, and that the token has {self.permission}"
        elif status < 400:
            cause = "redirects to another server, where the token is not sent"
            hint = "correct the remote's URL, or `pull_request.api_url`"
        else:
            cause = "refused the request"
            hint = "mend what it names, such as `pull_request.base` or `pull_request.draft`"
        return PleachError(f"{self.name} {cause} ({status})", hint, detail=said)


def _explanation(response: "httpx.Response") -> str:
    try:
        body = response.json()
    except ValueError:
        return ""
    keys = ("message", "errors", "error", "error_description") if isinstance(body, dict) else ()
    return "\n".join(text for key in keys for text in _texts(body.get(key)))


def _texts(said: object) -> Iterator[str]:
    match said:
        case str(text) | {"message": str(text)}:
            yield text
        case {"field": name, "code": code}:
            yield f"{name}: {code}"
        case list():
            yield from (text for each in said for text in _texts(each))
        case dict():
            yield from (f"{key}: {text}" for key, each in said.items() for text in _texts(each))
