from tests.rig.user import shell

NASTY = "a \"b\" 'c' $(touch pwned) `touch pwned`; <state.name> \\ $HOME\nsecond line"


def test_state_conditions_and_a_loop_run_on_the_same_scheduler(stranger):
    file = stranger.workflow(
        shell(
            "count",
            "echo $((<state.n> + 1))",
            updates={"n": "<self.stdout>", "seen": "<state.n>"},
            max_iterations=9,
        ),
        shell("even", "echo even <count.stdout>"),
        shell("odd", "echo odd <count.stdout>"),
        state={"n": {"type": "int", "default": 0}, "seen": {"type": "list", "reducer": "append"}},
        edges=[
            {"from": "count", "to": "count", "when": "n < 5"},
            {"from": "count", "to": "even", "when": "n % 2 == 0"},
            {
                "from": "count",
                "to": "odd",
                "when": {"pointer": "/n", "op": "in", "value": [1, 3, 5]},
            },
        ],
    )

    stranger.pleach("run", file, "--input", "n=2")

    shown = stranger.show()
    assert shown["state"] == {"n": 5, "seen": [2, 3, 4]}
    assert [(node["status"], node["steps"]) for node in shown["nodes"].values()] == [
        ("finished", 3),
        ("skipped", 0),
        ("finished", 1),
    ]
    assert shown["nodes"]["odd"]["output"]["stdout"] == "odd 5\n\n"
    assert "not of type int" in stranger.pleach("run", file, "--input", "n=two", expect=2).err
    assert "did you mean `seen`?" in stranger.pleach("run", file, "--input", "sen=1", expect=2).err


def test_a_value_stays_data_in_every_kind_of_command(stranger):
    file = stranger.workflow(
        shell("string", "printf %s <input.text>"),
        shell("script", ["bash", "-ec", "printf %s '<input.text>'"]),
        shell("options", ["bash", "-Ec", "-o", "pipefail", "--", "printf %s <input.text>"]),
        shell("inner", "sh -c 'printf %s <input.text>'"),
        shell("inner2", """sh -ec "printf %s '<input.text>'" """),
        shell("ansi", r": $'it\'s'; printf %s $'<input.text>'"),
        shell("words", ["printf", "%s", "<input.text>"]),
        shell("stdin", "cat", stdin="<input.text>"),
        shell("env", 'printf %s "$VALUE"', env={"VALUE": "<input.text>"}),
    )
    stranger.pleach("run", file, NASTY)
    assert {node["output"]["stdout"] for node in stranger.show()["nodes"].values()} == {NASTY}
    assert not stranger.has("pwned")


def test_a_failed_step_gives_no_files_and_its_error_edge_is_taken(user):
    user.run(
        shell("a", "touch half; exit 3", on_error="rescue"),
        shell("next", "touch next", "a"),
        shell("rescue", "touch rescued"),
        shell("lenient", "exit 4", check=False),
    )
    assert user.git("status", "--porcelain") == "?? rescued\n"
    assert user.show()["nodes"]["lenient"]["output"]["returncode"] == 4


def test_a_node_that_outlasts_its_timeout_fails_and_the_other_branch_finishes(user):
    failed = user.run(shell("slow", "sleep 600", timeout="200ms"), shell("b", "touch b"), expect=1)
    assert "timed out after 0.2 s" in failed.err
    assert user.show()["nodes"]["b"]["status"] == "finished"
