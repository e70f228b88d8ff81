"""Secrets that were not in the project when the run began: made by a step, or typed in a flag."""

import zipfile

import pytest

from pleach.settings.secret_values import has_a_key
from tests.rig.model import bash, call
from tests.rig.user import shell, task

KEY = "q7Zr2LmX9vTb4KdW8sYh3NcP"
MAKE = f"echo API_KEY=$(echo {KEY[::-1]} | rev)"


@pytest.mark.parametrize("backend", ["overlay", "worktree"])
def test_a_secret_that_a_step_makes_is_masked_from_then_on(user, model, backend):
    user.env["PLEACH_WORKSPACE_BACKEND"] = backend
    user.commit({".gitignore": ".env\n"})
    sample = "echo SESSION_SECRET=sample-4f9a2c7e1b > .env.example; cp .env.example .env"
    model.on("do make", bash(f"{sample}; {MAKE} >> .env; cat .env"), call("read", path=".env"))
    other = shell("other", f"mkdir api; {MAKE} | tr q Q | tee api/.env")

    user.run(task("make"), other, shell("copy", "cp .env app.cfg", "make"), expect=3)

    for request in model.requests["do make"][1:]:
        assert "SESSION_SECRET=sample-4f9a2c7e1b\nAPI_KEY=REDACTED_" in request.last
    shown = user.show()
    assert shown["nodes"]["other"]["output"]["stdout"].startswith("API_KEY=REDACTED_")
    # Each of these is a new process, which finds the values again in the steps' files.
    assert "`app.cfg` holds a secret from `.env`" in user.pleach("resume", "last", expect=3).err
    assert "+API_KEY=REDACTED_" in user.pleach("diff", "last").out
    user.pleach("bundle", "last", "--with-ignored", "-o", bundle := user.home / "run.zip")
    with zipfile.ZipFile(bundle) as archive:
        assert not any(KEY[1:].encode() in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize(
    "flag", [f"--check=./smoke {KEY}", "--agent=acp:own --api-key Zx81Kq0pLm4Tn7Vb2Wc5"]
)
def test_a_key_in_a_flag_is_refused_before_it_is_shown_or_stored(user, flag):
    user.write({".env": f"API_KEY={KEY}"})
    said = user.run(shell("job", "true"), flags=[flag], expect=2).text
    assert "holds a secret" in said
    assert flag[-16:] not in said
    assert user.pleach("runs", "--json").json == []


@pytest.mark.parametrize(
    ("command", "has_one"),
    [
        (f"STRIPE_KEY={KEY} pytest -q", True),
        (f"./smoke --token '{KEY}' --fast", True),
        (f'curl -H "Authorization: Bearer {KEY}" localhost', True),
        (f"DATABASE_URL=postgres://shop:{KEY}@db/shop make test", True),
        ("SECRET_KEY=test123 DATABASE_URL=postgres://shop:shop@localhost/shop pytest", False),
        ("git diff --exit-code 3f786850e387550fdab836ed7e6dc881de23001b", False),
        ('pytest -k test_api_key_v2 --token "$TOKEN"', False),
    ],
)
def test_only_a_real_key_in_a_command_counts(command, has_one):
    assert has_a_key(command) == has_one
