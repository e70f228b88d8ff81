"""What a user's Python code writes in the project has a diff and an undo."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pygit2
import pytest

import pleach
from pleach.errors import NeedsPerson
from pleach.projects.handle import ProjectHandle
from pleach.reports.diffs import patch
from pleach.runs.undo import undo
from pleach.testing import ScriptedModel, call, in_memory


@dataclass(frozen=True)
class State:
    pass


def run(*functions, in_turn=True):
    graph = pleach.Graph(State)
    for function in functions:
        graph.node(function)
    for first, second in zip(functions, functions[1:] if in_turn else (), strict=False):
        graph.edge(first, second)
    return graph.run()


def undo_last(asks=False):
    """Gives the diff that the run had."""
    handle = ProjectHandle(Path.cwd())
    with handle.store.own(handle.find("last")) as last:
        diff = patch(handle, last).decode()
        if asks:
            with pytest.raises(NeedsPerson, match="whether the run or you"):
                undo(handle, last, yes=False)
        undo(handle, last, yes=asks)
    return diff


@pytest.fixture
def files(stranger):
    stranger.write({"notes": "notes\n", "dir/deep/a": "a\n", "b": "b\n", "mine": "old\n"})
    return lambda: {p: found for p, found in stranger.everything().items() if ".git/" not in p}


def test_every_kind_of_write_is_undone_though_the_step_fails(files):
    Path("link").symlink_to("b")
    Path("empty").mkdir()
    shutil.copytree("dir", "doomed")
    with closing(sqlite3.connect("app.db")) as database:
        database.execute("create table t (n)")
    before = files()

    def wreck():
        Path("link").write_text("through a link\n")
        os.link("notes", "twin")
        Path("twin").write_text("by another name\n")
        os.remove("notes")
        os.rename("dir", "moved")
        Path("moved/deep/a").write_text("after a move\n")
        shutil.rmtree("doomed")
        os.rmdir("empty")
        os.makedirs("new/inner")
        os.symlink("b", "new/link")
        os.chmod("mine", 0o600)
        os.truncate("mine", 1)
        with closing(sqlite3.connect("app.db")) as database, database:
            database.execute("insert into t values (1)")
        raise ValueError

    assert run(wreck).status == "failed"

    diff = undo_last(asks=True)
    assert {"-notes", "+through a link", "+after a move"} <= {*diff.splitlines()}
    assert files() == before


def test_a_step_that_changes_nothing_leaves_nothing_and_others_edits_are_not_its(files, stranger):
    ready, edited = threading.Event(), threading.Event()

    def edit():
        ready.wait()
        Path("mine").write_text("edited\n")
        edited.set()

    def look():
        Path("notes").open("a").close()
        Path("b").write_text("b\n")
        Path("__pycache__").mkdir()
        Path("__pycache__/x.pyc").touch()
        (stranger.home / "outside").touch()
        ready.set()
        edited.wait()

    threading.Thread(target=edit, daemon=True).start()
    run(look).raise_for_status()

    with pytest.raises(pleach.PleachError, match="no recorded change"):
        undo_last()
    kept = {path.name for path in stranger.pleach_home.rglob("*")}
    assert kept.isdisjoint({"notes", "b", "mine"})


def test_steps_side_by_side_threads_and_files_left_open_are_undone(files):
    before, both, left_open = files(), threading.Barrier(2), []

    def append(text):
        for _ in range(2):
            with open("notes", "a") as notes:
                notes.write(text)
            both.wait(60)

    def one():
        append("one\n")

    async def two():
        await asyncio.to_thread(append, "two\n")

    run(one, two, in_turn=False).raise_for_status()
    assert undo_last().count("+one") == 2

    with ThreadPoolExecutor(1) as pool:

        def first():
            pool.submit(Path("b").write_text, "first\n").result()
            left_open.append(open("notes", "a", 1))  # noqa: SIM115

        def second():
            pool.submit(os.remove, "mine").result()
            left_open[0].write("later\n")

        run(first, second).raise_for_status()
    left_open[0].close()
    assert "+later" in undo_last()
    assert files() == before


def test_what_programs_and_native_code_write_is_undone(files):
    before = files()

    def program():
        Path("notes").write_text("python\n")
        subprocess.run("echo shell >> notes; echo shell >> b; rm -r dir", shell=True, check=True)
        with open("b", "a") as file:
            file.write("python\n")

    def native():
        pygit2.Index("index").write()

    run(program, native).raise_for_status()

    assert Path("index").exists()
    assert undo_last(asks=True).count("+shell") == 2
    assert files() == before


@pytest.mark.parametrize("name", ["app.db", "excluded/app.db", "credentials"])
def test_an_open_database_keeps_its_locks(files, stranger, name):
    stranger.write({"pleach.toml": 'exclude = ["excluded"]', "excluded/a": ""})
    with closing(sqlite3.connect(name, isolation_level=None, check_same_thread=False)) as database:
        database.executescript("create table t (n); begin immediate")

        def write():
            subprocess.run(["true"], check=True)
            database.executescript("insert into t values (1); begin immediate")

        def probe():
            code = f"import sqlite3; sqlite3.connect({name!r}, 0).execute('begin immediate')"
            said = subprocess.run([sys.executable, "-IS", "-c", code], capture_output=True)
            assert b"database is locked" in said.stderr

        for function in (probe, write):
            run(function).raise_for_status()
            probe()


def test_undo_never_puts_an_old_log_beside_a_newer_database(files, stranger):
    stranger.write({".gitignore": "app.db*\n"})
    with closing(sqlite3.connect("app.db", isolation_level=None)) as database:
        database.executescript("pragma journal_mode = wal; create table t (n)")

        def write():
            with closing(sqlite3.connect("app.db")) as own, own:
                own.execute("insert into t values ('step')")
            os.remove("notes")

        run(write).raise_for_status()
        database.execute("insert into t values ('mine')")

    undo_last(asks=True)

    assert Path("notes").exists()
    with closing(sqlite3.connect("app.db")) as database:
        assert ("mine",) in database.execute("select n from t").fetchall()


def test_a_forked_worker_has_an_undo_for_its_own_runs(files):
    code = """
import dataclasses, os, pleach
graph = pleach.Graph(dataclasses.make_dataclass("State", [], frozen=True))
@graph.node
def remove():
    if os.getpid() != parent:
        os.remove("notes")
parent = os.getpid()
graph.run()
os.wait() if os.fork() else graph.run().raise_for_status()
"""
    subprocess.run([sys.executable, "-c", code], check=True)

    assert "-notes" in undo_last()


def test_a_tools_write_is_undone_with_the_store_in_memory(files):
    def remove(name: str) -> None:
        os.remove(name)

    with in_memory():
        model = ScriptedModel(call("remove", name="notes"), "Done.")
        pleach.Agent(model, "Tidy.", tools=[remove]).run().raise_for_status()
        assert "-notes" in undo_last()
    assert Path("notes").read_text() == "notes\n"


def test_a_home_folder_is_never_copied(stranger, monkeypatch):
    stranger.write({"notes": "notes\n", "untouched": ""}, root=stranger.home)
    monkeypatch.chdir(stranger.home)

    def tidy():
        subprocess.run(["true"], check=True)
        os.remove("notes")

    run(tidy).raise_for_status()

    assert not [*stranger.pleach_home.rglob("untouched")]
    undo_last()
    assert Path("notes").read_text() == "notes\n"
