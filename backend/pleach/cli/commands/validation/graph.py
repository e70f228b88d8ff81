import os
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from pleach.cli.flags import Place
from pleach.errors import InputError, listed

if TYPE_CHECKING:
    from pleach.graph.pictures.picture import Picture

Format = Literal["text", "svg", "html", "dot", "mermaid"]

_BY_SUFFIX: dict[str, Format] = {
    ".svg": "svg", ".html": "html", ".htm": "html", ".dot": "dot", ".gv": "dot",
    ".mmd": "mermaid", ".mermaid": "mermaid", ".txt": "text",
}  # fmt: skip


def graph(
    place: Place,
    what: Annotated[
        str | None, Argument(metavar="[FILE|RUN]", help="A workflow, or else a run.")
    ] = None,
    run: Annotated[
        str | None, Option("--run", metavar="RUN", help="Draw this run, with how it stands.")
    ] = None,
    step: Annotated[
        str | None,
        Option(metavar="ID", help="As it was after a step, a node's last, or an event's number."),
    ] = None,
    format: Annotated[
        Format | None, Option(help="By default `text`, or what the output's suffix says.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="PATH", help="Write it to this file.")
    ] = None,
    browser: Annotated[bool, Option("--browser", help="Open it as a page.")] = False,
) -> None:
    """Draw a workflow or a run, and run nothing."""
    from pleach.cli.terminal import say
    from pleach.text.graph_view import picture_rows

    format = _format(format, output, browser)
    picture = _picture(place, what, run, step)
    if format != "text":
        drawn = resolve_name(f"pleach.graph.pictures.{format}:render")(picture)
    elif output:
        drawn = "".join(f"{row.plain.rstrip()}\n" for row in picture_rows(picture))
    else:
        for row in picture_rows(picture):
            say(row)
        return
    if not output and not browser:
        sys.stdout.buffer.write(drawn.encode())  # These formats are UTF-8 in any locale.
        return
    path = place.here / output if output else _scratch_file(format)
    try:
        path.write_bytes(drawn.encode())
    except OSError as error:
        hint = "give `--output` the name of a file, in a folder that you can write to"
        raise InputError(f"cannot write {path}: {error.strerror}", hint) from None
    say(f"Wrote {path}.", stderr=True)
    if browser:
        _open(path)


def _format(asked: Format | None, output: Path | None, browser: bool) -> Format:
    format = asked or (_BY_SUFFIX.get(output.suffix.lower()) if output else None)
    if output and not format:
        hint = f"add `--format`, or end the name with one of {listed(_BY_SUFFIX)}"
        raise InputError(f"the name `{output.name}` does not say which format to write", hint)
    if browser and format not in (None, "html", "svg"):
        raise InputError(f"a browser cannot draw the format `{format}`", "use `html` or `svg`")
    return format or ("html" if browser else "text")


def _picture(place: Place, what: str | None, run: str | None, step: str | None) -> "Picture":
    from pleach.cli.terminal import print_diagnostic, print_problem
    from pleach.projects.workflows import compile_file

    file = place.path(Path(what)) if what else None
    if what and file and run is None and what.isalnum() and not file.is_file():
        file, run = None, _run_named(place, what)
    if run is not None:
        from pleach.reports.pictures import run_picture
        from pleach.reports.run_report import shown_graph

        found = place.handle().run(run)
        if file and compile_file(file).graph.as_written() != shown_graph(found)[0].as_written():
            cause = f"{what} is not the graph of run {found.id}"
            print_problem("warning", cause, "this is the run's own; leave out `--run` for the file")
        return run_picture(found, step)
    if file is None:
        raise InputError("there is nothing to draw", "name a workflow file, a run, or `last`")
    if step is not None:
        raise InputError("only a run has steps", "add `--run last`, or another run's id")

    from pleach.reports.pictures import file_picture

    compiled = compile_file(file)
    for warning in compiled.warnings:
        print_diagnostic(warning)
    return file_picture(file, compiled)


def _run_named(place: Place, name: str) -> str:
    try:
        return place.handle().find(name)
    except InputError as error:
        raise InputError(f"there is no file `{name}`, and {error.cause}", error.hint) from None


def _scratch_file(suffix: str) -> Path:
    """It is left behind, since the browser reads it after this command has ended."""
    import tempfile

    descriptor, name = tempfile.mkstemp(f".{suffix}", "pleach-graph-")
    os.close(descriptor)
    return Path(name)


def _open(path: Path) -> None:
    import webbrowser

    from pleach.cli.terminal import print_problem

    # With no screen, the standard library would start a text browser in this terminal.
    able = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    if not (able and webbrowser.open(path.absolute().as_uri())):
        print_problem("warning", "no browser could be opened", "open that file yourself")
