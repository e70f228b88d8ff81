"""The route that says which run and node wrote a line."""

from fastapi import APIRouter, Query

from pleach.extras.blame.why import LineOrigin, why
from pleach.server.lookup import InProject, path_in_project
from pleach.server.responses import StrictJson

router = APIRouter()


@router.get("/why", response_model=LineOrigin)
def read_line_origin(handle: InProject, path: str, line: int = Query(ge=1)) -> StrictJson:
    return StrictJson(why(handle, path_in_project(handle, path), line))
