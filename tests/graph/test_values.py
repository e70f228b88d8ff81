import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pleach.errors import PleachError
from pleach.graph.conditions import holds
from pleach.graph.escaping import fill_script
from pleach.graph.nodes import Comparison
from pleach.graph.references import fill
from pleach.graph.schema import StateKey
from pleach.graph.state import patched

SCOPE = {"state": {"n": 2, "tags": ["x"], "review": {"items": [1], "a/b": 3}}, "skipped": {}}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("<state.n>", 2),
        ("<state.review.items[0]>", 1),
        ("tags: <state.tags>", 'tags: ["x"]'),
        ("<skipped.text>", None),
        ("[<skipped.text>]", "[]"),
        ({"k": ["<stdio.h>", "List<T>"]}, {"k": ["<stdio.h>", "List<T>"]}),
    ],
)
def test_references_are_filled(written, expected):
    assert fill(written, SCOPE) == expected


@pytest.mark.parametrize(
    "script",
    [
        "printf %s [<input.text>]",
        'printf %s "[<input.text>]"',
        "printf %s '[<input.text>]'",
        'printf %s "$(printf %s [<input.text>])"',
        "# it's a comment\nprintf %s \"'\" >/dev/null; printf %s [<input.text>]",
        "head -c -1 <<END\n[<input.text>]\nEND\n",
    ],
)
@given(st.text("'\"$`()\\;*\n <>.a", max_size=12))
def test_a_value_reaches_a_script_whole_whatever_quotes_surround_it(script, value):
    filled, variables = fill_script(script, {"input": {"text": value}})
    done = subprocess.run(["/bin/sh", "-c", filled], env=variables, capture_output=True, text=True)
    assert done.stdout == f"[{value}]"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("n < 3 and 'x' in state.tags", True),
        ("len(review.items) == 1", True),
        ("skipped.text == null", True),
        ("max(n, 1) * 2 > 4", False),
        (Comparison(pointer="/review/a~1b", op="ge", value=3), True),
        (Comparison(pointer="/review/missing", op="exists"), False),
    ],
)
def test_conditions_are_decided(condition, expected):
    assert holds(condition, SCOPE) is expected


def test_a_condition_that_cannot_be_decided_says_why():
    with pytest.raises(PleachError, match="cannot be decided"):
        holds("skipped.text > 1", SCOPE)


@pytest.mark.parametrize(
    ("key", "values", "expected"),
    [
        (StateKey(type="int"), ["1\n", "2\n"], 2),
        (StateKey(reducer="sum"), [1, 2], 3),
        (StateKey(reducer="extend"), [[1], "[2]"], [1, 2]),
        (StateKey(reducer="merge_dict"), [{"a": 1}, {"b": 2}], {"a": 1, "b": 2}),
    ],
)
def test_patches_are_reduced_in_order(key, values, expected):
    assert patched({"k": key}, {"k": None}, [{"k": value} for value in values]) == {"k": expected}
