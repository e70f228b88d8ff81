"""Reads the settings for a run, and refuses to go on with any that cannot work."""

import asyncio
import tempfile
from pathlib import Path

from pleach.errors import InputError
from pleach.models.catalog import Catalog
from pleach.nodes.session import Surroundings
from pleach.settings import folders, sources
from pleach.settings.editing import remember_grants
from pleach.store.request import Request
from pleach.workbench.bench import Bench
from pleach.workbench.options import Options
from pleach.workspace.project import Project
from pleach_sandbox import Policy, Sandbox, SandboxError, Workdir, bubblewrap
from pleach_sandbox.grants import Grants, policy_for


def survey(bench: Bench, request: Request) -> Surroundings:
    env = sources.environment(request.env_file)
    settings = sources.load(bench.root, env, request.settings)
    catalog = Catalog(settings, env, request.default_model)
    keys = {name for provider in catalog.providers.values() for name in provider.key_variables}
    if leaked := keys.intersection(settings.sandbox.allow_env):
        raise InputError(
            f"{min(leaked)} is a model's key, and those never enter the sandbox",
            "give the project a key of its own, in another variable",
        )
    try:
        policy = policy_for(Grants(**dict(settings.sandbox)), env, bench.root, folders.home())
    except SandboxError as error:
        raise InputError(error.cause, error.hint) from None
    return Surroundings(
        settings, env, Project(bench.root, bench.folder, settings.exclude), policy, catalog
    )


def remember(bench: Bench, options: Options) -> None:
    # Running unconfined is no grant: it has to be asked for each time, or written down by hand.
    grants = {k: v for k, v in options.settings.get("sandbox", {}).items() if k != "enabled"}
    if options.remember and grants:
        remember_grants(bench.root, grants)


def require_sandbox(policy: Policy) -> str | None:
    """Mounts a small workspace for real. Returns bubblewrap's version, if it is to be used."""
    if not policy.confined:
        return None
    folders.home().mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        _, version = bubblewrap.find()
        with tempfile.TemporaryDirectory(dir=folders.home(), prefix="trial-") as scratch:
            asyncio.run(_try_out(policy, Path(scratch)))
    except SandboxError as error:
        raise InputError(error.cause, error.hint) from None
    return version


async def _try_out(policy: Policy, scratch: Path) -> None:
    (scratch / "lower").mkdir()
    async with Sandbox.open(policy, Workdir(Path("/tmp"), [scratch / "lower"]), scratch) as sandbox:
        await sandbox.write("trial", b"")
