"""Asks, in a terminal, whether an outside agent may hold the user's real sign-in."""

import sys

from pleach.cli.terminal import ask, print_problem
from pleach.errors import SignInNotShared
from pleach.extras.setup.agents import share_sign_in


def agrees(need: SignInNotShared) -> bool:
    """Asks, and remembers a yes or a no. False if nobody is there."""
    if need.declined or not (sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    print_problem("question", need.cause, "", need.detail)
    letter = ask("Share it from now on? [y]es, [n]o, or Enter to decide later: ").lower()[:1]
    if letter in ("y", "n"):
        share_sign_in(need.agent, letter == "y")
    return letter == "y"
