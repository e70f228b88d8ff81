"""The bubblewrap command line for a policy. Only what is listed here exists inside."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from pleach_sandbox.policy import Policy, SandboxError, Workdir

OLDEST_VERSION = (0, 11)
"""The first that mounts overlays."""

SYSTEM = [
    Path(folder)
    for folder in (
        *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"),
        *("/nix/store", "/snap", "/run/current-system", "/sys/devices/system/cpu"),
    )
]
# File permissions keep these from everyone but root, and people do run as root in containers.
_ROOT_ONLY = ("shadow*", "gshadow*", "sudoers*", "ssh", "ssl/private", "credstore*", "wireguard")
_INSTALL = (
    "install bubblewrap 0.11 or later (`apt install bubblewrap`, `dnf install bubblewrap`, or "
    "conda-forge's `bubblewrap`), or accept the risk with --no-sandbox"
)

_Mount = tuple[Path, list[str]]


def find() -> tuple[str, str]:
    """The path and the version of a bubblewrap that is new enough."""
    if sys.platform != "linux":
        raise SandboxError(
            "Pleach has a sandbox only on Linux", "accept the risk with --no-sandbox"
        )
    path = shutil.which("bwrap")
    if path is None:
        raise SandboxError("bubblewrap is not installed, and steps run inside it", _INSTALL)
    said = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    version = tuple(map(int, re.findall(r"\d+", said)))
    if version[:2] < OLDEST_VERSION:
        raise SandboxError(f"{said.strip() or path} is too old to mount a workspace", _INSTALL)
    return path, ".".join(map(str, version))


def explain(stderr: str) -> SandboxError:
    """Why bubblewrap did not start."""
    hint = "`pleach doctor` checks the sandbox"
    if "overlay" in stderr:
        hint = "keep PLEACH_HOME on a local disk (ext4, XFS or Btrfs), under Linux 5.11 or later"
    elif "mount proc" in stderr:
        hint = "start this container with `--security-opt systempaths=unconfined`"
    elif re.search(r"namespace|uid map|RTM_NEW", stderr):
        hint = (
            "allow unprivileged user namespaces: check the sysctls `user.max_user_namespaces` and, "
            "on Ubuntu, `kernel.apparmor_restrict_unprivileged_userns`"
        )
    return SandboxError(f"the sandbox stopped: {stderr.strip()[-400:] or 'no reason given'}", hint)


def command(policy: Policy, workdir: Workdir, scratch: Path) -> list[str]:
    """`scratch` holds the private `home` and `tmp`, and the overlay's working folders."""
    readable = _outermost([*SYSTEM, *policy.readable])
    mounts: list[_Mount] = [
        (Path("/proc"), ["--proc"]),
        (Path("/dev"), ["--dev"]),
        (Path("/tmp"), ["--bind", str(scratch / "tmp")]),
        (Path("/var/tmp"), ["--bind", str(scratch / "tmp")]),
        (policy.home, ["--bind", str(scratch / "home")]),
        *((path, _read_only(path)) for path in readable),
        *_devices(policy),
        (workdir.path, _workdir(workdir, scratch)),
        *((inside, ["--bind", str(path)]) for inside, path in workdir.writable.items()),
        *((inside, ["--ro-bind", str(path)]) for inside, path in workdir.read_only.items()),
        *_masks(policy, [*readable, workdir.path]),
    ]
    # Shallow paths first, or a mount would cover those inside it.
    mounts.sort(key=lambda mount: len(mount[0].parts))
    return [
        shutil.which("bwrap") or "bwrap",
        *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session", "--as-pid-1"),
        *(word for inside, how in mounts for word in (*how, str(inside))),
        *("--remount-ro", "/", "--chdir", str(workdir.path), "--"),
    ]


def _outermost(paths: list[Path]) -> list[Path]:
    present = {path for path in paths if os.path.exists(path)}
    return sorted(path for path in present if present.isdisjoint(path.parents))


def _read_only(path: Path) -> list[str]:
    # `/bin` and its like are links into `/usr` on most systems, and tools notice if they are not.
    if path in SYSTEM and path.is_symlink() and path.resolve().is_relative_to("/usr"):
        return ["--symlink", os.readlink(path)]
    return ["--ro-bind", str(path)]


def _workdir(workdir: Workdir, scratch: Path) -> list[str]:
    if not workdir.lower:
        return ["--bind", str(workdir.path)]
    upper, work = workdir.upper or scratch / "upper", scratch / "work"
    upper.mkdir(exist_ok=True)
    work.mkdir()
    sources = [word for layer in workdir.lower for word in ("--overlay-src", str(layer))]
    return [*sources, "--overlay", str(upper), str(work)]


def _devices(policy: Policy) -> Iterator[_Mount]:
    if policy.gpu:
        yield Path("/sys"), ["--ro-bind", "/sys"]
        for pattern in ("nvidia*", "dri", "kfd", "dxg"):
            yield from ((path, ["--dev-bind", str(path)]) for path in Path("/dev").glob(pattern))


def _masks(policy: Policy, visible: list[Path]) -> Iterator[_Mount]:
    secrets = [path for pattern in _ROOT_ONLY for path in Path("/etc").glob(pattern)]
    for path in (*policy.hidden, *(secrets if os.geteuid() == 0 else ())):
        for folder in visible:
            if path.exists() and path.resolve().is_relative_to(folder.resolve()):
                inside = folder / path.resolve().relative_to(folder.resolve())
                yield inside, ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
