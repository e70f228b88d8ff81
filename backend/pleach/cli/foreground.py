"""Carries a run on in this process, shows it as it goes, and exits as it does."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import NoReturn

import typer
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from pleach.cli.live import LiveView
from pleach.cli.narration import narrate
from pleach.cli.summary import print_plan, print_problems, print_summary
from pleach.cli.terminal import console, first_line, print_json, print_problem, say
from pleach.engine import events as e
from pleach.engine.steps import Stage
from pleach.errors import listed
from pleach.nodes.session import Session
from pleach.store.log import Record, Run
from pleach.workbench import control
from pleach.workbench.bench import Bench
from pleach.workbench.options import Options
from pleach.workbench.report import report
from pleach.workspace import base

EXIT_STATUS = {"finished": 0, "waiting": 3, "paused": 3, "interrupted": 130}
"""Any other way to stop is 1."""

_FRAME_SECONDS = 0.1
_MILESTONES = (e.StepStarted, e.StepFinished, e.NodeSkipped, e.StepFailed, e.FeedbackSent)

Starter = Callable[[base.Progress], AbstractContextManager[Session]]


def start(bench: Bench, starter: Starter, as_json: bool, detach: bool = False) -> NoReturn:
    with ExitStack() as stack:
        with _copying() as progress:
            session = stack.enter_context(starter(progress))
        if as_json:
            print_json(session.run.records[0].as_json())
        else:
            _print_opening(session)
        if not detach:
            _watch(bench, session, as_json)
    control.detach(bench, session.run.id)
    if not as_json:
        say(f"It goes on in the background. `pleach events {session.run.id} --follow` follows it.")
    raise typer.Exit


def carry_on(
    bench: Bench,
    name: str,
    operation: Callable[[Bench, Run, Options], Session],
    options: Options,
    as_json: bool,
) -> NoReturn:
    with control.reopen(bench, name) as run:
        seen = len(run.records)
        session = operation(bench, run, options)
        for record in run.records[seen:] if as_json else ():
            print_json(record.as_json())
        _watch(bench, session, as_json)


def _watch(bench: Bench, session: Session, as_json: bool) -> NoReturn:
    run = session.run
    run.listeners.append(partial(_tell, run, as_json))
    while True:
        asyncio.run(_drive(session, live=console().is_terminal and not as_json))
        answer = None if as_json else _ask_for_approval(run)
        if answer == "n":
            control.reject(run)
        if answer != "y":
            break
        session = control.approve(bench, run, Options())
    final = report(run)
    if as_json:
        print_problems(final)
    else:
        print_summary(bench, run, final)
    raise typer.Exit(EXIT_STATUS.get(final.status, 1))


async def _drive(session: Session, live: bool) -> None:
    driving = asyncio.create_task(control.drive(session))
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is not signal.SIG_IGN:  # As under `nohup`.
            asyncio.get_running_loop().add_signal_handler(
                stop, lambda: driving.cancelling() or driving.cancel()
            )
    if live:
        view = LiveView(session.run)
        session.on_activity = view.note
        with Live(console=console(), auto_refresh=False, transient=True) as screen:
            while not driving.done():
                screen.update(view.render(), refresh=True)
                await asyncio.wait([driving], timeout=_FRAME_SECONDS)
    with suppress(asyncio.CancelledError):
        await driving


def _tell(run: Run, as_json: bool, record: Record) -> None:
    event = record.event
    if as_json:
        print_json(record.as_json())
    elif isinstance(event, e.Warned):
        print_problem("warning", event.problem.cause, event.problem.hint)
    elif isinstance(event, e.StepFinished) and (event.proposal or event.node == Stage.PARTITION):
        said = run.output(run.state.steps[event.step])
        if "mode" in said:
            say((f"Mode: {said['mode']}. ", "bold"), first_line(said["text"], 300))
        if event.proposal:
            print_plan(run, in_full=run.state.policy.manual_approval)
    elif isinstance(event, _MILESTONES) and not console().is_terminal:
        say(narrate(event))


def _ask_for_approval(run: Run) -> str | None:
    asking = run.state.status == "waiting" and run.state.proposal
    if not asking or not sys.stdin.isatty() or not console().is_terminal:
        return None
    try:
        return input("\nRun this plan? [y]es, [n]o, or Enter to decide later: ").strip().lower()[:1]
    except (EOFError, KeyboardInterrupt):
        return None


def _print_opening(session: Session) -> None:
    run, settings = session.run, session.around.settings
    request, budget = run.request, settings.budget
    say((f"Run {run.id}", "bold"), f": {first_line(request.title)}")
    if run.state.proposal is None or run.state.proposal.coding:
        model = " and ".join(dict.fromkeys(session.around.catalog.chosen))
        say((f"{model}, with a budget of ${budget.cost_usd:g} and {budget.tokens:,} tokens", "dim"))
    if request.left_out:
        say((f"Left out of the workspace: {listed(request.left_out)}", "dim"))
    if not settings.sandbox.enabled:
        print_problem("warning", "there is no sandbox: steps can do all that you can", "")
    if run.state.proposal:
        print_plan(run, in_full=run.state.policy.manual_approval)


@contextmanager
def _copying() -> Iterator[base.Progress]:
    columns = (
        TextColumn("Copying the project"),
        BarColumn(complete_style="cyan"),
        MofNCompleteColumn(),
    )
    screen = console(stderr=True)
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("", visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
