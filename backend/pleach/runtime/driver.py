"""The loop that joins the pure scheduler to the world."""

import asyncio

from pleach.engine.events import RunStopped, StepStarted
from pleach.engine.scheduler import decide
from pleach.nodes.session import Session
from pleach.runtime.steps import execute


async def drive(session: Session) -> None:
    """Until the run stops. Cancelling it ends every step, and leaves the run to be resumed."""
    run = session.run
    working: set[asyncio.Task[None]] = set()
    try:
        while True:
            while command := decide(run.state):
                run.append(command)
                if isinstance(command, StepStarted):
                    working.add(
                        asyncio.create_task(execute(session, run.state.steps[command.step]))
                    )
            if not working:
                return
            done, working = await asyncio.wait(working, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
    finally:
        for task in working:
            task.cancel()
        await asyncio.gather(*working, return_exceptions=True)
        if run.state.status == "running":
            run.append(RunStopped("interrupted"))
