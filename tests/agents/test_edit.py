import pytest
from hypothesis import given
from hypothesis import strategies as st

from pleach.agents.tool import ToolError
from pleach.agents.tools.edit import replace


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (b"a\r\nb\nc\r\n", "b", "x\ny", b"a\r\nx\ny\nc\r\n"),
        (b"a\r\nb", "b", "x\ny", b"a\r\nx\r\ny"),
        ("a\r\nb\r\n".encode("utf-16"), "a\nb", "é", "é\r\n".encode("utf-16")),
        (b"caf\xe9 \x80", "café", "thé", b"th\xe9 \x80"),
        (
            b"if x:\n    a  =  1 \n    b\nc\n",
            "a = 1\nb",
            "a = 2\n  d",
            b"if x:\n    a = 2\n      d\nc\n",
        ),
        (b"\ta\r\n\tb\r\n", "    a\n", "    x\n", b"\tx\r\n\tb\r\n"),
        (b"a.b", ".", r"\1", rb"a\1b"),
    ],
    ids=["mixed endings", "last line", "utf-16", "cp1252", "spacing", "tabs", "no patterns"],
)
def test_only_the_matched_span_changes(data, old, new, expected):
    assert replace(data, old, new) == expected


@pytest.mark.parametrize(
    ("data", "new", "advice"),
    [
        (b"b", "x", "not in the file"),
        (b"a a", "x", "2 times"),
        (b"a\xe9", "→", "lacks a character"),
    ],
)
def test_an_edit_that_is_not_clear_is_refused_with_advice(data, new, advice):
    with pytest.raises(ToolError, match=advice):
        replace(data, "a", new)


def test_all_replaces_every_match():
    assert replace(b"a a", "a", "b", every=True) == b"b b"


@given(st.binary(max_size=40), st.binary(max_size=40))
def test_any_bytes_around_the_match_stay(before, after):
    assert (
        replace(b" " + before + b"<<old>>" + after, "<<old>>", "new")
        == b" " + before + b"new" + after
    )
