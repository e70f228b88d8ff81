"""An `api` node: one HTTP request."""

import json
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from pleach import __version__
from pleach.errors import PleachError
from pleach.graph.escaping import fill_header, fill_url
from pleach.graph.json_path import extract
from pleach.graph.nodes import ApiNode
from pleach.graph.references import as_text, fill, fill_text
from pleach.nodes.context import Result, StepContext
from pleach_sandbox.proxy import Proxy

DEFAULT_SECONDS = 60
MAX_BYTES = 20_000_000
MAX_REDIRECTS = 10
_SAFE = ("GET", "HEAD", "OPTIONS")


async def run(context: StepContext, node: ApiNode) -> Result:
    request, host_is_data = _request(context, node)
    context.doing(node.summary)
    if node.method not in _SAFE:
        context.intend()
    response, body = await _follow(context, node, request, host_is_data)
    status, text = response.status_code, body.decode(response.encoding or "utf-8", "replace")
    if status not in (node.expect_status or range(200, 300)):
        context.in_doubt = False
        raise PleachError(
            f"{request.url.host} answered with status {status}",
            "add that status to `expect_status`, or handle it with `retry` or `on_error`",
            detail=context.redact(text)[:4000],
            kinds={str(status), f"{status // 100}xx"},
            retry_after=_retry_after(response),
        )
    output: dict[str, Any] = {"status": status, "json": None, "text": text}
    with suppress(ValueError, RecursionError):
        output["json"] = json.loads(text.removeprefix("\ufeff"), parse_constant=lambda _: None)
    for name, path in node.output.items():
        found = extract(path, output["json"])
        output[name] = (
            extract(path, output) if found is None and path.startswith("$.json") else found
        )
    return Result(output)


def _request(context: StepContext, node: ApiNode) -> tuple[httpx.Request, bool]:
    values = context.scope, context.reveal
    text, host_is_data = fill_url(node.url, *values)
    params = [
        (name, as_text(item))
        for name, value in fill(node.params, *values).items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    headers, content = httpx.Headers({"User-Agent": f"pleach/{__version__}"}), None
    if node.json_body is not None:
        headers["Content-Type"] = "application/json"
        content = json.dumps(fill(node.json_body, *values)).encode()
    elif node.body is not None:
        content = fill_text(node.body, *values).encode(errors="replace")
    headers.update([(n.encode(), fill_header(value, *values)) for n, value in node.headers.items()])
    try:
        url = httpx.URL(text.strip())
        if url.scheme not in ("http", "https") or not url.host:
            raise httpx.InvalidURL("it does not start with http:// or https:// and a host")
        url = url.copy_merge_params(httpx.QueryParams(tuple(params))) if params else url
    except (httpx.InvalidURL, UnicodeError) as error:
        raise PleachError("its `url` is not valid", "correct it", detail=str(error)) from None
    return httpx.Request(node.method, url, headers=headers, content=content), host_is_data


async def _follow(
    context: StepContext, node: ApiNode, request: httpx.Request, host_is_data: bool
) -> tuple[httpx.Response, bytes]:
    for _ in range(1 + MAX_REDIRECTS):
        response, body = await _send(context, node, request, host_is_data)
        onward = response.next_request
        if onward is None or response.status_code in node.expect_status:
            return response, body
        if onward.url.netloc != request.url.netloc or onward.url.scheme < request.url.scheme:
            # The author named neither that host nor a reason for it to have their headers.
            host_is_data = True
            for name in node.headers.keys() - {"Accept", "Content-Type"}:
                onward.headers.pop(name, None)
        request = onward
    raise PleachError(f"it was redirected more than {MAX_REDIRECTS} times", "correct its `url`")


async def _send(
    context: StepContext, node: ApiNode, request: httpx.Request, host_is_data: bool
) -> tuple[httpx.Response, bytes]:
    url, body = request.url, bytearray()
    host, port = url.host, url.port or (443 if url.scheme == "https" else 80)
    request.extensions["timeout"] = httpx.Timeout(
        None if node.timeout else DEFAULT_SECONDS
    ).as_dict()
    try:
        async with _client(context, host_is_data) as client:
            if not host_is_data:
                context.contacted(host, port, True)
            response = await client.send(request, stream=True)
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    hint = "download it in a `shell` node instead"
                    raise PleachError(f"the answer of {host} is larger than 20 MB", hint)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        _refuse_if_barred(context, host, port)
        late = isinstance(error, httpx.TimeoutException)
        cause = f"{host} did not answer in time" if late else f"the request to {host} failed"
        hint = "raise its `timeout`" if late else "check the address and the network"
        context.in_doubt &= not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        # A connection that broke after a POST was sent is not retried unless that is asked for.
        kinds = {"timeout" if late else "dropped" if context.in_doubt else "connection"}
        raise PleachError(cause, hint, detail=str(error), kinds=kinds) from None
    _refuse_if_barred(context, host, port)
    return response, bytes(body)


def _refuse_if_barred(context: StepContext, host: str, port: int) -> None:
    if f"{host}:{port}" in context.refused_hosts:
        context.in_doubt = False
        cause = f"{host}:{port} comes from the run's data, and the network policy does not allow it"
        raise PleachError(cause, f"grant it with --allow-host {host}:{port}")


@asynccontextmanager
async def _client(context: StepContext, under_policy: bool) -> AsyncIterator[httpx.AsyncClient]:
    """The sandbox's own proxy applies the policy, to the very addresses that it connects to."""
    proxy, address = Proxy(context.session.around.sandbox, context.contacted), None
    try:
        if under_policy:
            listener = socket.create_server(("127.0.0.1", 0))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            await proxy.serve(listener, [])
        async with httpx.AsyncClient(proxy=address, verify=_trust()) as client:
            yield client
    finally:
        await proxy.close()


@cache
def _trust() -> ssl.SSLContext:
    """Reading the certificates takes longer than most requests do."""
    return httpx.create_ssl_context()


def _retry_after(response: httpx.Response) -> float | None:
    said = response.headers.get("Retry-After", "").strip()
    with suppress(ValueError):
        number = said.replace(".", "", 1).isdecimal()
        return (
            float(said) if number else max(parsedate_to_datetime(said).timestamp() - time.time(), 0)
        )
    return None
