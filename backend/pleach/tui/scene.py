"""What the main screen shows at one moment, and the scene for a workflow file."""

from dataclasses import dataclass, field

from rich.text import Text

from pleach.graph.pictures.picture import clipped, picture_of
from pleach.graph.reach import reach_of, without_keys
from pleach.text.formats import count
from pleach.text.graph_view import annotations, graph_rows
from pleach.text.styled import line
from pleach.tui.paragraphs import as_yaml, diagnostic, lines, outside, paragraphs
from pleach.tui.workflow import Workflow

WHOLE = ""
"""Selected in place of a node: the workflow or the run itself."""

Row = tuple[str | None, Text]
"""A line of the graph, with its node if it can be selected. It starts with a margin of two."""


@dataclass(frozen=True)
class Scene:
    """The title, rows and texts that the main screen's panes show at one moment."""

    title: Text
    rows: list[Row] = field(default_factory=list)
    node: str = WHOLE
    detail: Text = field(default_factory=Text)
    log_title: str = "Log"
    log: Text = field(default_factory=Text)
    streams: bool = False
    """The log's end is what matters most."""
    alert: Text = field(default_factory=Text)


def empty_scene() -> Scene:
    ways = {
        "n": "starts one from a template",
        "g": "has a model write one from a sentence",
        "f": "opens one of this project's",
        "b": "shows past runs",
    }
    said = (line("  ", (key, "bold cyan"), f"  {what}") for key, what in ways.items())
    detail = paragraphs([line(("No workflow is open.", "bold")), lines(said)])
    return Scene(line(("Pleach", "bold")), detail=detail)


def file_scene(workflow: Workflow, node: str) -> Scene:
    name, compiled = workflow.path.name, workflow.compiled
    found = paragraphs(map(diagnostic, workflow.diagnostics))
    errors = sum(each.severity == "error" for each in workflow.diagnostics)
    kept = "This is the last valid graph. " if compiled else ""
    alert = line((f"✗ {count(errors, 'error')}. ", "bold red"), kept, "e opens the file.")
    rows: list[Row] = [(WHOLE, line(("  workflow", "bold")))]
    if compiled is None:
        why = line(("The graph is drawn once the file is valid.", "dim"))
        return Scene(line((name, "bold")), rows, WHOLE, why, "Diagnostics", found, alert=alert)

    graph = compiled.graph
    picture = picture_of(graph, compiled.topology, "", "")
    boxes = {box.id: box for box in picture.boxes}

    def describe(id: str) -> tuple[str, Text]:
        return "pending", line((f"{boxes[id].type}: ", "dim"), clipped(boxes[id].text, 200))

    rows += graph_rows(compiled.topology, describe, annotations(picture))
    node = node if node in graph.node else WHOLE
    written = without_keys(graph.as_written())
    if node:
        shown = dict(zip(graph.node, written["nodes"], strict=True))[node]
        detail = as_yaml({key: value for key, value in shown.items() if key != "id"})
    else:
        top = {key: value for key, value in written.items() if key not in ("nodes", "edges")}
        detail = paragraphs([as_yaml(top), outside(reach_of(graph).lines())])
    valid = line(("✓ Valid. ", "green"), "r runs it.")
    return Scene(
        title=line((name, "bold"), (f"  {count(len(graph.nodes), 'node')}", "dim")),
        rows=rows,
        node=node,
        detail=detail,
        log_title="Diagnostics",
        log=found or valid,
        alert=alert if errors else Text(),
    )
