"""A person at a real terminal, or a script on pipes."""

import os
import select
import subprocess
import termios

import pytest


class Terminal:
    def __init__(self, command):
        self.screen, self.device = os.openpty()
        termios.tcsetwinsize(self.screen, (30, 100))
        self.modes = termios.tcgetattr(self.screen)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        self.process = subprocess.Popen(**command, **streams, start_new_session=True)
        self._shown = b""

    def type(self, keys, until):
        """What is shown up to the expected text."""
        os.write(self.screen, keys.encode())
        while until.encode() not in self._shown:
            assert select.select([self.screen], [], [], 60)[0], self._shown
            self._shown += os.read(self.screen, 4096)
        before, _, self._shown = self._shown.partition(until.encode())
        return before.decode()


@pytest.fixture
def terminal(host, stranger):
    stranger.env["TERM"] = "a-terminal-that-nobody-knows"
    terminal = Terminal(host())
    try:
        terminal.type("", until="(pleach) ")
        yield terminal
    finally:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.screen)
        os.close(terminal.device)


def test_a_shell_gets_a_terminal_of_its_own_and_the_users_is_left_as_it_was(terminal):
    terminal.type("echo $TERM ${NO_COLOR-colour}\n", until="xterm-256color colour")
    terminal.type("stty size\n", until="30 100")
    termios.tcsetwinsize(terminal.screen, (40, 120))
    terminal.type("until stty size | grep ^40; do sleep 0.02; done\n", until="40 120")
    terminal.type("stty rows 7 intr ^G; stty size\n", until="7 120")
    assert termios.tcgetwinsize(terminal.screen) == (40, 120)

    terminal.type("exit 5\n", until="exit")

    assert terminal.process.wait(60) == 5
    assert termios.tcgetattr(terminal.screen) == terminal.modes


def test_jobs_can_be_stopped_continued_and_interrupted(terminal):
    terminal.type("sh -c 'echo $((6 * 7)); exec tr a b'\n", until="42")
    terminal.type("\x1a", until="Stopped")
    terminal.type("", until="(pleach) ")
    terminal.type("fg\n", until="tr a b")
    terminal.type("xaaax\n", until="xbbbx")
    terminal.type("\x03", until="(pleach) ")
    assert "status 130" in terminal.type("echo status $? $((7 * 8))\n", until=" 56")


def test_a_script_on_pipes_runs_and_its_streams_stay_apart(host, enabled):
    script = b"echo out; echo err >&2; test -t 0 || exit 3\n"
    done = subprocess.run(**host(enabled=enabled), input=script, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (3, b"out\n", b"err\n")


def test_every_byte_passes_through_from_a_file(host, tmp_path):
    data = bytes(range(256)) * 4000
    (tmp_path / "data").write_bytes(data)
    with (tmp_path / "data").open() as file:
        assert subprocess.run(**host("cat"), stdin=file, capture_output=True).stdout == data


@pytest.mark.parametrize(("argv", "status"), [(["nothing"], 127), (["sh", "-c", "kill $$"], 143)])
def test_a_failure_has_the_status_that_a_shell_would_give_it(host, argv, status):
    assert subprocess.run(**host(*argv), input=b"", capture_output=True).returncode == status
