import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, prompt

from pleach.cli.flags import ModelName, Place
from pleach.cli.run_flags import RunFlags
from pleach.errors import InputError

Kind = Literal["agent", "graph"]


def new(
    place: Place,
    name: Annotated[str, Argument(help="It writes NAME.yaml and NAME.eval.yaml, or a folder.")],
    template: Annotated[
        str, Option("--template", "-t", metavar="TEMPLATE", help="One of `pleach template list`.")
    ] = "blank",
    model: ModelName = None,
    python: Annotated[
        bool, Option("--python", help="Write an app in Python. A terminal asks for the rest.")
    ] = False,
    kind: Annotated[Kind | None, Option(help="For --python: by default, an agent.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="For --python.")] = None,
    goal: Annotated[
        str | None, Option(metavar="TEXT", help="For --python: what its agent is for.")
    ] = None,
) -> None:
    """Start a workflow from a template, with an evaluation; or an app in Python, with a test."""
    if python and template != "blank":
        raise InputError("a template is a workflow, and not Python", "leave out one of the flags")
    if python:
        _app(place.here / name, kind, title, goal, model)
    elif kind or title or goal:
        raise InputError("`--kind`, `--title` and `--goal` are for an app", "add `--python`")
    else:
        _workflow(place, name, template, model)


def _app(
    folder: Path, kind: Kind | None, title: str | None, goal: str | None, model: str | None
) -> None:
    from pleach.cli.terminal import say
    from pleach.extras.authoring.templates import projects

    def ask(question: str, default: str) -> str:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            return default
        return str(prompt(question, default, show_default=bool(default))).strip() or default

    projects.require_room(folder)
    kinds: dict[str, Kind] = {"agent": "agent", "graph": "graph"}
    while kind is None:
        kind = kinds.get(ask("An `agent` with tools, or a `graph` of functions?", "agent").lower())
    answers = projects.Answers(
        kind,
        title or ask("Its title", projects.title_for(folder)),
        goal or ask("What its agent is for", projects.GOAL),
        model or ask("Its model, as PROVIDER/NAME, or Enter for your default", "") or None,
    )
    file, python = projects.create_project(folder, answers), shlex.quote(sys.executable)
    say((f"Wrote {file}", "bold"), ", with a test.")
    say(f"  cd {shlex.quote(str(folder))}")
    say(f"  {python} -m unittest")
    say(f"  {python} {file.name} gui")


def _workflow(place: Place, name: str, template: str, model: str | None) -> None:
    from pleach.cli.terminal import say
    from pleach.extras.authoring.templates import create_from
    from pleach.graph.reach import secrets_of
    from pleach.projects.workflows import compile_file

    handle, options = place.handle(starting=True), RunFlags(model).options(place)
    made = create_from(handle, template, place.here / name, options)
    using = f", for {made.model}" if made.model else ""
    say((f"Wrote {made.workflow} and {made.evaluation}", "bold"), f"{using}.")
    workflow, cases = shlex.quote(str(made.workflow)), shlex.quote(str(made.evaluation))
    say(f"  pleach eval {workflow} {cases}")
    graph = compile_file(made.workflow).graph
    for secret in secrets_of(graph):
        say(f"  pleach secret set {secret}")
    say(f"  pleach enable {workflow}" if graph.triggers else f'  pleach run {workflow} "TEXT"')
