"""Naming the nodes that break the merged result."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from pleach.checking.minimal_subset import smallest_failing
from tests.rig.model import REPAIR, bash
from tests.rig.user import shell, task


def touching(*ids):
    return [shell(id, f"touch {id}") for id in ids]


def test_two_nodes_that_break_each_other_are_named_to_the_repair(user, model, backend):
    model.on("do rename", bash("touch rename"))
    model.on(REPAIR, bash("rm caller"))
    nodes = (
        *touching("docs", "caller", "style"),
        task("rename"),
        shell("after", "touch x", "caller"),
    )
    out = user.run(*nodes, check="! test -f caller -a -f rename").out
    assert user.show()["culprits"]["nodes"] == ["caller", "rename"]
    assert "`caller`, `rename` break it together." in out
    (brief,) = {request.first for request in model.requests[REPAIR]}
    assert "- caller changed `caller`\n- rename changed `rename`" in brief


def test_a_check_that_needs_one_nodes_work_is_bisected_on_top_of_it(user):
    tests = shell("tests", "echo 'test ! -f bad' > t.sh", check="sh t.sh")
    failed = user.run(*touching("fine", "bad"), tests, expect=1)
    assert "`bad` breaks it, on top of `tests`." in failed.err
    assert not user.has("fine")
    user.pleach("doctor", "--verify")


def test_a_check_with_a_projects_secret_in_it_is_reported_masked_and_bisected_as_written(user):
    user.write({".env": f"API_KEY={(key := 'q7Zr2LmX9vTb4KdW8sYh3NcP')}"})
    check = f"grep -q {key} .env && test ! -f bad"
    user.run(*touching("fine", "bad"), check=check, expect=1)
    shown = user.show()
    assert (shown["culprits"]["nodes"], key in str(shown)) == (["bad"], False)


def test_no_node_is_blamed_for_a_check_that_never_passes(user):
    user.run(*touching("a", "b"), check="false", expect=1)
    assert user.show()["culprits"]["nodes"] == []


def test_the_search_gives_up_at_its_time_limit(user):
    user.configure("[limits]\nbisect_time = 0.2")
    failed = user.run(*touching("a", "b"), check="test -f a || sleep 600; false", expect=1)
    assert "`limits.bisect_time` allows only 0.2 s" in failed.err


@given(st.lists(st.sets(st.integers(0, 5), min_size=1, max_size=3), min_size=1, max_size=3))
def test_the_set_that_is_found_is_a_smallest_one(causes):
    async def fails(part):
        return any(cause <= set(part) for cause in causes)

    found = asyncio.run(smallest_failing(range(6), fails))
    assert set(found) in causes
    assert len(found) == min(map(len, causes))


def test_neither_a_harmless_child_nor_a_fault_that_was_mended_is_blamed(user):
    mended = shell("test", "touch red"), shell("fix", "rm red", "test")
    nodes = *mended, *touching("a", "b"), shell("docs", "touch docs", "a", "b")
    user.run(*nodes, check="test ! -f red && ! test -f a -a -f b", expect=1)
    assert user.show()["culprits"]["nodes"] == ["a", "b"]
