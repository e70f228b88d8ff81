"""Ends whoever takes the sandbox past a limit.

It looks, instead of having the kernel refuse: few users may make a cgroup, and a limit on address
space breaks Node, Go and Java, which reserve far more than they use.
"""

import sys
import time
from collections.abc import Callable, Collection
from threading import Thread

from .process_list import Process, share_of_memory

if sys.platform == "win32":
    from .windows import Processes
else:
    from .processes import Processes

_SECONDS_BETWEEN_LOOKS = 0.1
_PATIENCE = 3
"""After this many looks in a row find too much, the offender is no single family, and all end."""


class Watchdog:
    """Watches what the sandbox's processes use, and ends those that pass a limit."""

    def __init__(self, watched: Processes, /, processes: int, memory: int, output: int) -> None:
        self.most = {"processes": processes, "memory": memory, "output": output}
        self.breaches: dict[int, str] = {}
        """The limit that ended each family, until the host is told."""
        self._watched = watched
        Thread(target=self._watch, daemon=True).start()

    def end_over_limit(self, limit: str, sessions: Collection[int]) -> None:
        self.breaches |= dict.fromkeys(sessions, limit)
        self._watched.end(sessions)

    def _watch(self) -> None:
        strikes, cost = 0, 0.0
        while True:
            # Looking is dear when there is much to see, and should not take a core.
            time.sleep(min(max(_SECONDS_BETWEEN_LOOKS, 20 * cost), 1))
            began = time.thread_time()
            families = self._watched.families()
            limit, offenders = self._judge(families)
            cost = 0 if offenders else time.thread_time() - began
            strikes = strikes + 1 if offenders else 0
            if strikes >= _PATIENCE:
                self.breaches |= dict.fromkeys(families, limit)
                self._watched.end()
            elif offenders:
                self.end_over_limit(limit, offenders)

    def _judge(self, families: dict[int, list[Process]]) -> tuple[str, set[int]]:
        def heaviest(limit: str, weigh: Callable[[Process], int]) -> set[int]:
            """The fewest families without which the rest is within the limit."""
            weights = {session: sum(map(weigh, members)) for session, members in families.items()}
            excess, chosen = sum(weights.values()) - self.most[limit], set()
            for session in sorted(weights, key=weights.__getitem__, reverse=True):
                if excess > 0:
                    chosen.add(session)
                    excess -= weights[session]
            return chosen

        if offenders := heaviest("processes", lambda process: process.threads):
            return "processes", offenders
        suspects = heaviest("memory", lambda process: process.resident)
        return "memory", suspects and heaviest("memory", share_of_memory)
