import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pleach.agents.tool import ToolError
from pleach.agents.tools.edit import replace
from pleach.agents.tools.text_file import TextFile
from pleach.agents.tools.write import rewritten

BOM = "\ufeff"
FRENCH = "# Le café coûte 5 €\n"
CHINESE = "# 这是配置文件\n"
TWO_WAYS = "// 設定ファイルです".encode("cp932") + b"\x87\x90"  # Python would write it as 81 e0.

EDITS = {
    "mixed endings": (b"a\r\nb\nc\r\n", "b", "x\ny", b"a\r\nx\ny\nc\r\n"),
    "mixed endings inside": (b"a\r\nb\nc\r\n", "a\nb\nc", "x\nb\nc\nd", b"x\r\nb\nc\r\nd\r\n"),
    "last line": (b"a\r\nb", "b", "x\ny", b"a\r\nx\r\ny"),
    "unended last line": (b"a\nb", "b\n", "x\n", b"a\nx"),
    "carriage returns": (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
    "utf-16": ("a\r\nb\r\n".encode("utf-16"), "a\nb", "é", "é\r\n".encode("utf-16")),
    "quoted mark": (f"{BOM}a".encode(), f"{BOM}a", f"{BOM}b", f"{BOM}b".encode()),
    "cp1252": (FRENCH.encode("cp1252"), "café", "thé", "# Le thé coûte 5 €\n".encode("cp1252")),
    "gbk": (CHINESE.encode("gbk"), "配置", "测试", "# 这是测试文件\n".encode("gbk")),
    "two ways": (TWO_WAYS + b" a\n", " a", " b", TWO_WAYS + b" b\n"),
    "tabs": (b"\ta\r\n\tb\r\n", "    a\n", "    x\n", b"\tx\r\n\tb\r\n"),
    "tabs throughout": (
        b"def f():\n\tif a:\n\t\tb\n",
        "    if a:\n        b",
        "    if a:\n        for c:\n            b",
        b"def f():\n\tif a:\n\t\tfor c:\n\t\t\tb\n",
    ),
    "bare first line": (
        b"if a:\n        print(x) \n        y\n",
        "print(x)\n        y",
        "print(x)\n        z\n    w",
        b"if a:\n        print(x) \n        z\n    w\n",
    ),
    "dedented": (
        b"if:\n    a\n    b\n",
        "a\nb",
        "if c:\n    a\nb",
        b"if:\n    if c:\n        a\n    b\n",
    ),
    "line deleted": (b"if:\n    a\n    b\n", "a\n", "", b"if:\n    b\n"),
    "mixed on purpose": (b"\ta\n\tb\n", "\ta", "\ta\n  c", b"\ta\n  c\n\tb\n"),
    "converted": (b"if:\n\ta\n", "\ta", "    a", b"if:\n    a\n"),
    "no patterns": (b"a.b", ".", r"\1", rb"a\1b"),
}


def outcome(data, old, new):
    """The new bytes, or the words of the refusal."""
    try:
        return replace(data, old, new)
    except ToolError as refusal:
        return str(refusal)


@pytest.mark.parametrize(("data", "old", "new", "expected"), EDITS.values(), ids=EDITS)
def test_only_what_was_meant_changes(data, old, new, expected):
    assert replace(data, old, new) == expected


@pytest.mark.parametrize(
    ("data", "old", "new", "said"),
    [
        (b"b", "a", "x", "not in the file. Nothing there is like it"),
        (b"a\na", "a", "x", "2 times (at line 1, 2)"),
        (b"}\n}\n}\n", "}\n}\n", "", "2 times"),
        (b"a\r\n", "a\r\n", "a\n", "changes nothing"),
        (FRENCH.encode("cp1252"), "café", "→", "cp1252, which cannot hold U+2192 RIGHTWARDS ARROW"),
        (CHINESE.encode("gbk"), "配置", "😀", "gbk, which cannot hold U+1F600"),
        (TWO_WAYS, "です", "¢", "cannot hold U+00A2"),
        (
            "a\nx = 'a\xa0b' # c\n",
            "a b",
            "c",
            "Line 2 has U+00A0 NO-BREAK SPACE where `old` has U+0020",
        ),
        ("it\u2019s\n", "it's", "c", "U+2019 RIGHT SINGLE QUOTATION MARK where `old` has U+0027"),
        ("total\u200b = 1\n", "total = 1", "c", "U+200B ZERO WIDTH SPACE where `old` has nothing"),
        ("p\u0430ssword = 1\n", "password = 1", "c", "U+0430 CYRILLIC SMALL LETTER A"),
        ("cafe\u0301 = 1\n", "café = 1", "c", "U+0301 COMBINING ACUTE ACCENT"),
        ("a\nname = 'x  y'\n", "name = 'x y'", "c", "From line 2, the file has:\nname = 'x  y'"),
        ("one\ntwo\nthree\n", "one\n2\nthree", "c", "Line 2 is different"),
        (f"key = {'a' * 5000}\n", "key = aab", "c", "the file has:\n\n[Cut for space"),
        ("if:\n\ta\n", "a", "a\n    b", "indented with tabs, and `new` with spaces"),
        (
            "if:\n\ta\n",
            "    a",
            "    if:\n        a",
            "Line 2 is indented with 1 tab, and in `old` with 4",
        ),
        ("if:\n    a\nb\n", "    a\n    b", "    c\n    b", "not clear how to indent"),
        ("if:\n        a\n", "    a", "    a\n    b", "not clear how to indent"),
        ("if:\n    a\n    b\n", "a\n    b", "    b", "not clear how to indent"),
    ],
    ids=lambda value: ascii(value)[:14],
)
def test_an_edit_that_is_not_clear_is_refused_with_the_difference(data, old, new, said):
    assert said in outcome(data if isinstance(data, bytes) else data.encode(), old, new)


def test_all_replaces_every_match():
    assert replace(b"a a\r\naaa", "a", "b", every=True) == b"b b\r\nbbb"
    assert replace(b"\ta\n\t\ta\n", "    a", "    b", every=True) == b"\tb\n\t\tb\n"


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (f"{BOM}$a = 1\r\n$b = 2\r\n", "$a = 3\n$b = 2", f"{BOM}$a = 3\r\n$b = 2\r\n"),
        ("a\r\nb\nc\r\nd", "a\nx\nb\nc\nd\n", "a\r\nx\nb\nc\r\nd"),
        ("a\nb", "a\nb\n", "a\nb\n"),
        ("a\n", "", ""),
        ("a\n\n", "", ""),
        ("\r\n", "", ""),
        ("", "a\r\n", "a\r\n"),
        ("\0\r\n", "a\n", "a\n"),
    ],
)
def test_a_file_that_is_written_whole_keeps_the_way_it_was_saved(before, content, after):
    assert rewritten(TextFile(before.encode()), content) == after.encode()


