import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.rig.model import say
from tests.rig.servers import Handler, serve

HANDLERS = '''
import asyncio, os, pathlib, time

def echo(**args):
    print("echoing", args)
    return args

def square(n: int):
    """Squares a number."""
    if n < 0 and not pathlib.Path("lenient").exists():
        raise ValueError("it is negative")
    with open("calls", "a") as calls:
        calls.write(f"{n}\\n")
    return n * n

async def overlap(n):
    pathlib.Path(f"running-{n}").touch()
    await asyncio.sleep(0.2 if n == 0 else 0.02)
    together = len(list(pathlib.Path().glob("running-*")))
    os.remove(f"running-{n}")
    return {"n": n, "together": together}

def hang():
    time.sleep(1000)

def leave():
    raise SystemExit(0)

def is_short(artifact):
    return {"score": 1 / len(artifact), "reasons": "counted"}
'''


@pytest.fixture
def flow(user):
    """Runs a workflow that has handlers beside it, and gives what `show` then says."""
    user.write({"jobs.py": HANDLERS}, user.home)

    def run(*nodes, flags=(), expect=0, **top):
        run.said = user.pleach("run", user.workflow(*nodes, **top), *flags, expect=expect)
        return None if expect == 2 else user.show()

    return run


@pytest.fixture
def replies(model):
    """Queues turns for whatever asks next, and lists the requests."""

    def queue(*turns):
        pending = [say(turn) if isinstance(turn, str) else turn for turn in turns]
        model.fallback = lambda _: pending.pop(0)
        return model.requests[None]

    return queue


@pytest.fixture
def site():
    """Gives its `answers` in turn, each a status and headers or a function, and then echoes."""
    seen, answers = [], []

    class Site(Handler):
        def do_GET(self):
            request = {
                "path": self.path,
                "headers": dict(self.headers),
                "body": self.body().decode(),
            }
            seen.append(request)
            answer = answers.pop(0) if answers else (200, {})
            self.reply(json.dumps(request), *(answer() if callable(answer) else answer))

        do_POST = do_GET

    with serve(Site) as url:
        yield SimpleNamespace(url=url, seen=seen, answers=answers)


@pytest.fixture
def mcp_command():
    return [sys.executable, str(Path(__file__).parents[1] / "rig/mcp_server.py")]
