"""Runs commands and file operations in a confined workspace. It knows nothing of Pleach's runs."""

from pleach_sandbox.policy import Limits, Overlay, Policy, SandboxError, Workdir
from pleach_sandbox.sandbox import Completed, FileError, Sandbox

__all__ = ["Completed", "FileError", "Limits", "Overlay", "Policy", "Sandbox", "SandboxError", "Workdir"]
