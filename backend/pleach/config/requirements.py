"""What a workflow needs from this machine, and whether it is there."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pleach.errors import InputError, listed
from pleach.graph.reach import MASKED, Reach, reach_of, without_keys
from pleach.graph.references import fill_text
from pleach.graph.schema.agent_names import BUILTIN
from pleach.graph.schema.workflow import Graph, Provider
from pleach.nodes.support.handlers import can_be_found
from pleach.projects.workflows import compile_file
from pleach.settings.redactor import Redactor
from pleach.settings.schema import Settings
from pleach.settings.secret_values import has_a_key
from pleach.store.request import Request

_SHORTEST_KEY = 12
"""A local server's key may be an ordinary word."""


def with_credentials_of(reach: Reach, request: Request) -> Request:
    written = {name: provider.model_dump() for name, provider in reach.providers.items()}
    providers = without_keys({"providers": written})["providers"]
    secrets = dict.fromkeys((*request.secrets, *reach.secrets, *reach.sensitive))
    return replace(request, providers=providers, secrets=tuple(secrets))


def require_secrets(reach: Reach, env: Mapping[str, str]) -> None:
    if missing := [name for name in dict.fromkeys(reach.secrets) if not env.get(name)]:
        commands = " and ".join(f"`pleach secret set {name}`" for name in missing)
        raise InputError(
            f"the workflow needs a secret that is not set: {listed(missing)}", f"run {commands}"
        )
    if missing := [name for name in dict.fromkeys(reach.variables) if name not in env]:
        hint = f"export it, give it in an --env-file, or run `pleach secret set {missing[0]}`"
        raise InputError(f"the workflow reads a variable that is not set: {listed(missing)}", hint)


def refuse_typed_keys(flags: Mapping[str, Any], redact: Redactor) -> None:
    """These commands are shown, and are stored as they are so that the run can be resumed."""
    for name in ("check", "agent"):
        text = flags.get(name) or ""
        is_given = any(len(key) >= _SHORTEST_KEY for key in redact.given_in(text))
        if is_given or redact.project.found_in(text) or has_a_key(text):
            raise InputError(
                f"the {name}'s command holds a secret, which would be shown and stored",
                "have it read the secret from a file, or from a variable that --allow-env grants",
            )


def require_handlers(reach: Reach, project: Path) -> None:
    for folder, handler in reach.handlers:
        if not can_be_found(handler, folder, project):
            hint = f"put it in {folder}, or install it in Pleach's own environment"
            raise InputError(f"there is no module for the handler `{handler}`", hint)


def needs_a_sandbox(graph: Graph, settings: Settings) -> bool:
    commands = (node.has_workspace or node.check_command or own.check for own, node in graph.walk())
    outside = {settings.agent, settings.roles.node.agent} - {None, BUILTIN}
    agents = (outside and node.calls_a_model for _, node in graph.walk())
    return bool(settings.check) or any(commands) or any(agents)


def providers_for(request: Request, env: dict[str, str]) -> dict[str, Any]:
    """The workflow's providers, as settings. Their keys are added to `env`."""
    tables = {}
    for name, written in request.providers.items():
        provider = Provider.model_validate(written)
        variable = provider.api_key_env
        if provider.api_key:
            variable = f"the `api_key` of {name}"
            key = (
                _key_in_the_file(request, name) if provider.api_key == MASKED else provider.api_key
            )
            env[variable] = fill_text(key, {}, lambda secret: env.get(secret.name, ""))
        url = fill_text(provider.base_url, {}, lambda secret: env.get(secret.name, ""))
        tables[name] = {"base_url": url, "protocol": provider.protocol, "api_key_env": variable}
    return tables


def _key_in_the_file(request: Request, name: str) -> str:
    with suppress(InputError, KeyError):
        graph = compile_file(Path(request.path or "")).graph
        return reach_of(graph).providers[name].api_key or ""
    return ""
