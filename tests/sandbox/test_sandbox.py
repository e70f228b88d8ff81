"""Real bubblewrap, against files and loopback servers that each test sets up."""

import asyncio
import socket
import ssl

import pytest
import trustme

from pleach_sandbox import FileError, Sandbox, Workdir
from pleach_sandbox.grants import Grants, policy_for
from tests.rig.servers import pages, serve

THROUGH_THE_PROXY = "curl -sS --noproxy ''"


@pytest.fixture
def inside(stranger, tmp_path):
    """Runs commands, or functions of the sandbox, one after another in one sandbox."""

    def inside(*steps, contacts=None, **grants):
        policy = policy_for(Grants(**grants), stranger.env, stranger.project, stranger.pleach_home)
        note = (contacts if contacts is not None else []).append

        async def run():
            opened = Sandbox.open(policy, Workdir(stranger.project), tmp_path, lambda *c: note(c))
            async with opened as box:
                return [await (step(box) if callable(step) else box.run(step)) for step in steps]

        return asyncio.run(run())

    return inside


def test_a_command_returns_when_its_shell_does_and_the_background_job_lives_on(inside):
    started, later = inside(
        "(while :; do echo noise; touch alive; sleep 0.01; done) & echo started",
        "rm -f alive; until test -e alive; do sleep 0.01; done; cat; git --paginate --version",
    )
    assert "started" in started.stdout
    assert later.stdout.startswith("git version")


def test_a_time_out_ends_the_command_and_keeps_its_output_and_the_sandbox(inside):
    slow, after = inside(lambda box: box.run("echo so far; sleep 600", timeout=1), "echo fine")
    assert (slow.timed_out, slow.stdout, after.stdout) == (True, "so far\n", "fine\n")


def test_long_output_keeps_its_head_and_tail_and_the_whole_is_in_a_file(inside):
    long, whole = inside("seq 200000", "wc -l < /tmp/output-*.log")
    assert len(long.stdout) < 31_000
    assert long.stdout.startswith("1\n2\n")
    assert long.stdout.endswith("\n200000\n")
    assert whole.stdout == "200000\n"


def test_a_command_cannot_end_the_helper(inside):
    assert inside("kill -9 $PPID; kill -INT $PPID", "echo fine")[1].stdout == "fine\n"


def test_a_pipe_is_refused_as_a_file_instead_of_blocking(inside):
    with pytest.raises(FileError, match="Not a regular file"):
        inside("mkfifo pipe", lambda box: box.read("pipe"))


def test_the_hosts_temporary_files_and_sockets_do_not_exist_inside(inside, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.chdir(tmp_path)  # A socket's path may be only about 100 bytes long.
    with socket.socket(socket.AF_UNIX) as listening:
        listening.bind("socket")
        (listed,) = inside(f"ls {tmp_path}")
    assert listed.stdout == "home\n"


def test_the_store_stays_hidden_inside_a_folder_that_is_granted(inside, stranger):
    stranger.write({"secret": "", "../other": ""}, stranger.pleach_home)
    (found,) = inside("find ~/.local -type f", allow_read=[str(stranger.home / ".local")])
    assert found.stdout == f"{stranger.home}/.local/share/other\n"


def test_this_machine_is_out_of_reach_directly_and_through_the_proxy(inside):
    requests, contacts = [], []
    with serve(pages({"/": "served"}, requests)) as url:
        port = int(url.rpartition(":")[2])
        direct, proxied, named = inside(
            f"curl -sS {url}",
            f"{THROUGH_THE_PROXY} {url}",
            f"{THROUGH_THE_PROXY} --proxytunnel localhost:{port}",
            contacts=contacts,
        )
    assert direct.returncode == 7
    assert f"--allow-host 127.0.0.1:{port}" in proxied.stdout
    assert "403" in named.stdout
    assert (requests, contacts) == ([], [("127.0.0.1", port, False), ("localhost", port, False)])


@pytest.mark.parametrize(("network", "reached"), [("public", 2), ("allow-list", 2), ("off", 0)])
def test_a_granted_port_is_forwarded_and_proxied_unless_the_network_is_off(
    inside, network, reached
):
    with serve(pages({"/?q=1": "served"})) as url:
        fetches = f"curl -sS '{url}/?q=1'", f"{THROUGH_THE_PROXY} '{url}/?q=1'"
        results = inside(*fetches, network=network, allow_host=[url])
    assert [result.stdout for result in results].count("served") == reached


def test_https_is_tunnelled_and_trusts_the_users_certificates(inside, stranger):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(stranger.home / "company.pem")
    stranger.env["CURL_CA_BUNDLE"] = str(stranger.home / "company.pem")
    with serve(pages({"/": "served"}), tls=tls) as url:
        assert inside(f"{THROUGH_THE_PROXY} {url}", allow_host=[url])[0].stdout == "served"


def test_the_users_upstream_proxy_is_used_and_its_login_stays_outside(
    inside, stranger, monkeypatch
):
    async def unknown_here(_):
        return []

    # The name server is a remote service, and behind a company's proxy it knows no outside name.
    monkeypatch.setattr("pleach_sandbox.proxy._resolve", unknown_here)
    requests = []
    with serve(pages({"http://packages.example:80/x": "relayed"}, requests)) as url:
        stranger.env["http_proxy"] = url.replace("//", "//me:hush@")
        fetched, env = inside("curl -sS http://packages.example/x", "env")
    assert fetched.stdout == "relayed"
    assert requests[0][1]["Proxy-Authorization"] == "Basic bWU6aHVzaA=="
    assert "hush" not in env.stdout
