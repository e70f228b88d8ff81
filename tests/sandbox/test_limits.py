"""Every load here is small and bounded, and would end by itself."""

import pytest

from pleach_sandbox import Limits
from pleach_sandbox.system import PYTHON

LIMITS = Limits(processes=12, memory=100 << 20, output=100_000)
HOG = f"{PYTHON} -c 'import time; held = bytes([1]) * (40 << 20); time.sleep(60)'"
LOADS = {
    "processes": "for n in $(seq 20); do sleep 60 & done; wait",
    "memory": f"{HOG} & {HOG} & {HOG} & wait",
    "output": "head -c 9000000 /dev/zero | tr '\\0' x; sleep 60",
}
SERVICE = "sleep 60 & echo $! > service"
SERVICE_LIVES = "kill -0 $(cat service)"


@pytest.mark.parametrize("limit", LOADS)
def test_a_limit_ends_the_command_says_so_and_spares_the_rest(inside, enabled, limit):
    _, ended, after = inside(SERVICE, LOADS[limit], SERVICE_LIVES, limits=LIMITS, enabled=enabled)
    assert ended.limit == limit
    assert ended.returncode != 0
    assert ended.stdout.splitlines()[-1].endswith(f"the setting is `limits.{limit}`]")
    assert (after.returncode, after.stdout, after.limit) == (0, "", None)


@pytest.mark.parametrize("limit", LOADS)
def test_a_limit_ends_a_background_job_and_the_next_command_says_so(inside, limit):
    _, waited = inside(
        f"mkfifo go; (read -r _ < go; {LOADS[limit]}) & echo $! > job",
        "echo > go; while kill -0 $(cat job) 2> /dev/null; do sleep 0.02; done",
        limits=LIMITS,
    )
    assert (waited.returncode, waited.limit) == (0, None)
    assert waited.stdout.startswith("[a background process was ended")
    assert f"limits.{limit}" in waited.stdout


def test_processes_that_leave_their_session_are_counted_and_ended_too(inside):
    scatter = (
        "import os, time\n"
        "for _ in range(20):\n"
        "    if os.fork() == 0: os.setsid(); break\n"
        "time.sleep(60)"
    )
    ended, after = inside([PYTHON, "-c", scatter], "sleep 0.3; echo fine", limits=LIMITS)
    assert (ended.limit, after.stdout) == ("processes", "fine\n")


def test_a_command_too_quick_to_be_stopped_still_fails_and_stdout_stays_clean(inside):
    (done,) = inside(lambda box: box.run("printf %20s", merge=False), limits=Limits(output=10))
    assert (done.limit, done.stdout) == ("output", " " * 20)
    assert done.returncode != 0
    assert "`limits.output`" in done.stderr


def test_memory_that_is_only_reserved_is_not_counted(inside):
    reserve = "import mmap, time; m = mmap.mmap(-1, 500 << 20); time.sleep(0.3)"
    (done,) = inside([PYTHON, "-c", reserve], limits=LIMITS)
    assert (done.returncode, done.limit) == (0, None)
