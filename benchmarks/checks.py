"""The time in checks for honest work, beside the bare runs of the tests that any check needs."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure, moment, timed
from tests.rig.model import ScriptedModel, bash
from tests.rig.user import User

MODULES, TESTS_IN_EACH, ROUNDS = 20, 20, 3
COMMAND = "python3 -m pytest -q"

SOURCE = """def collatz(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def longest(limit):
    return max(range(1, limit), key=collatz)
"""


def project(folder: Path) -> User:
    """Its tests spend all their time in its own Python, which is the worst case for coverage."""
    user, files = User(folder), {"pytest.ini": "", "ruff.toml": ""}
    for module in range(MODULES):
        tests = (
            f"\n\ndef test_{n}():\n    assert m{module}.longest({3000 + n}) == 2919\n"
            for n in range(TESTS_IN_EACH)
        )
        files |= {
            f"m{module}.py": SOURCE,
            f"test_m{module}.py": f"import m{module}\n{''.join(tests)}",
        }
    user.commit(files)
    return user


def in_checks(user: User, model: ScriptedModel, number: int, *flags: str) -> float:
    """A goal that adds a function to one module, and a test of it to that module's tests."""
    function = f"\n\ndef double_{number}(n):\n    return 2 * n\n"
    test = f"\n\ndef test_double_{number}():\n    assert m0.double_{number}(2) == 4\n"
    model.on("a goal", bash(f"printf %s '{function}' >> m0.py; printf %s '{test}' >> test_m0.py"))
    events = user.finish(user.start("do", "a goal", "--mode", "serial", "--json", *flags)).lines
    summary = user.show()["verdict"]["summary"]
    assert "1 new (1 fails without this change), none removed; no new lint; no changed" in summary
    signs = {"step.started": -1, "step.finished": 1}
    checks = (each for each in events if each.get("node") in ("@baseline", "@check"))
    return sum(signs.get(each["type"], 0) * moment(each) for each in checks)


def measure(folder: Path) -> Iterator[Figure]:
    user, taken = project(folder), []
    with ScriptedModel() as model:
        user.configure(f'[providers.local]\nbase_url = "{model.url}"')
        for round in range(0, 3 * ROUNDS, 3):
            bare = timed(lambda: user.sh(*COMMAND.split()))
            first = in_checks(user, model, round, "--no-cache")
            named = in_checks(user, model, round + 1, "--check", COMMAND)
            later = in_checks(user, model, round + 2)
            taken.append((bare, first, named, later))
    bare, first, named, later = map(median, zip(*taken, strict=True))
    twice = "the tests on the base and on the result"
    yield Figure("Detected tests, on a new base", first, 2 * bare, twice, at_most=1.2)
    yield Figure("The same, on a base that is remembered", later, 2 * bare, twice, at_most=1.2)
    yield Figure("A named check, on a new base", named, bare, "the tests, once", at_most=1.2)
