"""`acp:COMMAND`, and who may choose an agent."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.rig import acp_agent
from tests.rig.agents import SIGN_IN, TOKENS
from tests.rig.model import PLANNER, bash, plan
from tests.rig.user import shell, task

OWN = "acp:own-agent --stdio"


@pytest.fixture(autouse=True)
def _own_agent(user):
    program = user.bin / "own-agent"
    program.write_text(f"#!/usr/bin/env python3\n{Path(acp_agent.__file__).read_text()}")
    program.chmod(0o755)


def job(*commands, **more):
    return task("job", agent=OWN, task="\n".join(f"$ {each}" for each in commands), **more)


def test_a_crash_fails_the_node_with_its_cause_and_a_resume_keeps_the_work(user):
    said = user.run(job("echo a > a", "die"), expect=1).text
    assert "own-agent exited with status 3" in said
    assert "out of memory" in said
    assert not user.has("a")
    user.offline("resume", "last")
    assert user.read("a") == "a\n"


def test_a_missing_agent_fails_only_its_node_and_a_projects_own_copy_is_not_run(user):
    user.write({"bin/codex": "#!/bin/sh\n"})
    (user.project / "bin/codex").chmod(0o755)
    user.env["PATH"] = f"{user.project}/bin:{user.env['PATH']}"
    said = user.run(task("job", agent="codex"), shell("other", "true"), expect=1).text
    assert "Codex is not installed" in said
    assert "npm install -g @openai/codex" in said
    assert user.show()["nodes"]["other"]["status"] == "finished"


def test_a_silent_agent_times_out(user):
    user.configure("roles.node.timeout = 0.2")
    said = user.run(task("job", agent="acp:sleep 600"), expect=1).text
    assert "sleep has said nothing for 0.2 s" in said


def test_a_command_gets_only_the_sign_in_that_the_user_lists_and_agrees_to_share(user):
    first, second = "the-first-own-token", "the-second-own-token"
    own = user.home / ".own/key.json"
    user.write({own: json.dumps({"access": first})})
    user.write({SIGN_IN["codex"]: json.dumps({"OPENAI_API_KEY": TOKENS["codex"]})}, user.home)
    look = "find ~ /run/pleach -name key.json -o -name auth.json | xargs cat | wc -c"
    user.run(job(look))
    assert user.show()["nodes"]["job"]["output"]["text"] == "0"

    user.configure(f'agents."{OWN}".sign_in = [".own/key.json"]')
    renewing = job("sed -i s/first/second/ ~/.own/key.json", "cat ~/.own/key.json", "die")
    refused = user.run(renewing, expect=3).err
    assert str(own) in refused
    assert f"pleach agents share '{OWN}'" in refused
    assert len(user.pleach("runs", "--json").json) == 1
    assert "only with your real sign-in" in user.offline("doctor", "--agent", OWN, expect=2).out

    user.pleach("agents", "share", OWN)
    user.run(renewing, expect=1)
    assert json.loads(own.read_text()) == {"access": first}
    assert "[redacted]" in user.pleach("show", "last", "--node", "job").out
    assert user.files_with(first) == user.files_with(second) == []

    user.pleach("agents", "share", OWN, "--revoke")
    assert "you have said no" in user.offline("resume", "last", expect=3).text


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("n", 3)])
def test_a_terminal_asks_once_whether_to_share_a_sign_in(user, answer, status):
    user.write({".own/key": "a key"}, user.home)
    user.configure(f'agents."{OWN}".sign_in = [".own/key"]')
    ended = user.in_a_terminal(f"{answer}\n", "run", user.workflow(job("cp ~/.own/key key")))
    assert (ended, user.has("key")) == (status, answer == "y")
    saved = tomllib.loads((user.pleach_home / "config.toml").read_text())["agents"][OWN]
    assert saved == {"sign_in": [".own/key"], "share_sign_in": answer == "y"}


def test_an_agent_whose_requests_cannot_be_masked_waits_for_a_yes_where_there_are_secrets(user):
    user.write({".env": "API_KEY=q7Zr2LmX9vTb4KdW8sYh3NcP\n", ".gitignore": ".env"})
    refused = user.run(job("touch a"), expect=3).err
    assert "sees the project's secrets unmasked" in refused
    assert "Here, those are in `.env`" in refused

    user.pleach("agents", "share", OWN)
    user.run(job("echo TOKEN=Zx81Kq0pLm4Tn7Vb2Wc$((2+3)) >> .env; cat .env"))
    assert "TOKEN=REDACTED_" in user.pleach("show", "last", "--node", "job").out


def test_a_read_only_agent_changes_nothing_even_in_the_project_itself(user):
    user.run(job("echo a > a", access="read-only"), workspace="shared")
    assert not user.has("a")


def test_an_agent_with_no_mcp_gives_its_verdict_as_a_checked_answer(user):
    def review(answer, expect):
        audit = job(f"echo '{answer}'") | {
            "id": "audit",
            "needs": ["job"],
            "feedback": {"to": "job"},
        }
        return user.run(job("touch a"), audit, expect=expect).text

    assert "without calling `verdict`" in review('{"accept": "perhaps"}', expect=1)
    asked = user.pleach("show", "last", "--node", "audit").out
    assert "answer with its arguments" in asked
    assert "Bad arguments" in asked
    review('{"accept": true}', expect=0)
    assert user.show()["nodes"]["audit"]["output"]["accept"] is True


def test_a_plan_cannot_bring_in_an_agent_that_the_user_has_not_chosen(user, model):
    user.configure(f'providers.local.base_url = "{model.url}"')
    racing = task("job", attempts=[{}, {"agent": "pi"}])
    model.on(PLANNER, plan(task("job", agent="codex")), plan(racing), plan(task("job")))
    model.on("do job", bash("touch a"))
    user.offline("do", "a job", "--no-review")
    refusals = model.requests[PLANNER][-1].results
    assert ["has not chosen" in refusal for refusal in refusals] == [True, True]
    assert user.has("a")


@pytest.mark.parametrize(
    "setting",
    ['agent = "codex"', 'roles.merger.agent = "acp:sh"', 'agents."acp:sh".sign_in = ["a"]'],
)
def test_a_project_cannot_choose_an_agent_or_give_it_files(user, setting):
    user.write({"pleach.toml": setting})
    assert "cannot widen" in user.run(shell("job", "true"), expect=2).err


def test_a_workflow_declares_the_agents_that_it_runs(user):
    said = user.pleach("validate", user.workflow(task("job", agent="opencode"))).text
    assert "runs the agent acp:opencode" in said
