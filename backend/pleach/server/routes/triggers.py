"""The routes that list, enable and disable workflows' triggers."""

from fastapi import APIRouter, Request
from pydantic import Field

from pleach.extras.automation.triggers import consent
from pleach.extras.automation.triggers.listing import EnabledWorkflow, enabled_workflows
from pleach.server.bodies import Body
from pleach.server.lookup import InProject, handle_for, path_in_project
from pleach.settings.sources import environment

router = APIRouter()


class Disable(Body):
    """The workflow whose triggers are to stop firing."""

    project: str | None = None
    workflow: str = Field(description="A file's path in the project.")


class Enable(Disable):
    """The workflow whose triggers are to fire, with the user's consent to it."""

    trust: str | bool = Field(default=False, description="True, or a workflow's `version`.")


@router.get("/triggers")
def list_triggers(handle: InProject) -> list[EnabledWorkflow]:
    return enabled_workflows(handle)


@router.post("/triggers/enable")
def enable_workflow(request: Request, body: Enable) -> list[EnabledWorkflow]:
    handle = handle_for(request, body.project)
    consent.enable(handle, path_in_project(handle, body.workflow), body.trust, environment())
    return enabled_workflows(handle)


@router.post("/triggers/disable")
def disable_workflow(request: Request, body: Disable) -> list[EnabledWorkflow]:
    handle = handle_for(request, body.project)
    consent.disable(handle, body.workflow)
    return enabled_workflows(handle)