@given(st.binary(max_size=40), st.binary(max_size=40))
def test_any_bytes_around_the_match_stay(before, after):
    data = b" " + before + b" <<old>> " + after
    assume("<<old>>" in TextFile(data).text)
    assert replace(data, "<<old>>", "new") == data.replace(b"<<old>>", b"new")


LEVELS = st.sampled_from(["\t", "  ", "    "])
DEPTHS = st.integers(0, 3)
FORMATS = st.sampled_from(
    [("utf-8", FRENCH), ("utf-8", BOM), ("utf-16-be", BOM), ("cp1252", FRENCH), ("gbk", CHINESE)]
)


@settings(max_examples=400)
@given(st.data())
def test_a_careless_edit_gives_exactly_what_was_meant_or_is_refused(data):
    """Inserts or replaces lines in a file, quoted with any of the slips that models make."""
    draw, level = data.draw, data.draw(LEVELS)
    encoding, header = draw(FORMATS)
    line = st.tuples(DEPTHS, st.sampled_from(["", "", " "]), st.sampled_from(["\n", "\r\n"]))
    lines = draw(st.lists(line, min_size=2, max_size=6))
    saved = [f"{level * depth}v{n}(){space}{end}" for n, (depth, space, end) in enumerate(lines)]
    first = draw(st.integers(0, len(lines) - 2))
    last = draw(st.integers(first + 2, len(lines)))
    at = draw(st.integers(first + 1, last))
    to = draw(st.integers(at, last))
    added = [(depth, f"w{n}()") for n, depth in enumerate(draw(st.lists(DEPTHS, max_size=3)))]
    assume(added or to > at)
    quoted = [(depth, f"v{n}()") for n, (depth, _, _) in enumerate(lines)]
    old, new = quoted[first:last], [*quoted[first:at], *added, *quoted[to:last]]

    its_level = draw(LEVELS) if level == "\t" else draw(st.sampled_from([level, "\t"]))
    slip = draw(st.sampled_from(["none", "dedented", "bare first line"]))
    shift = min(depth for depth, _ in old + new) if slip == "dedented" else 0

    def written(rows):
        text = "".join(f"{its_level * (depth - shift)}{code}\n" for depth, code in rows)
        return text.lstrip() if slip == "bare first line" else text

    # Where nothing that is quoted is indented, only the file can show that a level is another.
    assume(its_level == level or any(depth for depth, _, _ in lines))
    before, after = header + "".join(saved[:at]), "".join(saved[to:])
    edited = outcome((header + "".join(saved)).encode(encoding), written(old), written(new))
    if isinstance(edited, str):
        assert its_level != level or slip == "dedented"
        assert "the file has:\n" in edited or "The file is indented with" in edited
        return
    text = edited.decode(encoding)
    middle = text[len(before) : len(text) - len(after)]
    assert text == before + middle + after
    assert middle.splitlines() == [level * depth + code for depth, code in added]
    assert set(re.findall(r"\r?\n", middle)) <= {end for _, _, end in lines}
