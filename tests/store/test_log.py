import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from pleach.engine.events import Policy, RunCreated, RunStopped, Steered
from pleach.errors import InputError
from pleach.store.blobs import write_whole
from pleach.store.database import MIGRATIONS, connect
from pleach.store.log import Store
from pleach.store.run import Run
from pleach.store.transcripts import Transcript

CREATED = RunCreated("", Policy(jobs=1, isolated=True, publish="none"))


def test_a_run_is_running_only_while_someone_owns_it(tmp_path):
    store = Store(tmp_path)
    with store.create(CREATED) as run:
        assert Run(Store(tmp_path), run.id).status() == "running"
    assert Run(store, run.id).status() == "interrupted"
    with store.own(run.id) as again:
        again.append(RunStopped("finished"))
    assert run.status() == "finished"


def test_a_run_is_found_by_a_unique_prefix_or_as_the_last(tmp_path):
    store, ids = Store(tmp_path), []
    for _ in range(17):
        with store.create(CREATED) as run:
            ids.append(run.id)
    assert (store.find("last"), store.find(ids[3][:7])) == (ids[-1], ids[3])
    shared = next(id[0] for id in ids if sum(other[0] == id[0] for other in ids) > 1)
    with pytest.raises(InputError, match="could mean"):
        store.find(shared)


def test_the_log_refuses_edits_and_events_of_no_run(tmp_path):
    with Store(tmp_path).create(CREATED), closing(connect(tmp_path / "log.db")) as database:
        for statement in ("UPDATE events SET seq = 9", "INSERT INTO events VALUES ('x', 1, 0, '')"):
            with pytest.raises(sqlite3.IntegrityError):
                database.execute(statement)
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_migration_applies_wholly_or_not_at_all_and_keeps_the_runs(tmp_path):
    with Store(tmp_path).create(CREATED) as run:
        pass
    path, later = tmp_path / "log.db", tmp_path / "later.sql"
    later.write_text("ALTER TABLE runs ADD note TEXT; NOT SQL")
    with pytest.raises(sqlite3.Error):
        connect(path, [*MIGRATIONS, later])
    assert Store(tmp_path).run_ids() == [run.id]

    later.write_text("ALTER TABLE runs ADD note TEXT")
    with closing(connect(path, [*MIGRATIONS, later])) as database:
        assert database.execute("SELECT id, note FROM runs").fetchall() == [(run.id, None)]
    with pytest.raises(InputError, match="newer Pleach"):
        Store(tmp_path)


@pytest.mark.parametrize("value", [{"name": "odd\udcff"}, "x" * 100_000], ids=["small", "large"])
def test_a_blob_comes_back_as_it_was_put(tmp_path, value):
    id = Store(tmp_path).blobs.put(value)
    assert Store(tmp_path).blobs.get(id) == value


def test_a_transcript_survives_a_write_that_was_cut_short(tmp_path):
    transcript = Transcript(tmp_path / "node.jsonl", redact=str)
    transcript.append({"n": 1})
    with (tmp_path / "node.jsonl").open("a") as file:
        file.write('{"n": 2, "cut')
    assert transcript.read() == [{"n": 1}]
    transcript.append({"n": 3})
    assert transcript.read() == [{"n": 1}, {"n": 3}]


def test_a_group_is_seen_and_told_only_once_all_of_it_is_safe(tmp_path):
    other, told = Store(tmp_path), []
    with Store(tmp_path).create(CREATED) as run:
        run.listeners.append(lambda record: told.append(len(other.records(run.id))))
        with run.grouped():
            message = run.store.blobs.put("hello")
            run.append(Steered("a", message))
            run.append(RunStopped("finished"))
            assert (run.state.status, run.store.blobs.get(message)) == ("finished", "hello")
            assert (len(other.records(run.id)), told) == (1, [])
    assert (told, other.blobs.get(message)) == ([3, 3], "hello")


def test_a_group_that_cannot_be_written_is_forgotten_and_leaves_no_gap(tmp_path):
    def append_both(run):
        with run.grouped():
            run.append(Steered("a", run.store.blobs.put("hello")))
            run.append(RunStopped("finished"))

    with Store(tmp_path).create(CREATED) as run, closing(connect(tmp_path / "log.db")) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON events WHEN new.seq = 3 "
            "BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
        )
        with pytest.raises(sqlite3.Error, match="disk is full"):
            append_both(run)
        assert (run.state.status, run.state.messages) == ("running", {})
        run.append(RunStopped("interrupted"))
        assert [record.seq for record in run.store.records(run.id)] == [1, 2]


def test_two_threads_can_write_one_file_at_once(tmp_path, monkeypatch):
    both_have_written, file, contents = Barrier(2), tmp_path / "file", (b"short", b"the longer one")
    monkeypatch.setattr(os, "fsync", lambda _: both_have_written.wait(60))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(write_whole, (file, file), contents))
    assert file.read_bytes() in contents
    assert list(tmp_path.iterdir()) == [file]
