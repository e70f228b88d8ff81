import os
from dataclasses import asdict
from typing import TYPE_CHECKING

from typer import Exit

from pleach.cli.flags import AsJson, Place, WorkflowFile

if TYPE_CHECKING:
    from pleach.graph.diagnostics import Diagnostic


def validate(
    place: Place,
    file: WorkflowFile,
    as_json: AsJson = False,
) -> None:
    """Check a workflow file, and run nothing."""
    # Pydantic looks for its plugins in every installed package, and no user's model runs here.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"

    from pleach.cli.terminal import print_diagnostic, print_json, say
    from pleach.graph.compiler.compile import compile_graph
    from pleach.graph.compiler.loader import load
    from pleach.graph.diagnostics import InvalidGraph
    from pleach.graph.reach import reach_of
    from pleach.text.formats import count
    from pleach.text.graph_view import plan_rows

    try:
        compiled = compile_graph(load(place.path(file)))
    except InvalidGraph as invalid:
        if not as_json:
            raise
        print_json({"valid": False, "diagnostics": _described(invalid.diagnostics)})
        raise Exit(2) from None
    reach = reach_of(compiled.graph).lines()
    if as_json:
        shape = ("batches", "critical_path", "most_steps")
        found = {"valid": True, "diagnostics": _described(compiled.warnings)}
        print_json({**found, **{name: getattr(compiled, name) for name in shape}, "reach": reach})
        return
    for warning in compiled.warnings:
        print_diagnostic(warning)
    for row in plan_rows(compiled.graph, compiled.topology):
        say(row)
    size = f"{count(len(compiled.graph.nodes), 'node')}, {len(compiled.batches)} deep"
    most = count(compiled.most_steps, "step")
    say((f"\n{file} is valid", "bold green"), f": {size}, at most {most}.")
    say(f"Critical path: {' → '.join(compiled.critical_path)}")
    if reach:
        say(("\nOutside the sandbox, it:", "bold"), "".join(f"\n  {each}" for each in reach))


def _described(diagnostics: "tuple[Diagnostic, ...]") -> list[dict[str, object]]:
    return [{"severity": found.severity, **asdict(found)} for found in diagnostics]
