"""GitHub's REST API, as its two connectors use it."""

from typing import Any

from pleach.nodes.connectors import web
from pleach.nodes.connectors.call import Call, within
from pleach.nodes.connectors.markup import for_a_forge
from pleach.nodes.support.http_responses import rate_limit_wait

_LONGEST_BODY = 65_536
_HINTS = {
    403: "let the token write the repository's issues",
    404: "check `repo`; a private one looks missing to a token that cannot see it",
    410: "turn on the repository's issues",
}


def body_of(call: Call) -> str:
    return within("body", for_a_forge(call, "body"), _LONGEST_BODY)


async def create(call: Call, path: str, fields: dict[str, Any]) -> web.Reply:
    repo = call.matching("repo", r"[\w-]+/(?!\.\.?$)[\w.-]+", "of the form OWNER/NAME")
    headers = {
        "Authorization": f"Bearer {call.token('token')}",
        "Accept": "application/vnd.github+json",
    }
    reply = await web.post(call, web.address(call) / f"repos/{repo}/{path}", fields, headers)
    if (wait := rate_limit_wait(reply.response, reply.text)) is not None:
        raise reply.refusal(status=429, wait=wait)
    reply.require_success(_HINTS)
    return reply
