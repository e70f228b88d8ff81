"""Decides whether an outside agent does a step's work, and gives it what it needs for that."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from pleach.agents.outside.launch import Post
from pleach.agents.outside.programs import program_for
from pleach.agents.outside.roster import Assignment
from pleach.settings.schema import Role
from pleach.steps.checks import grant_hint
from pleach.steps.context import StepContext
from pleach.workspace.backends.empty import EmptyWorkspace
from pleach.workspace.backends.interface import Workspace


def assignment_of(context: StepContext, role: Role) -> Assignment:
    roster, model = context.active.config.roster, context.model
    if context.request.agent_outranks_nodes:
        # The node's model was for the agent that it named, and means nothing to another.
        agent = roster.assign(role).agent
        meant_for = getattr(context.node, "agent", None) or roster.agent_meant_by(model) or agent
        return roster.assign(role, agent, model if meant_for == agent else None)
    return roster.assign(role, context.agent, model)


def post_for(context: StepContext, chosen: Assignment, role: Role, workspace: Workspace) -> Post:
    return Post(
        program=program_for(chosen.agent, context.settings.agents),
        model=chosen.model,
        role=getattr(context.settings.roles, role),
        workspace=workspace,
        codes=not isinstance(workspace, EmptyWorkspace),
        env=context.active.config.env,
        redact=context.redact,
        kept=context.transcript.agent_folder,
        grant_hint=partial(grant_hint, context),
    )


@asynccontextmanager
async def empty_workspace(context: StepContext) -> AsyncIterator[Workspace]:
    site = context.active.site(context.scratch_name, None, context.hosts)
    workspace = EmptyWorkspace(replace(site, services=None, on_contact=context.contacted))
    try:
        yield workspace
    finally:
        await workspace.close()
