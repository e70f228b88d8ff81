"""The user's settings that an export needs: its models, and its limits on spending."""

from typing import Any

import tomlkit

from pleach.config.unattended import Prerequisites
from pleach.settings.folders import config_file
from pleach.settings.sources import read_table

_LIMITS = {"budget", "jobs", "max_steps"}
_STAYING = {
    "sandbox": "what the sandbox allows",
    "mcp_servers": "the MCP servers that your settings offer to every task",
    "agent": "your choice of an outside agent",
}


def settings_for(needed: Prerequisites) -> str:
    settings = needed.config.settings
    keys = _LIMITS | ({"model", "roles"} if needed.calls_a_model else set())
    table: dict[str, Any] = settings.model_dump(mode="json", include=keys, exclude_defaults=True)
    own = {
        provider.name: settings.providers[provider.name].model_dump(
            mode="json", exclude_defaults=True
        )
        for provider in needed.providers
        if provider.name in settings.providers
    }
    return tomlkit.dumps(table | ({"providers": own} if own else {}))


def notes_on(needed: Prerequisites, project: str) -> list[str]:
    user = read_table(config_file())
    keys = {*user, *user.get("projects", {}).get(project, {})}
    notes = [f"Not carried over: {what}." for key, what in _STAYING.items() if key in keys]
    for provider in needed.providers:
        if any(name in (provider.base_url or "") for name in ("//127.", "//localhost", "//[::1]")):
            notes.append(f"The provider `{provider.name}` is on this machine. Check its address.")
    if needed.calls_a_model and not needed.providers and not needed.config.settings.providers:
        notes.append("No model is set here. Give the export a key, or PLEACH_MODEL, in home/.env.")
    return notes
