"""What a workflow does outside the sandbox, found by reading it and running nothing."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pleach.graph.references import Secret, holes_in
from pleach.graph.schema import nodes as n
from pleach.graph.schema.agent_names import BUILTIN
from pleach.graph.schema.workflow import AnyNode, Graph, Provider, SubworkflowNode, with_inner_nodes

MASKED = "[redacted]"
_SENSITIVE = re.compile(
    r"(?i)(key|token|secret|pass|passwd|password|credentials?|auth|hook|dsn)(_|\d*$)"
)
_CREDENTIAL_FIELDS = ("headers", "api_key", "credentials")
_HOLDING_NODES = ("nodes", "node", "workflow", "subagents")


@dataclass
class Reach:
    """The code, servers, agents and secrets that a workflow uses outside the sandbox."""

    handlers: list[tuple[Path, str]] = field(default_factory=list)
    """Each with the folder of the file that names it."""
    servers: list[str] = field(default_factory=list)
    providers: dict[str, Provider] = field(default_factory=dict)
    agents: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)
    connectors: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    sensitive: list[str] = field(default_factory=list)
    """The variables that look like secrets, by their names or by where they are used."""

    def lines(self) -> list[str]:
        said = [
            *(f"calls the Python function {name}" for _, name in self.handlers),
            *(f"uses the MCP server {server}" for server in self.servers),
            *(f"sends prompts to {provider.base_url}" for provider in self.providers.values()),
            *(f"runs the agent {agent}, with your sign-in" for agent in self.agents),
            *(f"reads the skills in {folder}" for folder in self.skills),
            *(f"requests {request}" for request in self.requests),
            *(f"uses {connector}" for connector in self.connectors),
            *(f"reads the secret {name}" for name in self.secrets),
            *(f"reads the variable {name}" for name in self.variables),
        ]
        return list(dict.fromkeys(said))


def reach_of(graph: Graph, folder: Path = Path(), found: Reach | None = None) -> Reach:
    found = found or Reach()
    for name, provider in graph.providers.items():
        found.providers.setdefault(name, provider)
        _note(found, "base_url", provider.base_url)
        _note(found, "api_key", f"${{{provider.api_key_env}}}" if provider.api_key_env else None)
        _note(found, "api_key", provider.api_key)
    for name, server in graph.mcp_servers.items():
        command = (
            server.command if isinstance(server.command, str) else shlex.join(server.command or ())
        )
        found.servers.append(
            f"{name}: {server.url or f'{command} {shlex.join(server.args)}'.strip()}"
        )
        for key, value in server:
            _note(found, key, value)
    for node in (node for top in graph.nodes for node in with_inner_nodes(top)):
        found.handlers += [(folder, handler) for handler in handlers_of(node)]
        for key in node.secret_fields:
            # In a command, `${VARIABLE}` belongs to the shell.
            _note(found, key, getattr(node, key), variables=key != "command")
        if isinstance(node, n.TaskNode):
            named = (each.agent for each in node.entrants())
            found.agents += [agent for agent in named if agent and agent != BUILTIN]
        if isinstance(node, n.AgentNode):
            found.skills += [skill.folder for skill in node.skills if skill.folder]
        if isinstance(node, n.ApiNode):
            found.requests.append(node.summary)
        if isinstance(node, n.ConnectorNode):
            found.connectors.append(node.destination)
            _note(found, "headers", node.args.get("headers"))
        if isinstance(node, SubworkflowNode):
            reach_of(node.graph, (folder / (node.file or "_")).parent, found)
    return found


def secrets_of(graph: Graph) -> list[str]:
    """The names of the secrets that its nodes read, and of those that sign its webhooks."""
    signing = [trigger.secret_name for trigger in graph.triggers if trigger.secret_name]
    return list(dict.fromkeys(reach_of(graph).secrets + signing))


def without_keys(written: Any) -> Any:
    """A graph as it may be stored: a key that is written out in the file is read from there."""
    if isinstance(written, list):
        return [without_keys(item) for item in written]
    if not isinstance(written, dict):
        return written
    inner = {key: without_keys(written[key]) for key in _HOLDING_NODES if key in written}
    if "providers" in written:
        inner["providers"] = {
            name: given | ({"api_key": MASKED} if is_literal(given.get("api_key")) else {})
            for name, given in written["providers"].items()
        }
    return written | inner


def is_literal(key: str | None) -> bool:
    return bool(key) and not any(isinstance(hole, Secret) for hole in holes_in(key))


def handlers_of(node: AnyNode) -> Iterator[str]:
    if isinstance(node, n.FunctionNode | n.CriticNode) and node.handler:
        yield node.handler
    if isinstance(node, n.AgentNode):
        yield from (tool.function for tool in node.all_tools if tool.function)
    if isinstance(node, n.TaskNode):
        yield from (tool.function for tool in node.tools or () if tool.function)


def _note(found: Reach, key: str, value: object, variables: bool = True) -> None:
    for hole in holes_in(value):
        if isinstance(hole, Secret) and not hole.is_variable:
            found.secrets.append(hole.name)
        elif isinstance(hole, Secret) and variables:
            found.variables.append(hole.name)
            if key in _CREDENTIAL_FIELDS or _SENSITIVE.search(hole.name):
                found.sensitive.append(hole.name)
