"""`pleach connectors`, `pleach add`, and what the compiler says of a connector."""

import os
import pty
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from pleach.errors import InputError
from pleach.extras.authoring.add_connector import add_connector, pairs
from pleach.graph.compiler.compile import compile_graph
from pleach.graph.compiler.loader import load
from pleach.graph.diagnostics import InvalidGraph, Source
from pleach.graph.reach import reach_of
from pleach.graph.schema.connectors import CONNECTORS
from pleach.graph.schema.json_schema import workflow_schema

FLOW = """# Kept as it is.
nodes:
  - { id: first,  type: wait, seconds: 0, on_error: sorry }  # And this.
  - { id: sorry, type: wait, seconds: 0 }
"""
GATED = """nodes:
  - { id: ask, type: human, prompt: Go on?, choices: [go, stop] }
edges:
  - { from: ask, to: end, when: "ask.choice == 'go'" }
"""
MAIL = {"from": "a@example.com", "to": "b@example.com", "subject": "s", "text": "t"}


def workflow(connector, args):
    node = {"id": "a", "type": "connector", "connector": connector, "args": args}
    return {"state": {"x": {}}, "nodes": [node]}


@pytest.mark.parametrize(
    ("connector", "args", "code", "words"),
    [
        ("slak", {}, "E209", "did you mean `slack`"),
        ("discord", {"text": "t", "txt": "t"}, "E208", "did you mean `text`"),
        ("slack", {"text": "t"}, "E204", "has no `channel`"),
        ("discord", {"text": "<state.y>"}, "E212", "unknown state key"),
        ("discord", {"text": "t", "mentions": "often"}, "E210", "true or false"),
        ("discord", {"text": "t", "url": "<state.x>"}, "E210", "is a secret"),
        ("slack", {"channel": "c", "text": "t", "thread_ts": 17.10}, "E210", "in quotes"),
        ("webhook", {"body": 1, "method": "GET"}, "E210", "one of POST"),
        ("smtp", MAIL | {"host": "<state.x>"}, "E210", "the run's data"),
        ("postgres_query", {"query": " <state.x> "}, "E210", "never run as SQL"),
        *(
            ("postgres_query", {"query": f"SELECT {sql}"}, "E210", "inside quotes")
            for sql in ("'<state.x>'", '"<state.x>"', "$a$ <state.x> $a$", r"E'\'<state.x>'")
        ),
    ],
)
def test_the_compiler_checks_the_arguments(connector, args, code, words):
    with pytest.raises(InvalidGraph) as invalid:
        compile_graph(Source(workflow(connector, args)))
    (found,) = invalid.value.diagnostics
    assert found.code == code
    assert words in str(found)


def test_every_connector_can_be_added_and_has_a_schema_a_runner_and_a_section(tmp_path):
    path, docs = (
        tmp_path / "new.yaml",
        (Path(__file__).parents[3] / "docs/connectors.md").read_text(),
    )
    for name, connector in CONNECTORS.items():
        added = add_connector(path, name, {a.name: "1" for a in connector.arguments if a.required})
        assert (added.id, added.gives) == (name, connector.gives)
        assert bool(added.secrets) == (name != "smtp")
        assert any(line.startswith(f"uses {name}: ") for line in added.reach)
        assert find_spec(f"pleach.nodes.connectors.{name}")
        assert all(f"`{word}`" in docs for word in (name, *connector.argument, *added.secrets))
    schema = Draft202012Validator(workflow_schema())
    schema.validate(load(path).data)
    assert not schema.is_valid(workflow("discord", {"text": "t", "txt": "t"}))
    assert not schema.is_valid(workflow("discord", {"text": "t", "url": "written out"}))


def test_a_secret_may_be_renamed_and_a_variable_in_its_place_is_masked():
    args = MAIL | {"host": "h", "username": "u"}
    usual, own = (
        reach_of(compile_graph(Source(workflow("smtp", args | more))).graph)
        for more in ({}, {"password": "${MINE}"})
    )
    assert (usual.secrets, own.secrets, own.sensitive) == (["smtp_password"], [], ["MINE"])


def test_add_keeps_the_file_and_the_run_waits_for_the_secret(user, site):
    user.write({"flow.yaml": FLOW})
    token = user.env.pop("slack_token")
    assert [each["name"] for each in user.pleach("connectors", "--json").json] == list(CONNECTORS)
    assert "secret://slack_token" in user.pleach("connectors", "slack").out
    args = ("channel=#news", "text=Took <first.waited_s> s", f"base_url={site.url}")
    refused = user.pleach("add", "slack", "flow.yaml", *args, f"token={token}", expect=2)
    assert token not in refused.text
    assert user.read("flow.yaml") == FLOW
    said = user.pleach("add", "slack", "flow.yaml", *args).out
    assert "Added `slack` to flow.yaml, after `first`" in said
    assert f"uses slack: #news, at {site.url}" in said
    assert "pleach secret set slack_token" in said
    assert user.read("flow.yaml").startswith(FLOW)
    assert "secret set slack_token" in user.pleach("run", "flow.yaml", expect=2).err
    user.env["slack_token"] = token
    user.pleach("run", "flow.yaml")
    assert site.seen["slack"][0].json["text"].startswith("Took 0")


def test_on_a_terminal_it_asks_for_the_secret_and_does_not_show_it(user):
    ours, theirs = pty.openpty()
    command = [*user.command, "add", "discord", "new.yaml", "text=Hi"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        command, cwd=user.project, env=user.env, start_new_session=True, **streams
    ) as process:
        os.close(theirs)
        shown = b""
        while b"for later: " not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"pasted-value\n")
        shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0
    assert "pasted-value" not in shown.decode() + user.read("new.yaml")
    assert '"discord_webhook": "pasted-value"' in (user.pleach_home / "secrets.json").read_text()


def test_a_node_gets_a_free_id_typed_arguments_and_the_condition_that_ends_the_workflow(tmp_path):
    (path := tmp_path / "flow.yaml").write_text(GATED)
    add_connector(path, "webhook", pairs(["body.said=<ask.answer>", 'headers={"X-A": "b=c"}']))
    second = add_connector(path, "webhook", {"body": "[1]"})
    named = add_connector(
        path, "telegram", pairs(["chat_id=1", "text=1", "thread_id=2"]), "t", ["ask"]
    )
    assert (second.id, second.after, named.after) == ("webhook_2", ("webhook",), ("ask",))
    data = load(path).data
    assert data["edges"][-1] == {"from": "ask", "to": "webhook", "when": "ask.choice == 'go'"}
    assert [node["args"] for node in data["nodes"][1:]] == [
        {"body": {"said": "<ask.answer>"}, "headers": {"X-A": "b=c"}},
        {"body": [1]},
        {"chat_id": "1", "text": "1", "thread_id": 2},
    ]
    before = path.read_text()
    for more, words in (
        ({"id": "t"}, "already"),
        ({"id": "a b"}, "valid"),
        ({"after": ["x"]}, "no"),
    ):
        with pytest.raises(InputError, match=words):
            add_connector(path, "webhook", {"body": "1"}, **more)
    for both in (["body=a", "body.said=b"], ["body.said=b", "body=a"]):
        with pytest.raises(InputError, match="`body` is given twice"):
            add_connector(path, "webhook", pairs(both))
    assert path.read_text() == before
