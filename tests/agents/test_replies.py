import pytest

from pleach.agents.repetition import Repetition
from pleach.agents.text_calls import recover, resembles_a_call

TOOLS = ("read", "bash")
CALL = '{"name": "read", "arguments": {"path": "a"}}'


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"<tool_call>{CALL}</tool_call>",
        f"I will look.\n<tool_call>[{CALL}]",
        f"I will look.\n```json\n{CALL}\n```",
        f"[TOOL_CALLS][{CALL}]",
        '{"type": "function", "function": {"name": "read", "arguments": "{\\"path\\": \\"a\\"}"}}',
        "<tool_call><function=read>\n<parameter=path>\na\n</parameter>\n</function></tool_call>",
    ],
)
def test_a_clear_call_in_text_is_recovered(text):
    assert [(call.tool_name, call.args) for call in recover(text, TOOLS)] == [
        ("read", {"path": "a"})
    ]


@pytest.mark.parametrize(
    "text",
    [
        CALL[:-5],
        f"You could send {CALL}, or not.",
        'bash(command="ls")',
        f"<tool_call>{CALL}</tool_call> is what I did not run.",
        "<tool_call>read a",
    ],
)
def test_an_unclear_call_is_neither_run_nor_taken_for_an_answer(text):
    assert (recover(text, TOOLS), resembles_a_call(text, TOOLS)) == ([], True)


@pytest.mark.parametrize(
    "text", ["Done.", "42", '{"name": "ledger"}', "Use it so:\n```\nread('data.csv')\n```"]
)
def test_an_ordinary_answer_is_left_alone(text):
    assert (recover(text, TOOLS), resembles_a_call(text, TOOLS)) == ([], False)


def counts(*calls):
    repetition = Repetition()
    return [repetition.count("bash", arguments, result) for arguments, result in calls]


def test_a_repeat_is_seen_whatever_the_order_of_its_keys():
    assert counts(({"a": 1, "b": 2}, ""), ({"b": 2, "a": 1}, "")) == [1, 2]


def test_a_short_cycle_is_a_repeat_too():
    assert counts(*[("edit", ""), ("revert", "")] * 3) == [1, 1, 1, 2, 2, 3]


def test_polling_that_makes_progress_is_not():
    assert counts(*(("tail log", f"epoch {n}") for n in range(4))) == [1, 1, 1, 1]
