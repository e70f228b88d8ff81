"""The sandbox-exec command line for a policy, on macOS.

Nothing can be mounted there, so every path is the same inside as outside. Paths reach the profile
as parameters, so that no name can be read as a rule.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pleach_sandbox.policy import Policy, Workdir
from pleach_sandbox.system import SYSTEM

SANDBOX_EXEC = "/usr/bin/sandbox-exec"

_HIDDEN = ["deny file-read* file-write*"]
_READABLE = ["allow file-read*"]
_WRITABLE = ["allow file-read* file-write*", "allow network-bind network-inbound network-outbound"]
_READ_ONLY = ["allow file-read*", "deny file-write*"]
_GPU = [
    '(allow iokit-open (iokit-connection "IOAccelerator"))',
    '(allow iokit-open (iokit-user-client-class "AGXDeviceUserClient" "IOSurfaceRootUserClient"))',
    "(allow iokit-get-properties)",
    '(allow mach-lookup (xpc-service-name "com.apple.MTLCompilerService"))',
]


def command(policy: Policy, workdir: Workdir, private: Path, ports: Sequence[int]) -> list[str]:
    """`private` holds `home` and `tmp`. `ports` are all that can be connected to."""
    rules = [Path(__file__).with_name("seatbelt.sb").read_text(encoding="utf-8")]
    parameters = []
    for number, (path, verdicts) in enumerate(_paths(policy, workdir, private)):
        parameters += ["-D", f"PATH{number}={path}"]
        rules += (f'({verdict} (subpath (param "PATH{number}")))' for verdict in verdicts)
        if verdicts is _WRITABLE:
            # Moving it would take what is read-only within it out from under its rule.
            rules.append(f'(deny file-write-unlink (literal (param "PATH{number}")))')
    rules += (f'(allow network-outbound (remote ip "localhost:{port:d}"))' for port in ports)
    if policy.gpu:
        rules += _GPU
    return [SANDBOX_EXEC, "-p", "\n".join(rules), *parameters]


def link_toolchains(policy: Policy, home: Path) -> None:
    """Version managers look for their files under HOME, which is now another folder."""
    for path in sorted(set(policy.readable)):
        if policy.home in path.parents and os.path.exists(path):
            _link(home / path.relative_to(policy.home), path)


def _link(link: Path, target: Path) -> None:
    # If it exists, it lies in a folder that is linked already, or is one of the policy's files.
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)


def hint_for(stderr: str) -> str | None:
    if "sandbox_apply" in stderr:
        return "Seatbelt does not nest: start Pleach outside other sandboxes, or use --no-sandbox"
    return None


def _paths(policy: Policy, workdir: Workdir, private: Path) -> Iterator[tuple[Path, list[str]]]:
    xcode = Path("/Applications").glob("Xcode*.app")
    writable = [workdir.path, private / "home", private / "tmp", *workdir.writable]
    kinds: list[tuple[Sequence[Path], list[str]]] = [
        ([path for path in (*SYSTEM, *xcode, *policy.readable) if os.path.exists(path)], _READABLE),
        (policy.hidden, _HIDDEN),
        (writable, _WRITABLE),
        (list(workdir.read_only), _READ_ONLY),
    ]
    # Seatbelt judges a path with its links resolved, and the last rule that matches decides.
    resolved = [
        (path, verdicts)
        for paths, verdicts in kinds
        for path in dict.fromkeys(path.resolve() for path in paths)
    ]
    yield from sorted(resolved, key=lambda entry: len(entry[0].parts))
