"""Work that a follow-up has inherited is treated like its own, by everything that reads a run."""

from tests.rig.forge import GitHub, hosting
from tests.rig.model import bash


def do(user, goal, *flags, expect=0):
    return user.pleach("do", goal, "--mode", "serial", *flags, expect=expect)


def test_it_survives_gc_and_a_bundle_and_why_names_the_run_that_wrote_it(user, model):
    model.on("first goal", bash("echo first > list"))
    model.on("second goal", bash("echo second >> list"))
    do(user, "first goal", "--publish", "none")
    first = user.show()["id"]
    do(user, "second goal", "--after", "last", "--publish", "none")
    user.pleach("gc")
    user.pleach("bundle", "last", "-o", bundle := user.home / "run.pleach")
    user.pleach("restore", bundle, "--copy")

    user.pleach("publish", "last")

    assert user.read("list") == "first\nsecond\n"
    assert user.pleach("why", "list:1", "--json").json["author"]["run"] == first


def test_a_test_that_the_earlier_run_broke_does_not_count_as_failing_before(user, model):
    user.commit({"Makefile": "test:\n\ttest ! -e broken\n"})
    model.on("first goal", bash("touch broken"))
    model.on("second goal", bash("mv broken mended"))
    do(user, "first goal", "--check", "true", "--publish", "none")

    do(user, "second goal", "--after", "last")

    shown = user.show()
    assert [check["passed"] for check in shown["stages"]["@baseline"]["checks"]] == [True]
    assert (shown["warnings"], user.has("mended")) == ([], True)


def test_it_is_screened_before_a_follow_up_pushes_it_for_the_first_time(user, model):
    model.on("first goal", bash("touch .envrc; printf 'test:\\n\\ttrue\\n' > Makefile"))
    model.on("second goal", bash("touch other"))
    with hosting(user, GitHub) as forge:
        do(user, "first goal", "--publish", "branch", "--yes")

        asked = do(user, "second goal", "--after", "last", "--publish", "pr", expect=3)

        assert ("`.envrc`" in asked.err, forge.branches) == (True, ["trunk"])
        assert user.show()["check"] == "passed"  # By the tests that the first run added.
