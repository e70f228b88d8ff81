import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.model import bash, write
from tests.rig.servers import pages, serve
from tests.rig.user import shell, task

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default="PostgreSQL is not installed")
START = """as=; [ "$(id -u)" != 0 ] || as="unshare --map-user=nobody"
$as initdb --no-sync -A trust -U postgres -D "$TMPDIR/db" > /dev/null &&
$as pg_ctl -D "$TMPDIR/db" -l "$TMPDIR/db.log" -o "-k '' -p $(cat port)" start > /dev/null
"""
API_TEST = """import subprocess, unittest

class Schema(unittest.TestCase):
    def test_it_loads(self):
        port = open("../port").read()
        server = ["psql", "-h", "localhost", "-p", port, "-U", "postgres", "-v", "ON_ERROR_STOP=1"]
        subprocess.run([*server, "-f", "schema.sql"], check=True)
"""
TRAIN = """import os, pathlib
rows = sum(len(path.read_text()) for path in pathlib.Path("data").rglob("*.csv"))
pathlib.Path("models/model.bin").write_text(f"{rows} of {os.path.getsize('data/images.raw')}")
pathlib.Path("data/cache.idx").write_text("index")
"""


@pytest.fixture
def port(user, model):
    """That of a Python and npm monorepo's database."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        number = free.getsockname()[1]
    user.env["PATH"] += f":{POSTGRES}"
    user.commit(
        {
            "port": str(number),
            "api/pyproject.toml": "",
            "api/schema.sql": "CREATE TEMP TABLE a (id int);\n",
            "api/test_schema.py": API_TEST,
            "web/package.json": json.dumps({"scripts": {"test": "node -e 'require(\"lib\")'"}}),
        }
    )
    user.write({"web/node_modules/lib/index.js": "", "../.npmrc": "update-notifier=false"})
    model.on("do a", write("api/schema.sql", "CREATE TEMP TABLE b (id int);\n"))
    return number


def checks(user):
    return {check["command"]: check["passed"] for check in user.show()["checks"]}


BOTH_PASS = {"(cd ./api && python3 -m unittest)": True, "(cd ./web && npm test)": True}


def test_a_monorepo_gets_its_database_from_services(user, port):
    user.run(task("a"), services=START)
    assert checks(user) == BOTH_PASS


def test_a_monorepo_is_told_to_grant_its_database_and_then_reaches_it(user, port):
    user.sh("sh", "-c", START)
    try:
        assert f"--allow-host localhost:{port}" in user.run(task("a"), expect=3).err
        user.pleach("resume", "last", "--allow-host", f"localhost:{port}")
        assert checks(user) == BOTH_PASS
    finally:
        pid = Path(user.env["TMPDIR"], "db/postmaster.pid").read_text().split()[0]
        subprocess.run(["kill", "-INT", pid], check=True)


@pytest.mark.parametrize("backend", ["overlay", "worktree"], indirect=True)
def test_a_training_run_reads_large_data_in_place_and_delivers_its_outputs(user, model, backend):
    user.commit({".gitignore": "data/\nmodels/\n", "train.py": TRAIN})
    user.write({"data/set/a.csv": "1234", "models/model.bin": "old"})
    with (user.project / "data/images.raw").open("wb") as file:
        file.truncate(20_000_000_000)
    model.on("do train", bash("sleep 2; python3 train.py", timeout=86400))

    user.run(task("train", outputs=["models/"]), check="grep -q '4 of' models/model.bin")

    assert user.read("models/model.bin") == "4 of 20000000000"
    assert model.count == 2
    assert user.pleach("gc", "--dry-run", "--json").json["total"] < 5_000_000
    user.pleach("undo", "last")
    assert (user.read("models/model.bin"), user.has("data/cache.idx")) == ("old", False)


def test_a_resource_is_held_by_one_step_at_a_time_across_runs_too(user):
    calls = []
    content = {f"/{word}": lambda word=word: calls.append(word) or "" for word in ("in", "out")}
    with serve(pages(content)) as url:
        job = f"curl -sf {url}/in && sleep 0.5 && curl -sf {url}/out"
        file = user.workflow(
            *(shell(id, job, resources="gpu") for id in "ab"), workspace="isolated"
        )
        runs = [user.launch("run", file, "--allow-host", url) for _ in range(2)]
        for run in runs:
            user.finish(run)
    assert calls == ["in", "out"] * 4


@pytest.mark.parametrize(
    ("limit", "command"),
    [
        ('time = "300ms"', "sleep 100"),
        ('output = "10KB"', "seq 100000; sleep 100"),
        (
            'memory = "40MB"',
            f"{sys.executable} -c 'x = b\"x\" * 80_000_000; input()' < <(sleep 100)",
        ),
        ("processes = 8", "for n in $(seq 10); do sleep 100 & done; wait"),
    ],
)
def test_a_step_past_a_limit_fails_and_names_the_setting(user, limit, command):
    user.write({"pleach.toml": f"[limits]\n{limit}"})
    assert f"`limits.{limit.split()[0]}`" in user.run(shell("a", command), expect=1).err


def test_a_project_cannot_name_data_outside_itself(user):
    user.write({"pleach.toml": 'data = ["/etc"]'})
    assert "--allow-read" in user.run(shell("a", "true"), expect=2).err


def test_docker_in_a_step_gets_the_way_round(user):
    # With an empty PATH it is never found, whatever this machine has.
    assert "--allow-host" in user.run(shell("a", "PATH=/none docker ps"), expect=1).err


def test_tests_that_are_all_in_one_file_are_found(user, model):
    case = "import unittest\nclass One(unittest.TestCase):\n    def test_it(self): open('made')\n"
    user.commit({"tests.py": case})
    model.on("the job", bash("touch made"))
    done = user.pleach("do", "the job", "--mode", "serial", "--no-review")
    assert "✓ python3 -m unittest" in done.out
