"""In a file that holds both, the part that judges is put back, and the code is kept."""

import pytest

from pleach.evidence.test_sections import graft_for, only_adds_tests

# In each, JUDGE is a word in the part that judges, and CODE is one in the rest.
FILES = [
    ("package.json",
     '{"scripts": {"test": "npm run build && npm run a", "a": "JUDGE", "build": "CODE"}}'),
    ("pyproject.toml",
     '[project]\nversion = "CODE"\n[tool.pytest.ini_options]\naddopts = "JUDGE"\n'),
    ("setup.cfg", "[tool:pytest]\naddopts = JUDGE\n[metadata]\nversion = CODE\n"),
    ("Makefile", "test: sums app\n\nsums:\n\tJUDGE\n\napp:\n\tcc CODE -o $@\n"),
    ("Makefile", "RUN = JUDGE\nNAME = CODE\ntest:\n\t@$(RUN) $(NAME)\n"),
    ("vite.config.ts", "export default { test: { alias: { a: 'JUDGE' } }, base: 'CODE' };\n"),
    ("CMakeLists.txt", 'add_test(NAME "a (b)" COMMAND JUDGE ")")\nadd_library(CODE)\n'),
    ("a.py",
     'def f(\n    n,\n):\n    """CODE\n\n    >>> f(1)\n    JUDGE\n    """\n    return CODE\n'),
    ("a.py", '"""\n>>> f(1)\nJUDGE\n"""\n\nf = CODE\n'),
    ("lib.rs",
     "fn f() { CODE }\n#[cfg(test)]\nmod tests {\n    fn a() {\n        JUDGE\n    }\n}\n"),
    ("lib.rs", "#[test]\nfn a() {\n    JUDGE\n}\n\nfn f() {\n    CODE\n}\n"),
    ("lib.rs", "/// CODE\n/// ```\n/// JUDGE\n/// ```\n#[inline]\npub fn f() { CODE }\n"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "text"), FILES)
def test_only_the_part_that_judges_is_put_back(name, text):
    graft, new_code = graft_for(name), text.replace("CODE", "NEW")
    assert graft(new_code, text) == new_code

    grafted = graft(new_code.replace("JUDGE", "WEAK"), text)
    assert [word in grafted for word in ("JUDGE", "WEAK", "CODE")] == [True, False, False]
    assert grafted.count("NEW") == text.count("CODE")


def test_a_rule_may_gain_a_source_file_but_not_lose_one_or_its_exit_status():
    graft, rule = graft_for("Makefile"), "test:\n\tcc main.c a.c && ./a.out\n"
    longer = rule.replace("a.c", "a.c b.c")
    assert graft(longer, rule) == longer
    assert graft(rule.replace("main.c", "easy.c"), rule) == rule
    assert ".IGNORE" not in graft(f"{rule}.IGNORE:\n", rule)


def test_adding_a_rust_test_is_told_from_changing_one():
    old = "/// ```\n/// f(1)\n/// ```\nfn f() {}\n\n#[test]\nfn a() {\n    f(2)\n}\n"
    assert only_adds_tests("lib.rs", old, old + "\n#[test]\nfn b() {\n    f(3)\n}\n")
    assert not only_adds_tests("lib.rs", old, old.replace("f(2)", "f(3)"))
    assert not only_adds_tests("lib.rs", old, old.replace("f(1)", "f(3)"))
