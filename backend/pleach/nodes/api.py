"""An `api` node: one HTTP request."""

import json
from typing import Any
from urllib.parse import urlencode

import httpx

from pleach.errors import PleachError
from pleach.graph.escaping import as_bytes, fill_header, fill_url
from pleach.graph.json_path import extract
from pleach.graph.references import as_text, fill, fill_text
from pleach.graph.schema.nodes import ApiNode
from pleach.nodes.support import http
from pleach.nodes.support.http_responses import retry_after
from pleach.steps.context import Result, StepContext
from pleach.steps.real_values import real_scope

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


async def run(context: StepContext, node: ApiNode) -> Result:
    request, host_is_data = _request(context, node)
    context.doing(node.summary)
    if node.method not in SAFE_METHODS:
        context.intend()

    def follows(response: httpx.Response) -> bool:
        return response.status_code not in node.expect_status

    private = node.headers.keys() - {"Accept", "Content-Type"}
    response, text = await http.send(context, request, host_is_data, follows, private)
    if response.next_request and follows(response):
        cause = f"it was redirected more than {http.MAX_REDIRECTS} times"
        raise PleachError(cause, "correct its `url`")
    status = response.status_code
    if status not in (node.expect_status or range(200, 300)):
        raise PleachError(
            f"{request.url.host} answered with status {status}",
            "add that status to `expect_status`, or handle it with `retry` or `on_error`",
            detail=context.redact(text)[:4000],
            kinds=http.kinds_of(status),
            retry_after=retry_after(response),
            in_doubt=False,
        )
    output: dict[str, Any] = {"status": status, "json": http.parsed(text), "text": text}
    for name, path in node.output.items():
        found = extract(path, output["json"])
        output[name] = (
            extract(path, output) if found is None and path.startswith("$.json") else found
        )
    return Result(output)


def _request(context: StepContext, node: ApiNode) -> tuple[httpx.Request, bool]:
    values = real_scope(context), context.reveal
    text, host_is_data = fill_url(node.url, *values)
    params = _pairs(fill(node.params, *values))
    headers, content = httpx.Headers({"User-Agent": http.USER_AGENT}), None
    if node.json_body is not None:
        headers["Content-Type"] = "application/json"
        content = json.dumps(fill(node.json_body, *values)).encode()
    elif node.form is not None:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        content = urlencode(_pairs(fill(node.form, *values)), errors="replace").encode()
    elif node.body is not None:
        content = as_bytes(fill_text(node.body, *values))
    headers.update([(n.encode(), fill_header(value, *values)) for n, value in node.headers.items()])
    try:
        url = http.address(text)
        url = url.copy_merge_params(httpx.QueryParams(tuple(params))) if params else url
    except (httpx.InvalidURL, UnicodeError) as error:
        raise PleachError("its `url` is not valid", "correct it", detail=str(error)) from None
    return httpx.Request(node.method, url, headers=headers, content=content), host_is_data


def _pairs(named: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, as_text(item))
        for name, value in named.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
