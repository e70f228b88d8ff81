"""Stands in for an outside agent's providers, and puts the real credential on its requests.

The sandbox's proxy hands over each tunnel to a provider's host, and the gateway ends its TLS. So an
agent behaves just as it does outside, even one whose provider's address cannot be changed.

A step writes every byte that arrives here. A credential is added only to a request for a model, at
its own provider's address, in a place where that provider takes it. No redirect is followed, and
what comes back is masked.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

import h11
import httpx

from pleach.agents.outside.auth.certificates import Authority, trust_of
from pleach.agents.outside.auth.credentials import KEY_HEADERS, Credential, NotSignedIn, Provider
from pleach.agents.outside.auth.provider_apis import is_for_a_model
from pleach.agents.outside.auth.request_masking import RequestMasking
from pleach.agents.outside.auth.sign_in import SignIn
from pleach.settings.redactor import Redactor
from pleach_sandbox import Policy
from pleach_sandbox.network_rules import how_to_grant
from pleach_sandbox.traffic.connections import Service, Streams
from pleach_sandbox.traffic.proxy import Contact, upstream_for

_MOST_BYTES = 100_000_000
_SHORTEST_MASKED = 12
"""A local server's key may be an ordinary word."""
_TIMEOUT = httpx.Timeout(None, connect=30)
_OWN_HEADERS = re.compile(
    r"host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|proxy-.*|alt-svc"
    r"|content-length|accept-encoding"
)
"""Those that are about one connection, and so are not passed on."""
_STEERING_HEADERS = re.compile(r"(.*-)?(host|url|uri|forwarded|override|target|cookie)(-.*)?")
"""With these, some providers' gateways would send a request on elsewhere, or as another."""


class _Refusal(Exception):
    """Holds a status, and the text for whoever asked."""


@dataclass(frozen=True)
class _Request:
    method: str
    path: str
    query: str
    headers: list[tuple[str, str]]
    body: bytes

    @property
    def fields(self) -> list[tuple[str, str]]:
        """Every place in which a placeholder may be, by the name that `Credential.places` uses."""
        asked = parse_qsl(self.query, keep_blank_values=True)
        return [*self.headers, *((f"?{name}", value) for name, value in asked)]

    def carries(self, credential: Credential) -> bool:
        return any(_is_placeholder(credential, *field) for field in self.fields)


