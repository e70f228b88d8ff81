"""Makes sure that the models which a run will use are there.

An outside agent is not asked beforehand. Only its provider knows whether its sign-in is good, so
what it lacks fails its node, and the rest of the run goes on. But one that would have to hold a
real sign-in, or whose requests cannot be masked, needs the user's consent before anything starts.
"""

from typing import get_args

from pleach.agents.outside.auth.config_files import is_signed_in
from pleach.agents.outside.auth.sign_in_formats import require_consent, sign_in_for
from pleach.agents.outside.installation import find
from pleach.agents.outside.programs import KNOWN, program_for
from pleach.agents.outside.roster import Assignment
from pleach.config.requirements import refuse_typed_keys
from pleach.errors import InputError
from pleach.graph.schema.nodes import TaskNode
from pleach.graph.schema.workflow import Graph
from pleach.models.catalog import Choice
from pleach.settings.schema import Role
from pleach.steps.active_run import RunConfig


def require_models(config: RunConfig, graph: Graph | None) -> None:
    """Refuses a run that lacks a model for a node or, if it has no graph yet, for planning."""
    if graph is None:
        first: list[Role] = ["partitioner"] if config.settings.mode == "auto" else []
        for role in (*first, "planner", "node", "merger"):
            require_role(config, role)
        for role in get_args(Role):
            _require_consent(config, config.roster.assign(role))
        return
    # A model that has a fallback may well be down.
    asking = (node for _, node in graph.walk() if node.calls_a_model and not node.fallbacks)
    entrants = (each for n in asking for each in (n.entrants() if isinstance(n, TaskNode) else [n]))
    named = ((getattr(node, "agent", None), getattr(node, "model", None)) for node in entrants)
    for agent, model in dict.fromkeys(named):
        require_role(config, "node", agent, model)


def require_role(
    config: RunConfig, role: Role, agent: str | None = None, model: str | None = None
) -> None:
    chosen = config.roster.assign(role, agent, model)
    _require_consent(config, chosen)
    if chosen.is_outside:
        title = program_for(chosen.agent, config.settings.agents).title
        config.catalog.chosen.append(f"{title} ({chosen.model})" if chosen.model else title)
    else:
        choose_model(config, role, chosen.model)


def _require_consent(config: RunConfig, chosen: Assignment) -> None:
    if chosen.is_outside:
        refuse_typed_keys({"agent": chosen.agent}, config.redact)
        program = program_for(chosen.agent, config.settings.agents)
        sign_in = sign_in_for(program, config.env, chosen.model)
        require_consent(sign_in, config.sandbox, config.redact.project)


def choose_model(config: RunConfig, role: Role, model: str | None) -> Choice:
    """The model for a role. If there is none at all, the error offers an outside agent too."""
    try:
        return config.catalog.choose(role, model)
    except InputError as error:
        if not model and not config.catalog.default_if_known:
            error.hint = ". ".join(filter(None, [error.hint, _offer(config)]))
        raise


def _offer(config: RunConfig) -> str:
    for program in KNOWN.values():
        if find(program, config.env, config.project.root) and is_signed_in(program, config.env):
            return (
                f"{program.title} is signed in, and can do the work: add `--agent {program.name}`"
            )
    return "A coding agent that you have can do the work too: see `pleach agents list`"
