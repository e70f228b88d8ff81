"""The route that says which run and node wrote a line."""

from fastapi import APIRouter, Query

from pleach.extras.blame.why import LineOrigin, why
from pleach.server.lookup import InProject, inside
from pleach.server.responses import AnyText

router = APIRouter()


@router.get("/why", response_model=LineOrigin)
def read_line_origin(handle: InProject, path: str, line: int = Query(ge=1)) -> AnyText:
    return AnyText(why(handle, inside(handle, path), line))
