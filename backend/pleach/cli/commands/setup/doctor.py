from typing import Annotated

from typer import Exit, Option

from pleach.cli.flags import AgentName, AsJson, ModelName, Place
from pleach.cli.run_flags import RunFlags


def doctor(
    place: Place,
    model: ModelName = None,
    agent: AgentName = None,
    verifying: Annotated[
        bool, Option("--verify", help="Check the project's store against Git instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Test Git, the settings, the sandbox, the agents and the model, which gets a few requests."""
    from pleach.cli.terminal import print_json, say
    from pleach.extras.setup.doctor import examine, verify
    from pleach.text.formats import MARKS

    handle, findings = place.handle(starting=True), []
    options = RunFlags(model, agent).options(place)
    for finding in verify(handle) if verifying else examine(handle, options):
        findings.append(finding)
        if not as_json:
            mark = MARKS["finished" if finding.ok else "failed"]
            say(mark, (f" {finding.subject:<9}", "bold"), finding.text)
            if finding.hint:
                say(("  hint:    ", "cyan"), finding.hint)
    healthy = all(finding.ok for finding in findings)
    if as_json:
        print_json({"ok": healthy, "findings": findings}, indent=2)
    raise Exit(0 if healthy else 2)
