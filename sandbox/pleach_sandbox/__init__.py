"""Runs commands and file operations in a confined workspace. It knows nothing of Pleach's runs."""

from pleach_sandbox.abilities import Abilities, audit, probe
from pleach_sandbox.line import FileError
from pleach_sandbox.overlays import has_unfinished_rename
from pleach_sandbox.policy import Limits, Overlay, Policy, SandboxError, Workdir
from pleach_sandbox.sandbox import Completed, Sandbox

__all__ = [
    "Abilities",
    "Completed",
    "FileError",
    "Limits",
    "Overlay",
    "Policy",
    "Sandbox",
    "SandboxError",
    "Workdir",
    "audit",
    "has_unfinished_rename",
    "probe",
]
