from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pleach.cli.flags import CaseNames, Place
from pleach.cli.run_flags import NoSandbox, RunFlags

_SIDE = "A workflow, a mode, a model or an agent; or several, with commas."


def eval_compare(
    flags: RunFlags,
    place: Place,
    cases: Annotated[Path, Argument(help="An evaluation file.")],
    a: Annotated[str, Option("--a", metavar="X", help=_SIDE)],
    b: Annotated[str, Option("--b", metavar="Y", help="The same, for the other side.")],
    only: CaseNames = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Run each case two ways, and compare outcomes, cost, time and traces.

    It exits with 1 if a case passes with --a and fails with --b. --json prints one object.
    """
    from pleach.cli.output.evals import print_totals, print_traces, print_trial
    from pleach.cli.terminal import print_json, say
    from pleach.extras.evals.compare import paired, totals_of
    from pleach.extras.evals.trials import Evaluation
    from pleach.extras.evals.variants import variant_named

    handle, path = place.handle(starting=True), place.path(cases).absolute()
    options, folder = flags.options(place, no_sandbox), place.here.absolute()
    first, second = (
        Evaluation(handle, path, variant_named(side, folder), options, only or ())
        for side in (a, b)
    )
    pairs = []
    for case in first.cases:
        pairs.append(pair := paired(first.run(case), second.run(case)))
        if not flags.as_json:
            say((case.name, "bold"), f": {pair.outcome}")
            print_trial(pair.a, "a")
            print_trial(pair.b, "b")
            print_traces(pair.a.trace, pair.b.trace)
            say()
    of_a, of_b = totals_of([pair.a for pair in pairs]), totals_of([pair.b for pair in pairs])
    if flags.as_json:
        sides = {"a": {"name": a, **asdict(of_a)}, "b": {"name": b, **asdict(of_b)}}
        print_json({"dataset": first.name, **sides, "cases": pairs}, indent=2)
    else:
        print_totals(of_a, f"a ({a}): ")
        print_totals(of_b, f"b ({b}): ")
    raise Exit(1 if any(pair.outcome == "only a passes" for pair in pairs) else 0)
