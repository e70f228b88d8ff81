"""Carries a run on, while listening to the other processes that watch and steer it."""

import json
import os
import shutil
import subprocess
import sys

import msgspec

from pleach.errors import PleachError
from pleach.nodes.session import Session
from pleach.runtime.driver import Driver
from pleach.workbench.bench import Bench
from pleach.workbench.interventions import Interventions
from pleach.workbench.wishes import Wish
from pleach_sandbox import SandboxError


async def carry(bench: Bench, session: Session) -> None:
    """Until the run stops. If this is cancelled, the run is left interrupted."""
    run, driver = session.run, Driver(session)
    interventions = Interventions(bench, driver)
    shown: dict[str, tuple[str, str]] = {}

    async def attend() -> None:
        nonlocal shown
        for id, body in run.store.inbox.unanswered(run.id):
            try:
                answer = {"value": await interventions.grant(msgspec.json.decode(body, type=Wish))}
            except (PleachError, SandboxError) as refusal:
                answer = {"cause": refusal.cause, "hint": refusal.hint}
            run.store.inbox.answer(id, json.dumps(answer))
        at_work = {run.state.steps[step].node for step in run.state.running}
        live = {node: doing for node, doing in session.activity.items() if node in at_work}
        if live != shown:
            run.show_live(shown := live)

    awake = _keep_awake() if session.around.settings.keep_awake else None
    try:
        await driver.drive(attend)
    finally:
        run.show_live({})
        if awake:
            awake.terminate()
            awake.wait()


def _keep_awake() -> "subprocess.Popen[bytes] | None":
    if sys.platform != "darwin" or not shutil.which("caffeinate"):
        return None
    # `-w` ends it with this process, however that ends.
    return subprocess.Popen(["caffeinate", "-i", "-w", str(os.getpid())])
