"""Finds the models and the secrets that a workflow needs when it runs without this shell."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pleach.config.requirements import with_credentials_of
from pleach.config.run_config import load_run_config
from pleach.graph.reach import reach_of
from pleach.graph.schema.nodes import TaskNode
from pleach.graph.schema.workflow import Graph
from pleach.models.providers import Provider
from pleach.projects.handle import ProjectHandle
from pleach.steps.active_run import RunConfig
from pleach.store.request import Request


@dataclass(frozen=True)
class Prerequisites:
    """The providers and variables that a scheduled or exported workflow must be given."""

    config: RunConfig
    calls_a_model: bool
    providers: list[Provider]
    """Other than those that the workflow defines."""
    variables: dict[str, str]
    """By name, with what each is for."""


def prerequisites_of(
    handle: ProjectHandle, file: Path, graph: Graph, env_file: str | None
) -> Prerequisites:
    """Asks no server, so it misses a model that is only found by looking on local ports."""
    reach = reach_of(graph, file.parent)
    config = load_run_config(
        handle, with_credentials_of(reach, Request(path=str(file), env_file=env_file))
    )
    calls = any(node.calls_a_model for _, node in graph.walk())
    named = dict.fromkeys(_providers_named(graph, config)) if calls else {}
    known = config.catalog.providers
    providers = [known[name] for name in named if name in known and name not in reach.providers]
    variables = dict.fromkeys(reach.variables, "A variable that the workflow reads")
    variables |= dict.fromkeys(reach.secrets, "A secret that the workflow reads")
    for provider in providers:
        variables |= _variables_of(provider, config)
    return Prerequisites(config, calls, providers, variables)


def _providers_named(graph: Graph, config: RunConfig) -> Iterator[str]:
    settings, models = config.settings, []
    for _, node in graph.walk():
        for each in node.entrants() if isinstance(node, TaskNode) else [node]:
            if each.calls_a_model:
                models.append(getattr(each, "model", None) or settings.roles.node.model)
        models += [fallback.model for fallback in node.fallbacks if fallback.model]
    if graph.has_coding_tasks:
        models.append(settings.roles.merger.model)
    usable = (
        name for name, p in config.catalog.providers.items() if p.key or name in settings.providers
    )
    default = settings.model or next(usable, "")
    return ((model or default).partition("/")[0] for model in models)


def _variables_of(provider: Provider, config: RunConfig) -> dict[str, str]:
    keys = [name for name in provider.key_variables if config.env.get(name)]
    found = dict.fromkeys((keys or provider.key_variables)[:1], f"The key for {provider.name}")
    if provider.name not in config.settings.providers:
        special = {
            "azure": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_DEPLOYMENT"),
            "ollama": ("OLLAMA_HOST",),
        }
        places = (f"{provider.name.upper()}_BASE_URL", *special.get(provider.name, ()))
        found |= {name: f"Where {provider.name} is" for name in places if config.env.get(name)}
    return found
