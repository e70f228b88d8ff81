"""The chat, the settings and the domain of the app that the server belongs to."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request

from pleach.projects.registry import NotFound
from pleach.reports.schema import RunDetail
from pleach.server import bodies, views
from pleach.server.hosted import Hosted, hosted_by
from pleach.server.lookup import FoundRun, handle_for
from pleach.server.responses import StrictJson

router = APIRouter(prefix="/app")

_BY_FIELD: dict[int | str, dict[str, Any]] = {400: {"model": views.FormFailure}}


def _the_app(request: Request) -> Hosted:
    if hosted := hosted_by(request):
        return hosted
    raise NotFound("this server belongs to no app", "start one with `python APP.py gui`")


TheApp = Annotated[Hosted, Depends(_the_app)]


@router.post("/messages", response_model=RunDetail, status_code=201)
def send_message(request: Request, app: TheApp, body: bodies.AppMessage) -> StrictJson:
    return FoundRun(handle_for(request), app.send(body.text, body.after)).response(201)


@router.get("/settings", response_model=views.Held)
def read_app_settings(app: TheApp) -> StrictJson:
    return StrictJson({"values": app.settings()})


@router.patch("/settings", response_model=views.Held, responses=_BY_FIELD)
def change_app_settings(app: TheApp, body: bodies.Filled) -> StrictJson:
    app.adjust(body.values)
    return read_app_settings(app)


@router.get("/domain", response_model=views.Held)
def read_domain(app: TheApp) -> StrictJson:
    return StrictJson({"values": app.domain()})


@router.post("/actions/{name}", responses=_BY_FIELD)
def press_action(app: TheApp, name: str, body: bodies.Filled) -> views.Acted:
    return app.press(name, body.values)
