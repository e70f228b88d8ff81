"""Pleach: a local, Git-native workbench for coding agents.

The `pleach` command is the public interface. Every submodule is private.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
