from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from pleach.cli.flags import AsJson, ModelName, Place, RunFlags


def doctor(
    place: Place,
    model: ModelName = None,
    verifying: Annotated[
        bool, Option("--verify", help="Check the project's store against Git instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Test Git, the settings, the sandbox and the model. The model is sent a few requests."""
    from pleach.cli.terminal import MARKS, print_json, say
    from pleach.workbench.doctor import examine, verify

    bench, findings = place.bench(starting=True), []
    for finding in verify(bench) if verifying else examine(bench, RunFlags(model).options(place)):
        findings.append(finding)
        if not as_json:
            mark = MARKS["finished" if finding.ok else "failed"]
            say(mark, (f" {finding.subject:<9}", "bold"), finding.text)
            if finding.hint:
                say(("  hint:    ", "cyan"), finding.hint)
    healthy = all(finding.ok for finding in findings)
    if as_json:
        print_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]}, indent=2)
    raise Exit(0 if healthy else 2)
