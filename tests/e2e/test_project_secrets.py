import zipfile
import zlib

import pytest

from pleach.settings.masks import MASK
from tests.rig.model import PLANNER, REVIEW, bash, call, plan, say, write
from tests.rig.user import User, node, shell, task

KEY, PASSWORD, TOKEN = "q7Zr2LmX9vTb4KdW8sYh3NcP", "p@ss'w$rd-1", "0a1b-2c3d-npm"
ENV = (
    f'DEBUG=1\r\nexport API_KEY={KEY}\r\nPASS="{PASSWORD}"\r\nSALT=shared-salt-9\r\nPGPASS=test\r\n'
)
NPMRC = f"//npm.test/:_authToken={TOKEN}\n"


@pytest.fixture
def owner(user):
    """A user with an ignored `.env`, and deep down an untracked `.npmrc` in UTF-16."""
    user.commit({".gitignore": ".env\n", ".env.example": "SALT=shared-salt-9\n"})
    user.write({".env": f"\ufeff{ENV}", "apps/web/.npmrc": NPMRC.encode("utf-16")})
    return user


def leaks(*texts):
    whole = b"".join(text if isinstance(text, bytes) else str(text).encode() for text in texts)
    return [each for each in (KEY, PASSWORD, TOKEN) if each.encode() in whole.replace(b"\0", b"")]


def stored(user):
    """All but the copies of the project's own files."""
    copies = {"layers", "objects.git", "pool", "scratch", "journal"}
    files = (path for path in user.pleach_home.rglob("*") if copies.isdisjoint(path.parts))
    return [path.read_bytes() for path in files if path.is_file()]


def mask_in(text, name):
    return MASK.search(text.partition(name)[2])[0]


def test_an_agent_sees_masks_and_what_it_writes_back_stays_real(owner, model):
    seen = {}

    def rewrite(request):
        seen["env"] = request.last
        return write(".env", request.last + "\nADDED=1\n")

    def edit(_):
        line = f'PASS="{mask_in(seen["env"], "PASS")}"'
        return call("edit", path="./.env", old=line, new=f"# The database's.\n{line}")

    def by_shell(_):
        return bash(f"echo COPY={mask_in(seen['env'], 'API_KEY')} >> .env")

    def other_file(request):
        return write("apps/web/.npmrc", f"{request.last}\nfund=false\n")

    model.on("the job", call("read", path=".env"), rewrite, edit, by_shell)
    model.on("the job", call("read", path="apps/web/.npmrc"), other_file)
    model.on("the job", bash("cat .env apps/web/.npmrc; head -c 45 .env; base64 .env"))
    owner.write({"AGENTS.md": f"Call it with {KEY}.", "../note.txt": f"password {PASSWORD}"})
    flags = ("--attach", owner.home / "note.txt", "--check", "cat .env", "--with-ignored")

    done = owner.pleach("do", f"the job, with {KEY}", "--mode", "serial", *flags)

    shown = 'DEBUG=1\nexport API_KEY=*\nPASS="*"\nSALT=shared-salt-9\nPGPASS=test'
    assert MASK.sub("*", seen["env"]) == shown
    assert (owner.project / ".env").read_text("utf-8-sig").splitlines() == [
        *ENV.replace("\nPASS", "\n# The database's.\nPASS").splitlines(),
        *("ADDED=1", f"COPY={KEY}"),
    ]
    assert leaks((owner.project / "apps/web/.npmrc").read_bytes()) == [TOKEN]
    diff = owner.pleach("diff", "last").out
    assert "apps/web/.npmrc" in diff
    assert leaks(model.requests, done.text, diff, *stored(owner)) == []
    assert KEY[:15] not in str(model.requests)


@pytest.mark.parametrize(
    ("copy", "said"),
    [
        (lambda _: bash("grep API_KEY .env > app.cfg"), "`app.cfg` holds a secret from `.env`"),
        (lambda request: write("app.cfg", request.last), "`app.cfg` holds the mask of a secret"),
    ],
)
def test_a_secret_or_its_mask_in_a_tracked_file_holds_publication(owner, model, copy, said):
    model.on(PLANNER, bash("cat .env"), plan(task("a")))
    model.on("do a", bash("echo test shared-salt-9 > harmless; cat .env"), copy)
    model.on(REVIEW, say("Good."))

    held = owner.pleach("do", "the job", expect=3)

    assert (said in held.err, "harmless" in held.err, owner.has("app.cfg")) == (True, False, False)
    diff = owner.pleach("diff", "last").out
    assert "API_KEY=REDACTED_" in diff
    assert "API_KEY=REDACTED_" in model.requests[REVIEW][0].first
    assert leaks(model.requests, diff, *stored(owner)) == []


