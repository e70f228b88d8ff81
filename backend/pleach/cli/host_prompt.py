"""Asks in the terminal whether a run's steps may reach a host."""

import json
import os
import select
import sys
from contextlib import suppress

import msgspec

from pleach.cli.console import console
from pleach.cli.streams import stream_of
from pleach.cli.terminal import print_problem, say
from pleach.engine.events import HostDecision
from pleach.reports.host_answers import host_questions
from pleach.reports.schema import HostQuestion
from pleach.runs.commands import AnswerHost
from pleach.store.run import Run
from pleach.text.formats import asks_for

_PROMPT = "Allow it? [o]nce, for this [p]roject, [a]lways, [n]o, or Enter to decide later: "
_WORDS: dict[str, HostDecision] = {
    **dict.fromkeys(("o", "once", "y", "yes"), "once"),
    **dict.fromkeys(("p", "project"), "project"),
    **dict.fromkeys(("a", "always"), "always"),
    **dict.fromkeys(("n", "no", "refuse"), "refuse"),
}


def has_terminal() -> bool:
    return sys.platform != "win32" and sys.stdin.isatty() and console().is_terminal


class HostPrompt:
    """Puts a run's questions one at a time, both while the run goes on and once it has stopped."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._shown: HostQuestion | None = None
        self._sent: tuple[int, AnswerHost] | None = None
        """An answer that is in the run's inbox, with its id there."""
        self._put_off: set[str] = set()

    @property
    def question(self) -> HostQuestion | None:
        due = (each for each in host_questions(self._run) if each.host not in self._put_off)
        question = next(due, None)
        return question if question and has_terminal() and _is_in_the_foreground() else None

    def attend(self) -> None:
        """Shows the question and sends on a typed answer, without blocking the run."""
        inbox = self._run.store.inbox
        if self._sent and (reply := inbox.answer_to(self._sent[0])):
            self._take_back()
            if "cause" in (said := json.loads(reply)):
                print_problem("error", said["cause"], said["hint"])
        if not self._sent and (command := self._answer(wait=False)):
            self._sent = inbox.send(self._run.id, msgspec.json.encode(command).decode()), command

    def last_answer(self) -> AnswerHost | None:
        """Once the run has stopped: an answer that it has not taken, or else the next one."""
        command = self._take_back()
        if command and any(each.host == command.host for each in host_questions(self._run)):
            return command
        while self._run.state.status == "waiting" and self.question:
            if command := self._answer(wait=True):
                return command
        self._show(None)
        return None

    def _answer(self, wait: bool) -> AnswerHost | None:
        self._show(question := self.question)
        if not question or not (wait or select.select([sys.stdin], [], [], 0)[0]):
            return None
        self._shown, said = None, _read_line().lower()
        if not said:
            self._put_off.add(question.host)
        return AnswerHost(question.host, _WORDS[said]) if said in _WORDS else None

    def _show(self, question: HostQuestion | None) -> None:
        if question == self._shown:
            return
        if self._shown:  # It was answered elsewhere, or no longer matters.
            say()
        self._shown = question
        if question and sys.platform != "win32":
            import termios

            # What was typed before this question could be seen is no answer to it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            asked = asks_for(question.node, question.host, question.port)
            say(("\n? ", "bold yellow"), (asked, "bold"))
            print(_PROMPT, end="", file=stream_of(stderr=False), flush=True)

    def _take_back(self) -> AnswerHost | None:
        sent, self._sent = self._sent, None
        if sent:
            self._run.store.inbox.withdraw(sent[0])
        return sent and sent[1]


def _is_in_the_foreground() -> bool:
    """A shell's background job is stopped if it reads its terminal."""
    if sys.platform != "win32":
        with suppress(OSError):  # It is not the controlling terminal, and has no background.
            return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return True


def _read_line() -> str:
    """Not through `sys.stdin`, whose buffer could keep a second line for the next question."""
    with suppress(OSError, KeyboardInterrupt):
        return os.read(sys.stdin.fileno(), 4096).decode(errors="replace").strip()
    return ""
