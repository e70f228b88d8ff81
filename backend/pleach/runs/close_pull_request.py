"""Takes back a pull request: closes it, and takes the run's commits off the remote."""

from collections.abc import Mapping
from dataclasses import dataclass

from pleach.errors import InputError, PleachError
from pleach.publishing.forges.discovery import forge_of
from pleach.publishing.forges.intent import Pushed
from pleach.settings.schema import PullRequestSettings
from pleach.workspace.git.remote import Remote
from pleach.workspace.publication.branch import Branch


@dataclass(frozen=True)
class Withdrawn:
    """The pull requests that an undo closed, and the remote that it took commits off."""

    closed: list[str]
    """The addresses of requests."""
    remote: str | None
    """The one that the commits were taken off, if they were still there."""


async def withdraw(
    remote: Remote,
    branch: Branch,
    tip: str,
    pushed: Pushed,
    settings: PullRequestSettings,
    env: Mapping[str, str],
) -> Withdrawn:
    """Looks at everything before it changes anything, and can be repeated after a failure."""
    # From the settings and not from the run, which may have come from another machine.
    forge = forge_of(remote, settings, env)
    if (forge.api, forge.repository) != (pushed.api, pushed.repository):
        raise InputError(
            f"the branch went to `{pushed.repository}` at {pushed.api}, "
            f"where the remote `{remote.name}` no longer leads",
            "put its URL and the [pull_request] settings back, or close the request yourself",
        )
    found_requests = await forge.requests_from(branch.name)
    requests = [each for each in found_requests if each.number not in pushed.earlier_ended]
    if merged := next((each for each in requests if each.state == "merged"), None):
        cause = f"nothing was undone: {merged.url} has been merged"
        raise PleachError(cause, f"revert it on {forge.name}, or with `git revert`")
    branch.refuse_if_in_use()
    found = (await remote.branches(branch.name))[0].get(branch.name)
    if found not in (None, tip, pushed.earlier_tip):
        raise PleachError(
            f"nothing was undone: `{branch.name}` on `{remote.name}` has commits "
            "that the run did not make",
            f"close the request and delete the branch on {forge.name}, then undo again",
        )
    own = (each for each in requests if each.number not in pushed.earlier_open)
    still_open = [each for each in own if each.state == "open"]
    for request in still_open:
        await forge.close(request)
    if found == tip:
        try:
            await remote.take_back(branch.name, tip, pushed.earlier_tip)
        except PleachError as error:
            hint = f"{error.hint}, then undo again"
            raise PleachError(error.cause, hint, detail=forge.redact(error.detail)) from None
    return Withdrawn([each.url for each in still_open], remote.name if found == tip else None)