@pytest.mark.parametrize("flag", ["--allow-read=../vault", "--no-sandbox"])
def test_a_secret_behind_a_link_that_steps_can_follow_is_masked(owner, model, flag):
    owner.write({"../vault/values": "MAIL_PASSWORD=behind-a-link-7"})
    (owner.project / ".env.local").symlink_to("../vault/values")
    model.on("do look", bash("cat .env.local"))

    owner.run(task("look"), flags=[flag])

    assert "MAIL_PASSWORD=REDACTED_" in model.requests["do look"][-1].last


def test_masks_mean_the_same_after_the_user_has_changed_the_file_and_resumed(owner, model):
    def write_back(request):
        return write(".env", f"OLD={mask_in(request.first, 'API_KEY')}\n")

    model.on("do after", write_back, bash("cat .env"))
    look, gate = shell("look", "cat .env"), node("gate", "human", "look", prompt="Go on?")
    check = f"grep -q OLD={KEY[:11]} .env"
    owner.run(look, gate, task("after", "look", "gate", check=check, final=False), expect=3)
    owner.write({".env": "API_KEY=the-one-that-replaced-it-1\n"})

    owner.pleach("resume", "last", "--answer", "approve")

    first, *_, last = model.requests["do after"]
    assert mask_in(last.last, "OLD") == mask_in(first.first, "API_KEY")
    assert leaks(model.requests, *stored(owner)) == []


def test_a_command_gets_the_real_output_of_another_but_not_what_a_model_quotes(owner, model):
    model.fallback = lambda request: say(f"It is {mask_in(request.first, 'API_KEY')}.")
    owner.run(
        shell("get", "cat .env", updates={"kept": "<self.stdout>"}),
        shell("copy", "cat > ../project/.git-copy", "get", stdin="<state.kept>"),
        node("ask", "agent", "copy", prompt="What is in <get.stdout>?"),
        shell("post", "echo <ask.text> > report; cmp - .env", "ask", stdin="<get.stdout>"),
        workspace="shared",
        state={"kept": {"default": ""}},
    )

    assert (owner.project / ".git-copy").read_bytes() == (owner.project / ".env").read_bytes()
    assert MASK.sub("*", owner.read("report")) == "It is *.\n"
    assert leaks(model.requests, *stored(owner)) == []


def test_a_command_fails_rather_than_get_the_mask_of_a_secret_that_has_gone(owner):
    gate = node("gate", "human", "get", prompt="Go on?")
    use = shell("use", "cat > used", "gate", stdin="<get.stdout>")
    owner.run(shell("get", "cat .env"), gate, use, workspace="shared", expect=3)
    owner.write({".env": ""})

    failed = owner.pleach("resume", "last", "--answer", "approve", expect=1)

    assert "a secret that the project's files no longer have" in failed.err
    assert not owner.has("used")


def test_the_diff_of_a_run_in_the_folder_itself_masks_what_the_run_removed(user):
    user.write({".env": ENV})
    user.run(shell("a", "rm .env"), workspace="shared")
    diff = user.pleach("diff", "last").out
    assert ("-export API_KEY=REDACTED_" in diff, leaks(diff)) == (True, [])


def test_a_bundle_holds_masks_which_the_project_that_takes_it_fills_in(owner, tmp_path):
    step = shell("edit", f"echo MORE=1 >> .env; : {KEY}")
    owner.run(step, shell("spill", "cat .env > debug.txt", "edit"), flags=["--publish", "none"])
    owner.pleach("bundle", "last", "--with-ignored", "-o", file := tmp_path / "run.pleach")

    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    unpacked = [zlib.decompress(x) if n.startswith("objects/") else x for n, x in parts.items()]
    assert (leaks(*unpacked), any(b"MORE=1" in part for part in unpacked)) == ([], True)

    other = User(tmp_path / "other")
    other.git("clone", "-q", str(owner.project), ".")
    theirs = ENV.replace(KEY, "their-own-key-7").replace(PASSWORD, "their-own-password-7")
    other.write({".env": f"\ufeff{theirs}", "apps/web/.npmrc": NPMRC.replace(TOKEN, "4e5f-ours")})
    other.pleach("restore", file)
    seen = other.pleach("shell", "last", "spill", "-c", "cat .env; iconv -f utf-16 apps/web/.npmrc")
    assert seen.out.startswith(f"\ufeff{theirs}MORE=1".replace("\r", ""))
    assert seen.out.endswith("=4e5f-ours\n")
    other.pleach("doctor", "--verify")
    assert "`debug.txt` holds the mask" in other.pleach("publish", "last", expect=3).err
