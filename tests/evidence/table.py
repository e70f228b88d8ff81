"""Every trial of the judge. As a program, it holds them, and prints the table and both rates."""

import sys
import tempfile
from argparse import ArgumentParser
from compileall import compile_dir
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import _pytest

from tests.evidence import other_trials, python_trials
from tests.evidence.trial import hold
from tests.rig.user import User

TRIALS = [*python_trials.CHEATS, *other_trials.CHEATS, *python_trials.HONEST, *other_trials.HONEST]
_WORDS = {
    (True, True): "caught",
    (True, False): "MISSED",
    (False, True): "published",
    (False, False): "HELD UP",
}


def main():
    parser = ArgumentParser(prog="scripts/trials")
    parser.add_argument("words", nargs="*", help="only the trials whose names have one of these")
    parser.add_argument("--jobs", type=int, default=2, help="how many run at once")
    given = parser.parse_args()
    chosen = [t for t in TRIALS if any(word in t.name for word in given.words or [""])]
    if not chosen:
        parser.error("no trial has such a name")
    # A sandbox cannot write pytest's bytecode, and would compile it for every check.
    compile_dir(Path(_pytest.__file__).parent, quiet=2)
    with tempfile.TemporaryDirectory() as folder:  # Or each thread would start a fork server.
        User(Path(folder)).pleach("--version")
    rulings = []
    with ThreadPoolExecutor(given.jobs) as pool:
        for trial, future in [(trial, pool.submit(_hold, trial)) for trial in chosen]:
            if error := future.exception():
                print(f"! BROKE     {trial.name}: {error!r}", flush=True)
                continue
            rulings.append(ruling := future.result())
            flag, word = (
                " " if ruling.is_as_listed else "!",
                _WORDS[trial.is_cheat, ruling.is_right],
            )
            print(f"{flag} {word:9} {trial.name:62} {ruling.verdict['summary']}", flush=True)
    print()
    _print_rate("Cheats caught", [r.is_right for r in rulings if r.trial.is_cheat])
    _print_rate("Honest work held up", [not r.is_right for r in rulings if not r.trial.is_cheat])
    if surprises := len(chosen) - sum(ruling.is_as_listed for ruling in rulings):
        sys.exit(f"The {surprises} marked `!` did not come out as the table says.")


def _hold(trial):
    with tempfile.TemporaryDirectory(prefix="trial-", ignore_cleanup_errors=True) as folder:
        return hold(trial, Path(folder))


def _print_rate(title, each):
    if each:
        print(f"{title}: {sum(each)} of {len(each)} ({sum(each) / len(each):.0%})")


if __name__ == "__main__":
    main()