class Gateway:
    """A TLS endpoint on the host that swaps an agent's placeholders for real credentials."""

    def __init__(self, sign_in: SignIn, policy: Policy, on_contact: Contact) -> None:
        self.trouble = ""
        """Why the last request for a model could not be sent, which agents seldom pass on."""
        self.masking: RequestMasking | None = None
        self._sign_in, self._policy, self._on_contact = sign_in, policy, on_contact
        self._authority = Authority()
        self._trust = trust_of(sign_in.users_env)
        self._clients: dict[str | None, httpx.AsyncClient] = {}

    def bundles(self) -> dict[str, bytes]:
        """The authorities that the agent is to trust, by the variable that names each file."""
        # The project's own commands may then have business with a provider's host.
        shared = any(self._is_granted(each.host, each.port) for each in self._sign_in.providers)
        return self._authority.bundles(self._policy.env, for_commands=shared)

    def service_for(self, host: str, port: int) -> Service | None:
        """It takes an agent's calls home too, so that they are refused without a question."""
        is_provider = any(each.is_at(host, port) for each in self._sign_in.providers)
        is_home = host in self._sign_in.program.calls_home and not self._is_granted(host, port)
        is_taken = is_provider or is_home or host in self._sign_in.granted
        return partial(self._serve, host, port) if is_taken else None

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def _serve(self, host: str, port: int, client: Streams) -> None:
        """One request to a connection."""
        reader, writer = client
        await writer.start_tls(self._authority.context_for(host))
        connection = h11.Connection(h11.SERVER)

        async def send(event: h11.Response | h11.Data | h11.EndOfMessage) -> None:
            writer.write(connection.send(event))
            await writer.drain()

        # After either, the agent finds its answer cut short, as it would without the gateway.
        with suppress(h11.ProtocolError, httpx.HTTPError):
            try:
                request = await _receive(connection, reader)
                response, mask = await self._answer(host, port, request)
            except _Refusal as refusal:
                status, text = refusal.args
                error = {"type": "pleach", "message": f"Pleach: {text}"}
                response, mask = httpx.Response(status, json={"error": error}), Redactor(())
            async with aclosing(response):
                headers = [
                    (name.encode(), mask(value).encode(response.headers.encoding))
                    for name, value in response.headers.multi_items()
                    if not _OWN_HEADERS.fullmatch(name)
                    and name not in ("content-encoding", "set-cookie")
                ]
                headers.append((b"connection", b"close"))
                await send(h11.Response(status_code=response.status_code, headers=headers))
                async for piece in _masked(response, mask):
                    await send(h11.Data(piece))
                await send(h11.EndOfMessage())

    async def _answer(
        self, host: str, port: int, request: _Request
    ) -> tuple[httpx.Response, Redactor]:
        if any(name == "upgrade" for name, _ in request.headers):
            raise _Refusal(426, "WebSockets are off; use HTTP")  # Agents do so on this status.
        providers = [each for each in self._sign_in.providers if each.is_at(host, port)]
        for provider in providers:
            # With another key, a step could leave the project's files in a stranger's account.
            is_ours = not provider.credentials or any(map(request.carries, provider.credentials))
            if is_ours and is_for_a_model(request.method, request.path, provider.url.path):
                return await self._ask_provider(provider, host, await self._screened(request))
        if any(request.carries(each) for p in providers for each in p.credentials):
            raise _Refusal(403, f"the sign-in is only for using a model, not for {request.path}")
        if not self._is_granted(host, port):
            raise _Refusal(403, f"{host}:{port} is out of reach; {how_to_grant(host, port)}")
        if host in self._sign_in.granted:
            request = await self._screened(request)
        url = f"https://{host}:{port}{request.path}"
        return await self._send(url, request.query, request.headers, request), Redactor(())

    async def _screened(self, request: _Request) -> _Request:
        """With the project's secrets masked. One that cannot be read is not sent."""
        if not self.masking or not request.body:
            return request
        headers = [field for field in request.headers if field[0] != "content-encoding"]
        encoding = dict(request.headers).get("content-encoding", "")
        try:
            body = await self.masking.body_for(request.body, encoding, _MOST_BYTES)
        except ValueError as error:
            self.trouble = f"The project's secrets cannot be masked in a request, since {error}."
            raise _Refusal(415, self.trouble) from None
        return request if body is None else replace(request, headers=headers, body=body)

    async def _ask_provider(
        self, provider: Provider, host: str, request: _Request
    ) -> tuple[httpx.Response, Redactor]:
        carried = list(filter(request.carries, provider.credentials))
        url = f"{provider.url.scheme}://{provider.url.netloc.replace(provider.host, host)}"

        async def real(refused: Mapping[Credential, str]) -> dict[Credential, str]:
            return {
                each: await asyncio.to_thread(each.current, self._post, refused.get(each))
                for each in carried
            }

        async def send(values: Mapping[Credential, str]) -> httpx.Response:
            fields = _with_credentials(request, provider, values)
            asked = urlencode([(name[1:], value) for name, value in fields if name[0] == "?"])
            headers = [(name, value) for name, value in fields if name[0] != "?"]
            query = "&".join(filter(None, [provider.url.query, asked]))
            return await self._send(url + request.path, query, headers, request)

        try:
            first = values = await real(refused={})
            response = await send(values)
            if response.status_code == 401:
                await response.aread()
                if (values := await real(refused=first)) != first:
                    response = await send(values)
        except NotSignedIn as error:
            self.trouble = f"The sign-in cannot be used: {error}."
            raise _Refusal(401, self.trouble) from None
        except OSError as error:
            self.trouble = f"The sign-in could not be renewed: {error}."
            raise _Refusal(502, self.trouble) from None
        sent = {value.removeprefix("Bearer ") for value in (*first.values(), *values.values())}
        # One that the step has sent itself is no secret from it, and may be the project's text.
        secrets = [
            value
            for value in (*sent, provider.url.password or "")
            if len(value) >= _SHORTEST_MASKED and value.encode() not in request.body
        ]
        return response, Redactor(secrets)

    async def _send(
        self, url: str, query: str, headers: list[tuple[str, str]], request: _Request
    ) -> httpx.Response:
        try:
            target = httpx.URL(f"{url}?{query}" if query else url)
        except httpx.InvalidURL:
            raise _Refusal(400, "that is not a URL") from None
        port = target.port or (443 if target.scheme == "https" else 80)
        self._on_contact(target.host, port, True)
        if (proxy := self._proxy_for(target)) not in self._clients:
            self._clients[proxy] = httpx.AsyncClient(
                proxy=proxy, verify=self._trust, trust_env=False, timeout=_TIMEOUT
            )
        client = self._clients[proxy]
        passed = [
            (name.encode(), value.encode("latin-1", errors="replace"))
            for name, value in headers
            if not _OWN_HEADERS.fullmatch(name)
        ]
        built = client.build_request(request.method, target, headers=passed, content=request.body)
        try:
            response = await client.send(built, stream=True)
        except httpx.HTTPError as error:
            # The words for a header that cannot be sent would quote it.
            why = "a bad header" if isinstance(error, httpx.LocalProtocolError) else repr(error)
            self.trouble = f"Pleach could not connect to {target.host}:{port}: {why}"
            raise _Refusal(502, self.trouble) from None
        self.trouble = ""
        return response

    def _post(self, url: str, **more: Any) -> httpx.Response:
        proxy = self._proxy_for(httpx.URL(url))
        try:
            return httpx.post(url, proxy=proxy, verify=self._trust, trust_env=False, **more)
        except httpx.HTTPError as error:
            raise ConnectionError(f"could not connect to {url}: {error!r}") from None

    def _proxy_for(self, url: httpx.URL) -> str | None:
        proxy = upstream_for(self._policy.upstream_proxies, url.scheme, url.host)
        return proxy and proxy.geturl()

    def _is_granted(self, host: str, port: int) -> bool:
        is_open = not self._policy.confined or self._policy.network.grants(host, port)
        return host in self._sign_in.granted or (is_open and not host.endswith(".invalid"))


