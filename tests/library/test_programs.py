"""Pleach inside a user's own program, and that program's runs in Pleach's other processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import pleach
from tests.rig.model import PLANNER, plan, say, write
from tests.rig.user import node, shell, task, wait_until

SCRIPT = """
import os, pathlib, time
from dataclasses import dataclass
from typing import Annotated
import pleach

@dataclass(frozen=True)
class State:
    words: Annotated[str, lambda old, new: f"{old}{new}."] = ""

graph = pleach.Graph(State)

@graph.node
def first():
    with open("calls", "a") as calls:
        calls.write("first\\n")
    return {"words": "one"}

@graph.node(needs=first)
def second(state):
    print("printed by the node")
    pathlib.Path("began").touch()
    while not os.path.exists("go"):
        time.sleep(0.02)
    return {"words": f"two after {state.words}"}

print(graph.run().status)
"""


def interrupted(user, how):
    user.write({"flow.py": SCRIPT})
    argv = [sys.executable, "flow.py"]
    process = subprocess.Popen(argv, env=user.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    wait_until(lambda: user.has("began"))
    process.send_signal(how)
    _, err = process.communicate(timeout=60)
    user.write({"go": ""})
    return err


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_scripts_run_is_resumed_and_forked_by_the_command(stranger, how):
    assert (b"KeyboardInterrupt" in interrupted(stranger, how)) == (how == signal.SIGINT)
    assert stranger.show()["status"] == "interrupted"
    events = stranger.pleach("resume", "last", "--json").lines
    assert events[-1]["status"] == "finished"
    assert stranger.show()["state"] == {"words": "one.two after one.."}
    stranger.pleach("fork", "last", "--after", "first.1")
    assert stranger.show()["state"] == {"words": "one.two after one.."}
    assert stranger.read("calls") == "first\n"
    assert len(stranger.pleach("runs", "--json").json) == 2


def test_a_script_that_no_longer_imports_is_named_and_its_run_is_kept(stranger):
    interrupted(stranger, signal.SIGKILL)
    stranger.write({"flow.py": f"import gone_away\n{SCRIPT}"})
    assert "No module named 'gone_away'" in stranger.pleach("resume", "last", expect=2).err
    assert "flow.py failed" in stranger.show()["problems"][0]["cause"]
    stranger.write({"flow.py": SCRIPT.replace("second", "renamed")})
    assert "builds no `State` with the" in stranger.pleach("resume", "last", expect=2).err
    stranger.write({"flow.py": SCRIPT})
    assert stranger.python(
        "-c", "import pleach; print(pleach.load().resume().status)"
    ).out.endswith("\nfinished\n")


def test_a_graph_with_no_file_says_how_it_can_be_resumed(stranger):
    paused = SCRIPT.replace("graph.run()", "graph.run_until(lambda state: state.words)")
    assert stranger.python("-c", paused).out == "paused\n"
    assert "pleach.load(" in stranger.pleach("resume", "last", expect=2).err
    assert stranger.show()["status"] == "paused"


def test_a_workflow_leaves_its_callers_folder_and_streams_alone(stranger, tmp_path, capsys):
    stranger.write({"own_handlers.py": "def greet(name):\n    print('hello')\n    return name"})
    file = stranger.workflow(
        node("greet", "function", handler="own_handlers:greet", args={"name": "<state.topic>"}),
        shell("draft", "echo <greet.result>", "greet", updates={"text": "<self.stdout>"}),
        state={"topic": {"type": "str"}, "text": {}},
    )
    os.chdir(tmp_path)
    stdout = sys.stdout
    result = pleach.run(file, inputs={"topic": "graphs"}, project=stranger.project)
    assert (result.status, result.state) == ("finished", {"topic": "graphs", "text": "graphs\n"})
    assert (result.nodes["draft"].output["returncode"], result.usage.tokens) == (0, 0)
    assert (Path.cwd(), sys.stdout, capsys.readouterr().out) == (tmp_path, stdout, "hello\n")


def test_a_goal_waits_for_approval_and_is_then_published(user, model):
    model.on(PLANNER, plan(task("export")))
    model.on("do export", write("export.py", "CSV\n"), say("Added."))
    waiting = pleach.do("add CSV export", project=".", approve="manual", review=False)
    assert (waiting.status, waiting.plan["nodes"][0]["task"]) == ("waiting", "do export")
    assert not user.has("export.py")
    done = waiting.approve().raise_for_status()
    assert (done.text, user.read("export.py")) == ("Added.", "CSV\n")
    assert 0 < done.nodes["export"].usage.tokens < done.usage.tokens

    model.on(PLANNER, plan(task("again")))
    assert pleach.do("again", approve="manual").reject().status == "rejected"


@pytest.mark.parametrize("beside", ["the program", "the workflow"])
def test_a_users_own_modules_may_have_the_names_of_libraries_that_pleach_uses(user, beside):
    own = {f"{name}.py": f"mine = '{name}'\n" for name in ("git", "networkx")}
    steps = "def call(*_):\n    import git, networkx\n    print(git.mine, networkx.mine)\n"
    program = "import sys, pleach\nran = pleach.run(sys.argv[1], publish='commit')\n"
    program += "ran.raise_for_status().draw('svg')\n"
    user.commit({"program.py": program} | (own if beside == "the program" else {}))
    user.write({"steps.py": steps} | (own if beside == "the workflow" else {}), root=user.home)
    call = node("call", "function", "a", handler="steps:call")
    flow = user.workflow(shell("a", "touch new"), call, workspace="isolated")

    command = [sys.executable, "-B", "program.py", flow]
    done = subprocess.run(command, cwd=user.project, env=user.env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert user.git("show", "--format=", "--name-only") == "new\n"
