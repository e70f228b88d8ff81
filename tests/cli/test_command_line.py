import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.rig.model import PLANNER, REVIEW, bash, plan, say, write
from tests.rig.servers import dead_port
from tests.rig.user import shell, task

ESCAPE = "\x1b]0;owned\x07[bold]text"


def on_a_terminal(user, *args, typed=""):
    ours, theirs = pty.openpty()
    env = user.env | {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "40"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen([*user.command, *args], cwd=user.project, env=env, **streams)
    os.close(theirs)
    os.write(ours, typed.encode())
    screen = b""
    with suppress(OSError):  # How a terminal says that its last writer has gone.
        while chunk := os.read(ours, 65536):
            screen += chunk
    os.close(ours)
    return process.wait(), screen.decode()


def test_json_is_one_event_a_line_and_the_same_as_the_log(user):
    done = user.run(shell("a", "touch a"), shell("b", "touch b"), flags=["--json"])

    events = done.lines
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert all(event.keys() >= {"seq", "time", "run", "type"} for event in events)
    assert {"a", "b"} <= {event.get("node") for event in events}
    prefix = events[0]["run"][:4]
    assert user.pleach("events", prefix, "--json").lines == events
    assert user.pleach("runs", "--json").json[0]["status"] == "finished"
    assert "run finished" in user.pleach("-C", user.project, "events", "last", cwd=user.home).out
    assert prefix in user.pleach("runs", "-C", user.project, cwd=user.home).out


def test_the_list_of_runs_names_its_columns(user):
    user.run(shell("a", "touch a"))
    headings = user.pleach("runs").out.splitlines()[0]
    assert (
        " ".join(headings.split())
        == "Run Status Started Time Cost Steps Retries Interventions Goal"
    )


def test_a_diff_applies_with_git(user):
    user.run(
        shell("a", "echo more >> README.md; printf '\\0\\1' > binary"), flags=["--publish", "none"]
    )
    user.write({"patch": user.pleach("diff", "last").out}, user.home)
    user.git("apply", user.home / "patch")
    assert (user.read("README.md"), user.read("binary")) == ("A project.\nmore\n", "\0\1")


def test_a_terminal_shows_the_plan_asks_for_approval_and_shows_escapes_as_text(user, model):
    model.on(
        PLANNER,
        plan(task("a"), task("b"), {"id": "c", "task": f"do c {ESCAPE}", "needs": ["a", "b"]}),
    )
    model.on("do a", bash("sleep 0.5"), write(f"name{ESCAPE}", ESCAPE))
    model.on("do b")
    model.on("do c")
    model.on(REVIEW, say(ESCAPE))

    status, screen = on_a_terminal(user, "do", "goal", "--approve", "manual", typed="y\n")

    assert status == 0
    for expected in ("├─╯", "Run this plan?", "bash sleep 0.5", "/3 nodes", "━", "\x1b[32m"):
        assert expected in screen
    for args in (["diff", "last"], ["show", "last", "--node", "a"]):
        screen += on_a_terminal(user, *args)[1]
    assert "\x1b]0;" not in screen
    assert "\\x1b]0;owned\\x07[bold]text" in screen


def test_a_terminal_asks_again_until_a_gate_takes_the_answer(user):
    gate = {"id": "pick", "type": "human", "prompt": "Which?", "choices": ["left", "right"]}

    status, screen = on_a_terminal(user, "run", user.workflow(gate), typed="up\nright\n")

    assert (status, screen.count("Your answer")) == (0, 2), screen


def test_colour_is_left_out_when_asked_and_off_a_terminal(user):
    colour = re.compile(r"\x1b\[[0-9;]*3[0-9]m")
    assert "\x1b" not in user.run(shell("a", "touch a")).text
    assert colour.search(on_a_terminal(user, "runs")[1])
    assert not colour.search(on_a_terminal(user, "--no-color", "runs")[1])
    user.env["NO_COLOR"] = "1"
    assert not colour.search(on_a_terminal(user, "runs")[1])


@pytest.mark.parametrize(
    ("args", "cause", "fix"),
    [
        (["do", " "], "the goal is empty", "pleach do"),
        (["do", "x", "--model", "local/scriptd"], "has no model", "did you mean `scripted`?"),
        (["do", "x", "--model", "antropic/x"], "no provider", "did you mean `anthropic`?"),
        (["do", "x", "--model", "sonnet"], "names no provider", "PROVIDER/NAME"),
        (["do", "x", "--model", "openai/x"], "no key", "OPENAI_API_KEY"),
        (["do", "x", "--max-cost", "-1"], "cost_usd", "greater than 0"),
        (["do", "x", "--allow-host", "localhost"], "port by port", "localhost:PORT"),
        (["do", "x", "--env-file", "nowhere"], "cannot read", "--env-file"),
        (["run", "missing.yaml"], "cannot read the file", "give the path"),
        (["show", "last"], "has no runs", "pleach do"),
        (["runs", "-C", "nowhere"], "not a folder", "-C"),
        (["providers", "add", "ftp://x"], "not a web address", "http://"),
    ],
)
def test_bad_input_gets_the_cause_and_the_fix_and_touches_nothing(user, model, args, cause, fix):
    before = user.everything()
    said, _, hint = user.pleach(*args, expect=2).err.partition("hint:")
    assert cause in said
    assert fix in hint
    assert (user.everything(), model.count) == (before, 0)


def test_a_dead_server_is_named_before_a_run_is_made(stranger):
    with dead_port() as port:
        stranger.configure(f'[providers.gone]\nbase_url = "http://127.0.0.1:{port}/v1"')
        refused = stranger.pleach("do", "x", "--model", "gone/x", expect=2)
    assert f"cannot reach the model server at http://127.0.0.1:{port}/v1" in refused.err
    assert stranger.pleach("runs", "--json").json == []


def test_a_slip_in_the_settings_names_the_file_and_the_key(user):
    user.write({"pleach.toml": "[budget]\ncost = 3\n"})
    assert user.pleach("do", "x", expect=2).err == (
        "error: pleach.toml: unknown key `cost` in [budget]\n  hint: did you mean `cost_usd`?\n"
    )


def test_the_home_folder_is_refused_as_a_project(user):
    assert "home folder" in user.pleach("do", "x", cwd=user.home, expect=2).err


def test_validate_reports_every_problem_with_its_place(stranger):
    stranger.write(
        {
            "export.yaml": "nodes:\n"
            "  - {id: api, task: a}\n"
            "  - {id: docs, task: d, need: api}\n"
            "  - {id: audit, task: b, needs: api, feedback: {to: docs}}\n"
        }
    )
    assert stranger.pleach("validate", "export.yaml", expect=2).err == (
        "error[E208]: unknown key `need`\n"
        "  --> export.yaml:3:25\n"
        "  hint: did you mean `needs`?\n\n"
        "error[E207]: `audit` sends feedback to `docs`, which is not one of its ancestors\n"
        "  --> export.yaml:4:53\n"
        "  hint: add `docs` to the `needs` of `audit`, or send the feedback to `api`\n\n"
    )
    found = stranger.pleach("validate", "export.yaml", "--json", expect=2).json["diagnostics"]
    assert [(d["code"], d["line"], d["node"]) for d in found] == [
        ("E208", 3, "docs"),
        ("E207", 4, "audit"),
    ]
    assert stranger.pleach("run", "export.yaml", expect=2).err.count("error[") == 2


def test_an_added_server_becomes_the_default_and_doctor_finds_all_well(stranger, model):
    model.listing = [{"id": "text-embedding"}, {"id": "chat"}]
    model.fallback = say("ok")
    stranger.configure("# My own comment.")

    added = stranger.pleach("providers", "add", model.url.removesuffix("/v1"), "--name", "box")

    assert "box/chat" in added.out
    assert "# My own comment." in (stranger.pleach_home / "config.toml").read_text()
    assert f"✓ box         {model.url}  chat" in stranger.pleach("providers", "list").out
    assert "✓ model    box/chat answers" in stranger.pleach("doctor").out


def test_a_usual_key_in_the_environment_needs_no_set_up(stranger, model):
    stranger.env |= {"DEEPSEEK_API_KEY": "made-up", "DEEPSEEK_BASE_URL": model.url}
    model.on("the job", write("a", ""))
    stranger.pleach("do", "the job", "--mode", "serial")
    assert model.requests["the job"][0]["authorization"] == "Bearer made-up"
    assert stranger.show()["usage"]["cost_usd"] > 0


SERVE_THEN_RUN = """
import subprocess, sys
from tests.rig.model import ScriptedModel, write
with ScriptedModel(11434) as model:
    model.on("the job", write("a", ""))
    sys.exit(subprocess.call(sys.argv[1:]))
"""


def test_a_server_on_its_usual_port_needs_no_set_up_and_with_none_the_message_says_what_to_do(
    stranger,
):
    # In a network of its own, so that the usual ports are this test's and nobody else's.
    alone = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net", "--cap-add", "ALL"]
    pleach, job = stranger.command, ("do", "the job", "--mode", "serial", "--no-sandbox")
    stranger.env["PYTHONPATH"] = str(Path(__file__).parents[2])

    stranger.command = [*alone, *pleach]
    refused = stranger.pleach(*job, expect=2)
    for expected in ("ANTHROPIC_API_KEY", "Ollama", "pleach providers add", "pleach demo"):
        assert expected in refused.err

    stranger.command = [*alone, sys.executable, "-c", SERVE_THEN_RUN, *pleach]
    assert "ollama/scripted" in stranger.pleach(*job).out
    assert stranger.has("a")


def test_the_demo_needs_no_key_and_says_that_its_model_is_scripted(stranger):
    done = stranger.pleach("demo", ".")
    assert "The model in this demo is scripted" in done.out
    assert stranger.sh("python3", "-m", "ledger", "csv").startswith("day,payee,amount\n")
    assert stranger.show()["check"] == "passed"
    assert "not an empty folder" in stranger.pleach("demo", ".", expect=2).err