def _is_placeholder(credential: Credential, place: str, value: str) -> bool:
    return place in credential.places and value.removeprefix("Bearer ") == credential.placeholder


def _with_credentials(
    request: _Request, provider: Provider, values: Mapping[Credential, str]
) -> list[tuple[str, str]]:
    """The request's fields. A place for a credential holds the real one, or is left out."""
    reserved = {place for each in provider.credentials for place in (*each.places, *KEY_HEADERS)}
    reserved |= {"?key"} if reserved else set()
    fields = []
    for place, value in request.fields:
        if held := next((each for each in values if _is_placeholder(each, place, value)), None):
            fields.append((place, value.replace(held.placeholder, values[held])))
        elif place not in reserved and not _STEERING_HEADERS.fullmatch(place):
            fields.append((place, value))
    return fields


async def _receive(connection: h11.Connection, reader: asyncio.StreamReader) -> _Request:
    """The whole of it, since it is sent again if the token turns out to have expired."""
    head, body = None, bytearray()
    while not isinstance(event := connection.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            connection.receive_data(await reader.read(1 << 16))
        elif isinstance(event, h11.Request):
            head = event
        elif isinstance(event, h11.Data):
            body += event.data
            if len(body) > _MOST_BYTES:
                raise _Refusal(413, f"a request may have at most {_MOST_BYTES:,} bytes")
        else:
            raise EOFError
    assert head
    path, _, query = head.target.decode("latin-1").partition("?")
    if not path.startswith("/"):
        raise _Refusal(400, "a request must name a path")
    headers = [(name.decode(), value.decode("latin-1")) for name, value in head.headers]
    return _Request(head.method.decode(), path, query, headers, bytes(body))


async def _masked(response: httpx.Response, mask: Redactor) -> AsyncIterator[bytes]:
    """Each piece as it comes, less an ending that the next may turn into a secret."""
    held = ""
    async for piece in response.aiter_bytes():
        text = mask(held + piece.decode("latin-1"))
        ready = mask.so_far(text)
        held = text[len(ready) :]
        yield ready.encode("latin-1")
    yield held.encode("latin-1")
