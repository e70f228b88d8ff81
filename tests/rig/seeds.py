import os

SOAKING = "PLEACH_TEST_SOAK" in os.environ
"""Set by `scripts/soak`, which runs the seeded tests at length."""


def seeds(quick):
    return range(quick * 25 if SOAKING else quick)
